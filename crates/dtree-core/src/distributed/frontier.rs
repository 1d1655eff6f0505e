//! Keeps a partition's rows divided among the leaves of the tree so far.
//!
//! Most requests extend the history of the one before, so only their new splits are made. Any other
//! history is followed from the root.

use std::any::Any;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::Result;
use crate::dataset::table::Table;
use crate::distributed::protocol::{History, Step};
use crate::grow::Grower;
use crate::histogram::counts::Counts;
use crate::histogram::rows::Rows;
use crate::learners::Learner;
use crate::learners::local::Local;
use crate::partition::OpenNode;
use crate::split::limits::StoppingRules;
use crate::split::{SearchContext, SplitCandidate, Splitter, Workspace};
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;

/// The last [`Frontier`] of a partition, whatever its type of label. It only saves time, since any
/// history can be followed from the root.
#[derive(Default)]
pub(super) struct FrontierCache(Mutex<Option<Box<dyn Any + Send>>>);

/// The nodes that a history leaves unsplit, of those that have rows in this partition.
struct Frontier<L: Label> {
    fold: Option<usize>,
    /// The serial number of each step of the history.
    serials: Vec<usize>,
    open_nodes: HashMap<usize, OpenNode<'static, L>>,
}

/// The splitter of a partition that only makes the driver's splits. Its own totals decide nothing,
/// since other partitions have rows of the same nodes.
struct Follower(SearchContext);

impl Follower {
    fn new<L: Label>(local: &Local<L>) -> Self {
        let Local { table, params, metadata, .. } = *local;
        let root = L::node_stats(&[], &metadata.task);
        let stopping = StoppingRules::new(&params.limits, &root, 0.0);
        let impurity = params.algorithm.impurity();
        Self(SearchContext::new(table, &metadata.task, impurity, stopping, params.kernel, root))
    }
}

impl<L: Label> Splitter<L> for Follower {
    fn context(&self) -> &SearchContext {
        &self.0
    }

    fn may_split(&self, _: &NodeStats) -> bool {
        true
    }

    fn find_best_split(
        &self,
        _: &Table,
        _: &Counts<L>,
        _: &mut Workspace<L>,
    ) -> Option<SplitCandidate> {
        None
    }
}

impl FrontierCache {
    /// Follows a history, and runs `work` on the nodes that it leaves unsplit, by their ids.
    pub fn visit<L: Label, T>(
        &self,
        local: &Local<L>,
        History { fold, steps }: History,
        work: impl FnOnce(&Grower<L>, &mut HashMap<usize, OpenNode<L>>) -> Result<T>,
    ) -> Result<T> {
        let mut cache = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let serials: Vec<usize> = steps.iter().map(|step| step.serial).collect();
        let cached = cache.take().and_then(|any| any.downcast::<Frontier<L>>().ok());
        let (mut open_nodes, steps_done): (HashMap<usize, OpenNode<L>>, _) = match cached {
            Some(last) if last.fold == fold && serials.starts_with(&last.serials) => {
                (last.open_nodes, last.serials.len())
            }
            _ => {
                let (rows, stats, _) = local.root(fold);
                let root = (stats.rows > 0.0).then(|| (0, OpenNode::new(rows, stats, 0)));
                (root.into_iter().collect(), 0)
            }
        };
        // The whole table's root is kept without its rows, which would be a copy of the table.
        if let Some(root) = open_nodes.get_mut(&0).filter(|_| fold.is_none()) {
            root.rows = Rows::of_table(local.table, local.labels, local.params.kernel.block_rows());
        }
        let follower = Follower::new(local);
        let grower = Grower::new(local.table, &follower, local.control, 0.0);
        for Step { node, first_child, candidate, .. } in steps.into_iter().skip(steps_done) {
            if let Some(parent) = open_nodes.remove(&node) {
                let children = (first_child..).zip(grower.apply_split(parent, candidate)?.1);
                open_nodes.extend(children.filter(|(_, child)| child.stats.rows > 0.0));
            }
        }
        let result = work(&grower, &mut open_nodes);
        if let Some(root) = open_nodes.get_mut(&0).filter(|_| fold.is_none()) {
            root.rows = Rows::empty();
        }
        let open_nodes =
            open_nodes.into_iter().map(|(id, node)| (id, node.into_owned(local.table))).collect();
        *cache = Some(Box::new(Frontier { fold, serials, open_nodes }));
        result
    }
}
