//! A tree whose nodes own their subtrees: threads grow them apart, and raising one is a move.

use std::collections::VecDeque;
use std::mem::take;

use serde::{Deserialize, Serialize};

use crate::model::{Node, NodeStats, Split, children_under};

/// A node, with the figures that C4.5's pruning keeps on it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NodeData {
    pub stats: NodeStats,
    pub split: Option<Box<Split>>,
    /// The weight that came here by its own value, and not by blending.
    pub known: f64,
    /// Once trimmed: the training errors that the subtree saved as it was grown.
    pub saved: f64,
    /// Once pruned: the estimated errors of the leaves below, and their number.
    pub estimate: f64,
    pub leaves: usize,
}

#[derive(Default)]
pub struct Subtree {
    pub data: NodeData,
    pub children: Vec<Subtree>,
}

impl NodeData {
    pub fn is_pruned(&self) -> bool {
        self.leaves > 0
    }
}

impl Drop for Subtree {
    #[inline]
    fn drop(&mut self) {
        if self.has_grandchildren() {
            self.drop_descendants();
        }
    }
}

impl Subtree {
    pub fn leaf(stats: NodeStats) -> Self {
        Self { data: NodeData { stats, ..NodeData::default() }, children: Vec::new() }
    }

    /// Builds from forks in breadth-first order. `finish` sees each branch after its children.
    pub fn nest(
        nodes: impl DoubleEndedIterator<Item = NodeData>,
        mut finish: impl FnMut(&mut Self),
    ) -> Self {
        // Going backwards, a node's children are the oldest branches built.
        let mut built = VecDeque::new();
        for data in nodes.rev() {
            let count = children_under(&data.split);
            let mut branch = Self { data, children: built.drain(..count).rev().collect() };
            finish(&mut branch);
            built.push_back(branch);
        }
        built.pop_back().unwrap_or_default()
    }

    /// The tree under the first of `nodes`, whose children come after them, with a subtree in place
    /// of each leaf that `grafts` names.
    pub fn of_arena(nodes: Vec<Node>, grafts: impl IntoIterator<Item = (usize, Self)>) -> Self {
        let mut built: Vec<Self> =
            nodes.iter().map(|node| Self::leaf(node.stats.clone())).collect();
        grafts.into_iter().for_each(|(place, subtree)| built[place] = subtree);
        for (place, node) in
            nodes.into_iter().enumerate().rev().filter(|(_, node)| node.split.is_some())
        {
            built[place].children = built[node.children].iter_mut().map(take).collect();
            built[place].data.split = node.split;
        }
        built.swap_remove(0)
    }

    /// The forks, breadth first.
    pub fn nodes(&self) -> impl Iterator<Item = &NodeData> {
        let mut waiting = VecDeque::from([self]);
        std::iter::from_fn(move || {
            let branch = waiting.pop_front()?;
            waiting.extend(&branch.children);
            Some(&branch.data)
        })
    }

    /// Has `finish` see this branch and every descendant that `is_open`, each after its children.
    pub fn bottom_up(
        &mut self,
        is_open: impl Fn(&Self) -> bool,
        mut finish: impl FnMut(&mut Self),
    ) {
        // Each ancestor, with the place of the child that was taken out of it.
        let (mut path, mut next) = (Vec::new(), 0);
        loop {
            if let Some(place) =
                (next..self.children.len()).find(|&place| is_open(&self.children[place]))
            {
                let child = take(&mut self.children[place]);
                path.push((std::mem::replace(self, child), place));
                next = 0;
            } else {
                finish(self);
                let Some((parent, place)) = path.pop() else { return };
                self.children[place] = std::mem::replace(self, parent);
                next = place + 1;
            }
        }
    }

    pub fn has_grandchildren(&self) -> bool {
        self.children.iter().any(|child| !child.children.is_empty())
    }

    pub fn cut(&mut self) {
        (self.data.split, self.children) = (None, Vec::new());
    }

    /// Without recursion, so that a tree may be of any depth.
    fn drop_descendants(&mut self) {
        let mut pending = vec![take(&mut self.children)];
        while let Some(mut family) = pending.pop() {
            let parents = family.iter_mut().filter(|branch| !branch.children.is_empty());
            pending.extend(parents.map(|parent| take(&mut parent.children)));
        }
    }
}

impl Serialize for Subtree {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.nodes().collect::<Vec<_>>().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Subtree {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::nest(Vec::deserialize(deserializer)?.into_iter(), |_| ()))
    }
}
