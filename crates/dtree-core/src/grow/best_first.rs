//! Growth in rounds, for a limit on leaves and for rows that are counted in other processes.
//!
//! A round finds the best split of every new node. Under a limit on leaves, it then makes only the
//! waiting split of the greatest gain: best-first growth, as in scikit-learn. Without a limit it
//! makes them all, so a cluster is asked once for each level of the tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Result;
use crate::grow::Grower;
use crate::model::{Node, Split};
use crate::partition::OpenNode;
use crate::split::{SplitCandidate, Workspace};
use crate::stats::label::Label;

/// Whatever holds the nodes' rows, and so can count and split them. A node's id is its index in the
/// array of nodes.
pub trait NodeExpander {
    /// What is kept of a leaf that may yet be split.
    type OpenNode;

    /// Writes the totals of `new_nodes` into `nodes`, and returns those that have a split to make.
    fn find_best_splits(
        &mut self,
        new_nodes: Vec<(usize, Self::OpenNode)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, Self::OpenNode, SplitCandidate)>>;

    /// Splits the node `id`, and returns its children, whose ids start at `first_child`.
    fn apply_split(
        &mut self,
        id: usize,
        first_child: usize,
        node: Self::OpenNode,
        candidate: SplitCandidate,
    ) -> Result<(Split, Vec<Self::OpenNode>)>;
}

/// Grows a tree from `root`. Each node's children are consecutive, and come after it.
pub fn grow_in_rounds<E: NodeExpander>(
    expander: &mut E,
    root: E::OpenNode,
    max_leaves: Option<usize>,
) -> Result<Vec<Node>> {
    let mut nodes = vec![Node::default()];
    let mut new_nodes = vec![(0, root)];
    let mut leaves = 1;
    // Splits wait by falling gain, and on a tie the older node goes first.
    let mut queue = BinaryHeap::new();
    let mut ready = foldhash::HashMap::default();
    while !new_nodes.is_empty() {
        for (id, node, candidate) in
            expander.find_best_splits(std::mem::take(&mut new_nodes), &mut nodes)?
        {
            queue.push((priority(candidate.split.gain), Reverse(id)));
            ready.insert(id, (node, candidate));
        }
        while (new_nodes.is_empty() || max_leaves.is_none())
            && let Some((_, Reverse(id))) = queue.pop()
        {
            let (node, candidate) = ready.remove(&id).expect("every queued node is ready");
            let child_ids = nodes.len()..nodes.len() + candidate.split.branches();
            if max_leaves.is_none_or(|max| leaves + child_ids.len() - 1 <= max) {
                leaves += child_ids.len() - 1;
                let (split, children) =
                    expander.apply_split(id, child_ids.start, node, candidate)?;
                nodes.resize(child_ids.end, Node::default());
                nodes[id].split = Some(split.into());
                nodes[id].children = child_ids.clone();
                new_nodes.extend(child_ids.zip(children));
            }
        }
    }
    Ok(nodes)
}

/// A key that sorts as a non-negative `gain` does once it is rounded to 24 significant bits, so
/// that gains which differ only by rounding error tie. An `f32` has as many bits, but would
/// overflow or vanish on a target of a very large or small scale.
fn priority(gain: f64) -> u64 {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let bits = gain.to_bits();
    // A half rounds to the even neighbour.
    let is_odd = (bits >> DROPPED_BITS) & 1;
    (bits + (1 << (DROPPED_BITS - 1)) - 1 + is_odd) >> DROPPED_BITS
}

/// Expands nodes whose rows are in this process.
pub(super) struct LocalExpander<'a, L: Label> {
    pub grower: &'a Grower<'a, L>,
    pub workspace: Workspace<L>,
    pub max_leaves: usize,
}

impl<'a, L: Label> NodeExpander for LocalExpander<'a, L> {
    type OpenNode = OpenNode<'a, L>;

    fn find_best_splits(
        &mut self,
        new_nodes: Vec<(usize, Self::OpenNode)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, Self::OpenNode, SplitCandidate)>> {
        let search = |(id, mut node): (usize, Self::OpenNode)| {
            nodes[id].stats = node.stats.clone();
            let candidate = self.grower.find_best_split(&mut node, &mut self.workspace)?;
            Some((id, node, candidate))
        };
        Ok(new_nodes.into_iter().filter_map(search).collect())
    }

    fn apply_split(
        &mut self,
        _: usize,
        _: usize,
        node: Self::OpenNode,
        candidate: SplitCandidate,
    ) -> Result<(Split, Vec<Self::OpenNode>)> {
        let share = (candidate.split.branches() - 1) as f64 / self.max_leaves as f64;
        self.grower.report_progress(self.grower.context.root.weight * share);
        self.grower.apply_split(node, candidate)
    }
}
