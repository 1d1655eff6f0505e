//! The table that a student works out by hand: what each column tells about the class.

use crate::count::counts::{Counts, Scratch};
use crate::count::histogram::{self, Histogram};
use crate::count::label::Label;
use crate::count::levels::{Levels, Sequence};
use crate::count::rows::Rows;
use crate::count::summary::{Outputs, TIE};
use crate::criterion::{Criterion, Entropy, ManyLanes, Squares, Sums, WEIGHT, entropy};
use crate::data::encode::Encoding;
use crate::data::labels::{Labels, with_labels};
use crate::data::scale::Scale;
use crate::data::table::Table;
use crate::input::Number;
use crate::observations::EffectiveSize;
use crate::params::{Algorithm, Growth, Kernel, Limits, Params, WeightKind};
use crate::split::{Origin, Rules, Scan};
use crate::{Control, Feature, Result, Training};

/// One column's split, with missing values as one more branch. Figures are per unit of weight.
pub struct Ranking {
    pub feature: Feature,
    pub gain: f64,
    pub split_information: f64,
    pub gini_decrease: f64,
    /// C4.5's gain: that among the rows with a value, times their share of the weight.
    pub c45_gain: f64,
    /// The cut of the greatest gain, on a column that has an order.
    pub cut: Option<Number>,
}

pub fn rank_features(training: Training, control: &Control) -> Result<Vec<Ranking>> {
    training.check()?;
    let params = Params {
        algorithm: Algorithm::C45 { min_gap: 0.0, pruning: None },
        limits: Limits::default(),
        max_bins: None,
        candidates: Vec::new(),
        weight_kind: WeightKind::Sampling,
        kernel: Kernel::Auto,
    };
    let Training { inputs, target, weights, .. } = training.without_absent_rows();
    let table = Table::encode(inputs, target.rows(), weights.as_deref(), &params, control)?;
    let outputs = Outputs { class_weights: target.class_weights().to_vec() };
    table.check_cells(outputs.lanes(), false)?;
    let labels = Labels::new(target, weights, false, &table, &params);
    with_labels!(&labels, labels => {
        let rows = Rows::of_table(&table, labels, params.kernel.block_rows());
        let origin = Origin::plain(rows.summarise(&outputs));
        let size = EffectiveSize::default();
        let rules = Rules::new(&params, &table, &outputs, &size, origin, Growth::default());
        Ok(rank_all(&table, &rows, &rules))
    })
}

fn rank_all<L: Label>(table: &Table, rows: &Rows<L>, rules: &Rules) -> Vec<Ranking> {
    let cells = histogram::count(rows, table, &rules.shape, rules.shape.cells_for(table.rows), 0.0);
    let histogram = Histogram::new(cells, 0.0, &rules.root);
    let counts = Counts::new((table, &rules.shape, &rules.outputs), rows, &histogram, &rules.root);
    let total: ManyLanes = counts.total();
    crate::parallel::map_each(true, table.columns.iter().enumerate(), |(column, encoding)| {
        let (branches, missing, cut) = if let Some(sorted) = counts.sorted(column) {
            best_cut(&sorted, encoding, &total)
        } else {
            let mut levels = Levels::default();
            counts.levels::<ManyLanes>(column, &mut Scratch::default(), &mut levels);
            if matches!(encoding.scale, Scale::Nominal) {
                let missing = levels.take_missing(encoding.levels);
                (levels.iter::<ManyLanes>().map(ManyLanes::from).collect(), missing, None)
            } else {
                best_cut(&levels, encoding, &total)
            }
        };
        let c45_gain = gain::<Entropy>(&branches, &total.less(&missing), total.weight());
        let branches = [branches, vec![missing]].concat();
        Ranking {
            feature: encoding.feature.clone(),
            gain: gain::<Entropy>(&branches, &total, total.weight()),
            split_information: entropy(branches.iter().map(|branch| branch[WEIGHT]))
                / total.weight(),
            gini_decrease: gain::<Squares>(&branches, &total, total.weight()),
            c45_gain,
            cut,
        }
    })
}

/// The fall in impurity from dividing `whole` into `branches`, per unit of `weight`.
fn gain<C: Criterion>(branches: &[ManyLanes], whole: &ManyLanes, weight: f64) -> f64 {
    let filled = branches.iter().filter(|branch| branch.rows() > 0.0);
    let gain = (filled.map(|branch| C::purity(branch)).sum::<f64>() - C::purity(whole)) / weight;
    if gain > TIE { gain } else { 0.0 }
}

/// The sums on the two sides of the best cut, the sums of the rows without a value, and the cut.
fn best_cut(
    items: &impl Sequence,
    encoding: &Encoding,
    total: &ManyLanes,
) -> (Vec<ManyLanes>, ManyLanes, Option<Number>) {
    let (len, missing) = items.split_off_missing::<ManyLanes>(encoding.levels, total.len());
    let (known, mut below) = (total.less(&missing), ManyLanes::zeros(total.len()));
    let margin = TIE * total.weight();
    let mut scan = Scan {
        whole: &known,
        least_rows: 1.0,
        least_weight: -margin,
        margin,
        record: f64::NEG_INFINITY,
        places: None,
    };
    let place = scan
        .run::<Entropy>(items, len, below.clone(), |low, high| low != high)
        .map(|place| place.index);
    (0..place.unwrap_or(0)).for_each(|index| items.add_to(index, &mut below));
    let cut = place.map(|index| {
        encoding.scale.midpoint(items.code(index - 1), items.code(index)).value.number()
    });
    (vec![known.less(&below), below], missing, cut)
}
