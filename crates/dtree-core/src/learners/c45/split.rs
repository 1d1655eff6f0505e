//! C4.5, as J48 has it: the best gain ratio among the columns of at least average gain.

use crate::dataset::encode::Encoding;
use crate::dataset::scale::Scale;
use crate::dataset::table::Table;
use crate::histogram::feature_histogram::FeatureHistogram;
use crate::histogram::level_stats::Sequence;
use crate::learners::c45::C45Splitter;
use crate::learners::c45::comparison::{SLACK, exceeds, fractional_shares, reaches};
use crate::model::{Condition, ConditionKind, Groups, Missing, Split};
use crate::split::scan::Scan;
use crate::split::{Search, SplitCandidate, Workspace};
use crate::stats::criterion::Criterion;
use crate::stats::label::Label;
use crate::stats::split_stats::{SplitStats, WEIGHT};

/// A column is passed over if a split on it would make more copies a row than both this number
/// and [`MAX_COPIES_PER_LEVEL_ROW`] times the rows of its average level.
const MAX_COPIES: f64 = 128.0;
const MAX_COPIES_PER_LEVEL_ROW: f64 = 16.0;

/// By column, whether its gain counts in the average. Those of very many levels do not, unless
/// there are no others.
pub(super) fn averaged_columns(table: &Table, rows: f64) -> Vec<bool> {
    let has_many_levels = |column: &Encoding| {
        matches!(column.scale, Scale::Nominal) && reaches(column.levels.into(), 0.3 * rows)
    };
    let all_have = table.columns.iter().all(has_many_levels);
    table.columns.iter().map(|column| all_have || !has_many_levels(column)).collect()
}

/// A column that may be split on.
struct Valid {
    column: usize,
    /// The fall in entropy times weight among the known rows.
    impurity_decrease: f64,
    /// Per unit of the node's weight, less the cost of choosing a cut.
    gain: f64,
    /// The sum of the terms of the weights of the branches, and of the missing values.
    weight_terms: f64,
    saw_missing: bool,
    /// The codes on either side of a cut, and the share of known weight below it.
    cut: Option<(u32, u32, f64)>,
}

impl<L: Label, C: Criterion, S: SplitStats> Search<'_, C45Splitter, L, C, S> {
    pub(super) fn c45(&self, min_gap: f64, workspace: &mut Workspace<L>) -> Option<SplitCandidate> {
        let valid = self.map_columns(&self.context.columns, workspace, |columns, workspace| {
            let mut score = |&column: &usize| match (
                self.counts.sorted(column),
                &self.table.columns[column].scale,
            ) {
                (Some(sorted), _) => self.c45_cut(column, &sorted, min_gap),
                (None, Scale::Nominal) => self.counts.feature_histogram(
                    column,
                    &mut workspace.scratch,
                    |feature_histogram| self.c45_multiway(column, feature_histogram),
                ),
                (None, _) => self.c45_cut(column, self.level_stats(column, workspace), min_gap),
            };
            let mut valid = Vec::with_capacity(columns.len());
            for column in columns {
                valid.extend(score(column));
            }
            valid
        });

        let best = self.best_ratio(&valid)?;

        let encoding = &self.table.columns[best.column];
        let (kind, blend) = if let Some((low, high, share)) = best.cut {
            let cut = encoding.scale.value_below_midpoint(low, high, min_gap / 10.0);
            (ConditionKind::Threshold(cut), fractional_shares([share, 1.0 - share].into_iter()))
        } else {
            let levels = self.level_stats(best.column, workspace);
            levels.take_missing::<S>(encoding.levels);
            (
                ConditionKind::Groups(Groups::one_per_level(levels.codes())),
                fractional_shares(levels.iter::<S>().map(|level| level[WEIGHT])),
            )
        };
        let split = Split::new(
            Condition::new(best.column, kind),
            Missing::Fractional,
            best.saw_missing,
            best.impurity_decrease,
        )
        .stopping_unlisted();
        Some(SplitCandidate { split, shares: blend })
    }

    fn best_ratio<'v>(&self, valid: &'v [Valid]) -> Option<&'v Valid> {
        let averaged = valid.iter().filter(|valid| self.splitter.is_averaged[valid.column]);
        let (count, sum) =
            averaged.fold((0.0, 0.0), |(count, sum), valid| (count + 1.0, sum + valid.gain));
        let (weight, min_gain) = (self.total.weight(), sum / count - 1e-3);
        let (whole_term, mut best, mut best_gain) = (C::term(weight), None, 0.0);
        for candidate in valid.iter().filter(|_| count > 0.0) {
            let information = whole_term - candidate.weight_terms;
            let ratio = candidate.gain * weight / information;
            // One branch for all three, since only a new record is rare enough to predict.
            if (candidate.gain >= min_gain) & exceeds(information, 0.0) & exceeds(ratio, best_gain)
            {
                (best, best_gain) = (Some(candidate), ratio);
            }
        }
        best
    }

    #[inline]
    fn c45_multiway(
        &self,
        column: usize,
        mut feature_histogram: FeatureHistogram<L>,
    ) -> Option<Valid> {
        let missing: S = feature_histogram.take_missing(self.table.columns[column].levels);
        let least = self.splitter.min_leaf_weight - SLACK;
        let (mut big_enough, mut proxy_score, mut weight_terms) = (0, 0.0, 0.0);
        feature_histogram.each_level::<C, S>(
            #[inline(always)]
            |level| {
                big_enough += usize::from(level.weight > least);
                proxy_score += level.proxy_score;
                weight_terms += level.weight_term;
            },
        );
        if big_enough < 2 {
            return None;
        }
        let (weight, saw_missing) = (self.total.weight(), missing.rows() > 0.0);
        let (mut impurity_decrease, mut known_share) = (proxy_score - self.proxy_score, 1.0);
        if saw_missing {
            if self.makes_too_many_copies(column, missing.weight()) {
                return None;
            }
            let known = self.total.minus(&missing);
            (impurity_decrease, known_share) =
                (proxy_score - C::proxy_score(known.as_ref()), known.weight() / weight);
            weight_terms += C::term(missing.weight());
        }
        let gain =
            if exceeds(impurity_decrease * known_share, 0.0) { impurity_decrease } else { 0.0 }
                / weight;
        Some(Valid { column, impurity_decrease, gain, weight_terms, saw_missing, cut: None })
    }

    /// A split copies each row without a value into the branch of every level. Where levels multiply
    /// with the rows, as customers do, that takes quadratic time and memory, so the column is passed
    /// over, which J48 does not do. A column of few or well-filled levels is always tried.
    fn makes_too_many_copies(&self, column: usize, missing_weight: f64) -> bool {
        let levels = f64::from(self.table.columns[column].levels);
        let limit = MAX_COPIES.max(MAX_COPIES_PER_LEVEL_ROW * self.context.root.rows / levels);
        exceeds(levels * missing_weight / self.total.weight(), limit)
    }

    fn c45_cut(&self, column: usize, items: &impl Sequence, min_gap: f64) -> Option<Valid> {
        let encoding = &self.table.columns[column];
        let (len, missing) = items.split_off_missing::<S>(encoding.levels, self.counts.width());
        let (known, weight) = (self.total.minus(&missing), self.total.weight());
        let side = (0.1 * known.weight() / self.context.classes as f64)
            .min(25.0)
            .max(self.splitter.min_leaf_weight);
        if exceeds(2.0 * side, known.rows()) {
            return None;
        }
        let mut scan = Scan {
            whole: &known,
            min_rows: 0.0,
            min_weight: side - SLACK,
            margin: SLACK * weight,
            best_gain: 0.0,
            allowed_cuts: Some(0),
        };
        let is_gap = |low, high| {
            low != high && (min_gap == 0.0 || encoding.scale.are_apart(low, high, min_gap))
        };
        let place = scan.run::<C>(items, len, S::zeros(self.counts.width()), is_gap)?;
        let gain = (scan.best_gain - (scan.allowed_cuts? as f64).log2()) / weight;
        exceeds(gain, 0.0).then(|| Valid {
            column,
            impurity_decrease: scan.best_gain,
            gain,
            weight_terms: [place.weight, known.weight() - place.weight, missing.weight()]
                .map(C::term)
                .iter()
                .sum(),
            saw_missing: missing.rows() > 0.0,
            cut: Some((
                items.code(place.index - 1),
                items.code(place.index),
                place.weight / known.weight(),
            )),
        })
    }
}
