//! Lays a [`Subtree`] out breadth first, on several threads where it is wide.

use std::mem::take;

use rayon::prelude::*;

use crate::grow::subtree::Subtree;
use crate::model::{Node, Tree, children_under};
use crate::util::parallel::map_each;

/// The sets of siblings in a unit of parallel work.
const RUN_FAMILIES: usize = 512;

/// Consecutive nodes of one level, parted from their children.
struct Run {
    families: Vec<Vec<Subtree>>,
    nodes: usize,
    children: usize,
}

impl From<Subtree> for Tree {
    fn from(root: Subtree) -> Self {
        let (mut runs, mut level, mut parallel) = (Vec::new(), vec![vec![root]], false);
        while !level.is_empty() {
            let is_wide = level.len() > RUN_FAMILIES;
            let (parents, children): (Vec<_>, Vec<_>) =
                map_each(is_wide, level.chunks_mut(RUN_FAMILIES), Run::parted).into_iter().unzip();
            runs.extend(parents);
            level = children.into_iter().flatten().collect();
            parallel |= is_wide;
        }

        let all = (0..runs.iter().map(|run| run.nodes).sum()).into_par_iter();
        let mut nodes: Vec<Node> =
            all.with_min_len(16 * RUN_FAMILIES).map(|_: usize| Node::default()).collect();
        let (mut rest, mut next_child) = (nodes.as_mut_slice(), 1);
        let placed = runs.into_iter().map(|run| {
            next_child += run.children;
            (
                rest.split_off_mut(..run.nodes).expect("every node has a place"),
                next_child - run.children,
                run,
            )
        });
        map_each(parallel, placed, |(nodes, first_child, run)| run.write(nodes, first_child));
        Self { nodes }
    }
}

impl Run {
    /// The run of `families`, and their members' children.
    fn parted(families: &mut [Vec<Subtree>]) -> (Self, Vec<Vec<Subtree>>) {
        let parents = families.iter_mut().flatten().filter(|branch| !branch.children.is_empty());
        let next: Vec<_> = parents.map(|parent| take(&mut parent.children)).collect();
        let count = |families: &[Vec<Subtree>]| families.iter().map(Vec::len).sum();
        let (nodes, children) = (count(families), count(&next));
        (Self { families: families.iter_mut().map(take).collect(), nodes, children }, next)
    }

    fn write(self, nodes: &mut [Node], mut first_child: usize) {
        let mut nodes = nodes.iter_mut();
        for mut family in self.families {
            for (Subtree { data, .. }, node) in family.iter_mut().zip(&mut nodes) {
                let children = first_child..first_child + children_under(&data.split);
                first_child = children.end;
                *node = Node::new(take(&mut data.stats), data.split.take(), children);
            }
        }
    }
}
