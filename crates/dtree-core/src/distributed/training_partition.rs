//! A partition in training: it follows the driver's splits, counts, and finishes small nodes.

use std::any::Any;
use std::sync::Mutex;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::dataset::labels::with_labels;
use crate::dataset::plan::TrainingRows;
use crate::dataset::table::Table;
use crate::distributed::{Message, Reply, pack, unpack};
use crate::grow::Grower;
use crate::grow::subtree::Subtree;
use crate::histogram::counts::Counts;
use crate::histogram::dense;
use crate::histogram::rows::Rows;
use crate::learners::Learner;
use crate::learners::backend::{Backend, GrowOptions, splitter};
use crate::learners::c45::ErrorPruning;
use crate::learners::c45::pessimistic::PessimisticError;
use crate::learners::c45::raising::{LocalRaisingRows, RaisingRows};
use crate::learners::local::Local;
use crate::learners::params::Params;
use crate::model::Tree;
use crate::model::row_set::RowSet;
use crate::partition::OpenNode;
use crate::prune::loss::Loss;
use crate::split::limits::StoppingRules;
use crate::split::{SearchContext, SplitCandidate, Splitter, Workspace};
use crate::stats::bin::Bin;
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::{Control, Result};

#[derive(Serialize, Deserialize)]
pub struct TrainingPartition {
    pub(super) rows: TrainingRows,
    params: Params,
    /// The last [`Frontier`]. It only saves time: any history can be followed from the root.
    #[serde(skip)]
    cache: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The splits made so far, in order, from the root of a fold or of the whole table.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct History {
    pub fold: Option<usize>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    /// No two different steps of a fit share one.
    pub serial: usize,
    pub node: usize,
    pub first_child: usize,
    pub candidate: SplitCandidate,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// The [`NodeCounts`] of each of these nodes, with bins if it is flagged.
    Count(History, Vec<(usize, bool)>),
    /// A [`Piece`] of each of these nodes.
    Export(History, Vec<usize>),
    /// The subtree refitted to a node's rows.
    Refit(History, usize, Subtree),
    /// The tree's losses on a fold's held-out rows.
    Losses(Tree, usize),
}

/// What to do with each exported node.
#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    Grow { root: NodeStats, options: GrowOptions, depths: Vec<usize> },
    Prune(ErrorPruning, Vec<Subtree>),
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct NodeCounts<L: Label> {
    pub stats: NodeStats,
    pub centre: f64,
    pub bins: Vec<L::Bin>,
}

impl<L: Label> Reply for NodeCounts<L> {
    fn merge(mut self, mut other: Self) -> Result<Self> {
        self.stats.merge::<L>(&other.stats);
        if L::REGRESSION {
            let centre = self.stats.values[0];
            for counts in [&mut self, &mut other] {
                counts.bins.iter_mut().for_each(|bin| bin.shift(counts.centre - centre));
                counts.centre = centre;
            }
        }
        Ok(Self { bins: dense::merge(self.bins, other.bins), ..self })
    }
}

impl Reply for [Loss; 2] {
    fn merge(mut self, other: Self) -> Result<Self> {
        self.iter_mut().zip(&other).for_each(|(loss, other)| loss.add(other, 1.0));
        Ok(self)
    }
}

/// Some of a node's rows.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Piece<L: Label> {
    planes: Vec<Vec<u32>>,
    labels: Vec<L>,
}

impl<L: Label> Reply for Piece<L> {
    fn merge(mut self, other: Self) -> Result<Self> {
        self.planes.iter_mut().zip(other.planes).for_each(|(plane, more)| plane.extend(more));
        self.labels.extend(other.labels);
        Ok(self)
    }
}

/// The nodes that a history leaves unsplit, if they have rows here.
struct Frontier<L: Label> {
    fold: Option<usize>,
    serials: Vec<usize>,
    open_nodes: HashMap<usize, OpenNode<'static, L>>,
}

/// The splitter of a partition that only makes the driver's splits. Its own totals decide nothing,
/// since other partitions have rows of the same nodes.
struct Follower(SearchContext);

impl Follower {
    fn new<L: Label>(local: &Local<L>) -> Self {
        let Local { table, params, outline, .. } = *local;
        let root = L::node_stats(&[], &outline.task);
        let stopping = StoppingRules::new(&params.limits, &root, 0.0);
        let impurity = params.algorithm.impurity();
        Self(SearchContext::new(table, &outline.task, impurity, stopping, params.kernel, root))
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

impl TrainingPartition {
    pub(super) fn new(rows: TrainingRows, params: Params) -> Self {
        Self { rows, params, cache: Mutex::default() }
    }

    pub fn answer(&self, request: &[u8], control: &Control) -> Result<Message> {
        with_labels!(&self.rows.labels, labels => self.answer_with(&Local::new(&self.rows, labels, &self.params, control), unpack(request)?))
    }

    pub fn merge(&self, request: &[u8], replies: &[impl AsRef<[u8]>]) -> Result<Message> {
        fn merge_with<L: Label>(
            _: &[L],
            request: Request,
            replies: &[impl AsRef<[u8]>],
        ) -> Result<Message> {
            Ok(match request {
                Request::Count(..) => pack(&Vec::<Option<NodeCounts<L>>>::total(replies)?),
                Request::Export(..) => pack(&Vec::<Piece<L>>::total(replies)?),
                Request::Refit(..) => pack(&Subtree::total(replies)?),
                Request::Losses(..) => pack(&Vec::<[Loss; 2]>::total(replies)?),
            })
        }
        with_labels!(&self.rows.labels, labels => merge_with(labels, unpack(request)?, replies))
    }

    /// Grows or prunes the nodes whose rows are in `exports`.
    pub fn finish(
        &self,
        job: &[u8],
        exports: &[impl AsRef<[u8]>],
        control: &Control,
    ) -> Result<Message> {
        with_labels!(&self.rows.labels, labels => finish_with(&Local::new(&self.rows, labels, &self.params, control), unpack(job)?, Vec::total(exports)?))
    }

    fn answer_with<L: Label>(&self, local: &Local<L>, request: Request) -> Result<Message> {
        let planes = local.table.planes.len();
        let piece = |open: Option<&OpenNode<L>>| {
            let block = Rows::joined(open.map_or(&[], |open| &open.rows.blocks), planes);
            Piece {
                planes: (0..planes).map(|plane| block.plane(plane).to_vec()).collect(),
                labels: block.labels.into_owned(),
            }
        };
        match request {
            Request::Count(history, nodes) => {
                self.at_frontier(local, history, |grower, open_nodes| {
                    let mut counts = |(node, is_counted)| {
                        let open = open_nodes.get_mut(&node)?;
                        let stats = open.stats.clone();
                        let histogram = bool::then(is_counted, || grower.count_in_full(open));
                        let (centre, bins) = histogram
                            .map_or((0.0, Vec::new()), |all| (all.centre, all.bins.clone()));
                        Some(NodeCounts::<L> { stats, centre, bins })
                    };
                    Ok(pack(&Vec::from_iter(nodes.into_iter().map(&mut counts))))
                })
            }
            Request::Export(history, nodes) => self.at_frontier(local, history, |_, open_nodes| {
                Ok(pack(&Vec::from_iter(nodes.iter().map(|node| piece(open_nodes.get(node))))))
            }),
            Request::Refit(history, node, subtree) => {
                self.at_frontier(local, history, |_, open_nodes| {
                    let Piece { planes, labels } = piece(open_nodes.get(&node));
                    let table = &local.table.with_rows(planes, labels.len());
                    let raising_rows = LocalRaisingRows {
                        is_partial: true,
                        ..Local { table, labels: &labels, ..*local }.raising_rows()
                    };
                    Ok(pack(&raising_rows.refit(&subtree, &RowSet::whole(0..table.rows))?))
                })
            }
            Request::Losses(tree, fold) => Ok(pack(&local.held_out_losses(&tree, fold)?)),
        }
    }

    /// Follows `history`, and runs `work` on the nodes that it leaves.
    fn at_frontier<L: Label, T>(
        &self,
        local: &Local<L>,
        History { fold, steps }: History,
        work: impl FnOnce(&Grower<L>, &mut HashMap<usize, OpenNode<L>>) -> Result<T>,
    ) -> Result<T> {
        let mut cache = self.cache.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let serials: Vec<usize> = steps.iter().map(|step| step.serial).collect();
        let cached = cache.take().and_then(|any| any.downcast::<Frontier<L>>().ok());
        let (mut open_nodes, done): (HashMap<usize, OpenNode<L>>, _) = match cached {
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
        for Step { node, first_child, candidate, .. } in steps.into_iter().skip(done) {
            if let Some(open) = open_nodes.remove(&node) {
                let children = (first_child..).zip(grower.apply_split(open, candidate)?.1);
                open_nodes.extend(children.filter(|(_, child)| child.stats.rows > 0.0));
            }
        }
        let result = work(&grower, &mut open_nodes);
        if let Some(root) = open_nodes.get_mut(&0).filter(|_| fold.is_none()) {
            root.rows = Rows::empty();
        }
        let open_nodes = open_nodes
            .into_iter()
            .map(|(node, open)| (node, open.into_owned(local.table)))
            .collect();
        *cache = Some(Box::new(Frontier { fold, serials, open_nodes }));
        result
    }
}

fn finish_with<L: Label>(local: &Local<L>, job: Job, pieces: Vec<Piece<L>>) -> Result<Message> {
    let tables = pieces
        .into_iter()
        .map(|Piece { planes, labels }| (local.table.with_rows(planes, labels.len()), labels));
    match job {
        Job::Grow { root, options, depths } => {
            let table_rows = root.rows;
            let splitter = splitter(local.outline, local.params, root, table_rows, options);
            let grow = |((table, labels), depth): ((Table, Vec<L>), usize)| {
                let (rows, stats, _) =
                    Local { table: &table, labels: &labels, ..*local }.root(None);
                Grower::new(&table, &*splitter, local.control, 0.0)
                    .grow(OpenNode::new(rows, stats, depth), &|_| ())
            };
            Ok(pack(&tables.zip(depths).map(grow).collect::<Result<Vec<_>>>()?))
        }
        Job::Prune(settings, branches) => {
            let pessimistic = &PessimisticError::new(settings);
            let prune = |((table, labels), branch): ((Table, Vec<L>), Subtree)| {
                Local { table: &table, labels: &labels, ..*local }
                    .prune_by_error(branch, pessimistic)
            };
            Ok(pack(&tables.zip(branches).map(prune).collect::<Result<Vec<_>>>()?))
        }
    }
}
