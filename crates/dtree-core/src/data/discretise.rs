//! Turns a numeric column into intervals, once, before ID3 grows.

use std::ops::Range;

use super::bins::quantile_ends;
use super::encode::{Encoded, Encoding};
use super::feature::Kind;
use super::labels::are_counts;
use super::scale::Scale;
use super::training::Target;
use crate::criterion::entropy;
use crate::input::Codes;

/// A column of this many distinct numbers, or fewer, gets an interval for each.
const FEW_NUMBERS: usize = 8;

pub fn discretised(column: Encoded, target: &Target, weights: Option<&[f64]>) -> Encoded {
    let (by_level, rows) = weights_by_level(&column, target, weights);
    let raw = Codes::I32(column.codes().into_iter().map(|code| code as i32).collect());
    let mut encoding = column.encoding;
    let intervals = discretise(&mut encoding, &by_level, target.class_weights().len(), rows);
    Encoded::new(encoding, raw, intervals)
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

/// Makes `encoding` a column of intervals, and returns the interval of each of its old codes.
/// `weights` has a row for each level and a column for each class; `rows` is the known rows.
pub fn discretise(encoding: &mut Encoding, weights: &[f64], classes: usize, rows: f64) -> Vec<u32> {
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
        interval_ends(&weights, classes)
    } else {
        (0..levels.saturating_sub(1)).collect()
    };
    let edges = ends.iter().map(|&end| encoding.scale.midpoint(end, end + 1).value).collect();
    let integer = matches!(encoding.feature.kind, Kind::Numbers { integer: true });
    encoding.feature.kind = Kind::Intervals { integer, edges, nearest };
    encoding.scale = Scale::Nominal;
    encoding.levels = ends.len() as u32 + 1;
    let known = (0..levels).map(|code| ends.partition_point(|&end| end < code) as u32);
    known.chain([encoding.levels]).collect()
}

/// Fayyad and Irani's cuts; failing that quartiles; failing that one cut, so no column is lost.
fn interval_ends(weights: &[f64], classes: usize) -> Vec<u32> {
    let levels = weights.len() / classes;
    let (mut ends, mut pending) = (Vec::new(), Vec::from_iter(std::iter::once(0..levels)));
    while let Some(range) = pending.pop() {
        if let Some(end) = worthwhile_cut(weights, classes, range.clone()) {
            ends.push(end as u32);
            pending.extend([range.start..end + 1, end + 1..range.end]);
        }
    }
    ends.sort_unstable();
    if ends.is_empty() {
        let totals: Vec<f64> = weights.chunks(classes).map(|level| level.iter().sum()).collect();
        ends = quantile_ends(&totals, 4);
    }
    if ends.is_empty() {
        ends.push(levels as u32 - 2);
    }
    ends
}

/// The level after which `range` is best cut, if the cut pays for its own description.
fn worthwhile_cut(weights: &[f64], classes: usize, range: Range<usize>) -> Option<usize> {
    let levels =
        |range: Range<usize>| weights[range.start * classes..range.end * classes].chunks(classes);
    let add =
        |sum: &mut Vec<f64>, level: &[f64]| sum.iter_mut().zip(level).for_each(|(a, b)| *a += b);
    let sum = |range| {
        let mut sum = vec![0.0; classes];
        levels(range).for_each(|level| add(&mut sum, level));
        sum
    };
    let whole = sum(range.clone());
    let rows: f64 = whole.iter().sum();

    let (mut below, mut best) = (vec![0.0; classes], None);
    for (end, level) in (range.start..range.end - 1).zip(levels(range.clone())) {
        add(&mut below, level);
        let above = whole.iter().zip(&below).map(|(all, part)| all - part);
        let left_over = entropy(below.iter().copied()) + entropy(above);
        if best.is_none_or(|(_, least)| left_over < least - 1e-12 * rows) {
            best = Some((end, left_over));
        }
    }
    let (end, left_over) = best?;

    let present = |set: &[f64]| set.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let cost = |set: &[f64]| present(set) * entropy(set.iter().copied()) / set.iter().sum::<f64>();
    let gain = entropy(whole.iter().copied()) - left_over;
    let labellings =
        present(&whole) * 3f64.log2() + (1.0 - 2.0 / 3f64.powf(present(&whole))).log2();
    let price = (rows - 1.0).max(1.0).log2() + labellings - cost(&whole)
        + cost(&sum(range.start..end + 1))
        + cost(&sum(end + 1..range.end));
    (gain > 1e-12 * rows && gain > price).then_some(end)
}
