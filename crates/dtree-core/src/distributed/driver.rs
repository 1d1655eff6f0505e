//! The driver: it holds no rows, and chooses splits from the counts that partitions return.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::de::DeserializeOwned;

use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::labels::with_labels;
use crate::dataset::plan::{Plan, TrainingRows};
use crate::dataset::table::Table;
use crate::distributed::census::RemoteCensus;
use crate::distributed::schema;
use crate::distributed::training_partition::{History, Job, NodeCounts, Request, Step};
use crate::distributed::{Cluster, Reply, pack, unpack};
use crate::grow::OnSubtreeGrown;
use crate::grow::best_first::{NodeExpander, grow_in_rounds};
use crate::grow::subtree::Subtree;
use crate::histogram::counts::Counts;
use crate::histogram::dense::Histogram;
use crate::histogram::rows::Rows;
use crate::learners::Learner;
use crate::learners::backend::{Backend, GrowOptions, splitter};
use crate::learners::c45::pessimistic::PessimisticError;
use crate::learners::c45::prune::Pruner;
use crate::learners::fit::fit_on;
use crate::learners::params::{CheckedParams, Params};
use crate::model::{Model, Node, Split, Tree};
use crate::prune::loss::Loss;
use crate::split::{SplitCandidate, Splitter, Workspace};
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::{Control, Result, Target};

/// The most rows that are gathered on one worker.
const WORKER_ROWS: usize = 1 << 21;
/// The most bins in one reply.
const REPLY_BINS: usize = 1 << 22;

/// Moving rows takes one more round of messages, which costs more than this many bins.
const ROUND_BINS: f64 = 16_384.0;

/// What the driver is told of the whole table.
pub struct Outline {
    pub rows: usize,
    /// Empty in regression.
    pub class_weights: Vec<f64>,
    pub has_weights: bool,
    pub has_groups: bool,
}

/// Trains on the cluster's partitions.
pub fn fit(
    cluster: &dyn Cluster,
    params: &CheckedParams,
    outline: Outline,
    control: &Control,
) -> Result<Model> {
    let params: &Params = params;
    params.algorithm.check_distributed()?;
    let Outline { rows, class_weights, has_weights, has_groups } = outline;
    let target = match class_weights.is_empty() {
        true => Target::Numbers(Vec::new()),
        false => Target::Classes { ids: Vec::new(), weights: class_weights },
    };
    target.check()?;
    params.algorithm.check_task(&target.task())?;
    let mut columns = schema::agree(cluster, params, rows)?;
    cluster.advance(pack(&columns))?;

    let groups = has_groups.then(|| Table::without_rows(columns.split_off(columns.len() - 1)));
    let table = Table::without_rows(columns);
    let outline = EncodedRows::of_table(table, target, has_weights.then(Vec::new), groups);
    let preparation = params.algorithm.preparation(&outline.table);
    let census = RemoteCensus(cluster);
    let plan = Plan::new(&outline, &census, rows, params.weight_kind, preparation, control)?;
    cluster.advance(pack(&(&plan, params)))?;

    let outline = plan.apply(outline)?;
    with_labels!(&outline.labels, labels => {
        fit_on(&Driver::new(cluster, &outline, labels, params, rows, control), &plan)
    })
}

pub(super) struct Driver<'a, L> {
    cluster: &'a dyn Cluster,
    /// The columns and the settings, without any row.
    outline: &'a TrainingRows,
    params: &'a Params,
    rows: usize,
    control: &'a Control,
    serials: AtomicUsize,
    label: PhantomData<L>,
}

impl<'a, L: Label> Driver<'a, L> {
    fn new(
        cluster: &'a dyn Cluster,
        outline: &'a TrainingRows,
        _: &[L],
        params: &'a Params,
        rows: usize,
        control: &'a Control,
    ) -> Self {
        Self {
            cluster,
            outline,
            params,
            rows,
            control,
            serials: AtomicUsize::new(0),
            label: PhantomData,
        }
    }

    pub(super) fn ask<R: Reply>(&self, request: &Request) -> Result<R> {
        self.control.check()?;
        R::total(&self.cluster.ask(pack(request))?)
    }

    pub(super) fn step(&self, node: usize, first_child: usize, candidate: SplitCandidate) -> Step {
        Step { serial: self.serials.fetch_add(1, Relaxed), node, first_child, candidate }
    }

    /// The most rows that go to one worker. Several shares keep several workers busy.
    pub(super) fn worker_rows(&self) -> f64 {
        (self.rows / 4).min(WORKER_ROWS) as f64
    }

    /// Has workers do a job on each of `nodes`, given with its rows and what the job needs of it.
    pub(super) fn finish<T, R: DeserializeOwned>(
        &self,
        history: &History,
        nodes: Vec<(usize, f64, T)>,
        job: impl Fn(Vec<T>) -> Job,
    ) -> Result<Vec<R>> {
        let mut bundles: Vec<(f64, Vec<usize>, Vec<T>)> = Vec::new();
        for (node, rows, item) in nodes {
            match bundles.last_mut().filter(|bundle| bundle.0 + rows <= self.worker_rows()) {
                Some((total, nodes, items)) => {
                    *total += rows;
                    nodes.push(node);
                    items.push(item);
                }
                None => bundles.push((rows, vec![node], vec![item])),
            }
        }
        let messages =
            |(_, nodes, items)| (pack(&Request::Export(history.clone(), nodes)), pack(&job(items)));
        let mut results = Vec::new();
        for reply in self.cluster.finish(bundles.into_iter().map(messages).collect())? {
            results.extend(unpack::<Vec<R>>(&reply)?);
        }
        Ok(results)
    }
}

impl<L: Label> Backend for Driver<'_, L> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn outline(&self) -> &TrainingRows {
        self.outline
    }

    fn params(&self) -> &Params {
        self.params
    }

    fn grow(&self, options: GrowOptions, _: OnSubtreeGrown) -> Result<Option<Subtree>> {
        let history = History { fold: options.fold, steps: Vec::new() };
        let mut expander = DistributedExpander {
            driver: self,
            history,
            options,
            splitter: None,
            small: Vec::new(),
        };
        let nodes = grow_in_rounds(&mut expander, 0, self.params.limits.max_leaf_nodes)?;
        let Some(splitter) = expander.splitter else { return Ok(None) };

        let places: Vec<usize> = expander.small.iter().map(|&(place, ..)| place).collect();
        let job = |depths| Job::Grow { root: splitter.context().root.clone(), options, depths };
        let subtrees: Vec<Subtree> = self.finish(&expander.history, expander.small, job)?;
        self.control.advance(options.progress_share);
        Ok(Some(Subtree::of_arena(nodes, places.into_iter().zip(subtrees))))
    }

    fn held_out_losses(&self, tree: &Tree, fold: usize) -> Result<Vec<[Loss; 2]>> {
        self.ask(&Request::Losses(tree.clone(), fold))
    }

    fn prune_by_error(&self, root: Subtree, pessimistic: &PessimisticError) -> Result<Subtree> {
        let raising_rows = &crate::distributed::raising::DistributedRaisingRows {
            driver: self,
            settings: pessimistic.settings,
        };
        Pruner {
            raising_rows,
            pessimistic,
            limits_leaves: self.params.limits.max_leaf_nodes.is_some(),
            control: self.control,
        }
        .prune(root, Default::default())
    }
}

/// The top of one tree, as it grows. A bud is only a depth, since its rows are elsewhere.
struct DistributedExpander<'a, L: Label> {
    driver: &'a Driver<'a, L>,
    history: History,
    options: GrowOptions,
    /// Known once the root is counted.
    splitter: Option<Box<dyn Splitter<L>>>,
    /// The nodes that workers will finish: place, rows and depth.
    small: Vec<(usize, f64, usize)>,
}

impl<L: Label> DistributedExpander<'_, L> {
    /// Whether a node's rows cost less to move than the counts of its subtree might.
    fn is_better_moved(&self, rows: f64, depth: usize, bins: usize) -> bool {
        let table = &self.driver.outline.table;
        let params = self.driver.params;
        let levels_left = params.limits.max_depth.map_or(64, |deepest| (deepest - depth).min(64));
        let subtree_bins = bins as f64 * 2f64.powi(levels_left as i32 - 1);
        // A limit on leaves needs every split to wait its turn.
        params.limits.max_leaf_nodes.is_none()
            && rows <= self.driver.worker_rows()
            && subtree_bins >= ROUND_BINS.max(rows * (table.planes.len() + 1) as f64)
    }

    /// Writes the totals of `open_nodes`, and returns the counts of those that are `counted`.
    fn count(
        &self,
        open_nodes: &[(usize, usize)],
        counted: impl Fn(usize) -> bool,
        nodes: &mut [Node],
    ) -> Result<Vec<Option<NodeCounts<L>>>> {
        let wanted = open_nodes.iter().map(|&(place, depth)| (place, counted(depth))).collect();
        let replies: Vec<Option<NodeCounts<L>>> =
            self.driver.ask(&Request::Count(self.history.clone(), wanted))?;
        for (&(place, _), reply) in open_nodes.iter().zip(&replies) {
            nodes[place].stats =
                reply.as_ref().map(|reply| reply.stats.clone()).unwrap_or_default();
        }
        Ok(replies)
    }

    /// Whether the driver must choose a node's split. Otherwise it is a leaf, or left for a worker.
    fn needs_counts(&mut self, place: usize, depth: usize, stats: &NodeStats, bins: usize) -> bool {
        let Driver { outline, params, .. } = *self.driver;
        let of_root = || splitter(outline, params, stats.clone(), stats.rows, self.options);
        if !self.splitter.get_or_insert_with(of_root).may_split_at(stats, depth) {
            return false;
        }
        let is_moved = self.is_better_moved(stats.rows, depth, bins);
        self.small.extend(is_moved.then_some((place, stats.rows, depth)));
        !is_moved
    }
}

impl<L: Label> NodeExpander for DistributedExpander<'_, L> {
    type OpenNode = usize;

    fn find_best_splits(
        &mut self,
        mut fresh: Vec<(usize, usize)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, usize, SplitCandidate)>> {
        let TrainingRows { table, task, .. } = self.driver.outline;
        let params = self.driver.params;
        let bins =
            table.columns.iter().map(|column| column.slots() * task.class_slots()).sum::<usize>();
        let batch_size = (REPLY_BINS / bins.max(1)).max(1);
        if fresh.len() > batch_size {
            // Most of a great many nodes are small, and their totals alone show that.
            self.count(&fresh, |_| false, nodes)?;
            fresh.retain(|&(place, depth)| {
                self.needs_counts(place, depth, &nodes[place].stats, bins)
            });
        }
        let (mut chosen, mut workspace) = (Vec::new(), Workspace::default());
        for batch in fresh.chunks(batch_size) {
            let replies =
                self.count(batch, |depth| params.limits.max_depth != Some(depth), nodes)?;
            for (&(place, depth), reply) in batch.iter().zip(replies) {
                if let Some(NodeCounts { stats, centre, bins: counts }) = reply
                    && self.needs_counts(place, depth, &stats, bins)
                    && let Some(splitter) = &self.splitter
                {
                    let (rows, histogram) =
                        (Rows::<L>::empty(), Histogram::new(counts, centre, &stats));
                    let counts = Counts::new(
                        (table, &splitter.context().layout, task),
                        &rows,
                        &histogram,
                        &stats,
                    );
                    let candidate = splitter.worthwhile_split(table, &counts, &mut workspace);
                    chosen.extend(candidate.map(|candidate| (place, depth, candidate)));
                }
            }
        }
        Ok(chosen)
    }

    fn apply_split(
        &mut self,
        place: usize,
        first_child: usize,
        depth: usize,
        candidate: SplitCandidate,
    ) -> Result<(Split, Vec<usize>)> {
        let split = candidate.split.clone();
        self.history.steps.push(self.driver.step(place, first_child, candidate));
        let children = vec![depth + 1; split.branches()];
        Ok((split, children))
    }
}
