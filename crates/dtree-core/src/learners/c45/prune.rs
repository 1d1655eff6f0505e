//! C4.5's pruning: cut or raise subtrees by a pessimistic estimate of their error.

use std::mem::take;

use crate::grow::subtree::Subtree;
use crate::learners::c45::comparison::reaches;
use crate::learners::c45::pessimistic::{PessimisticError, is_preferred};
use crate::learners::c45::raising::RaisingRows;
use crate::{Control, Result};

/// A subtree that saves no more training errors than this is collapsed.
const NO_SAVING: f64 = 1e-3;
/// Subtrees go to other threads only this near the top, which bounds the call stack.
const MAX_NESTING: usize = 16;

/// Makes the cuts that need no rows, in whatever has not been trimmed yet. It collapses subtrees
/// that save no errors and, given an `pessimistic`, prunes the splits that have only leaves below.
pub fn collapse(root: &mut Subtree, pessimistic: Option<&PessimisticError>) {
    // A split that outlives its trimming has saved something.
    let is_uncollapsed =
        |branch: &Subtree| branch.data.split.is_some() && branch.data.saved <= NO_SAVING;
    if !is_uncollapsed(root) {
        return;
    }
    root.bottom_up(is_uncollapsed, |branch| {
        let nodes = || branch.children.iter().map(|child| &child.data);
        let errors: f64 = nodes().map(|data| data.stats.errors() - data.saved).sum();
        let saved = branch.data.stats.errors() - errors;
        let is_pruned = |pessimistic: &PessimisticError| {
            let as_tree = || nodes().map(|data| pessimistic.of(&data.stats)).sum();
            !branch.has_grandchildren()
                && is_preferred(pessimistic.of(&branch.data.stats), as_tree())
        };
        if saved <= NO_SAVING || pessimistic.is_some_and(is_pruned) {
            branch.cut();
        }
        branch.data.saved = saved;
    });
}

pub struct Pruner<'a, F> {
    pub raising_rows: &'a F,
    pub pessimistic: &'a PessimisticError,
    /// Whether raising must add no leaves, as under a limit on them.
    pub limits_leaves: bool,
    pub control: &'a Control,
}

/// A node whose children are being pruned.
struct Visit<R> {
    branch: Subtree,
    rows: R,
    /// The places of the children still to prune, last first, with their rows.
    waiting: Vec<(usize, R)>,
    /// The place of the child that is being pruned, and so is out of `branch`.
    current: usize,
    /// The child that most of `rows` are lent to. It is pruned last.
    borrower: Option<usize>,
}

impl<F: RaisingRows> Pruner<'_, F> {
    /// Prunes each node after its children. `rows` are those that reach `root`.
    pub fn prune(&self, root: Subtree, rows: F::Rows) -> Result<Subtree> {
        self.prune_nested(root, rows, 0)
    }

    fn prune_nested(&self, root: Subtree, rows: F::Rows, nesting: usize) -> Result<Subtree> {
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
                        self.raising_rows.take_back(
                            &parent.branch,
                            parent.current,
                            &mut parent.rows,
                            rows,
                        );
                    }
                }
                (None, None) => return Ok(branch),
            }
        }
    }

    fn enter(
        &self,
        mut branch: Subtree,
        mut rows: F::Rows,
        nesting: usize,
    ) -> Result<Visit<F::Rows>> {
        // Rows are needed only where a subtree might be raised.
        let needs_rows = self.pessimistic.settings.subtree_raising
            && branch.children.iter().any(Subtree::has_grandchildren);
        let mut row_sets =
            if needs_rows { self.raising_rows.divide(&branch, &rows) } else { Vec::new() };
        row_sets.resize_with(branch.children.len(), Default::default);
        let mut borrower = None;
        if needs_rows && nesting < MAX_NESTING {
            let children = branch.children.drain(..).zip(row_sets).collect();
            let prune = |child, rows| self.prune_nested(child, rows, nesting + 1);
            (branch.children, row_sets) =
                self.raising_rows.delegate(children, &prune)?.into_iter().unzip();
        } else if needs_rows {
            // This far down, the rows held at every node of the path would outgrow the table.
            let is_most =
                |child: &Subtree| 2.0 * child.data.stats.weight > branch.data.stats.weight;
            borrower = branch
                .children
                .iter()
                .position(|child| is_most(child) && child.has_grandchildren());
        }
        let unpruned = |(place, _): &(usize, _)| !branch.children[*place].data.is_pruned();
        let mut waiting: Vec<_> = row_sets.into_iter().enumerate().rev().filter(unpruned).collect();
        if let Some(largest_child) = borrower {
            self.raising_rows.lend(&branch, largest_child, &mut rows);
            waiting.sort_by_key(|&(place, _)| place != largest_child);
        }
        Ok(Visit { branch, rows, waiting, current: 0, borrower })
    }

    /// Keeps `branch` or makes it a leaf; or returns the raised subtree that is to replace it.
    fn decide(&self, branch: &mut Subtree, rows: &F::Rows) -> Result<Option<Subtree>> {
        let as_leaf = self.pessimistic.of(&branch.data.stats);
        let as_tree: f64 = branch.children.iter().map(|child| child.data.estimate).sum();
        let leaves: usize = branch.children.iter().map(|child| child.data.leaves).sum();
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
            (branch.data.estimate, branch.data.leaves) = (as_tree, leaves);
        }
        Ok(None)
    }

    /// The heaviest child's subtree with all of `rows`, and its estimate; unless it plainly
    /// cannot win, or would pass a limit on leaves by having more than `leaves`.
    fn raised(
        &self,
        branch: &Subtree,
        rows: &F::Rows,
        might_win: impl Fn(f64) -> bool + Sync,
        leaves: usize,
    ) -> Result<Option<(Subtree, f64)>> {
        let weight = |child: usize| branch.children[child].data.stats.weight;
        let largest_child = (0..branch.children.len())
            .reduce(|best, child| if reaches(weight(child), weight(best)) { child } else { best })
            .filter(|&largest_child| {
                self.pessimistic.settings.subtree_raising
                    && branch.children[largest_child].data.split.is_some()
            });
        let Some(largest_child) = largest_child else { return Ok(None) };
        if !self.raising_rows.might_raise(branch, largest_child, rows, self.pessimistic, might_win)
        {
            return Ok(None);
        }
        let raised = self.raising_rows.refit(&branch.children[largest_child], rows)?;
        let new_leaves = raised.nodes().filter(|data| data.split.is_none());
        let (count, estimate) = new_leaves.fold((0, 0.0), |(count, sum), leaf| {
            (count + 1, sum + self.pessimistic.of(&leaf.stats))
        });
        Ok((!self.limits_leaves || count <= leaves).then_some((raised, estimate)))
    }

    fn make_leaf(&self, branch: &mut Subtree) {
        branch.cut();
        (branch.data.estimate, branch.data.leaves) = (self.pessimistic.of(&branch.data.stats), 1);
    }
}
