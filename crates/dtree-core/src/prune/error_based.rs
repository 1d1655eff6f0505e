//! C4.5's pruning: cut or raise subtrees by a pessimistic estimate of their error.

use std::mem::take;

use super::estimate::{Estimator, is_preferred};
use super::flow::Flow;
use crate::params::Params;
use crate::split::reaches;
use crate::tree::branch::Branch;
use crate::{Control, Result};

/// A subtree that saves no more training errors than this is collapsed.
const NO_SAVING: f64 = 1e-3;
/// Subtrees go to other threads only this near the top, which bounds the call stack.
const MOST_NESTING: usize = 16;

/// Makes the cuts that need no rows, in whatever has not been trimmed yet. It collapses subtrees
/// that save no errors and, given an `estimator`, prunes the splits that have only leaves below.
pub fn trim(root: &mut Branch, estimator: Option<&Estimator>) {
    // A split that outlives its trimming has saved something.
    let is_untrimmed =
        |branch: &Branch| branch.fork.split.is_some() && branch.fork.saved <= NO_SAVING;
    if !is_untrimmed(root) {
        return;
    }
    root.bottom_up(is_untrimmed, |branch| {
        let forks = || branch.children.iter().map(|child| &child.fork);
        let errors: f64 = forks().map(|fork| fork.summary.risk(false) - fork.saved).sum();
        let saved = branch.fork.summary.risk(false) - errors;
        let is_pruned = |estimator: &Estimator| {
            let as_tree = || forks().map(|fork| estimator.of(&fork.summary)).sum();
            !branch.has_grandchildren()
                && is_preferred(estimator.of(&branch.fork.summary), as_tree())
        };
        if saved <= NO_SAVING || estimator.is_some_and(is_pruned) {
            branch.cut();
        }
        branch.fork.saved = saved;
    });
}

pub struct Pruner<'a, F> {
    pub flow: &'a F,
    pub estimator: &'a Estimator,
    pub params: &'a Params,
    pub control: &'a Control,
}

/// A node whose children are being pruned.
struct Visit<R> {
    branch: Branch,
    rows: R,
    /// The places of the children still to prune, last first, with their rows.
    waiting: Vec<(usize, R)>,
    /// The place of the child that is being pruned, and so is out of `branch`.
    current: usize,
    /// The child that most of `rows` are lent to. It is pruned last.
    borrower: Option<usize>,
}

impl<F: Flow> Pruner<'_, F> {
    /// Prunes each node after its children. `rows` are those that reach `root`.
    pub fn prune(&self, root: Branch, rows: F::Rows) -> Result<Branch> {
        self.prune_nested(root, rows, 0)
    }

    fn prune_nested(&self, root: Branch, rows: F::Rows, nesting: usize) -> Result<Branch> {
        let mut path = vec![self.enter(root, rows, nesting)?];
        loop {
            self.control.check()?;
            let visit = path.last_mut().expect("the root is on the path until it is returned");
            if let Some((place, rows)) = visit.waiting.pop() {
                let child = &mut visit.branch.children[place];
                if child.children.is_empty() {
                    self.make_leaf(child);
                } else {
                    visit.current = place;
                    let child = take(child);
                    path.push(self.enter(child, rows, nesting)?);
                }
                continue;
            }
            let raised = self.decide(&mut visit.branch, &visit.rows)?;
            let Visit { branch, rows, .. } = path.pop().expect("it was just seen");
            match (raised, path.last_mut()) {
                (Some(raised), _) => path.push(self.enter(raised, rows, nesting)?),
                (None, Some(parent)) => {
                    parent.branch.children[parent.current] = branch;
                    if parent.borrower == Some(parent.current) {
                        self.flow.take_back(&parent.branch, parent.current, &mut parent.rows, rows);
                    }
                }
                (None, None) => return Ok(branch),
            }
        }
    }

    fn enter(
        &self,
        mut branch: Branch,
        mut rows: F::Rows,
        nesting: usize,
    ) -> Result<Visit<F::Rows>> {
        // Rows are needed only where a subtree might be raised.
        let needs_rows = self.estimator.settings.subtree_raising
            && branch.children.iter().any(Branch::has_grandchildren);
        let mut portions = if needs_rows { self.flow.divide(&branch, &rows) } else { Vec::new() };
        portions.resize_with(branch.children.len(), Default::default);
        let mut borrower = None;
        if needs_rows && nesting < MOST_NESTING {
            let children = branch.children.drain(..).zip(portions).collect();
            let prune = |child, rows| self.prune_nested(child, rows, nesting + 1);
            (branch.children, portions) = self.flow.delegate(children, &prune)?.into_iter().unzip();
        } else if needs_rows {
            // This far down, the rows held at every node of the path would outgrow the table.
            let is_most =
                |child: &Branch| 2.0 * child.fork.summary.weight > branch.fork.summary.weight;
            borrower = branch
                .children
                .iter()
                .position(|child| is_most(child) && child.has_grandchildren());
        }
        let unpruned = |(place, _): &(usize, _)| !branch.children[*place].fork.is_pruned();
        let mut waiting: Vec<_> = portions.into_iter().enumerate().rev().filter(unpruned).collect();
        if let Some(heir) = borrower {
            self.flow.lend(&branch, heir, &mut rows);
            waiting.sort_by_key(|&(place, _)| place != heir);
        }
        Ok(Visit { branch, rows, waiting, current: 0, borrower })
    }

    /// Keeps `branch` or makes it a leaf; or returns the raised subtree that is to replace it.
    fn decide(&self, branch: &mut Branch, rows: &F::Rows) -> Result<Option<Branch>> {
        let as_leaf = self.estimator.of(&branch.fork.summary);
        let as_tree: f64 = branch.children.iter().map(|child| child.fork.estimate).sum();
        let leaves: usize = branch.children.iter().map(|child| child.fork.leaves).sum();
        let might_win = |raised| match is_preferred(as_leaf, as_tree) {
            true => !is_preferred(as_leaf, raised),
            false => is_preferred(raised, as_tree),
        };
        let raised = self.raised(branch, rows, might_win, leaves)?;
        let if_raised = raised.as_ref().map_or(f64::INFINITY, |&(_, estimate)| estimate);

        if leaves == 0 || is_preferred(as_leaf, as_tree.min(if_raised)) {
            self.make_leaf(branch);
        } else if is_preferred(if_raised, as_tree) {
            return Ok(raised.map(|(raised, _)| raised));
        } else {
            (branch.fork.estimate, branch.fork.leaves) = (as_tree, leaves);
        }
        Ok(None)
    }

    /// The heaviest child's subtree with all of `rows`, and its estimate; unless it plainly
    /// cannot win, or would pass a limit on leaves by having more than `leaves`.
    fn raised(
        &self,
        branch: &Branch,
        rows: &F::Rows,
        might_win: impl Fn(f64) -> bool + Sync,
        leaves: usize,
    ) -> Result<Option<(Branch, f64)>> {
        let weight = |child: usize| branch.children[child].fork.summary.weight;
        let heir = (0..branch.children.len())
            .reduce(|best, child| if reaches(weight(child), weight(best)) { child } else { best })
            .filter(|&heir| {
                self.estimator.settings.subtree_raising
                    && branch.children[heir].fork.split.is_some()
            });
        let Some(heir) = heir else { return Ok(None) };
        if !self.flow.might_raise(branch, heir, rows, self.estimator, might_win) {
            return Ok(None);
        }
        let raised = self.flow.refit(&branch.children[heir], rows)?;
        let new_leaves = raised.forks().filter(|fork| fork.split.is_none());
        let (count, estimate) = new_leaves.fold((0, 0.0), |(count, sum), leaf| {
            (count + 1, sum + self.estimator.of(&leaf.summary))
        });
        Ok((self.params.limits.max_leaf_nodes.is_none() || count <= leaves)
            .then_some((raised, estimate)))
    }

    fn make_leaf(&self, branch: &mut Branch) {
        branch.cut();
        (branch.fork.estimate, branch.fork.leaves) = (self.estimator.of(&branch.fork.summary), 1);
    }
}
