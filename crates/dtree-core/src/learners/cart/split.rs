//! CART: the best two-way split, by a cut or by a subset of levels.

use crate::dataset::scale::Scale;
use crate::histogram::level_stats::Sequence;
use crate::histogram::sorted::SortedColumn;
use crate::learners::cart::CartSplitter;
use crate::learners::cart::penalty::{CategoryPenalty, FEW_LEVELS};
use crate::model::{Condition, ConditionKind, Groups, Missing, Split};
use crate::split::gain_bound::GainBound;
use crate::split::scan::Scan;
use crate::split::subset::Subset;
use crate::split::{Search, SplitCandidate, Workspace, first_best};
use crate::stats::criterion::Criterion;
use crate::stats::label::Label;
use crate::stats::split_stats::{ROWS, SplitStats};

/// The tolerances by which rounding might lower a ceiling, many times over.
const BOUND_TOLERANCES: f64 = 1e4;

struct Candidate {
    column: usize,
    gain: f64,
    /// The gain less the category penalty.
    score: f64,
    division: Division,
}

enum Division {
    /// Between two codes, with the side that missing values take.
    Cut {
        low: u32,
        high: u32,
        missing: u32,
        saw_missing: bool,
    },
    KnownFromMissing,
    Subset(Subset),
}

/// The side with more rows, which takes the missing values of a node that saw none.
fn larger_side(first: f64, all: f64) -> u32 {
    u32::from(2.0 * first <= all)
}

impl<L: Label, C: Criterion, S: SplitStats> Search<'_, CartSplitter, L, C, S> {
    pub(super) fn cart(&self, workspace: &mut Workspace<L>) -> Option<SplitCandidate> {
        let (charge, rows) =
            (CategoryPenalty::new(self.splitter, self.counts.stats), self.counts.rows_held());
        let mut candidates = Vec::new();
        if self.table.lists.len() < 2 || !self.context.kernel.is_bounded(rows) {
            // A high record lets columns be skipped. Those of many levels tend to set one, except in a
            // tiny node or under a penalty, where an early column's perfect split ends the search.
            let order = if rows < 16 || charge.per_level > 0.0 {
                &self.context.columns
            } else {
                &self.context.columns_widest_first
            };
            self.search(order, |_| f64::INFINITY, charge, &mut candidates, workspace);
        } else {
            let is_counted = |&column: &usize| self.table.layout.lists[column].is_none();
            let (counted, listed) = self
                .context
                .columns_widest_first
                .split_at(self.context.columns_widest_first.partition_point(is_counted));
            self.search(counted, |_| f64::INFINITY, charge, &mut candidates, workspace);
            self.search_lists(listed, charge, &mut candidates, workspace);
        }
        let best = first_best(candidates, self.tolerance, |candidate| {
            (candidate.column, candidate.score)
        })?;
        Some(SplitCandidate { split: self.describe(best, workspace), shares: Vec::new() })
    }

    /// The column of the highest ceiling usually wins, and then few others need a search.
    fn search_lists(
        &self,
        columns: &[usize],
        charge: CategoryPenalty,
        candidates: &mut Vec<Candidate>,
        workspace: &mut Workspace<L>,
    ) {
        let mut gain_bounds = self.map_columns(columns, workspace, |columns, _| {
            columns
                .iter()
                .filter_map(|&column| {
                    Some((column, self.gain_bound(column, &self.counts.sorted(column)?)))
                })
                .collect()
        });
        gain_bounds.sort_by(|a, b| b.1.total_cmp(&a.1));
        let order = Vec::from_iter(gain_bounds.iter().map(|&(column, _)| column));
        gain_bounds.sort_by_key(|&(column, _)| column);
        let gain_bound =
            |column| gain_bounds[gain_bounds.partition_point(|&(other, _)| other < column)].1;
        let (first, others) = order.split_at(order.len().min(1));
        for columns in [first, others] {
            self.search(columns, gain_bound, charge, candidates, workspace);
        }
    }

    /// Adds to `candidates` the best splits of those of `columns` that come near the best of all.
    fn search(
        &self,
        columns: &[usize],
        gain_bound: impl Fn(usize) -> f64 + Sync,
        charge: CategoryPenalty,
        candidates: &mut Vec<Candidate>,
        workspace: &mut Workspace<L>,
    ) {
        // Under `cp`, as in rpart, a column whose best split gains nothing is passed over.
        let needs_gain = self.splitter.min_risk.is_some();
        let leader = candidates.iter().max_by(|a, b| a.score.total_cmp(&b.score));
        let (leader, perfect) = (
            leader.map_or((f64::NEG_INFINITY, 0), |leader| (leader.score, leader.column)),
            self.impurity(),
        );
        let mut found = self.map_columns(columns, workspace, |columns, workspace| {
            let (mut found, (mut best, mut best_column)) = (Vec::new(), leader);
            for &column in columns {
                // An earlier column only has to tie; a later one must do better.
                let needed = best + if column < best_column { -2.0 } else { 0.01 } * self.tolerance;
                if needed > perfect || needed > gain_bound(column) {
                    continue;
                }
                let Some(candidate) = self.cart_column(column, charge, needed, workspace) else {
                    continue;
                };
                if candidate.score >= needed && (candidate.gain > self.tolerance || !needs_gain) {
                    if candidate.score >= best - 0.01 * self.tolerance {
                        (best, best_column) = (candidate.score, column);
                    }
                    found.push(candidate);
                }
            }
            found
        });
        found.append(candidates);
        *candidates = found;
    }

    /// More than any cut of a sorted column gains. Each half is added up from its own end, so that
    /// rounding stays small beside the smaller side.
    fn gain_bound(&self, column: usize, sorted: &SortedColumn<L>) -> f64 {
        let (len, missing) =
            sorted.split_off_missing::<S>(self.table.columns[column].levels, self.counts.width());
        let starts = [S::zeros(self.counts.width()), missing];
        let (starts, left_out) = match self.learns_side(&starts[1]) {
            true => (&starts[..], &starts[0]),
            false => (&starts[..1], &starts[1]),
        };
        let whole = self.total.minus(left_out);
        let gain_bound = GainBound::new::<C>(&whole);
        // Rows that each count once show which places leave a side too few.
        let is_plain = self.total.rows() == self.counts.rows_held() as f64 && starts.len() == 1;
        let skipped =
            if is_plain { (self.context.stopping.min_leaf_rows - 1.0) as usize } else { 0 };
        let (low, high) = sorted.entries[..len].split_at(len / 2);
        let highest = [
            gain_bound.max_bound(sorted, low.iter(), starts, skipped),
            gain_bound.max_bound(sorted, high.iter().rev(), starts, skipped),
            starts.get(1).map_or(0.0, |missing| self.gain_from_parting(missing)),
        ];
        highest.into_iter().fold(0.0, f64::max) + BOUND_TOLERANCES * self.tolerance
    }

    fn gain_from_parting(&self, side: &S) -> f64 {
        C::split_proxy_score(side.as_ref(), self.total.as_ref()) - self.proxy_score
    }

    fn learns_side(&self, missing: &S) -> bool {
        missing.rows() > 0.0 && !self.splitter.has_surrogates
    }

    /// The column's best split, unless it plainly cannot score `needed`.
    fn cart_column(
        &self,
        column: usize,
        charge: CategoryPenalty,
        needed: f64,
        workspace: &mut Workspace<L>,
    ) -> Option<Candidate> {
        if let Some(sorted) = self.counts.sorted(column) {
            return self.cart_cut(column, &sorted, needed);
        }
        let encoding = &self.table.columns[column];
        if !matches!(encoding.scale, Scale::Nominal) {
            return self.cart_cut(column, self.level_stats(column, workspace), needed);
        }
        let mut known = None;
        let (penalty, needed) = self.counts.feature_histogram(
            column,
            &mut workspace.scratch,
            |mut feature_histogram| {
                let mut gain = -self.proxy_score;
                if self.splitter.has_surrogates {
                    gain = -C::proxy_score(
                        known
                            .insert(
                                self.total.minus(&feature_histogram.take_missing(encoding.levels)),
                            )
                            .as_ref(),
                    );
                }
                // No grouping of the levels gains more than a branch for each.
                let (mut levels, mut proxy_score) = (0usize, 0.0);
                feature_histogram.each_level::<C, S>(
                    #[inline(always)]
                    |level| {
                        levels += usize::from(level.rows > 0.0);
                        proxy_score += level.proxy_score;
                    },
                );
                let penalty = charge.of(levels)?;
                // Pruning cannot undo a split that only chance explains, since its gain is large.
                let must_pay = levels > FEW_LEVELS && self.splitter.is_cross_validated;
                let needed = if must_pay { needed.max(-self.tolerance) } else { needed };
                (gain + proxy_score - penalty >= needed).then(|| {
                    feature_histogram.gather::<S>(&mut workspace.levels);
                    (penalty, needed)
                })
            },
        )?;
        let whole = known.as_ref().unwrap_or(&self.total);
        let (gain, subset) = self.best_subset(
            &workspace.levels,
            self.scan(whole, needed + penalty),
            &mut workspace.subsets,
        )?;
        let score = gain - penalty;
        (score >= needed).then_some(Candidate {
            column,
            gain,
            score,
            division: Division::Subset(subset),
        })
    }

    /// A scan that passes over gains well below `needed`.
    fn scan<'s>(&self, whole: &'s S, needed: f64) -> Scan<'s, S> {
        Scan {
            whole,
            min_rows: self.context.stopping.min_leaf_rows,
            min_weight: self.min_weight,
            margin: self.tolerance,
            best_gain: needed - 4.0 * self.tolerance,
            allowed_cuts: None,
        }
    }

    fn cart_cut(&self, column: usize, items: &impl Sequence, needed: f64) -> Option<Candidate> {
        let width = self.counts.width();
        let (len, missing) = items.split_off_missing::<S>(self.table.columns[column].levels, width);
        let (known, saw_missing) = (self.total.minus(&missing), missing.rows() > 0.0);
        let learns_side = self.learns_side(&missing);
        let mut scan = self.scan(if learns_side { &self.total } else { &known }, needed);
        let cut = |index: usize, missing| Division::Cut {
            low: items.code(index - 1),
            high: items.code(index),
            missing,
            saw_missing,
        };

        let mut division =
            scan.run::<C>(items, len, S::zeros(width), |low, high| low != high).map(|place| {
                cut(
                    place.index,
                    if learns_side { 1 } else { larger_side(place.rows, known.rows()) },
                )
            });
        if learns_side {
            let gain = self.gain_from_parting(&missing);
            let allowed = [&known, &missing]
                .iter()
                .all(|side| self.is_big_enough(side.rows(), side.weight()));
            if allowed && gain > scan.best_gain + scan.margin {
                (scan.best_gain, division) = (gain, Some(Division::KnownFromMissing));
            }
            if let Some(place) = scan.run::<C>(items, len, missing, |low, high| low != high) {
                division = Some(cut(place.index, 0));
            }
        }
        Some(Candidate { column, gain: scan.best_gain, score: scan.best_gain, division: division? })
    }

    /// With surrogates, the side for missing values is settled later, when rows are routed.
    fn describe(&self, candidate: Candidate, workspace: &mut Workspace<L>) -> Split {
        let Candidate { column, gain, division, .. } = candidate;
        let encoding = &self.table.columns[column];
        let (kind, missing, saw_missing) = match division {
            Division::KnownFromMissing => (ConditionKind::IsPresent, 1, true),
            Division::Cut { low, high, missing, saw_missing } => {
                (ConditionKind::Threshold(encoding.scale.midpoint(low, high)), missing, saw_missing)
            }
            Division::Subset(subset) => {
                let levels = self.level_stats(column, workspace);
                let side = |index| u32::from(subset.contains(index) != subset.contains(0));
                let saw_missing = levels.take_missing::<S>(encoding.levels).rows() > 0.0;
                let groups = Groups::new(2, levels.codes().iter().copied().zip((0..).map(side)));
                let first_side =
                    levels.iter::<S>().enumerate().filter(|&(index, _)| side(index) == 0);
                let first_rows = first_side.map(|(_, sums)| sums[ROWS]).sum();
                let missing = if saw_missing {
                    side(levels.len())
                } else {
                    larger_side(first_rows, self.total.rows())
                };
                (ConditionKind::Groups(groups), missing, saw_missing)
            }
        };
        Split::new(Condition::new(column, kind), Missing::Child(missing), saw_missing, gain)
    }
}
