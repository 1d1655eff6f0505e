//! Sends rows through subtrees that were not grown on them, as raising needs.

mod raising;

use std::borrow::Cow;
use std::collections::VecDeque;

use raising::Raising;

use super::estimate::Estimator;
use crate::count::label::{Cell, Label};
use crate::count::summary::{Outputs, Summary};
use crate::data::sorted_union;
use crate::data::table::Table;
use crate::input::Collect;
use crate::parallel::map_each;
use crate::params::Kernel;
use crate::split::blend_shares;
use crate::tree::branch::{Branch, Fork};
use crate::tree::deal::{BLEND, Deal, STOP};
use crate::tree::portion::Portion;
use crate::tree::route::Source;
use crate::tree::{Rule, Split};
use crate::{Control, Result};

/// A child that awaits pruning, with its rows.
pub type Waiting<R> = Vec<(Branch, R)>;

/// Rows, wherever they lie.
pub trait Flow: Sync {
    type Rows: Default + Send;

    /// The rows of each child of the node that `rows` reached, at least of those that might raise.
    fn divide(&self, branch: &Branch, rows: &Self::Rows) -> Vec<Self::Rows>;

    /// `subtree` with the totals that `rows` give it, and a leaf for each level that only they have.
    fn refit(&self, subtree: &Branch, rows: &Self::Rows) -> Result<Branch>;

    /// Whether the child `heir`, refitted to its parent's `rows`, might have an estimate that
    /// `is_low_enough`. A no spares the refitting.
    fn might_raise(
        &self,
        _parent: &Branch,
        _heir: usize,
        _rows: &Self::Rows,
        _: &Estimator,
        is_low_enough: impl Fn(f64) -> bool + Sync,
    ) -> bool {
        is_low_enough(0.0)
    }

    /// Takes out of `rows` those that the child `heir` of `branch` has too, so that a long path
    /// down the tree holds each row once.
    fn lend(&self, _branch: &Branch, _heir: usize, _rows: &mut Self::Rows) {}

    /// Undoes [`Flow::lend`], given the rows of the heir.
    fn take_back(&self, _branch: &Branch, _heir: usize, _rows: &mut Self::Rows, _lent: Self::Rows) {
    }

    /// Has any of the `children` pruned elsewhere, which leaves them with a count of leaves.
    fn delegate(
        &self,
        children: Waiting<Self::Rows>,
        prune: &(dyn Fn(Branch, Self::Rows) -> Result<Branch> + Sync),
    ) -> Result<Waiting<Self::Rows>>;
}

pub struct LocalFlow<'a, L> {
    pub table: &'a Table,
    pub labels: &'a [L],
    pub outputs: &'a Outputs,
    pub kernel: Kernel,
    pub control: &'a Control,
    /// Whether these are only some of the rows, so that shares must come from the subtree.
    pub is_partial: bool,
    /// Whether any value is missing. Every node asks, and a table may be very wide.
    pub may_blend: bool,
}

/// Each child's share of a row that `branch` blends.
fn child_shares(branch: &Branch) -> Vec<f64> {
    blend_shares(branch.children.iter().map(|child| child.fork.summary.weight))
}

impl<L: Label> Flow for LocalFlow<'_, L> {
    type Rows = Portion;

    fn divide(&self, branch: &Branch, rows: &Portion) -> Vec<Portion> {
        let Some(split) = &branch.fork.split else { return Vec::new() };
        let deal = split.deal(self.table, rows.indices(), || child_shares(branch));
        let wanted = |(child, branch): (usize, &Branch)| {
            if branch.has_grandchildren() {
                rows.select(deal.hand(child))
            } else {
                Portion::default()
            }
        };
        branch.children.iter().enumerate().map(wanted).collect()
    }

    fn might_raise(
        &self,
        parent: &Branch,
        heir: usize,
        rows: &Portion,
        estimator: &Estimator,
        is_low_enough: impl Fn(f64) -> bool + Sync,
    ) -> bool {
        let raising = Raising::new(self, parent, heir, rows, estimator);
        is_low_enough(raising.least_estimate(&is_low_enough))
    }

    fn lend(&self, branch: &Branch, heir: usize, rows: &mut Portion) {
        *rows = self.rows_of_other_children(branch, heir, rows);
    }

    fn take_back(&self, branch: &Branch, heir: usize, rows: &mut Portion, mut lent: Portion) {
        if let Some(split) = branch.fork.split.as_ref().filter(|split| split.saw_missing) {
            let heir_share = child_shares(branch)[heir];
            let outcomes = split.outcomes(self.table, lent.indices());
            let blended =
                lent.shares.iter_mut().zip(outcomes).filter(|&(_, outcome)| outcome == BLEND);
            blended.for_each(|(share, _)| *share /= heir_share);
        }
        lent.append(rows, 1.0);
        *rows = lent;
    }

    fn refit(&self, subtree: &Branch, rows: &Portion) -> Result<Branch> {
        let (mut forks, mut waiting) =
            (Vec::new(), VecDeque::from([(Some(subtree), Cow::Borrowed(rows), 0.0)]));
        while let Some((branch, rows, known)) = waiting.pop_front() {
            self.control.check()?;
            let Some(Branch { fork: Fork { split: Some(split), .. }, children }) = branch else {
                forks.push(Fork { summary: self.summarise(&rows), known, ..Fork::default() });
                continue;
            };
            let (mut split, outcomes, places) = self.widen(split, &rows);
            split.saw_missing = outcomes.contains(&BLEND);
            let (mut weights, mut blend) = (vec![0.0; places.len()], Vec::new());
            if split.saw_missing || self.is_partial {
                weights = self.known_weights(&rows, &outcomes, places.len());
                let given = places
                    .iter()
                    .map(|place| place.map_or(0.0, |place| children[place].fork.known));
                blend = if self.is_partial {
                    blend_shares(given)
                } else {
                    blend_shares(weights.iter().copied())
                };
            }
            let deal = Deal::new(&outcomes, places.len(), || blend);
            let portions = (0..places.len()).map(|child| rows.select(deal.hand(child)));
            for ((place, portion), weight) in places.into_iter().zip(portions).zip(weights) {
                waiting.push_back((
                    place.map(|place| &children[place]),
                    Cow::Owned(portion),
                    weight,
                ));
            }
            // A blended row counts as one here, though it has fragments in many children.
            let summary = Summary { rows: self.count(&rows), ..Summary::default() };
            forks.push(Fork { summary, split: Some(split.into()), known, ..Fork::default() });
        }
        Ok(Branch::nest(forks.into_iter(), |Branch { fork, children }| {
            if fork.split.is_some() {
                let rows = std::mem::take(&mut fork.summary.rows);
                children.iter().for_each(|child| fork.summary.merge(&child.fork.summary, false));
                fork.summary.rows = rows;
            }
        }))
    }

    fn delegate(
        &self,
        children: Waiting<Portion>,
        prune: &(dyn Fn(Branch, Portion) -> Result<Branch> + Sync),
    ) -> Result<Waiting<Portion>> {
        if !self.kernel.is_task(children.iter().map(|(_, rows)| rows.rows.len()).sum(), 4) {
            return Ok(children);
        }
        let pruned =
            map_each(true, children, |(child, rows)| Ok((prune(child, rows)?, Portion::default())));
        pruned.into_iter().collect()
    }
}

impl<L: Label> LocalFlow<'_, L> {
    /// Those of `rows` whose value sends them to a child of `branch` other than `heir`.
    fn rows_of_other_children(&self, branch: &Branch, heir: usize, rows: &Portion) -> Portion {
        let Some(split) = &branch.fork.split else { return Portion::default() };
        let mut sides = split.outcomes(self.table, rows.indices());
        sides
            .iter_mut()
            .for_each(|side| *side = u32::from((*side == heir as u32) | (*side == BLEND)));
        rows.select(Deal::new(&sides, 2, Vec::new).hand(0))
    }

    /// The weight of the `rows` that their `outcomes` send whole to each of `children`.
    fn known_weights(&self, rows: &Portion, outcomes: &[u32], children: usize) -> Vec<f64> {
        let mut weights = vec![0.0; children];
        for ((row, share), &outcome) in
            rows.iter().zip(outcomes).filter(|&(_, &outcome)| outcome != BLEND)
        {
            weights[outcome as usize] += share * self.outputs.weight(self.labels[row]);
        }
        weights
    }

    /// `split` with a branch for every level of `rows`, their outcomes, and each branch's old place.
    fn widen(&self, split: &Split, rows: &Portion) -> (Split, Vec<u32>, Vec<Option<usize>>) {
        let (mut wider, outcomes) = (split.clone(), split.outcomes(self.table, rows.indices()));
        match &split.test.rule {
            Rule::Each(known) if outcomes.contains(&STOP) => {
                let stopped =
                    rows.indices().zip(&outcomes).filter(|&(_, &outcome)| outcome == STOP);
                let levels = self.table.by_code(
                    split.test.feature,
                    |code| code,
                    Collect(stopped.map(|(row, _)| row)),
                );
                let levels = sorted_union(levels, known.iter().copied());
                let places = levels.iter().map(|level| known.binary_search(level).ok()).collect();
                wider.test.rule = Rule::Each(levels);
                let outcomes = wider.outcomes(self.table, rows.indices());
                (wider, outcomes, places)
            }
            _ => (wider, outcomes, (0..split.branches()).map(Some).collect()),
        }
    }

    fn count(&self, rows: &Portion) -> f64 {
        if L::EXACT {
            return rows.rows.len() as f64;
        }
        rows.indices().map(|row| self.labels[row].cell(0.0).rows()).sum()
    }

    fn summarise(&self, rows: &Portion) -> Summary {
        let mut labels = Vec::from_iter(rows.indices().map(|row| self.labels[row]));
        labels
            .iter_mut()
            .zip(&rows.shares)
            .for_each(|(label, &share)| *label = label.fragment(share));
        L::summarise(&labels, self.outputs)
    }
}
