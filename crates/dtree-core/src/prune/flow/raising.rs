//! Bounds the estimate of a raised subtree from the parts of it that raising would change.
//!
//! Every node of a tree is tried for raising. Sending all its rows through the subtree each time
//! would cost rows × depth², and a tree may be thousands of levels deep.

use std::sync::{Mutex, PoisonError};

use super::{Flow, LocalFlow};
use crate::count::label::Label;
use crate::parallel::map_each;
use crate::prune::estimate::Estimator;
use crate::split::blend_shares;
use crate::tree::Split;
use crate::tree::branch::Branch;
use crate::tree::deal::{BLEND, Deal};
use crate::tree::portion::Portion;

/// More than rounding, and the fragments too small to keep, can move an estimate, by unit of weight.
const ESTIMATE_SLACK: f64 = 1e-4;

/// The subtree of one child, about to take its parent's place.
pub struct Raising<'a, L> {
    flow: &'a LocalFlow<'a, L>,
    estimator: &'a Estimator,
    parent: &'a Branch,
    heir: usize,
    /// The parent's.
    rows: &'a Portion,
}

impl<'a, L: Label> Raising<'a, L> {
    pub fn new(
        flow: &'a LocalFlow<'a, L>,
        parent: &'a Branch,
        heir: usize,
        rows: &'a Portion,
        estimator: &'a Estimator,
    ) -> Self {
        Self { flow, estimator, parent, heir, rows }
    }

    /// At most the estimate of the raised subtree. The work may stop at a bound that is not
    /// `is_low_enough`.
    pub fn least_estimate(&self, is_low_enough: &(impl Fn(f64) -> bool + Sync)) -> f64 {
        let subtree = &self.parent.children[self.heir];
        let Some(split) = &self.parent.fork.split else { return 0.0 };
        let retests_column = cut_on(subtree, split.test.feature).is_some();
        if split.saw_missing && !retests_column {
            return 0.0;
        }
        let moved = self.flow.rows_of_other_children(self.parent, self.heir, self.rows);
        let before = subtree.fork.estimate - ESTIMATE_SLACK * self.parent.fork.summary.weight;
        let mut bound = None;
        if !split.saw_missing {
            bound = self.with_whole_rows(subtree, &moved, before, is_low_enough);
        }
        if bound.is_none() && retests_column {
            bound = self
                .rise_along_column(subtree, split.test.feature, moved)
                .map(|rise| before + rise);
        }
        bound.unwrap_or(0.0).max(0.0)
    }

    /// The estimate of `subtree`, which was `before`, once the `moved` rows join its leaves. `None`
    /// if they meet any blending, which would change other leaves too.
    fn with_whole_rows(
        &self,
        subtree: &Branch,
        moved: &Portion,
        before: f64,
        is_low_enough: &(impl Fn(f64) -> bool + Sync),
    ) -> Option<f64> {
        let bound = Mutex::new(before);
        let least = || bound.lock().unwrap_or_else(PoisonError::into_inner);
        // A bound that can only rise is settled once it is too high.
        let is_settled =
            || !self.flow.may_blend && self.estimator.only_rises() && !is_low_enough(*least());
        let parallel = self.flow.kernel.is_task(self.rows.rows.len(), 1);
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
        branch: &'b Branch,
        rows: &Portion,
    ) -> Option<Vec<(&'b Branch, Portion)>> {
        let split = branch.fork.split.as_ref().filter(|split| !split.saw_missing)?;
        let outcomes = split.outcomes(self.flow.table, rows.indices());
        if self.flow.may_blend && outcomes.contains(&BLEND) {
            return None;
        }
        let deal = Deal::new(&outcomes, branch.children.len(), Vec::new);
        let hands = branch.children.iter().zip((0..).map(|child| deal.hand(child)));
        let reached = hands.filter(|(_, hand)| !hand.positions.is_empty());
        Some(reached.map(|(child, hand)| (child, rows.select(hand))).collect())
    }

    /// What more `rows` add to the estimates of the leaves of `subtree`. `None` if they meet any
    /// blending, or if the fit is cancelled.
    fn rise(&self, subtree: &Branch, rows: Portion) -> Option<f64> {
        let (mut rise, mut pending) = (0.0, vec![(subtree, rows)]);
        while let Some((branch, rows)) = pending.pop() {
            if branch.children.is_empty() {
                let mut summary = self.flow.summarise(&rows);
                summary.merge(&branch.fork.summary, false);
                rise += self.estimator.of(&summary) - branch.fork.estimate;
            } else {
                self.flow.control.check().ok()?;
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
    fn rise_along_column(&self, subtree: &Branch, column: usize, moved: Portion) -> Option<f64> {
        let table = self.flow.table;
        let mut rise = 0.0;
        let mut pending = vec![(subtree, self.rows.clone(), moved)];
        while let Some((branch, rows, moved)) = pending.pop() {
            self.flow.control.check().ok()?;
            let Some(split) = cut_on(branch, column) else {
                let refitted = self.flow.refit(branch, &rows).ok()?;
                let leaves = refitted.forks().filter(|fork| fork.split.is_none());
                rise += leaves.map(|leaf| self.estimator.of(&leaf.summary)).sum::<f64>();
                rise -= branch.fork.estimate;
                continue;
            };
            let outcomes = split.outcomes(table, rows.indices());
            let shares = || blend_shares(self.flow.known_weights(&rows, &outcomes, 2).into_iter());
            let deal = Deal::new(&outcomes, 2, shares);
            let moved_deal = split.deal(table, moved.indices(), Vec::new);
            for (side, child) in branch.children.iter().enumerate() {
                let moved = moved.select(moved_deal.hand(side));
                if !moved.rows.is_empty() {
                    pending.push((child, rows.select(deal.hand(side)), moved));
                }
            }
        }
        Some(rise)
    }
}

/// The split of `branch`, if it is a cut on `column`.
fn cut_on(branch: &Branch, column: usize) -> Option<&Split> {
    let split = branch.fork.split.as_deref()?;
    (split.test.feature == column && !split.test.rule.is_multiway()).then_some(split)
}
