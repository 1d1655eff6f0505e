//! Bounds the estimate of a raised subtree from the parts of it that raising would change.
//!
//! Every node of a tree is tried for raising. Sending all its rows through the subtree each time
//! would cost rows × depth², and a tree may be thousands of levels deep.

use std::sync::{Mutex, PoisonError};

use crate::grow::subtree::Subtree;
use crate::learners::c45::comparison::fractional_shares;
use crate::learners::c45::pessimistic::PessimisticError;
use crate::learners::c45::raising::{LocalRaisingRows, RaisingRows};
use crate::model::Split;
use crate::model::row_partition::{FRACTIONAL, RowPartition};
use crate::model::row_set::RowSet;
use crate::stats::label::Label;
use crate::util::parallel::map_each;

/// More than rounding, and the fragments too small to keep, can move an estimate, by unit of weight.
const ESTIMATE_SLACK: f64 = 1e-4;

/// The subtree of one child, about to take its parent's place.
pub struct Raising<'a, L> {
    raising_rows: &'a LocalRaisingRows<'a, L>,
    pessimistic: &'a PessimisticError,
    parent: &'a Subtree,
    largest_child: usize,
    /// The parent's.
    rows: &'a RowSet,
}

impl<'a, L: Label> Raising<'a, L> {
    pub fn new(
        raising_rows: &'a LocalRaisingRows<'a, L>,
        parent: &'a Subtree,
        largest_child: usize,
        rows: &'a RowSet,
        pessimistic: &'a PessimisticError,
    ) -> Self {
        Self { raising_rows, pessimistic, parent, largest_child, rows }
    }

    /// At most the estimate of the raised subtree. The work may stop at a bound that is not
    /// `is_low_enough`.
    pub fn min_estimate(&self, is_low_enough: &(impl Fn(f64) -> bool + Sync)) -> f64 {
        let subtree = &self.parent.children[self.largest_child];
        let Some(split) = &self.parent.data.split else { return 0.0 };
        let retests_column = cut_on(subtree, split.condition.feature).is_some();
        if split.saw_missing && !retests_column {
            return 0.0;
        }
        let moved =
            self.raising_rows.rows_of_other_children(self.parent, self.largest_child, self.rows);
        let before = subtree.data.estimate - ESTIMATE_SLACK * self.parent.data.stats.weight;
        let mut bound = None;
        if !split.saw_missing {
            bound = self.with_whole_rows(subtree, &moved, before, is_low_enough);
        }
        if bound.is_none() && retests_column {
            bound = self
                .rise_along_column(subtree, split.condition.feature, moved)
                .map(|rise| before + rise);
        }
        bound.unwrap_or(0.0).max(0.0)
    }

    /// The estimate of `subtree`, which was `before`, once the `moved` rows join its leaves. `None`
    /// if they meet any blending, which would change other leaves too.
    fn with_whole_rows(
        &self,
        subtree: &Subtree,
        moved: &RowSet,
        before: f64,
        is_low_enough: &(impl Fn(f64) -> bool + Sync),
    ) -> Option<f64> {
        let bound = Mutex::new(before);
        let least = || bound.lock().unwrap_or_else(PoisonError::into_inner);
        // A bound that can only rise is settled once it is too high.
        let is_settled = || {
            !self.raising_rows.may_blend
                && self.pessimistic.only_rises()
                && !is_low_enough(*least())
        };
        let parallel = self.raising_rows.kernel.is_task(self.rows.rows.len(), 1);
        let added = map_each(parallel, self.hand_down(subtree, moved)?, |(child, rows)| {
            if !is_settled() {
                let rise = self.rise(child, rows)?;
                *least() += rise;
            }
            Some(())
        });
        added.into_iter().collect::<Option<()>>().map(|()| *least())
    }

    /// The children that `rows` reach, each with its own; `None` if any rows are blended there.
    fn hand_down<'b>(
        &self,
        branch: &'b Subtree,
        rows: &RowSet,
    ) -> Option<Vec<(&'b Subtree, RowSet)>> {
        let split = branch.data.split.as_ref().filter(|split| !split.saw_missing)?;
        let outcomes = split.outcomes(self.raising_rows.table, rows.indices());
        if self.raising_rows.may_blend && outcomes.contains(&FRACTIONAL) {
            return None;
        }
        let partition = RowPartition::new(&outcomes, branch.children.len(), Vec::new);
        let ranges = branch.children.iter().zip((0..).map(|child| partition.child_rows(child)));
        let reached = ranges.filter(|(_, child_rows)| !child_rows.positions.is_empty());
        Some(reached.map(|(child, child_rows)| (child, rows.select(child_rows))).collect())
    }

    /// What more `rows` add to the estimates of the leaves of `subtree`. `None` if they meet any
    /// blending, or if the fit is cancelled.
    fn rise(&self, subtree: &Subtree, rows: RowSet) -> Option<f64> {
        let (mut rise, mut pending) = (0.0, vec![(subtree, rows)]);
        while let Some((branch, rows)) = pending.pop() {
            if branch.children.is_empty() {
                let mut stats = self.raising_rows.node_stats(&rows);
                stats.merge::<L>(&branch.data.stats);
                rise += self.pessimistic.of(&stats) - branch.data.estimate;
            } else {
                self.raising_rows.control.check().ok()?;
                pending.extend(self.hand_down(branch, &rows)?);
            }
        }
        Some(rise)
    }

    /// What raising adds to the estimate of `subtree`, which starts with cuts on the parent's own
    /// `column`. `None` if the fit is cancelled.
    ///
    /// Down a run of cuts on one column, the shares of a row that lacks the value multiply out to
    /// the known weight at the end over that at the start. So a node below the run that no `moved`
    /// row reaches keeps its rows and their shares, and only the others are refitted.
    fn rise_along_column(&self, subtree: &Subtree, column: usize, moved: RowSet) -> Option<f64> {
        let table = self.raising_rows.table;
        let mut rise = 0.0;
        let mut pending = vec![(subtree, self.rows.clone(), moved)];
        while let Some((branch, rows, moved)) = pending.pop() {
            self.raising_rows.control.check().ok()?;
            let Some(split) = cut_on(branch, column) else {
                let refitted = self.raising_rows.refit(branch, &rows).ok()?;
                let leaves = refitted.nodes().filter(|data| data.split.is_none());
                rise += leaves.map(|leaf| self.pessimistic.of(&leaf.stats)).sum::<f64>();
                rise -= branch.data.estimate;
                continue;
            };
            let outcomes = split.outcomes(table, rows.indices());
            let shares = || {
                fractional_shares(self.raising_rows.known_weights(&rows, &outcomes, 2).into_iter())
            };
            let partition = RowPartition::new(&outcomes, 2, shares);
            let moved_deal = split.partition(table, moved.indices(), Vec::new);
            for (side, child) in branch.children.iter().enumerate() {
                let moved = moved.select(moved_deal.child_rows(side));
                if !moved.rows.is_empty() {
                    pending.push((child, rows.select(partition.child_rows(side)), moved));
                }
            }
        }
        Some(rise)
    }
}

/// The split of `branch`, if it is a cut on `column`.
fn cut_on(branch: &Subtree, column: usize) -> Option<&Split> {
    let split = branch.data.split.as_deref()?;
    (split.condition.feature == column && split.condition.kind.groups().is_none()).then_some(split)
}
