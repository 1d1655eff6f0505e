//! Growth in rounds: for a limit on leaves, and for rows that are counted elsewhere.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Bud, Grower};
use crate::Result;
use crate::count::label::Label;
use crate::split::{Choice, Workspace};
use crate::tree::{Node, Split};

/// Where nodes are counted and divided.
pub trait Site {
    /// A node whose fate is not settled.
    type Bud;

    /// Writes the totals of the `fresh` buds, and returns those that have a split, with their places.
    fn choose(
        &mut self,
        fresh: Vec<(usize, Self::Bud)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, Self::Bud, Choice)>>;

    fn divide(
        &mut self,
        place: usize,
        first_child: usize,
        bud: Self::Bud,
        choice: Choice,
    ) -> Result<(Split, Vec<Self::Bud>)>;
}

/// A round makes every split that is ready or, under a limit, the one of the greatest gain.
pub fn grow_in_rounds<S: Site>(
    site: &mut S,
    root: S::Bud,
    most_leaves: Option<usize>,
) -> Result<Vec<Node>> {
    let (mut nodes, mut fresh, mut leaves) = (vec![Node::default()], vec![(0, root)], 1);
    let (mut queue, mut ready) = (BinaryHeap::new(), foldhash::HashMap::default());
    while !fresh.is_empty() {
        for (place, bud, choice) in site.choose(std::mem::take(&mut fresh), &mut nodes)? {
            queue.push((priority(choice.split.gain), Reverse(place)));
            ready.insert(place, (bud, choice));
        }
        while (fresh.is_empty() || most_leaves.is_none())
            && let Some((_, Reverse(place))) = queue.pop()
        {
            let (bud, choice) = ready.remove(&place).expect("every queued node is ready");
            let places = nodes.len()..nodes.len() + choice.split.branches();
            if most_leaves.is_none_or(|most| leaves + places.len() - 1 <= most) {
                leaves += places.len() - 1;
                let (split, children) = site.divide(place, places.start, bud, choice)?;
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

pub(super) struct Here<'a, L: Label> {
    pub grower: &'a Grower<'a>,
    pub workspace: Workspace<L>,
    pub most_leaves: usize,
}

impl<'a, L: Label> Site for Here<'a, L> {
    type Bud = Bud<'a, L>;

    fn choose(
        &mut self,
        fresh: Vec<(usize, Self::Bud)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, Self::Bud, Choice)>> {
        let choose = |(place, mut bud): (usize, Self::Bud)| {
            nodes[place].summary = bud.summary.clone();
            let choice = self.grower.choose(&mut bud, &mut self.workspace)?;
            Some((place, bud, choice))
        };
        Ok(fresh.into_iter().filter_map(choose).collect())
    }

    fn divide(
        &mut self,
        _: usize,
        _: usize,
        bud: Self::Bud,
        choice: Choice,
    ) -> Result<(Split, Vec<Self::Bud>)> {
        let share = (choice.split.branches() - 1) as f64 / self.most_leaves as f64;
        self.grower.settle(self.grower.rules.root.weight * share);
        self.grower.divide(bud, choice)
    }
}
