//! C4.5, as J48 has it: the best gain ratio among the columns of at least average gain.

use super::scan::Scan;
use super::{Choice, Search, Workspace};
use crate::count::label::Label;
use crate::count::levels::{Levels, Sequence};
use crate::criterion::{Criterion, LANES, Sums, WEIGHT};
use crate::data::scale::Scale;
use crate::tree::{Missing, Rule, Split, Test};

/// J48 takes numbers closer than this as equal, and its trees depend on that.
const SLACK: f64 = 1e-6;

pub fn exceeds(a: f64, b: f64) -> bool {
    a - b > SLACK
}

pub fn reaches(a: f64, b: f64) -> bool {
    b - a < SLACK
}

/// Each branch's share of a row that lacks the value, given the branches' weights.
pub fn blend_shares(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let all: f64 = weights.clone().sum();
    weights.map(|weight| if exceeds(weight / all, 0.0) { weight / all } else { 0.0 }).collect()
}

/// A column that may be split on.
struct Valid {
    column: usize,
    /// The fall in entropy times weight among the known rows.
    fall: f64,
    /// Per unit of the node's weight, less the cost of choosing a cut.
    gain: f64,
    ratio: f64,
    saw_missing: bool,
    /// The codes on either side of a cut, and the share of known weight below it.
    cut: Option<(u32, u32, f64)>,
}

impl<L: Label, C: Criterion, S: Sums> Search<'_, L, C, S> {
    pub(super) fn c45(&self, min_gap: f64, workspace: &mut Workspace<L>) -> Option<Choice> {
        let valid = self.each_run(&self.rules.in_order, workspace, |columns, workspace| {
            let score = |&column: &usize| match (
                self.counts.sorted(column),
                &self.table.columns[column].scale,
            ) {
                (Some(sorted), _) => self.c45_cut(column, &sorted, min_gap),
                (None, Scale::Nominal) => self.c45_multiway(column, self.count(column, workspace)),
                (None, _) => self.c45_cut(column, self.count(column, workspace), min_gap),
            };
            let mut valid = Vec::with_capacity(columns.len());
            valid.extend(columns.iter().filter_map(score));
            valid
        });

        let best = self.best_ratio(&valid)?;

        let encoding = &self.table.columns[best.column];
        let (rule, blend) = if let Some((low, high, share)) = best.cut {
            let cut = encoding.scale.value_below_midpoint(low, high, min_gap / 10.0);
            (Rule::Cut(cut), blend_shares([share, 1.0 - share].into_iter()))
        } else {
            let levels = self.count(best.column, workspace);
            levels.take_missing::<S>(encoding.levels);
            (
                Rule::Each(levels.codes().to_vec()),
                blend_shares(levels.iter::<S>().map(|level| level[WEIGHT])),
            )
        };
        let split =
            Split::new(Test::new(best.column, rule), Missing::Blend, best.saw_missing, best.fall);
        Some(Choice { split, blend })
    }

    fn best_ratio<'v>(&self, valid: &'v [Valid]) -> Option<&'v Valid> {
        let has_many_levels = |column: usize| {
            let encoding = &self.table.columns[column];
            matches!(encoding.scale, Scale::Nominal)
                && reaches(encoding.levels.into(), 0.3 * self.rules.root.rows)
        };
        let all_have = (0..self.table.columns.len()).all(has_many_levels);
        let averaged = valid.iter().filter(|valid| all_have || !has_many_levels(valid.column));
        let (count, sum) =
            averaged.fold((0.0, 0.0), |(count, sum), valid| (count + 1.0, sum + valid.gain));
        let mut best: Option<&Valid> = None;
        for candidate in
            valid.iter().filter(|valid| count > 0.0 && valid.gain >= sum / count - 1e-3)
        {
            if exceeds(candidate.ratio, best.map_or(0.0, |best| best.ratio)) {
                best = Some(candidate);
            }
        }
        best
    }

    fn c45_multiway(&self, column: usize, levels: &mut Levels) -> Option<Valid> {
        let missing: S = levels.take_missing(self.table.columns[column].levels);
        let least = self.rules.c45_leaf_weight();
        let (mut big_enough, mut lane_terms, mut weight_terms) = (0, 0.0, 0.0);
        for level in levels.iter::<S>() {
            big_enough += usize::from(reaches(level[WEIGHT], least));
            lane_terms += level[LANES..].iter().map(|&lane| C::term(lane)).sum::<f64>();
            weight_terms += C::term(level[WEIGHT]);
        }
        if big_enough < 2 {
            return None;
        }
        let known = self.total.less(&missing);
        let fall = lane_terms - weight_terms - C::purity(known.as_ref());
        let matters = exceeds(fall * known.weight() / self.total.weight(), 0.0);
        let gain = if matters { fall / self.total.weight() } else { 0.0 };
        let ratio = self.ratio(gain, weight_terms + C::term(missing.weight()));
        Some(Valid { column, fall, gain, ratio, saw_missing: missing.rows() > 0.0, cut: None })
    }

    fn c45_cut(&self, column: usize, items: &impl Sequence, min_gap: f64) -> Option<Valid> {
        let encoding = &self.table.columns[column];
        let (len, missing) = items.split_off_missing::<S>(encoding.levels, self.counts.width());
        let (known, weight) = (self.total.less(&missing), self.total.weight());
        let side = (0.1 * known.weight() / self.rules.classes as f64)
            .min(25.0)
            .max(self.rules.c45_leaf_weight());
        if exceeds(2.0 * side, known.rows()) {
            return None;
        }
        let mut scan = Scan {
            whole: &known,
            least_rows: 0.0,
            least_weight: side - SLACK,
            margin: SLACK * weight,
            record: 0.0,
            places: Some(0),
        };
        let is_gap = |low, high| {
            low != high && (min_gap == 0.0 || encoding.scale.are_apart(low, high, min_gap))
        };
        let place = scan.run::<C>(items, len, S::zeros(self.counts.width()), is_gap)?;
        let gain = (scan.record - (scan.places? as f64).log2()) / weight;
        exceeds(gain, 0.0).then(|| Valid {
            column,
            fall: scan.record,
            gain,
            ratio: self.ratio(
                gain,
                [place.weight, known.weight() - place.weight, missing.weight()]
                    .map(C::term)
                    .iter()
                    .sum(),
            ),
            saw_missing: missing.rows() > 0.0,
            cut: Some((
                items.code(place.index - 1),
                items.code(place.index),
                place.weight / known.weight(),
            )),
        })
    }

    /// `weight_terms` sums the terms of the weights of the branches, and of the missing values.
    fn ratio(&self, gain: f64, weight_terms: f64) -> f64 {
        let information = C::term(self.total.weight()) - weight_terms;
        if exceeds(information, 0.0) { gain * self.total.weight() / information } else { 0.0 }
    }
}
