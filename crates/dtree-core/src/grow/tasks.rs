//! Depth-first growth on many threads. It does not recurse, so a tree may be of any depth.

use std::sync::OnceLock;

use super::{Bud, Grower};
use crate::count::label::Label;
use crate::count::rows::Rows;
use crate::split::Workspace;
use crate::tree::branch::Branch;
use crate::{Error, Result};

/// Sees a small subtree as soon as it is grown, while it is in the cache.
pub type Finish<'a> = &'a (dyn Fn(&mut Branch) + Sync);

/// A leaf of the tree so far, with the rows to grow it from.
type Shoot<'b, 't, L> = (&'b mut Branch, Bud<'t, L>);

struct Tasks<'a> {
    grower: &'a Grower<'a>,
    finish: Finish<'a>,
    error: OnceLock<Error>,
}

/// What one task keeps from node to node.
struct Desk<L: Label> {
    workspace: Workspace<L>,
    /// The weight that has reached its leaves.
    settled: f64,
}

/// Large subtrees become tasks for other threads.
pub fn grow_depth_first<L: Label>(grower: &Grower, root: Bud<L>, finish: Finish) -> Result<Branch> {
    let tasks = Tasks { grower, finish, error: OnceLock::new() };
    let mut tree = Branch::leaf(root.summary.clone());
    rayon::in_place_scope(|scope| tasks.run((&mut tree, root), scope));
    tasks.error.into_inner().map_or(Ok(tree), Err)
}

impl Tasks<'_> {
    fn run<'s, L: Label>(&'s self, root: Shoot<'s, 's, L>, scope: &rayon::Scope<'s>) {
        let mut desk = Desk { workspace: Workspace::default(), settled: 0.0 };
        match self.grow_spine(root, &mut desk, scope) {
            Ok(()) => self.grower.settle(desk.settled),
            Err(error) => drop(self.error.set(error)),
        }
    }

    /// Follows the largest child, which waits for its siblings: what is held meanwhile is then least.
    fn grow_spine<'s, L: Label>(
        &'s self,
        root: Shoot<'s, 's, L>,
        desk: &mut Desk<L>,
        scope: &rayon::Scope<'s>,
    ) -> Result<()> {
        let Grower { table, rules, .. } = self.grower;
        let is_task = |(_, bud): &mut Shoot<L>| {
            rules.params.kernel.is_task(bud.rows.len(), table.columns.len())
        };
        let (mut next, mut shoots) = (Some(root), Vec::new());
        while let Some(shoot) = next {
            self.sprout(shoot, &mut shoots, desk)?;
            let mut large = shoots.extract_if(.., is_task);
            next = large.next();
            large.for_each(|shoot| scope.spawn(move |scope| self.run(shoot, scope)));
            for (branch, bud) in shoots.drain(..) {
                self.grow_twig((&mut *branch, bud), desk)?;
                (self.finish)(branch);
            }
        }
        Ok(())
    }

    fn grow_twig<L: Label>(&self, root: Shoot<L>, desk: &mut Desk<L>) -> Result<()> {
        let mut pending = Vec::new();
        self.sprout(root, &mut pending, desk)?;
        while let Some(shoot) = pending.pop() {
            self.sprout(shoot, &mut pending, desk)?;
        }
        Ok(())
    }

    /// Splits a leaf if it can, and adds the children that may be split too, the largest first.
    fn sprout<'b, 't, L: Label>(
        &self,
        (branch, mut bud): Shoot<'b, 't, L>,
        shoots: &mut Vec<Shoot<'b, 't, L>>,
        desk: &mut Desk<L>,
    ) -> Result<()> {
        desk.settled += bud.summary.weight;
        let Some(choice) = self.grower.choose(&mut bud, &mut desk.workspace) else { return Ok(()) };
        let (split, mut children) = self.grower.divide(bud, choice)?;
        branch.fork.split = Some(Box::new(split));
        let leaf = |bud: &mut Bud<L>| {
            if !(bud.rows.blocks.is_empty() || self.grower.rules.may_split(&bud.summary, bud.depth))
            {
                bud.rows = Rows::empty();
            }
            let is_open = !bud.rows.blocks.is_empty();
            Branch::leaf(if is_open {
                bud.summary.clone()
            } else {
                std::mem::take(&mut bud.summary)
            })
        };
        branch.children = children.iter_mut().map(leaf).collect();

        let first = shoots.len();
        shoots.extend(
            branch.children.iter_mut().zip(children).filter(|(_, bud)| !bud.rows.blocks.is_empty()),
        );
        let added = &mut shoots[first..];
        desk.settled -= added.iter().map(|(_, bud)| bud.summary.weight).sum::<f64>();
        if let Some(largest) = (0..added.len()).max_by_key(|&child| added[child].1.rows.len()) {
            added.swap(0, largest);
        }
        Ok(())
    }
}
