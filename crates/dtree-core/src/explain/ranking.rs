//! The table that a student works out by hand: what each column tells about the class.
//!
//! For a split of the rows S into branches Sᵢ, where H is the entropy of the classes in bits,
//! gain = H(S) − Σ |Sᵢ|/|S| · H(Sᵢ) and split information = −Σ |Sᵢ|/|S| · lg(|Sᵢ|/|S|), as in
//! Quinlan's "Induction of Decision Trees" (1986).

use crate::dataset::encode::Encoding;
use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::labels::{Labels, with_labels};
use crate::dataset::reusable::Dataset;
use crate::dataset::scale::Scale;
use crate::dataset::table::Table;
use crate::histogram::counts::{Counts, Scratch};
use crate::histogram::dense::{self, Histogram, HistogramLayout};
use crate::histogram::level_stats::{LevelStats, Sequence};
use crate::histogram::rows::Rows;
use crate::input::Number;
use crate::split::Scan;
use crate::stats::criterion::{Criterion, Entropy, SumOfSquares, entropy};
use crate::stats::label::Label;
use crate::stats::node_stats::TIE;
use crate::stats::split_stats::{ManySlots, SplitStats, WEIGHT};
use crate::stats::task::Task;
use crate::util::kernel::Kernel;
use crate::{Control, Error, Feature, Result, Training};

/// One column's split, with missing values as one more branch. Figures are per unit of weight.
pub struct Ranking {
    /// The column.
    pub feature: Feature,
    /// The information gain, in bits.
    pub gain: f64,
    /// The entropy of the branches' weights, which the gain ratio divides by.
    pub split_information: f64,
    /// The decrease in Gini impurity.
    pub gini_decrease: f64,
    /// C4.5's gain: the gain among the rows with a value, times their share of the weight.
    pub c45_gain: f64,
    /// The cut of the greatest gain, on a column that has an order.
    pub cut: Option<Number>,
}

/// The figures of each column's split of all the rows, in the columns' order. The target must be
/// classes.
pub fn rank_features(training: Training, control: &Control) -> Result<Vec<Ranking>> {
    let EncodedRows { table, target, weights, .. } = Dataset::new(training, None, control)?.encoded;
    let task = target.task();
    if task.is_regression() {
        return Err(Error::Invalid("features are ranked by classes, not by numbers".into()));
    }
    table.check_cells(task.class_slots(), false)?;
    let labels = Labels::new(target, weights, false, &table, false);
    Ok(with_labels!(&labels, labels => rank_all(&table, labels, &task)))
}

fn rank_all<L: Label>(table: &Table, labels: &[L], task: &Task) -> Vec<Ranking> {
    let rows = Rows::of_table(table, labels, Kernel::Auto.block_rows());
    let root = rows.node_stats(task);
    let layout = HistogramLayout::new(table, task.class_slots(), Kernel::Auto);
    let bins = dense::count(&rows, table, &layout, layout.bins_for(table.rows), 0.0);
    let histogram = Histogram::new(bins, 0.0, &root);
    let counts = Counts::new((table, &layout, task), &rows, &histogram, &root);
    let total: ManySlots = counts.total();
    crate::util::parallel::map_each(true, table.columns.iter().enumerate(), |(column, encoding)| {
        let (branches, missing, cut) = if let Some(sorted) = counts.sorted(column) {
            best_cut(&sorted, encoding, &total)
        } else {
            let mut levels = LevelStats::default();
            counts.levels::<ManySlots>(column, &mut Scratch::default(), &mut levels);
            if matches!(encoding.scale, Scale::Nominal) {
                let missing = levels.take_missing(encoding.levels);
                (levels.iter::<ManySlots>().map(ManySlots::from).collect(), missing, None)
            } else {
                best_cut(&levels, encoding, &total)
            }
        };
        let c45_gain = gain::<Entropy>(&branches, &total.minus(&missing), total.weight());
        let branches = [branches, vec![missing]].concat();
        Ranking {
            feature: encoding.feature.clone(),
            gain: gain::<Entropy>(&branches, &total, total.weight()),
            split_information: entropy(branches.iter().map(|branch| branch[WEIGHT]))
                / total.weight(),
            gini_decrease: gain::<SumOfSquares>(&branches, &total, total.weight()),
            c45_gain,
            cut,
        }
    })
}

/// The decrease in impurity from dividing `whole` into `branches`, per unit of `weight`.
fn gain<C: Criterion>(branches: &[ManySlots], whole: &ManySlots, weight: f64) -> f64 {
    let filled = branches.iter().filter(|branch| branch.rows() > 0.0);
    let gain =
        (filled.map(|branch| C::proxy_score(branch)).sum::<f64>() - C::proxy_score(whole)) / weight;
    if gain > TIE { gain } else { 0.0 }
}

/// The sums on the two sides of the best cut, the sums of the rows without a value, and the cut.
fn best_cut(
    items: &impl Sequence,
    encoding: &Encoding,
    total: &ManySlots,
) -> (Vec<ManySlots>, ManySlots, Option<Number>) {
    let (len, missing) = items.split_off_missing::<ManySlots>(encoding.levels, total.len());
    let known = total.minus(&missing);
    let mut below = ManySlots::zeros(total.len());
    let margin = TIE * total.weight();
    let mut scan = Scan {
        whole: &known,
        min_rows: 1.0,
        min_weight: -margin,
        margin,
        best_gain: f64::NEG_INFINITY,
        allowed_cuts: None,
    };
    let first_above = scan
        .run::<Entropy>(items, len, below.clone(), |low, high| low != high)
        .map(|cut| cut.index);
    (0..first_above.unwrap_or(0)).for_each(|index| items.add_to(index, &mut below));
    let cut = first_above.map(|index| {
        encoding.scale.midpoint(items.code(index - 1), items.code(index)).value.number()
    });
    (vec![known.minus(&below), below], missing, cut)
}
