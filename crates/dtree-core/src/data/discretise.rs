//! Turns a numeric column into intervals, once, before ID3 grows.

mod fayyad_irani;

use super::bins::quantile_ends;
use super::encode::{Encoded, Encoding};
use super::feature::Kind;
use super::labels::are_counts;
use super::scale::Scale;
use super::training::Target;
use crate::input::Codes;
use crate::{Control, Result};

/// A column of this many distinct numbers, or fewer, gets an interval for each.
const FEW_NUMBERS: usize = 8;

pub fn discretised(
    column: Encoded,
    target: &Target,
    weights: Option<&[f64]>,
    control: &Control,
) -> Result<Encoded> {
    let (by_level, rows) = weights_by_level(&column, target, weights);
    let raw = Codes::I32(column.codes().into_iter().map(|code| code as i32).collect());
    let mut encoding = column.encoding;
    let intervals =
        make_intervals(&mut encoding, &by_level, target.class_weights().len(), rows, control)?;
    Ok(Encoded::new(encoding, raw, intervals))
}

/// The weight of each class at each level of `column`, and the number of rows that have a value.
pub fn weights_by_level(
    column: &Encoded,
    target: &Target,
    weights: Option<&[f64]>,
) -> (Vec<f64>, f64) {
    let Target::Classes { ids, weights: class_weights } = target else { return (Vec::new(), 0.0) };
    let (levels, classes) = (column.encoding.levels as usize, class_weights.len());
    let counts = weights.filter(|weights| are_counts(weights));
    let (mut by_level, mut rows) = (vec![0.0; levels * classes], 0.0);
    for (row, (code, &class)) in column.codes().into_iter().zip(ids).enumerate() {
        let (code, class) = (code as usize, usize::from(class));
        if code < levels {
            by_level[code * classes + class] +=
                weights.map_or(1.0, |all| all[row]) * class_weights[class];
            rows += counts.map_or(1.0, |counts| counts[row]);
        }
    }
    (by_level, rows)
}

/// [`make_intervals`] for a column of bins, which are too few to need a way to cancel.
pub fn discretise(encoding: &mut Encoding, weights: &[f64], classes: usize, rows: f64) {
    make_intervals(encoding, weights, classes, rows, &Control::default())
        .expect("nothing else holds the control that could cancel it");
}

/// Makes `encoding` a column of intervals, and returns the interval of each of its old codes.
/// `weights` has a row for each level and a column for each class; `rows` is the known rows.
fn make_intervals(
    encoding: &mut Encoding,
    weights: &[f64],
    classes: usize,
    rows: f64,
    control: &Control,
) -> Result<Vec<u32>> {
    let levels = encoding.levels;
    let nearest = match &encoding.scale {
        Scale::Exact { keys, domain, .. } if keys.len() <= FEW_NUMBERS => {
            keys.iter().map(|&key| domain.number(key)).collect()
        }
        _ => Vec::new(),
    };
    let ends = if nearest.is_empty() && levels > 1 {
        let to_rows = rows / weights.iter().sum::<f64>();
        let weights: Vec<f64> = weights.iter().map(|weight| weight * to_rows).collect();
        interval_ends(&weights, classes, control)?
    } else {
        (0..levels.saturating_sub(1)).collect()
    };
    let edges = ends.iter().map(|&end| encoding.scale.midpoint(end, end + 1).value).collect();
    let integer = matches!(encoding.feature.kind, Kind::Numbers { integer: true });
    encoding.feature.kind = Kind::Intervals { integer, edges, nearest };
    encoding.scale = Scale::Nominal;
    encoding.levels = ends.len() as u32 + 1;
    let known = (0..levels).map(|code| ends.partition_point(|&end| end < code) as u32);
    Ok(known.chain([encoding.levels]).collect())
}

/// Fayyad and Irani's cuts; failing that quartiles; failing that one cut, so no column is lost.
fn interval_ends(weights: &[f64], classes: usize, control: &Control) -> Result<Vec<u32>> {
    let levels = weights.len() / classes;
    let mut ends = fayyad_irani::cuts(weights, classes, control)?;
    if ends.is_empty() {
        let totals: Vec<f64> = weights.chunks(classes).map(|level| level.iter().sum()).collect();
        ends = quantile_ends(&totals, 4);
    }
    if ends.is_empty() {
        ends.push(levels as u32 - 2);
    }
    Ok(ends)
}
