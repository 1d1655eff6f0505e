//! C4.5's pruning: cut or raise subtrees by a pessimistic estimate of their error.

use super::branch::Branch;
use super::flow::{Flow, Waiting};
use crate::count::summary::Summary;
use crate::params::{ErrorPruning, Params};
use crate::split::{exceeds, reaches};
use crate::{Control, Result};

/// How much worse a simpler tree may be estimated, and still be taken.
const SIMPLICITY: f64 = 0.1;
/// Subtrees go to other threads only this near the top, which bounds the call stack.
const MOST_NESTING: usize = 16;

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

pub struct Pruner<'a, F> {
    pub flow: &'a F,
    pub settings: ErrorPruning,
    pub params: &'a Params,
    pub control: &'a Control,
}

/// A node whose children are being pruned.
struct Visit<R> {
    branch: Branch,
    rows: R,
    /// The children still to prune, last first.
    waiting: Waiting<R>,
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
            match visit.waiting.pop() {
                Some((child, _)) if child.fork.leaves > 0 => visit.branch.children.push(child),
                Some((child, rows)) => path.push(self.enter(child, rows, nesting)?),
                None => {
                    let raised = self.decide(&mut visit.branch, &visit.rows)?;
                    let Visit { branch, rows, .. } = path.pop().expect("it was just seen");
                    match (raised, path.last_mut()) {
                        (Some(raised), _) => path.push(self.enter(raised, rows, nesting)?),
                        (None, Some(parent)) => parent.branch.children.push(branch),
                        (None, None) => return Ok(branch),
                    }
                }
            }
        }
    }

    fn enter(&self, mut branch: Branch, rows: F::Rows, nesting: usize) -> Result<Visit<F::Rows>> {
        // Rows are needed only where a subtree might be raised.
        let needs_rows =
            self.settings.subtree_raising && branch.children.iter().any(Branch::can_raise);
        let portions = if needs_rows { self.flow.divide(&branch, &rows) } else { Vec::new() };
        let portions = portions.into_iter().chain(std::iter::repeat_with(Default::default));
        let mut waiting: Vec<_> = branch.children.drain(..).zip(portions).collect();
        if needs_rows && nesting < MOST_NESTING {
            waiting = self
                .flow
                .delegate(waiting, &|child, rows| self.prune_nested(child, rows, nesting + 1))?;
        }
        waiting.reverse();
        Ok(Visit { branch, rows, waiting })
    }

    /// Keeps `branch` or makes it a leaf; or returns the raised subtree that is to replace it.
    fn decide(&self, branch: &mut Branch, rows: &F::Rows) -> Result<Option<Branch>> {
        let as_leaf = self.settings.estimate(&branch.fork.summary);
        let as_tree: f64 = branch.children.iter().map(|child| child.fork.estimate).sum();
        let leaves: usize = branch.children.iter().map(|child| child.fork.leaves).sum();
        let weight = |child: &Branch| child.fork.summary.weight;
        let heaviest = branch
            .children
            .iter()
            .reduce(|best, child| if reaches(weight(child), weight(best)) { child } else { best });

        let (mut raised, mut if_raised) = (None, f64::INFINITY);
        if let Some(heir) =
            heaviest.filter(|heir| self.settings.subtree_raising && heir.fork.split.is_some())
        {
            let new_leaves = raised
                .insert(self.flow.refit(heir, rows)?)
                .forks()
                .filter(|fork| fork.split.is_none());
            let (count, estimate) = new_leaves.fold((0, 0.0), |(count, sum), leaf| {
                (count + 1, sum + self.settings.estimate(&leaf.summary))
            });
            if self.params.limits.max_leaf_nodes.is_none() || count <= leaves {
                if_raised = estimate;
            }
        }

        if leaves == 0 || reaches(as_tree.min(if_raised) + SIMPLICITY, as_leaf) {
            branch.cut();
            (branch.fork.estimate, branch.fork.leaves) = (as_leaf, 1);
        } else if reaches(as_tree + SIMPLICITY, if_raised) {
            return Ok(raised);
        } else {
            (branch.fork.estimate, branch.fork.leaves) = (as_tree, leaves);
        }
        Ok(None)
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
