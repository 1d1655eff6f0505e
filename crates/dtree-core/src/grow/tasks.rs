//! Depth-first growth on many threads. It does not recurse, so a tree may be of any depth.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Bud, Grower};
use crate::count::label::Label;
use crate::split::{Choice, Workspace};
use crate::tree::{Node, Tree};
use crate::{Error, Result};

/// The nodes that one task grew, its root first. A leaf whose children are `id..id` stands in for
/// the root of fragment `id`.
struct Fragment {
    id: usize,
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Harvest {
    last_id: AtomicUsize,
    fragments: Mutex<Vec<Fragment>>,
    error: Mutex<Option<Error>>,
}

impl Grower<'_> {
    /// Large subtrees become tasks for other threads.
    pub(super) fn grow_depth_first<L: Label>(&self, root: Bud<L>) -> Result<Tree> {
        let harvest = Harvest::default();
        rayon::in_place_scope(|scope| self.task(root, 0, &harvest, scope));
        match harvest.error.into_inner().expect("no task panicked") {
            Some(error) => Err(error),
            None => Ok(assemble(harvest.fragments.into_inner().expect("no task panicked"))),
        }
    }

    fn task<'s, L: Label>(
        &'s self,
        root: Bud<'s, L>,
        id: usize,
        harvest: &'s Harvest,
        scope: &rayon::Scope<'s>,
    ) {
        let (mut nodes, mut pending) = (vec![Node::leaf(root.summary.clone())], vec![(0, root)]);
        let (mut workspace, mut settled) = (Workspace::default(), 0.0);
        while let Some((place, mut bud)) = pending.pop() {
            settled += bud.summary.weight;
            let Some(choice) = self.choose(&mut bud, &mut workspace) else { continue };
            let mut children = match self.sprout(&mut nodes, place, bud, choice) {
                Ok(children) => children,
                Err(error) => {
                    harvest.error.lock().expect("no task panicked").get_or_insert(error);
                    return;
                }
            };
            settled -= children.iter().map(|(_, child)| child.summary.weight).sum::<f64>();
            // The largest child stays here, and waits: what is held meanwhile is then least.
            if let Some(largest) =
                (0..children.len()).max_by_key(|&child| children[child].1.rows.len())
            {
                children.swap(0, largest);
            }
            for (rank, (place, child)) in children.into_iter().enumerate() {
                if rank > 0
                    && self.rules.params.kernel.is_task(child.rows.len(), self.table.columns.len())
                {
                    let id = harvest.last_id.fetch_add(1, Relaxed) + 1;
                    nodes[place].children = id..id;
                    scope.spawn(move |scope| self.task(child, id, harvest, scope));
                } else {
                    pending.push((place, child));
                }
            }
        }
        self.settle(settled);
        harvest.fragments.lock().expect("no task panicked").push(Fragment { id, nodes });
    }

    /// Splits the node at `place`, and returns the children that may be split too, with their places.
    fn sprout<'t, L: Label>(
        &self,
        nodes: &mut Vec<Node>,
        place: usize,
        bud: Bud<'t, L>,
        choice: Choice,
    ) -> Result<Vec<(usize, Bud<'t, L>)>> {
        let (split, children) = self.divide(bud, choice)?;
        let places = nodes.len()..nodes.len() + children.len();
        nodes.extend(children.iter().map(|child| Node::leaf(child.summary.clone())));
        (nodes[place].split, nodes[place].children) = (Some(Box::new(split)), places.clone());
        let is_open = |(_, child): &(_, Bud<L>)| self.rules.may_split(&child.summary, child.depth);
        Ok(places.zip(children).filter(is_open).collect())
    }
}

/// Joins the fragments into a tree whose layout does not depend on which task grew what.
fn assemble(mut fragments: Vec<Fragment>) -> Tree {
    fragments.sort_unstable_by_key(|fragment| fragment.id);
    let nodes = fragments.iter().map(|fragment| fragment.nodes.len()).sum();
    Tree::breadth_first((0, 0), nodes, |(mut id, mut place): (usize, usize)| {
        if let Node { split: None, children, .. } = &fragments[id].nodes[place]
            && children.start > 0
        {
            (id, place) = (children.start, 0);
        }
        let node = std::mem::take(&mut fragments[id].nodes[place]);
        let children = node.children.clone().map(move |place| (id, place));
        (node, children)
    })
}
