//! A fitted tree: its nodes, and where they send a row.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::input::Threshold;
use crate::stats::node_stats::NodeStats;

/// Values up to `value` take the first branch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cut {
    /// On an ordered column, the position of a category.
    pub value: Threshold,
    /// The last training code that takes the first branch.
    pub(crate) code: u32,
}

impl Cut {
    /// A cut of a saved model. Its code is right for ordered columns, the only ones whose codes
    /// outlive training.
    pub(crate) fn loaded(value: Threshold) -> Self {
        Self { value, code: value.number().floor() as u32 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ConditionKind {
    Cut(Cut),
    /// Every known value takes the first branch.
    Known,
    /// The levels of each branch, ascending. Any other level counts as missing.
    Subsets([Vec<u32>; 2]),
    /// A branch for each of these levels, ascending. Any other level stops at the node.
    Each(Vec<u32>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Condition {
    pub feature: usize,
    pub kind: ConditionKind,
}

/// Where a missing value goes when no surrogate places it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Missing {
    Child(u32),
    /// To every child, by its share of the weight.
    Fractional,
    Stop,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Surrogate {
    pub condition: Condition,
    /// Whether the test's first branch leads to the second child.
    pub flipped: bool,
    pub agreement: f64,
    pub adjusted_agreement: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    pub condition: Condition,
    pub missing: Missing,
    pub saw_missing: bool,
    pub gain: f64,
    pub surrogates: Vec<Surrogate>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    pub stats: NodeStats,
    pub split: Option<Box<Split>>,
    pub children: Range<usize>,
}

/// Nodes in breadth-first order, so that a node's children are consecutive and come after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tree {
    pub nodes: Vec<Node>,
}

impl ConditionKind {
    pub(crate) fn is_multiway(&self) -> bool {
        matches!(self, Self::Each(_))
    }

    pub(crate) fn cut(&self) -> Option<Cut> {
        if let Self::Cut(cut) = self { Some(*cut) } else { None }
    }

    pub(crate) fn listed_levels(&self) -> usize {
        match self {
            Self::Subsets([first, second]) => first.len() + second.len(),
            Self::Each(levels) => levels.len(),
            Self::Cut(_) | Self::Known => 0,
        }
    }
}

impl Condition {
    pub(crate) fn new(feature: usize, kind: ConditionKind) -> Self {
        Self { feature, kind }
    }
}

impl Split {
    pub(crate) fn new(
        condition: Condition,
        missing: Missing,
        saw_missing: bool,
        gain: f64,
    ) -> Self {
        Self { condition, missing, saw_missing, gain, surrogates: Vec::new() }
    }

    /// Its own test, and those of its surrogates.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = &Condition> {
        std::iter::once(&self.condition)
            .chain(self.surrogates.iter().map(|surrogate| &surrogate.condition))
    }

    pub fn branches(&self) -> usize {
        match &self.condition.kind {
            ConditionKind::Each(levels) => {
                levels.len() + usize::from(matches!(self.missing, Missing::Child(_)))
            }
            _ => 2,
        }
    }
}

pub(crate) fn children_under(split: &Option<Box<Split>>) -> usize {
    split.as_ref().map_or(0, |split| split.branches())
}

impl Tree {
    /// The tree with a leaf in place of every node that is not to `keep` its split.
    pub(crate) fn keeping(&self, keep: impl Fn(usize) -> bool) -> Self {
        let (mut nodes, mut kept) = (Vec::new(), vec![0]);
        while let Some(&id) = kept.get(nodes.len()) {
            let (Node { stats, split, children }, first) = (&self.nodes[id], kept.len());
            let split = split.as_ref().filter(|_| keep(id)).cloned();
            kept.extend(children.clone().filter(|_| split.is_some()));
            nodes.push(Node { stats: stats.clone(), split, children: first..kept.len() });
        }
        Self { nodes }
    }

    /// Divides every class weight, and so every gain, by `divisor`.
    pub(crate) fn divide_weights(&mut self, divisor: f64) {
        if divisor == 1.0 {
            return;
        }
        for Node { stats, split, .. } in &mut self.nodes {
            stats.weight /= divisor;
            stats.values.iter_mut().for_each(|weight| *weight /= divisor);
            split.iter_mut().for_each(|split| split.gain /= divisor);
        }
    }

    pub(crate) fn splits(&self) -> impl Iterator<Item = &Split> {
        self.nodes.iter().filter_map(|node| node.split.as_deref())
    }

    pub fn leaves(&self) -> usize {
        self.nodes.iter().filter(|node| node.split.is_none()).count()
    }

    pub fn depth(&self) -> usize {
        // The children of a level's first node, even if there are none, start the next level.
        let next_level = |&first: &usize| {
            Some(self.nodes[first].children.start).filter(|&next| next < self.nodes.len())
        };
        std::iter::successors(Some(0), next_level).count() - 1
    }

    /// How many tests a training row met, on average.
    pub(crate) fn mean_depth(&self) -> usize {
        let passed: f64 = self.nodes[1..].iter().map(|node| node.stats.weight).sum();
        ((passed / self.nodes[0].stats.weight).round() as usize).min(self.depth())
    }

    /// Each child's share of a row that `node` blends.
    pub(crate) fn blend(&self, node: &Node) -> Vec<f64> {
        let weights = || self.nodes[node.children.clone()].iter().map(|child| child.stats.weight);
        let all: f64 = weights().sum();
        weights().map(|weight| weight / all).collect()
    }
}
