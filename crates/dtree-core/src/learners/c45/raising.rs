//! Sends rows through subtrees that were not grown on them, as raising needs.

mod bound;

use std::borrow::Cow;
use std::collections::VecDeque;

use bound::Raising;

use crate::dataset::table::Table;
use crate::grow::subtree::{NodeData, Subtree};
use crate::input::Collect;
use crate::learners::c45::comparison::fractional_shares;
use crate::learners::c45::pessimistic::PessimisticError;
use crate::model::route::Source;
use crate::model::row_partition::{FRACTIONAL, RowPartition, STOP};
use crate::model::row_set::RowSet;
use crate::model::{ConditionKind, Groups, Split};
use crate::stats::bin::Bin;
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::stats::task::Task;
use crate::util::kernel::Kernel;
use crate::util::parallel::map_each;
use crate::util::sorted::sorted_union;
use crate::{Control, Result};

/// A child that awaits pruning, with its rows.
pub type Waiting<R> = Vec<(Subtree, R)>;

/// Rows, wherever they lie.
pub trait RaisingRows: Sync {
    type Rows: Default + Send;

    /// The rows of each child of the node that `rows` reached, at least of those that might raise.
    fn divide(&self, branch: &Subtree, rows: &Self::Rows) -> Vec<Self::Rows>;

    /// `subtree` with the totals that `rows` give it, and a leaf for each level that only they have.
    fn refit(&self, subtree: &Subtree, rows: &Self::Rows) -> Result<Subtree>;

    /// Whether the child `largest_child`, refitted to its parent's `rows`, might have an estimate that
    /// `is_low_enough`. A no spares the refitting.
    fn might_raise(
        &self,
        _parent: &Subtree,
        _heir: usize,
        _rows: &Self::Rows,
        _: &PessimisticError,
        is_low_enough: impl Fn(f64) -> bool + Sync,
    ) -> bool {
        is_low_enough(0.0)
    }

    /// Takes out of `rows` those that the child `largest_child` of `branch` has too, so that a long path
    /// down the tree holds each row once.
    fn lend(&self, _branch: &Subtree, _heir: usize, _rows: &mut Self::Rows) {}

    /// Undoes [`RaisingRows::lend`], given the rows of the heir.
    fn take_back(
        &self,
        _branch: &Subtree,
        _heir: usize,
        _rows: &mut Self::Rows,
        _lent: Self::Rows,
    ) {
    }

    /// Has any of the `children` pruned elsewhere, which leaves them with a count of leaves.
    fn delegate(
        &self,
        children: Waiting<Self::Rows>,
        prune: &(dyn Fn(Subtree, Self::Rows) -> Result<Subtree> + Sync),
    ) -> Result<Waiting<Self::Rows>>;
}

pub struct LocalRaisingRows<'a, L> {
    pub table: &'a Table,
    pub labels: &'a [L],
    pub task: &'a Task,
    pub kernel: Kernel,
    pub control: &'a Control,
    /// Whether these are only some of the rows, so that shares must come from the subtree.
    pub is_partial: bool,
    /// Whether any value is missing. Every node asks, and a table may be very wide.
    pub may_blend: bool,
}

/// Each child's share of a row that `branch` blends.
fn child_shares(branch: &Subtree) -> Vec<f64> {
    fractional_shares(branch.children.iter().map(|child| child.data.stats.weight))
}

impl<L: Label> RaisingRows for LocalRaisingRows<'_, L> {
    type Rows = RowSet;

    fn divide(&self, branch: &Subtree, rows: &RowSet) -> Vec<RowSet> {
        let Some(split) = &branch.data.split else { return Vec::new() };
        let partition = split.partition(self.table, rows.indices(), || child_shares(branch));
        let wanted = |(child, branch): (usize, &Subtree)| {
            if branch.has_grandchildren() {
                rows.select(partition.child_rows(child))
            } else {
                RowSet::default()
            }
        };
        branch.children.iter().enumerate().map(wanted).collect()
    }

    fn might_raise(
        &self,
        parent: &Subtree,
        largest_child: usize,
        rows: &RowSet,
        pessimistic: &PessimisticError,
        is_low_enough: impl Fn(f64) -> bool + Sync,
    ) -> bool {
        let raising = Raising::new(self, parent, largest_child, rows, pessimistic);
        is_low_enough(raising.min_estimate(&is_low_enough))
    }

    fn lend(&self, branch: &Subtree, largest_child: usize, rows: &mut RowSet) {
        *rows = self.rows_of_other_children(branch, largest_child, rows);
    }

    fn take_back(
        &self,
        branch: &Subtree,
        largest_child: usize,
        rows: &mut RowSet,
        mut lent: RowSet,
    ) {
        if let Some(split) = branch.data.split.as_ref().filter(|split| split.saw_missing) {
            let heir_share = child_shares(branch)[largest_child];
            let outcomes = split.outcomes(self.table, lent.indices());
            let blended =
                lent.shares.iter_mut().zip(outcomes).filter(|&(_, outcome)| outcome == FRACTIONAL);
            blended.for_each(|(share, _)| *share /= heir_share);
        }
        lent.append(rows, 1.0);
        *rows = lent;
    }

    fn refit(&self, subtree: &Subtree, rows: &RowSet) -> Result<Subtree> {
        let (mut nodes, mut waiting) =
            (Vec::new(), VecDeque::from([(Some(subtree), Cow::Borrowed(rows), 0.0)]));
        while let Some((branch, rows, known)) = waiting.pop_front() {
            self.control.check()?;
            let Some(Subtree { data: NodeData { split: Some(split), .. }, children }) = branch
            else {
                nodes.push(NodeData {
                    stats: self.node_stats(&rows),
                    known,
                    ..NodeData::default()
                });
                continue;
            };
            let (mut split, outcomes, places) = self.widen(split, &rows);
            split.saw_missing = outcomes.contains(&FRACTIONAL);
            let (mut weights, mut blend) = (vec![0.0; places.len()], Vec::new());
            if split.saw_missing || self.is_partial {
                weights = self.known_weights(&rows, &outcomes, places.len());
                let given = places
                    .iter()
                    .map(|place| place.map_or(0.0, |place| children[place].data.known));
                blend = if self.is_partial {
                    fractional_shares(given)
                } else {
                    fractional_shares(weights.iter().copied())
                };
            }
            let partition = RowPartition::new(&outcomes, places.len(), || blend);
            let row_sets = (0..places.len()).map(|child| rows.select(partition.child_rows(child)));
            for ((place, row_set), weight) in places.into_iter().zip(row_sets).zip(weights) {
                waiting.push_back((
                    place.map(|place| &children[place]),
                    Cow::Owned(row_set),
                    weight,
                ));
            }
            // A blended row counts as one here, though it has fragments in many children.
            let stats = NodeStats { rows: self.count(&rows), ..NodeStats::default() };
            nodes.push(NodeData { stats, split: Some(split.into()), known, ..NodeData::default() });
        }
        Ok(Subtree::nest(nodes.into_iter(), |Subtree { data, children }| {
            if data.split.is_some() {
                let rows = std::mem::take(&mut data.stats.rows);
                children.iter().for_each(|child| data.stats.merge::<L>(&child.data.stats));
                data.stats.rows = rows;
            }
        }))
    }

    fn delegate(
        &self,
        children: Waiting<RowSet>,
        prune: &(dyn Fn(Subtree, RowSet) -> Result<Subtree> + Sync),
    ) -> Result<Waiting<RowSet>> {
        if !self.kernel.is_task(children.iter().map(|(_, rows)| rows.rows.len()).sum(), 4) {
            return Ok(children);
        }
        let pruned =
            map_each(true, children, |(child, rows)| Ok((prune(child, rows)?, RowSet::default())));
        pruned.into_iter().collect()
    }
}

impl<L: Label> LocalRaisingRows<'_, L> {
    /// Those of `rows` whose value sends them to a child of `branch` other than `largest_child`.
    fn rows_of_other_children(
        &self,
        branch: &Subtree,
        largest_child: usize,
        rows: &RowSet,
    ) -> RowSet {
        let Some(split) = &branch.data.split else { return RowSet::default() };
        let mut sides = split.outcomes(self.table, rows.indices());
        sides.iter_mut().for_each(|side| {
            *side = u32::from((*side == largest_child as u32) | (*side == FRACTIONAL))
        });
        rows.select(RowPartition::new(&sides, 2, Vec::new).child_rows(0))
    }

    /// The weight of the `rows` that their `outcomes` send whole to each of `children`.
    fn known_weights(&self, rows: &RowSet, outcomes: &[u32], children: usize) -> Vec<f64> {
        let mut weights = vec![0.0; children];
        for ((row, share), &outcome) in
            rows.iter().zip(outcomes).filter(|&(_, &outcome)| outcome != FRACTIONAL)
        {
            weights[outcome as usize] += share * self.task.weight(self.labels[row]);
        }
        weights
    }

    /// `split` with a branch for every level of `rows`, their outcomes, and each branch's old place.
    fn widen(&self, split: &Split, rows: &RowSet) -> (Split, Vec<u32>, Vec<Option<usize>>) {
        let (mut wider, outcomes) = (split.clone(), split.outcomes(self.table, rows.indices()));
        match &split.condition.kind {
            ConditionKind::Groups(known) if outcomes.contains(&STOP) => {
                let stopped =
                    rows.indices().zip(&outcomes).filter(|&(_, &outcome)| outcome == STOP);
                let levels = self.table.by_code(
                    split.condition.feature,
                    |code| code,
                    Collect(stopped.map(|(row, _)| row)),
                );
                let levels = sorted_union(levels, known.levels());
                let places =
                    levels.iter().map(|&level| Some(known.group_of(level)? as usize)).collect();
                wider.condition.kind = ConditionKind::Groups(Groups::one_per_level(&levels));
                let outcomes = wider.outcomes(self.table, rows.indices());
                (wider, outcomes, places)
            }
            _ => (wider, outcomes, (0..split.branches()).map(Some).collect()),
        }
    }

    fn count(&self, rows: &RowSet) -> f64 {
        if L::EXACT {
            return rows.rows.len() as f64;
        }
        rows.indices().map(|row| self.labels[row].bin(0.0).rows()).sum()
    }

    fn node_stats(&self, rows: &RowSet) -> NodeStats {
        let mut labels = Vec::from_iter(rows.indices().map(|row| self.labels[row]));
        labels
            .iter_mut()
            .zip(&rows.shares)
            .for_each(|(label, &share)| *label = label.fragment(share));
        L::node_stats(&labels, self.task)
    }
}
