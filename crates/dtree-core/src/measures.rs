//! The table that a student works out by hand: what each column tells about the class.

use crate::count::counts::{Counts, Scratch};
use crate::count::histogram::{self, Histogram};
use crate::count::label::Label;
use crate::count::levels::{Levels, Sequence};
use crate::count::rows::Rows;
use crate::count::summary::TIE;
use crate::criterion::{Criterion, Entropy, ManyLanes, Squares, Sums, WEIGHT, entropy};
use crate::data::encode::Encoding;
use crate::data::labels::{Labelled, with_labels};
use crate::data::scale::Scale;
use crate::data::table::Table;
use crate::input::Number;
use crate::params::{Algorithm, Growth, Kernel, Limits, Params};
use crate::split::{Origin, Rules, Scan};
use crate::{Control, Feature, Result, Training};

/// One column's split, with missing values as one more branch. Figures are per unit of weight.
pub struct Ranking {
    pub feature: Feature,
    pub gain: f64,
    pub split_information: f64,
    pub gini_decrease: f64,
    /// The cut of the greatest gain, on a column that has an order.
    pub cut: Option<Number>,
}

pub fn rank_features(training: Training, control: &Control) -> Result<Vec<Ranking>> {
    training.check()?;
    let algorithm = Algorithm::C45 { min_gap: 0.0, pruning: None };
    let params =
        Params { algorithm, limits: Limits::default(), max_bins: None, kernel: Kernel::Auto };
    let Training { inputs, target, weights, .. } = training.without_absent_rows();
    let table = Table::encode(inputs, &target, weights.as_deref(), &params, control)?;
    let Labelled { labels, outputs, .. } = Labelled::new(target, weights, &table, &params);
    with_labels!(&labels, labels => {
        let rows = Rows::of_table(&table, labels, params.kernel.block_rows());
        let origin = Origin::plain(rows.summarise(&outputs));
        Ok(rank_all(&table, &rows, &Rules::new(&params, &table, &outputs, origin, Growth::default())))
    })
}

fn rank_all<L: Label>(table: &Table, rows: &Rows<L>, rules: &Rules) -> Vec<Ranking> {
    let cells = histogram::count(rows, table, &rules.shape, rules.shape.cells_for(table.rows), 0.0);
    let histogram = Histogram::new(cells, 0.0, &rules.root);
    let counts = Counts::new((table, &rules.shape, &rules.outputs), rows, &histogram, &rules.root);
    let total: ManyLanes = counts.total();
    crate::parallel::map_each(true, table.columns.iter().enumerate(), |(column, encoding)| {
        let (branches, cut) = if let Some(sorted) = counts.sorted(column) {
            best_cut(&sorted, encoding, &total)
        } else {
            let mut levels = Levels::default();
            counts.levels::<ManyLanes>(column, &mut Scratch::default(), &mut levels);
            match encoding.scale {
                Scale::Nominal => (levels.iter::<ManyLanes>().map(ManyLanes::from).collect(), None),
                _ => best_cut(&levels, encoding, &total),
            }
        };
        Ranking {
            feature: encoding.feature.clone(),
            gain: gain::<Entropy>(&branches, &total),
            split_information: entropy(branches.iter().map(|branch| branch[WEIGHT]))
                / total.weight(),
            gini_decrease: gain::<Squares>(&branches, &total),
            cut,
        }
    })
}

fn gain<C: Criterion>(branches: &[ManyLanes], total: &ManyLanes) -> f64 {
    let filled = branches.iter().filter(|branch| branch.rows() > 0.0);
    let gain =
        (filled.map(|branch| C::purity(branch)).sum::<f64>() - C::purity(total)) / total.weight();
    if gain > TIE { gain } else { 0.0 }
}

/// The sums below the best cut, above it, and without a value.
fn best_cut(
    items: &impl Sequence,
    encoding: &Encoding,
    total: &ManyLanes,
) -> (Vec<ManyLanes>, Option<Number>) {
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
    (vec![known.less(&below), below, missing], cut)
}
