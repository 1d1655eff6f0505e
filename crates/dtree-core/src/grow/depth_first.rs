//! Depth-first growth on many threads.
//!
//! A task follows the largest child down the tree. Each other child becomes a task of its own if it
//! is large, and is otherwise grown on the spot. Subtrees share nothing, so the tree is the same on
//! any number of threads. Nothing recurses, so a tree may be of any depth.

use std::sync::OnceLock;

use crate::grow::Grower;
use crate::grow::subtree::Subtree;
use crate::histogram::rows::Rows;
use crate::partition::OpenNode;
use crate::split::Workspace;
use crate::stats::label::Label;
use crate::{Error, Result};

/// A callback for each small subtree, run as soon as it is grown and while it is still in the
/// cache.
pub type OnSubtreeGrown<'a> = &'a (dyn Fn(&mut Subtree) + Sync);

/// A leaf of the tree so far, with the rows to grow it from.
type PendingNode<'b, 't, L> = (&'b mut Subtree, OpenNode<'t, L>);

/// What all the tasks of one tree share.
struct Tasks<'a, L: Label> {
    grower: &'a Grower<'a, L>,
    on_grown: OnSubtreeGrown<'a>,
    /// The first error that any task met.
    error: OnceLock<Error>,
}

/// What one task keeps from node to node.
struct TaskState<L: Label> {
    workspace: Workspace<L>,
    /// The weight of the rows that have reached their leaves, which measures progress.
    finished_weight: f64,
}

/// Grows the whole subtree under `root`.
pub fn grow_depth_first<L: Label>(
    grower: &Grower<L>,
    root: OpenNode<L>,
    on_grown: OnSubtreeGrown,
) -> Result<Subtree> {
    let tasks = Tasks { grower, on_grown, error: OnceLock::new() };
    let mut tree = Subtree::leaf(root.stats.clone());
    rayon::in_place_scope(|scope| tasks.run((&mut tree, root), scope));
    tasks.error.into_inner().map_or(Ok(tree), Err)
}

impl<L: Label> Tasks<'_, L> {
    /// Grows the subtree under `root` as one task.
    fn run<'s>(&'s self, root: PendingNode<'s, 's, L>, scope: &rayon::Scope<'s>) {
        let mut state = TaskState { workspace: Workspace::default(), finished_weight: 0.0 };
        match self.grow_largest_child(root, &mut state, scope) {
            Ok(()) => self.grower.report_progress(state.finished_weight),
            Err(error) => drop(self.error.set(error)),
        }
    }

    /// Splits `root`, then its largest child, and so on. Small siblings are finished before the
    /// largest child is split, which keeps the fewest rows in memory.
    fn grow_largest_child<'s>(
        &'s self,
        root: PendingNode<'s, 's, L>,
        state: &mut TaskState<L>,
        scope: &rayon::Scope<'s>,
    ) -> Result<()> {
        let Grower { table, context, .. } = self.grower;
        let is_task = |(_, node): &mut PendingNode<L>| {
            context.kernel.is_task(node.rows.len(), table.columns.len())
        };
        let mut next = Some(root);
        let mut pending = Vec::new();
        while let Some(pending_node) = next {
            self.split_node(pending_node, &mut pending, state)?;
            let mut large = pending.extract_if(.., is_task);
            next = large.next();
            large.for_each(|pending_node| scope.spawn(move |scope| self.run(pending_node, scope)));
            for (subtree, node) in pending.drain(..) {
                self.grow_serially((&mut *subtree, node), state)?;
                (self.on_grown)(subtree);
            }
        }
        Ok(())
    }

    /// Grows the whole subtree under `root` on this thread.
    fn grow_serially(&self, root: PendingNode<L>, state: &mut TaskState<L>) -> Result<()> {
        let mut pending = Vec::new();
        self.split_node(root, &mut pending, state)?;
        while let Some(pending_node) = pending.pop() {
            self.split_node(pending_node, &mut pending, state)?;
        }
        Ok(())
    }

    /// Splits a leaf if it can, and pushes onto `pending` the children that may be split in turn.
    /// The largest is pushed first, so that it is popped last.
    fn split_node<'b, 't>(
        &self,
        (subtree, mut node): PendingNode<'b, 't, L>,
        pending: &mut Vec<PendingNode<'b, 't, L>>,
        state: &mut TaskState<L>,
    ) -> Result<()> {
        state.finished_weight += node.stats.weight;
        let Some(candidate) = self.grower.find_best_split(&mut node, &mut state.workspace) else {
            return Ok(());
        };
        let (split, mut children) = self.grower.apply_split(node, candidate)?;
        subtree.node.split = Some(Box::new(split));
        // A child that is left without rows stays a leaf.
        let leaf = |child: &mut OpenNode<L>| {
            let may_split = !child.rows.blocks.is_empty()
                && self.grower.splitter.may_split_at(&child.stats, child.depth);
            if may_split {
                return Subtree::leaf(child.stats.clone());
            }
            child.rows = Rows::empty();
            Subtree::leaf(std::mem::take(&mut child.stats))
        };
        subtree.children = children.iter_mut().map(leaf).collect();

        let first = pending.len();
        let children = subtree.children.iter_mut().zip(children);
        pending.extend(children.filter(|(_, child)| !child.rows.blocks.is_empty()));
        let added = &mut pending[first..];
        state.finished_weight -= added.iter().map(|(_, node)| node.stats.weight).sum::<f64>();
        if let Some(largest) = (0..added.len()).max_by_key(|&child| added[child].1.rows.len()) {
            added.swap(0, largest);
        }
        Ok(())
    }
}
