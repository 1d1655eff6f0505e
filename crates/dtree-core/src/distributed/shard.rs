//! A partition in training: it follows the driver's splits, counts, and finishes small nodes.

use std::any::Any;
use std::sync::Mutex;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Message, Reply, pack, unpack};
use crate::count::histogram;
use crate::count::label::{Cell, Label};
use crate::count::rows::Rows;
use crate::count::summary::Summary;
use crate::data::labels::with_labels;
use crate::data::table::Table;
use crate::fit::Ground;
use crate::grow::{Bud, Grower};
use crate::local::Local;
use crate::params::{ErrorPruning, Growth};
use crate::plan::TrainingRows;
use crate::prune::estimate::Estimator;
use crate::prune::flow::{Flow, LocalFlow};
use crate::prune::loss::Loss;
use crate::split::{Choice, Origin};
use crate::tree::Tree;
use crate::tree::branch::Branch;
use crate::tree::portion::Portion;
use crate::{Control, Result};

#[derive(Serialize, Deserialize)]
pub struct Shard {
    pub(super) rows: TrainingRows,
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
    pub choice: Choice,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// The [`NodeCounts`] of each of these nodes, with cells if it is flagged.
    Count(History, Vec<(usize, bool)>),
    /// A [`Piece`] of each of these nodes.
    Export(History, Vec<usize>),
    /// The subtree refitted to a node's rows.
    Refit(History, usize, Branch),
    /// The tree's losses on a fold's held-out rows.
    Losses(Tree, usize),
}

/// What to do with each exported node.
#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    Grow { root: Summary, growth: Growth, depths: Vec<usize> },
    Prune(ErrorPruning, Vec<Branch>),
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct NodeCounts<L: Label> {
    pub summary: Summary,
    pub centre: f64,
    pub cells: Vec<L::Cell>,
}

impl<L: Label> Reply for NodeCounts<L> {
    fn merge(mut self, mut other: Self) -> Result<Self> {
        self.summary.merge(&other.summary, L::REGRESSION);
        if L::REGRESSION {
            let centre = self.summary.values[0];
            for tally in [&mut self, &mut other] {
                tally.cells.iter_mut().for_each(|cell| cell.shift(tally.centre - centre));
                tally.centre = centre;
            }
        }
        Ok(Self { cells: histogram::merge(self.cells, other.cells), ..self })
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
    buds: HashMap<usize, Bud<'static, L>>,
}

impl Shard {
    pub(super) fn new(rows: TrainingRows) -> Self {
        Self { rows, cache: Mutex::default() }
    }

    pub fn answer(&self, request: &[u8], control: &Control) -> Result<Message> {
        with_labels!(&self.rows.labels, labels => self.answer_with(&Local::new(&self.rows, labels, control), unpack(request)?))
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
                Request::Refit(..) => pack(&Branch::total(replies)?),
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
        with_labels!(&self.rows.labels, labels => finish_with(&Local::new(&self.rows, labels, control), unpack(job)?, Vec::total(exports)?))
    }

    fn answer_with<L: Label>(&self, local: &Local<L>, request: Request) -> Result<Message> {
        let planes = local.table.planes.len();
        let piece = |bud: Option<&Bud<L>>| {
            let block = Rows::joined(bud.map_or(&[], |bud| &bud.rows.blocks), planes);
            Piece {
                planes: (0..planes).map(|plane| block.plane(plane).to_vec()).collect(),
                labels: block.labels.into_owned(),
            }
        };
        match request {
            Request::Count(history, nodes) => self.at_frontier(local, history, |grower, buds| {
                let mut tally = |(node, is_counted)| {
                    let bud = buds.get_mut(&node)?;
                    let summary = bud.summary.clone();
                    let histogram = bool::then(is_counted, || grower.count_in_full(bud));
                    let (centre, cells) =
                        histogram.map_or((0.0, Vec::new()), |all| (all.centre, all.cells.clone()));
                    Some(NodeCounts::<L> { summary, centre, cells })
                };
                Ok(pack(&Vec::from_iter(nodes.into_iter().map(&mut tally))))
            }),
            Request::Export(history, nodes) => self.at_frontier(local, history, |_, buds| {
                Ok(pack(&Vec::from_iter(nodes.iter().map(|node| piece(buds.get(node))))))
            }),
            Request::Refit(history, node, subtree) => {
                self.at_frontier(local, history, |_, buds| {
                    let Piece { planes, labels } = piece(buds.get(&node));
                    let table = &local.table.with_rows(planes, labels.len());
                    let flow = LocalFlow {
                        is_partial: true,
                        ..Local { table, labels: &labels, ..*local }.flow()
                    };
                    Ok(pack(&flow.refit(&subtree, &Portion::whole(0..table.rows))?))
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
        work: impl FnOnce(&Grower, &mut HashMap<usize, Bud<L>>) -> Result<T>,
    ) -> Result<T> {
        let mut cache = self.cache.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let serials: Vec<usize> = steps.iter().map(|step| step.serial).collect();
        let cached = cache.take().and_then(|any| any.downcast::<Frontier<L>>().ok());
        let (mut buds, done): (HashMap<usize, Bud<L>>, _) = match cached {
            Some(last) if last.fold == fold && serials.starts_with(&last.serials) => {
                (last.buds, last.serials.len())
            }
            _ => {
                let (rows, summary, _) = local.root(fold);
                let root = (summary.rows > 0.0).then(|| (0, Bud::new(rows, summary, 0)));
                (root.into_iter().collect(), 0)
            }
        };
        // The whole table's root is kept without its rows, which would be a copy of the table.
        if let Some(root) = buds.get_mut(&0).filter(|_| fold.is_none()) {
            root.rows = Rows::of_table(local.table, local.labels, local.params.kernel.block_rows());
        }
        let origin = Origin { is_partial: true, ..Origin::plain(L::summarise(&[], local.outputs)) };
        let rules = local.rules(origin, Growth::default());
        let grower = Grower::new(local.table, &rules, local.control, 0.0);
        for Step { node, first_child, choice, .. } in steps.into_iter().skip(done) {
            if let Some(bud) = buds.remove(&node) {
                let children = (first_child..).zip(grower.divide(bud, choice)?.1);
                buds.extend(children.filter(|(_, child)| child.summary.rows > 0.0));
            }
        }
        let result = work(&grower, &mut buds);
        if let Some(root) = buds.get_mut(&0).filter(|_| fold.is_none()) {
            root.rows = Rows::empty();
        }
        let buds =
            buds.into_iter().map(|(node, bud)| (node, bud.into_owned(local.table))).collect();
        *cache = Some(Box::new(Frontier { fold, serials, buds }));
        result
    }
}

fn finish_with<L: Label>(local: &Local<L>, job: Job, pieces: Vec<Piece<L>>) -> Result<Message> {
    let tables = pieces
        .into_iter()
        .map(|Piece { planes, labels }| (local.table.with_rows(planes, labels.len()), labels));
    match job {
        Job::Grow { root, growth, depths } => {
            let rules = local.rules(Origin::plain(root), growth);
            let grow = |((table, labels), depth): ((Table, Vec<L>), usize)| {
                let (rows, summary, _) =
                    Local { table: &table, labels: &labels, ..*local }.root(None);
                Grower::new(&table, &rules, local.control, 0.0).grow(rows, summary, depth, &|_| ())
            };
            Ok(pack(&tables.zip(depths).map(grow).collect::<Result<Vec<_>>>()?))
        }
        Job::Prune(settings, branches) => {
            let estimator = &Estimator::new(settings);
            let prune = |((table, labels), branch): ((Table, Vec<L>), Branch)| {
                Local { table: &table, labels: &labels, ..*local }.prune_by_error(branch, estimator)
            };
            Ok(pack(&tables.zip(branches).map(prune).collect::<Result<Vec<_>>>()?))
        }
    }
}
