//! Depth-first growth on many threads. It does not recurse, so a tree may be of any depth.

use std::sync::OnceLock;

use crate::grow::Grower;
use crate::grow::subtree::Subtree;
use crate::histogram::rows::Rows;
use crate::partition::OpenNode;
use crate::split::Workspace;
use crate::stats::label::Label;
use crate::{Error, Result};

/// Sees a small subtree as soon as it is grown, while it is in the cache.
pub type OnSubtreeGrown<'a> = &'a (dyn Fn(&mut Subtree) + Sync);

/// A leaf of the tree so far, with the rows to grow it from.
type PendingNode<'b, 't, L> = (&'b mut Subtree, OpenNode<'t, L>);

struct Tasks<'a, L: Label> {
    grower: &'a Grower<'a, L>,
    finish: OnSubtreeGrown<'a>,
    error: OnceLock<Error>,
}

/// What one task keeps from node to node.
struct TaskState<L: Label> {
    workspace: Workspace<L>,
    /// The weight that has reached its leaves.
    settled: f64,
}

/// Large subtrees become tasks for other threads.
pub fn grow_depth_first<L: Label>(
    grower: &Grower<L>,
    root: OpenNode<L>,
    finish: OnSubtreeGrown,
) -> Result<Subtree> {
    let tasks = Tasks { grower, finish, error: OnceLock::new() };
    let mut tree = Subtree::leaf(root.stats.clone());
    rayon::in_place_scope(|scope| tasks.run((&mut tree, root), scope));
    tasks.error.into_inner().map_or(Ok(tree), Err)
}

impl<L: Label> Tasks<'_, L> {
    fn run<'s>(&'s self, root: PendingNode<'s, 's, L>, scope: &rayon::Scope<'s>) {
        let mut state = TaskState { workspace: Workspace::default(), settled: 0.0 };
        match self.grow_largest_child(root, &mut state, scope) {
            Ok(()) => self.grower.report_progress(state.settled),
            Err(error) => drop(self.error.set(error)),
        }
    }

    /// Follows the largest child, which waits for its siblings: what is held meanwhile is then least.
    fn grow_largest_child<'s>(
        &'s self,
        root: PendingNode<'s, 's, L>,
        state: &mut TaskState<L>,
        scope: &rayon::Scope<'s>,
    ) -> Result<()> {
        let Grower { table, context, .. } = self.grower;
        let is_task = |(_, open): &mut PendingNode<L>| {
            context.kernel.is_task(open.rows.len(), table.columns.len())
        };
        let (mut next, mut pending_nodes) = (Some(root), Vec::new());
        while let Some(pending_node) = next {
            self.split_node(pending_node, &mut pending_nodes, state)?;
            let mut large = pending_nodes.extract_if(.., is_task);
            next = large.next();
            large.for_each(|pending_node| scope.spawn(move |scope| self.run(pending_node, scope)));
            for (branch, open) in pending_nodes.drain(..) {
                self.grow_serially((&mut *branch, open), state)?;
                (self.finish)(branch);
            }
        }
        Ok(())
    }

    fn grow_serially(&self, root: PendingNode<L>, state: &mut TaskState<L>) -> Result<()> {
        let mut pending = Vec::new();
        self.split_node(root, &mut pending, state)?;
        while let Some(pending_node) = pending.pop() {
            self.split_node(pending_node, &mut pending, state)?;
        }
        Ok(())
    }

    /// Splits a leaf if it can, and adds the children that may be split too, the largest first.
    fn split_node<'b, 't>(
        &self,
        (branch, mut open): PendingNode<'b, 't, L>,
        pending_nodes: &mut Vec<PendingNode<'b, 't, L>>,
        state: &mut TaskState<L>,
    ) -> Result<()> {
        state.settled += open.stats.weight;
        let Some(candidate) = self.grower.find_best_split(&mut open, &mut state.workspace) else {
            return Ok(());
        };
        let (split, mut children) = self.grower.apply_split(open, candidate)?;
        branch.data.split = Some(Box::new(split));
        let leaf = |open: &mut OpenNode<L>| {
            if !(open.rows.blocks.is_empty()
                || self.grower.splitter.may_split_at(&open.stats, open.depth))
            {
                open.rows = Rows::empty();
            }
            let is_open = !open.rows.blocks.is_empty();
            Subtree::leaf(if is_open {
                open.stats.clone()
            } else {
                std::mem::take(&mut open.stats)
            })
        };
        branch.children = children.iter_mut().map(leaf).collect();

        let first = pending_nodes.len();
        pending_nodes.extend(
            branch
                .children
                .iter_mut()
                .zip(children)
                .filter(|(_, open)| !open.rows.blocks.is_empty()),
        );
        let added = &mut pending_nodes[first..];
        state.settled -= added.iter().map(|(_, open)| open.stats.weight).sum::<f64>();
        if let Some(largest) = (0..added.len()).max_by_key(|&child| added[child].1.rows.len()) {
            added.swap(0, largest);
        }
        Ok(())
    }
}
