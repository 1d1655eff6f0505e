//! The driver: it holds no rows, and chooses splits from the counts that partitions return.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::de::DeserializeOwned;

use super::census::RemoteCensus;
use super::schema;
use super::shard::{History, Job, NodeCounts, Request, Step};
use super::{Cluster, Reply, pack, unpack};
use crate::count::counts::Counts;
use crate::count::histogram::Histogram;
use crate::count::label::Label;
use crate::count::rows::Rows;
use crate::count::summary::Summary;
use crate::data::dataset::Dataset;
use crate::data::labels::with_labels;
use crate::data::table::Table;
use crate::fit::{Ground, learn};
use crate::grow::Finish;
use crate::grow::rounds::{Site, grow_in_rounds};
use crate::local::Local;
use crate::observations::EffectiveSize;
use crate::params::{Growth, Params};
use crate::plan::{Plan, TrainingRows};
use crate::prune::error_based::Pruner;
use crate::prune::estimate::Estimator;
use crate::prune::loss::Loss;
use crate::split::{self, Choice, Origin, Rules, Workspace};
use crate::tree::branch::Branch;
use crate::tree::{Model, Node, Split, Tree};
use crate::{Control, Error, Result, Target};

/// The most rows that are gathered on one worker.
const WORKER_ROWS: usize = 1 << 21;
/// The most cells in one reply.
const REPLY_CELLS: usize = 1 << 22;

/// Moving rows takes one more round of messages, which costs more than this many cells.
const ROUND_CELLS: f64 = 16_384.0;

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
    params: &Params,
    outline: Outline,
    control: &Control,
) -> Result<Model> {
    if params.algorithm.has_surrogates() {
        return Err(Error::Invalid("surrogates cannot be trained on partitions".into()));
    }
    let Outline { rows, class_weights, has_weights, has_groups } = outline;
    let mut columns = schema::agree(cluster, params, rows)?;
    cluster.advance(pack(&columns))?;

    let groups = has_groups.then(|| Table::without_rows(columns.split_off(columns.len() - 1)));
    let target = match class_weights.is_empty() {
        true => Target::Numbers(Vec::new()),
        false => Target::Classes { ids: Vec::new(), weights: class_weights },
    };
    let table = Table::without_rows(columns);
    let outline = Dataset { table, target, weights: has_weights.then(Vec::new), groups, offset: 0 };
    let plan = Plan::new(&outline, &RemoteCensus(cluster), rows, params, control)?;
    cluster.advance(pack(&plan))?;

    let outline = plan.apply(outline)?;
    let (tree, path) = with_labels!(&outline.labels, labels => {
        learn(&Driver::new(cluster, &outline, labels, rows, control), &outline.params)?
    });
    let features = outline.table.columns.into_iter().map(|column| column.feature).collect();
    Ok(Model::new(features, plan.weighting(), params, tree, path))
}

pub(super) struct Driver<'a, L> {
    cluster: &'a dyn Cluster,
    /// The columns and the settings, without any row.
    outline: &'a TrainingRows,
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
        rows: usize,
        control: &'a Control,
    ) -> Self {
        Self { cluster, outline, rows, control, serials: AtomicUsize::new(0), label: PhantomData }
    }

    pub(super) fn ask<R: Reply>(&self, request: &Request) -> Result<R> {
        self.control.check()?;
        R::total(&self.cluster.ask(pack(request))?)
    }

    pub(super) fn step(&self, node: usize, first_child: usize, choice: Choice) -> Step {
        Step { serial: self.serials.fetch_add(1, Relaxed), node, first_child, choice }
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

impl<L: Label> Ground for Driver<'_, L> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn effective_size(&self) -> &EffectiveSize {
        &self.outline.effective_size
    }

    fn folds(&self) -> usize {
        self.outline.folds.count()
    }

    fn grow(&self, growth: Growth, _: Finish) -> Result<Option<Branch>> {
        let history = History { fold: growth.fold, steps: Vec::new() };
        let mut site = Remote { driver: self, history, growth, rules: None, small: Vec::new() };
        let nodes = grow_in_rounds(&mut site, 0, self.outline.params.limits.max_leaf_nodes)?;
        let Some(rules) = site.rules else { return Ok(None) };

        let places: Vec<usize> = site.small.iter().map(|&(place, ..)| place).collect();
        let job = |depths| Job::Grow { root: rules.root.clone(), growth, depths };
        let subtrees: Vec<Branch> = self.finish(&site.history, site.small, job)?;
        self.control.advance(growth.effort);
        Ok(Some(Branch::of_arena(nodes, places.into_iter().zip(subtrees))))
    }

    fn held_out_losses(&self, tree: &Tree, fold: usize) -> Result<Vec<[Loss; 2]>> {
        self.ask(&Request::Losses(tree.clone(), fold))
    }

    fn prune_by_error(&self, root: Branch, estimator: &Estimator) -> Result<Branch> {
        let flow = &super::pruning::RemoteFlow { driver: self, settings: estimator.settings };
        Pruner { flow, estimator, params: &self.outline.params, control: self.control }
            .prune(root, Default::default())
    }
}

/// The top of one tree, as it grows. A bud is only a depth, since its rows are elsewhere.
struct Remote<'a, L> {
    driver: &'a Driver<'a, L>,
    history: History,
    growth: Growth,
    /// Known once the root is counted.
    rules: Option<Rules>,
    /// The nodes that workers will finish: place, rows and depth.
    small: Vec<(usize, f64, usize)>,
}

impl<L: Label> Remote<'_, L> {
    /// Whether a node's rows cost less to move than the counts of its subtree might.
    fn is_better_moved(&self, rows: f64, depth: usize, cells: usize) -> bool {
        let TrainingRows { table, params, .. } = self.driver.outline;
        let levels_left = params.limits.max_depth.map_or(64, |deepest| (deepest - depth).min(64));
        let subtree_cells = cells as f64 * 2f64.powi(levels_left as i32 - 1);
        // A limit on leaves needs every split to wait its turn.
        params.limits.max_leaf_nodes.is_none()
            && rows <= self.driver.worker_rows()
            && subtree_cells >= ROUND_CELLS.max(rows * (table.planes.len() + 1) as f64)
    }

    /// Writes the totals of `buds`, and returns the counts of those that are `counted`.
    fn tally(
        &self,
        buds: &[(usize, usize)],
        counted: impl Fn(usize) -> bool,
        nodes: &mut [Node],
    ) -> Result<Vec<Option<NodeCounts<L>>>> {
        let wanted = buds.iter().map(|&(place, depth)| (place, counted(depth))).collect();
        let tallies: Vec<Option<NodeCounts<L>>> =
            self.driver.ask(&Request::Count(self.history.clone(), wanted))?;
        for (&(place, _), tally) in buds.iter().zip(&tallies) {
            nodes[place].summary =
                tally.as_ref().map(|tally| tally.summary.clone()).unwrap_or_default();
        }
        Ok(tallies)
    }

    /// Whether the driver must choose a node's split. Otherwise it is a leaf, or left for a worker.
    fn needs_counts(
        &mut self,
        place: usize,
        depth: usize,
        summary: &Summary,
        cells: usize,
    ) -> bool {
        let outline = Local::<L>::new(self.driver.outline, &[], self.driver.control);
        let rules = self
            .rules
            .get_or_insert_with(|| outline.rules(Origin::plain(summary.clone()), self.growth));
        if !rules.may_split(summary, depth) {
            return false;
        }
        let is_moved = self.is_better_moved(summary.rows, depth, cells);
        self.small.extend(is_moved.then_some((place, summary.rows, depth)));
        !is_moved
    }
}

impl<L: Label> Site for Remote<'_, L> {
    type Bud = usize;

    fn choose(
        &mut self,
        mut fresh: Vec<(usize, usize)>,
        nodes: &mut [Node],
    ) -> Result<Vec<(usize, usize, Choice)>> {
        let TrainingRows { table, params, outputs, .. } = self.driver.outline;
        let cells =
            table.columns.iter().map(|column| column.slots() * outputs.lanes()).sum::<usize>();
        let batch_size = (REPLY_CELLS / cells.max(1)).max(1);
        if fresh.len() > batch_size {
            // Most of a great many nodes are small, and their totals alone show that.
            self.tally(&fresh, |_| false, nodes)?;
            fresh.retain(|&(place, depth)| {
                self.needs_counts(place, depth, &nodes[place].summary, cells)
            });
        }
        let (mut chosen, mut workspace) = (Vec::new(), Workspace::default());
        for batch in fresh.chunks(batch_size) {
            let tallies =
                self.tally(batch, |depth| params.limits.max_depth != Some(depth), nodes)?;
            for (&(place, depth), tally) in batch.iter().zip(tallies) {
                if let Some(NodeCounts { summary, centre, cells: counts }) = tally
                    && self.needs_counts(place, depth, &summary, cells)
                    && let Some(rules) = &self.rules
                {
                    let (rows, histogram) =
                        (Rows::<L>::empty(), Histogram::new(counts, centre, &summary));
                    let counts =
                        Counts::new((table, &rules.shape, outputs), &rows, &histogram, &summary);
                    let choice = split::choose(table, rules, &counts, &mut workspace);
                    chosen.extend(choice.map(|choice| (place, depth, choice)));
                }
            }
        }
        Ok(chosen)
    }

    fn divide(
        &mut self,
        place: usize,
        first_child: usize,
        depth: usize,
        choice: Choice,
    ) -> Result<(Split, Vec<usize>)> {
        let split = choice.split.clone();
        self.history.steps.push(self.driver.step(place, first_child, choice));
        let children = vec![depth + 1; split.branches()];
        Ok((split, children))
    }
}
