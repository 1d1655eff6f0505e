//! Sends rows through subtrees that were not grown on them, as raising needs.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::branch::{Branch, Fork};
use crate::count::label::{Cell, Label};
use crate::count::summary::{Outputs, Summary};
use crate::data::sorted_union;
use crate::data::table::Table;
use crate::input::Collect;
use crate::parallel::map_each;
use crate::params::Kernel;
use crate::split::blend_shares;
use crate::tree::portion::{BLEND, Portion, STOP};
use crate::tree::route::Source;
use crate::tree::{Rule, Split};
use crate::{Control, Result};

/// A child that awaits pruning, with its rows.
pub type Waiting<R> = Vec<(Branch, R)>;

/// Rows, wherever they lie.
pub trait Flow: Sync {
    type Rows: Default + Send;

    /// The rows of each child of the node that `rows` reached.
    fn divide(&self, branch: &Branch, rows: &Self::Rows) -> Vec<Self::Rows>;

    /// `subtree` with the totals that `rows` give it, and a leaf for each level that only they have.
    fn refit(&self, subtree: &Branch, rows: &Self::Rows) -> Result<Branch>;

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
}

impl<L: Label> Flow for LocalFlow<'_, L> {
    type Rows = Portion;

    fn divide(&self, branch: &Branch, rows: &Portion) -> Vec<Portion> {
        let Some(split) = &branch.fork.split else { return Vec::new() };
        let blend = || blend_shares(branch.children.iter().map(|child| child.fork.summary.weight));
        split.divide(self.table, rows.clone(), blend).into_vec()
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
                for ((row, share), &outcome) in
                    rows.iter().zip(&outcomes).filter(|&(_, &outcome)| outcome != BLEND)
                {
                    weights[outcome as usize] += share * self.outputs.weight(self.labels[row]);
                }
                let given = places
                    .iter()
                    .map(|place| place.map_or(0.0, |place| children[place].fork.known));
                blend = if self.is_partial {
                    blend_shares(given)
                } else {
                    blend_shares(weights.iter().copied())
                };
            }
            let portions = rows.divide(&outcomes, places.len(), &blend);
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
    /// `split` with a branch for every level of `rows`, their outcomes, and each branch's old place.
    fn widen(&self, split: &Split, rows: &Portion) -> (Split, Vec<u32>, Vec<Option<usize>>) {
        let (mut wider, outcomes) = (split.clone(), split.outcomes(self.table, rows));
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
                let outcomes = wider.outcomes(self.table, rows);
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
        let label = |(row, share): (usize, f64)| {
            if rows.shares.is_empty() { self.labels[row] } else { self.labels[row].fragment(share) }
        };
        L::summarise(&rows.iter().map(label).collect::<Vec<_>>(), self.outputs)
    }
}
