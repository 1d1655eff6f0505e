//! Growth in rounds: for a limit on leaves, and for rows that are counted elsewhere.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Result;
use crate::grow::Grower;
use crate::model::{Node, Split};
use crate::partition::OpenNode;
use crate::split::{SplitCandidate, Workspace};
use crate::stats::label::Label;

/// Where nodes are counted and divided.
pub trait NodeExpander {
    /// A node whose fate is not settled.
    type OpenNode;

    /// Writes the totals of the `fresh` buds, and returns those that have a split, with their places.
    fn find_best_splits(
        &mut self,
        fresh: Vec<(usize, Self::OpenNode)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, Self::OpenNode, SplitCandidate)>>;

    fn apply_split(
        &mut self,
        place: usize,
        first_child: usize,
        open: Self::OpenNode,
        candidate: SplitCandidate,
    ) -> Result<(Split, Vec<Self::OpenNode>)>;
}

/// A round makes every split that is ready or, under a limit, the one of the greatest gain.
pub fn grow_in_rounds<S: NodeExpander>(
    expander: &mut S,
    root: S::OpenNode,
    max_leaves: Option<usize>,
) -> Result<Vec<Node>> {
    let (mut nodes, mut fresh, mut leaves) = (vec![Node::default()], vec![(0, root)], 1);
    let (mut queue, mut ready) = (BinaryHeap::new(), foldhash::HashMap::default());
    while !fresh.is_empty() {
        for (place, open, candidate) in
            expander.find_best_splits(std::mem::take(&mut fresh), &mut nodes)?
        {
            queue.push((priority(candidate.split.gain), Reverse(place)));
            ready.insert(place, (open, candidate));
        }
        while (fresh.is_empty() || max_leaves.is_none())
            && let Some((_, Reverse(place))) = queue.pop()
        {
            let (open, candidate) = ready.remove(&place).expect("every queued node is ready");
            let places = nodes.len()..nodes.len() + candidate.split.branches();
            if max_leaves.is_none_or(|most| leaves + places.len() - 1 <= most) {
                leaves += places.len() - 1;
                let (split, children) =
                    expander.apply_split(place, places.start, open, candidate)?;
                nodes.resize(places.end, Node::default());
                (nodes[place].split, nodes[place].children) = (Some(split.into()), places.clone());
                fresh.extend(places.zip(children));
            }
        }
    }
    Ok(nodes)
}

/// A key that sorts as `gain`, which is not negative, does when it is rounded to 24 significant
/// bits, so that gains which differ by rounding error tie. An `f32` has as many bits, but would
/// overflow or vanish on a target of a very large or small scale.
fn priority(gain: f64) -> u64 {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let bits = gain.to_bits();
    // A half rounds to the even neighbour.
    let is_odd = (bits >> DROPPED_BITS) & 1;
    (bits + (1 << (DROPPED_BITS - 1)) - 1 + is_odd) >> DROPPED_BITS
}

pub(super) struct LocalExpander<'a, L: Label> {
    pub grower: &'a Grower<'a, L>,
    pub workspace: Workspace<L>,
    pub max_leaves: usize,
}

impl<'a, L: Label> NodeExpander for LocalExpander<'a, L> {
    type OpenNode = OpenNode<'a, L>;

    fn find_best_splits(
        &mut self,
        fresh: Vec<(usize, Self::OpenNode)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, Self::OpenNode, SplitCandidate)>> {
        let choose = |(place, mut open): (usize, Self::OpenNode)| {
            nodes[place].stats = open.stats.clone();
            let candidate = self.grower.find_best_split(&mut open, &mut self.workspace)?;
            Some((place, open, candidate))
        };
        Ok(fresh.into_iter().filter_map(choose).collect())
    }

    fn apply_split(
        &mut self,
        _: usize,
        _: usize,
        open: Self::OpenNode,
        candidate: SplitCandidate,
    ) -> Result<(Split, Vec<Self::OpenNode>)> {
        let share = (candidate.split.branches() - 1) as f64 / self.max_leaves as f64;
        self.grower.report_progress(self.grower.context.root.weight * share);
        self.grower.apply_split(open, candidate)
    }
}
