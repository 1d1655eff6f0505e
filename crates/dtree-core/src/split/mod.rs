//! Chooses a node's split from its counts.

mod c45;
mod cart;
mod ceiling;
mod id3;
mod orders;
mod penalty;
mod rules;
mod scan;
mod subset;
pub mod surrogate;

use std::marker::PhantomData;

pub use c45::{blend_shares, exceeds, reaches};
pub use rules::{Origin, Rules};
pub use scan::Scan;

use crate::count::counts::{Counts, Scratch};
use crate::count::label::Label;
use crate::count::levels::Levels;
use crate::count::summary::TIE;
use crate::criterion::{Criterion, Entropy, ManyLanes, OneLane, Squares, Sums, TwoLanes};
use crate::data::table::Table;
use crate::parallel::map_each;
use crate::params::{Algorithm, Impurity};
use crate::tree::Split;

/// A split, and the share of a missing value that goes to each branch if it blends them.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Choice {
    pub split: Split,
    pub blend: Vec<f64>,
}

/// Buffers that one thread reuses from node to node.
pub struct Workspace<L: Label> {
    scratch: Scratch<L::Cell>,
    levels: Levels,
    subsets: subset::Buffers,
}

impl<L: Label> Default for Workspace<L> {
    fn default() -> Self {
        Self { scratch: Scratch::default(), levels: Levels::default(), subsets: Default::default() }
    }
}

/// The best split of a node, unless the algorithm's rules leave it a leaf.
pub fn choose<L: Label>(
    table: &Table,
    rules: &Rules,
    counts: &Counts<L>,
    workspace: &mut Workspace<L>,
) -> Option<Choice> {
    let two_classes = counts.width() == TwoLanes::WIDTH?;
    let choice = if L::REGRESSION {
        Search::<L, Squares, OneLane>::new(table, rules, counts).run(workspace)
    } else {
        match (rules.params.algorithm.impurity(), two_classes) {
            (Impurity::Entropy, true) => {
                Search::<L, Entropy, TwoLanes>::new(table, rules, counts).run(workspace)
            }
            (Impurity::Entropy, false) => {
                Search::<L, Entropy, ManyLanes>::new(table, rules, counts).run(workspace)
            }
            (_, true) => Search::<L, Squares, TwoLanes>::new(table, rules, counts).run(workspace),
            (_, false) => Search::<L, Squares, ManyLanes>::new(table, rules, counts).run(workspace),
        }
    };
    let tolerance = counts.summary.tolerance(L::REGRESSION);
    let mut choice = choice.filter(|choice| choice.split.gain + tolerance >= rules.least_gain)?;
    if choice.split.gain <= tolerance {
        choice.split.gain = 0.0;
    }
    Some(choice)
}

/// The search at one node, compiled for its kind of label, its criterion and its width.
struct Search<'a, L: Label, C, S> {
    table: &'a Table,
    rules: &'a Rules,
    counts: &'a Counts<'a, L>,
    total: S,
    /// Of `total`.
    purity: f64,
    /// Gains closer than this are tied.
    tolerance: f64,
    least_weight: f64,
    criterion: PhantomData<C>,
}

impl<'a, L: Label, C: Criterion, S: Sums> Search<'a, L, C, S> {
    fn new(table: &'a Table, rules: &'a Rules, counts: &'a Counts<'a, L>) -> Self {
        let total: S = counts.total();
        Self {
            table,
            rules,
            counts,
            purity: C::purity(total.as_ref()),
            total,
            tolerance: counts.summary.tolerance(L::REGRESSION),
            least_weight: rules.leaf_weight - TIE * counts.summary.weight,
            criterion: PhantomData,
        }
    }

    fn run(&self, workspace: &mut Workspace<L>) -> Option<Choice> {
        match self.rules.params.algorithm {
            Algorithm::Id3 { gain_ratio, .. } if !L::REGRESSION => self.id3(gain_ratio, workspace),
            Algorithm::C45 { min_gap, .. } if !L::REGRESSION => self.c45(min_gap, workspace),
            _ => self.cart(workspace),
        }
    }

    /// Runs `search` over runs of `columns`, on several threads at a large node.
    fn each_run<K: Sync, T: Send>(
        &self,
        columns: &[K],
        workspace: &mut Workspace<L>,
        search: impl Fn(&[K], &mut Workspace<L>) -> Vec<T> + Sync,
    ) -> Vec<T> {
        if columns.len() < 2 || !self.rules.is_parallel_search(self.counts.rows_held()) {
            return search(columns, workspace);
        }
        let runs = columns.chunks(columns.len().div_ceil(64).max(1));
        let found = map_each(true, runs, |run| search(run, &mut Workspace::default()));
        found.into_iter().flatten().collect()
    }

    fn count<'w>(&self, column: usize, workspace: &'w mut Workspace<L>) -> &'w mut Levels {
        self.counts.levels::<S>(column, &mut workspace.scratch, &mut workspace.levels);
        &mut workspace.levels
    }

    /// The node's impurity times its weight: what a perfect split gains.
    fn impurity(&self) -> f64 {
        self.counts.summary.impurity(self.rules.params.algorithm.impurity())
    }

    #[inline]
    fn is_big_enough(&self, rows: f64, weight: f64) -> bool {
        (rows >= self.rules.leaf_rows) & (weight >= self.least_weight)
    }
}

/// Of the candidates whose score is within `tolerance` of the best, the one of the first column.
fn first_best<T>(
    candidates: Vec<T>,
    tolerance: f64,
    rank: impl Fn(&T) -> (usize, f64),
) -> Option<T> {
    let best =
        candidates.iter().map(|candidate| rank(candidate).1).fold(f64::NEG_INFINITY, f64::max);
    let tied = candidates.into_iter().filter(|candidate| rank(candidate).1 >= best - tolerance);
    tied.min_by_key(|candidate| rank(candidate).0)
}
