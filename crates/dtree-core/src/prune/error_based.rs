//! C4.5's pruning: collapse what does not lower the training error, then cut or raise subtrees
//! by a pessimistic estimate of their error.

use crate::control::map_each;
use crate::count::label::{Cell, Label};
use crate::count::summary::{Outputs, Summary};
use crate::data::table::Table;
use crate::input::Collect;
use crate::params::{ErrorPruning, Params};
use crate::split::{exceeds, reaches};
use crate::tree::portion::{BLEND, Portion, STOP};
use crate::tree::route::Source;
use crate::tree::{Node, Rule, Split, Tree};
use crate::{Control, Result};

/// How much worse a simpler tree may be estimated, and still be taken.
const SIMPLICITY: f64 = 0.1;
/// Subtrees go to other threads only this near the top, which bounds the call stack.
const PARALLEL_DEPTH: usize = 16;

impl ErrorPruning {
    /// The upper confidence limit on the errors of a leaf.
    fn estimate(&self, leaf: &Summary) -> f64 {
        if !exceeds(leaf.weight, 0.0) {
            return 0.0;
        }
        let errors = leaf.risk(false).max(0.0);
        errors + self.margin(leaf.weight, errors)
    }

    fn margin(&self, weight: f64, errors: f64) -> f64 {
        if self.confidence > 0.5 {
            return 0.0;
        }
        if errors < 1.0 {
            let when_none = weight * (1.0 - self.confidence.powf(1.0 / weight));
            return when_none + errors * (self.margin(weight, 1.0) - when_none);
        }
        if errors + 0.5 >= weight {
            return (weight - errors).max(0.0);
        }
        let (rate, z) = ((errors + 0.5) / weight, self.deviations);
        let spread =
            (rate / weight - rate * rate / weight + z * z / (4.0 * weight * weight)).sqrt();
        weight * (rate + z * z / (2.0 * weight) + z * spread) / (1.0 + z * z / weight) - errors
    }
}

/// A node that owns its subtree, so that raising is a move.
#[derive(Default)]
pub struct Branch {
    summary: Summary,
    split: Option<Box<Split>>,
    children: Vec<Branch>,
    /// The estimated errors and the number of the leaves below, once pruned.
    estimate: f64,
    leaves: usize,
}

impl Drop for Branch {
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.children);
        while let Some(mut branch) = pending.pop() {
            pending.append(&mut branch.children);
        }
    }
}

impl Branch {
    /// `tree` with a leaf for every node whose leaves err no less than it does.
    pub fn collapsed(tree: Tree) -> Self {
        // Breadth first and backwards, a node's children are the oldest branches built.
        let mut built = std::collections::VecDeque::<(Self, f64)>::new();
        for Node { summary, split, children } in tree.nodes.into_iter().rev() {
            let (own, count) = (summary.risk(false), children.len());
            let below =
                if count == 0 { own } else { built.range(..count).map(|child| child.1).sum() };
            let mut branch =
                Self { summary, split: None, children: Vec::new(), estimate: 0.0, leaves: 1 };
            let children = built.drain(..count).rev().map(|child| child.0);
            if below < own - 1e-3 {
                (branch.split, branch.children) = (split, children.collect());
            } else {
                drop(children);
            }
            built.push_back((branch, below));
        }
        built.pop_back().unwrap_or_default().0
    }

    pub fn into_tree(self) -> Tree {
        use std::mem::take;
        let most_nodes = 2 * self.leaves;
        Tree::breadth_first(self, most_nodes, |mut branch: Self| {
            (
                Node { split: branch.split.take(), ..Node::leaf(take(&mut branch.summary)) },
                take(&mut branch.children),
            )
        })
    }
}

pub struct Pruner<'a, L> {
    pub table: &'a Table,
    pub labels: &'a [L],
    pub outputs: &'a Outputs,
    pub params: &'a Params,
    pub settings: ErrorPruning,
    pub control: &'a Control,
}

/// A node whose children are being pruned.
struct Visit {
    branch: Branch,
    rows: Portion,
    /// The children still to prune, last first, with their rows.
    waiting: Vec<(Branch, Portion)>,
    /// Whether the rows differ from those that the subtree's totals were made from.
    raised: bool,
}

/// A split applied to rows that it was not chosen on.
struct Sent {
    /// The split with a branch for each level that only now has rows.
    widened: Option<Split>,
    /// Each branch's old position, if it had one, and its rows.
    branches: Vec<(Option<usize>, Portion)>,
    saw_missing: bool,
}

impl<L: Label> Pruner<'_, L> {
    pub fn prune(&self, root: Branch) -> Result<Branch> {
        let rows = if self.settings.subtree_raising {
            Portion::whole(0..self.table.rows)
        } else {
            Portion::default()
        };
        self.prune_branch(root, rows, false, 0)
    }

    fn prune_branch(
        &self,
        root: Branch,
        rows: Portion,
        raised: bool,
        nesting: usize,
    ) -> Result<Branch> {
        let mut path = vec![self.enter(root, rows, raised)];
        loop {
            self.control.check()?;
            let mut visit = path.pop().expect("the root is on the path until it is returned");
            if nesting < PARALLEL_DEPTH && self.params.kernel.is_task(visit.rows.rows.len(), 4) {
                let prune =
                    |(child, rows)| self.prune_branch(child, rows, visit.raised, nesting + 1);
                let pruned = map_each(true, visit.waiting.drain(..).rev(), prune);
                visit.branch.children.extend(pruned.into_iter().collect::<Result<Vec<_>>>()?);
            }
            if let Some((child, rows)) = visit.waiting.pop() {
                let next = self.enter(child, rows, visit.raised);
                path.extend([visit, next]);
            } else if let Some(heir) = self.decide(&mut visit.branch, &visit.rows) {
                path.push(self.enter(heir, visit.rows, true));
            } else if let Some(parent) = path.last_mut() {
                parent.branch.children.push(visit.branch);
            } else {
                return Ok(visit.branch);
            }
        }
    }

    fn enter(&self, mut branch: Branch, rows: Portion, raised: bool) -> Visit {
        if raised {
            branch.summary = self.summarise(&rows);
        }
        let mut children = std::mem::take(&mut branch.children);
        // Rows are needed only to raise a subtree, or to fill one that was raised.
        let needs_rows = raised || children.iter().any(|child| child.split.is_some());
        let mut waiting: Vec<_> = match &mut branch.split {
            Some(split) if self.settings.subtree_raising && needs_rows => {
                let Sent { widened, branches, saw_missing } = self.send(split, &rows);
                if let Some(widened) = widened {
                    **split = widened;
                }
                split.saw_missing = saw_missing;
                let child = |old: Option<usize>| {
                    old.map(|old| std::mem::take(&mut children[old])).unwrap_or_default()
                };
                let (places, portions): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
                places.into_iter().map(child).zip(portions).collect()
            }
            _ => children.into_iter().map(|child| (child, Portion::default())).collect(),
        };
        waiting.reverse();
        Visit { branch, rows, waiting, raised }
    }

    /// Keeps `branch` or makes it a leaf; or returns the child that is to replace it.
    fn decide(&self, branch: &mut Branch, rows: &Portion) -> Option<Branch> {
        let as_leaf = self.settings.estimate(&branch.summary);
        let as_tree: f64 = branch.children.iter().map(|child| child.estimate).sum();
        let leaves: usize = branch.children.iter().map(|child| child.leaves).sum();
        let weight = |child: usize| branch.children[child].summary.weight;
        let heaviest = (0..branch.children.len())
            .reduce(|best, child| if reaches(weight(child), weight(best)) { child } else { best });
        let if_raised = match heaviest.map(|child| &branch.children[child]) {
            Some(heir) if self.settings.subtree_raising && heir.split.is_some() => {
                let (estimate, new_leaves) = self.estimate_with(heir, rows);
                let outgrows_limit =
                    self.params.limits.max_leaf_nodes.is_some() && new_leaves > leaves;
                if outgrows_limit { f64::INFINITY } else { estimate }
            }
            _ => f64::INFINITY,
        };
        if leaves == 0 || reaches(as_tree.min(if_raised) + SIMPLICITY, as_leaf) {
            (branch.split, branch.children) = (None, Vec::new());
            (branch.estimate, branch.leaves) = (as_leaf, 1);
        } else if reaches(as_tree + SIMPLICITY, if_raised) {
            return heaviest.map(|child| branch.children.swap_remove(child));
        } else {
            (branch.estimate, branch.leaves) = (as_tree, leaves);
        }
        None
    }

    /// The estimated errors and the leaves of `subtree`, were `rows` to arrive at it.
    fn estimate_with(&self, subtree: &Branch, rows: &Portion) -> (f64, usize) {
        let (mut estimate, mut leaves) = (0.0, 0);
        let mut pending = vec![(Some(subtree), std::borrow::Cow::Borrowed(rows))];
        while let Some((branch, rows)) = pending.pop().filter(|_| self.control.check().is_ok()) {
            if let Some(Branch { split: Some(split), children, .. }) = branch {
                let sent = self.send(split, &rows).branches.into_iter();
                pending.extend(sent.map(|(old, rows)| {
                    (old.map(|old| &children[old]), std::borrow::Cow::Owned(rows))
                }));
            } else {
                estimate += self.settings.estimate(&self.summarise(&rows));
                leaves += 1;
            }
        }
        (estimate, leaves)
    }

    /// Divides `rows` by `split`, blending by the shares of the rows now arriving.
    fn send(&self, split: &Split, rows: &Portion) -> Sent {
        let mut outcomes = split.outcomes(self.table, rows);
        let mut places: Vec<Option<usize>> = (0..split.branches()).map(Some).collect();
        let has = |outcomes: &[u32], wanted| {
            outcomes.iter().fold(false, |found, &outcome| found | (outcome == wanted))
        };
        let mut widened = None;
        if let Rule::Each(known) = &split.test.rule
            && has(&outcomes, STOP)
        {
            let stopped = rows.indices().zip(&outcomes).filter(|&(_, &outcome)| outcome == STOP);
            let mut levels = self.table.by_code(
                split.test.feature,
                |code| code,
                Collect(stopped.map(|(row, _)| row)),
            );
            levels.extend(known);
            levels.sort_unstable();
            levels.dedup();
            places = levels.iter().map(|level| known.binary_search(level).ok()).collect();
            let wider = widened.insert(split.clone());
            wider.test.rule = Rule::Each(levels);
            outcomes = wider.outcomes(self.table, rows);
        }
        let saw_missing = has(&outcomes, BLEND);
        let mut blend = vec![0.0; if saw_missing { places.len() } else { 0 }];
        if saw_missing {
            for ((row, share), &outcome) in
                rows.iter().zip(&outcomes).filter(|&(_, &outcome)| outcome != BLEND)
            {
                blend[outcome as usize] += share * self.outputs.weight(self.labels[row]);
            }
            let known: f64 = blend.iter().sum();
            blend.iter_mut().for_each(|weight| {
                *weight = if exceeds(*weight / known, 0.0) { *weight / known } else { 0.0 }
            });
        }
        let portions = rows.divide(&outcomes, places.len(), &blend);
        Sent { widened, branches: places.into_iter().zip(portions).collect(), saw_missing }
    }

    fn summarise(&self, rows: &Portion) -> Summary {
        let mut cells =
            smallvec::SmallVec::<[_; 16]>::from_elem(L::Cell::default(), self.outputs.lanes());
        let cells = cells.as_mut_slice();
        for (row, share) in rows.iter() {
            let label = if rows.shares.is_empty() {
                self.labels[row]
            } else {
                self.labels[row].fragment(share)
            };
            cells[label.lane()].add(label.cell(0.0));
        }
        Summary::of_classes(cells, self.outputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_are_j48s() {
        let settings = ErrorPruning {
            confidence: 0.25,
            deviations: 0.674_489_750_196_081_7,
            subtree_raising: true,
        };
        for (weight, errors, margin) in
            [(6.0, 0.0, 1.237_796_844_1), (16.0, 1.0, 1.475_714_631_8), (3.5, 0.4, 1.133_566_656_4)]
        {
            assert!((settings.margin(weight, errors) - margin).abs() < 1e-9);
        }
    }
}
