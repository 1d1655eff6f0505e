//! A tree whose nodes own their subtrees, so that raising one is a move.

use std::collections::VecDeque;
use std::mem::take;

use serde::{Deserialize, Serialize};

use crate::count::summary::Summary;
use crate::tree::{Node, Split, Tree};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fork {
    pub summary: Summary,
    pub split: Option<Box<Split>>,
    /// The weight that came here by its own value, and not by blending.
    pub known: f64,
    /// Once pruned: the estimated errors of the leaves below, and their number.
    pub estimate: f64,
    pub leaves: usize,
}

#[derive(Default)]
pub struct Branch {
    pub fork: Fork,
    pub children: Vec<Branch>,
}

impl Drop for Branch {
    fn drop(&mut self) {
        let mut pending = take(&mut self.children);
        while let Some(mut branch) = pending.pop() {
            pending.append(&mut branch.children);
        }
    }
}

impl Branch {
    /// Builds from forks in breadth-first order. `finish` sees each branch after its children.
    pub fn nest(
        forks: impl DoubleEndedIterator<Item = Fork>,
        mut finish: impl FnMut(&mut Self),
    ) -> Self {
        // Going backwards, a node's children are the oldest branches built.
        let mut built = VecDeque::new();
        for fork in forks.rev() {
            let count = fork.split.as_ref().map_or(0, |split| split.branches());
            let mut branch = Self { fork, children: built.drain(..count).rev().collect() };
            finish(&mut branch);
            built.push_back(branch);
        }
        built.pop_back().unwrap_or_default()
    }

    /// The forks, breadth first.
    pub fn forks(&self) -> impl Iterator<Item = &Fork> {
        let mut waiting = VecDeque::from([self]);
        std::iter::from_fn(move || {
            let branch = waiting.pop_front()?;
            waiting.extend(&branch.children);
            Some(&branch.fork)
        })
    }

    /// `tree` with a leaf for every node whose leaves err no less than it does.
    pub fn collapsed(tree: Tree) -> Self {
        let fork = |Node { summary, split, .. }| Fork { summary, split, ..Fork::default() };
        Self::nest(tree.nodes.into_iter().map(fork), |branch| {
            let own = branch.fork.summary.risk(false);
            let below = branch.children.iter().map(|child| child.fork.estimate).sum();
            branch.fork.estimate = if branch.children.is_empty() { own } else { below };
            if branch.fork.estimate >= own - 1e-3 {
                branch.cut();
            }
        })
    }

    pub fn can_raise(&self) -> bool {
        self.children.iter().any(|child| child.fork.split.is_some())
    }

    pub fn cut(&mut self) {
        (self.fork.split, self.children) = (None, Vec::new());
    }

    pub fn into_tree(self) -> Tree {
        let most_nodes = 2 * self.fork.leaves;
        Tree::breadth_first(self, most_nodes, |mut branch: Self| {
            let Fork { summary, split, .. } = take(&mut branch.fork);
            (Node { split, ..Node::leaf(summary) }, take(&mut branch.children))
        })
    }
}

impl Serialize for Branch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.forks().collect::<Vec<_>>().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Branch {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::nest(Vec::deserialize(deserializer)?.into_iter(), |_| ()))
    }
}
