//! The limits on a tree's size that every learner takes, and what they come to on a table.

use serde::{Deserialize, Serialize};

use crate::stats::node_stats::NodeStats;

/// The limits on a tree's size. They have scikit-learn's names and meanings.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// The most splits on a path from the root to a leaf, at least 1.
    pub max_depth: Option<usize>,
    /// The most leaves, at least 2. The splits of greatest gain are made first.
    pub max_leaf_nodes: Option<usize>,
    /// The fewest rows in a node that is split.
    pub min_samples_split: RowLimit,
    /// The fewest rows in a branch. A multiway split needs two such branches.
    pub min_samples_leaf: RowLimit,
    /// The least share of the total weight in a branch, up to 0.5.
    pub min_weight_fraction_leaf: f64,
    /// The least gain of a split: its fall in impurity, times its node's share of the total weight.
    pub min_impurity_decrease: f64,
}

/// A number of rows, given outright or as a share of the table.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RowLimit {
    /// This many rows.
    Count(u64),
    /// This share of all the rows, in (0, 1], rounded up.
    Fraction(f64),
}

impl RowLimit {
    pub(crate) fn out_of(self, rows: f64) -> f64 {
        match self {
            Self::Count(count) => count as f64,
            Self::Fraction(fraction) => (fraction * rows).ceil(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_depth: None,
            max_leaf_nodes: None,
            min_samples_split: RowLimit::Count(2),
            min_samples_leaf: RowLimit::Count(1),
            min_weight_fraction_leaf: 0.0,
            min_impurity_decrease: 0.0,
        }
    }
}

/// The [`Limits`], in the rows and the weight of one tree's root.
pub struct StoppingRules {
    pub max_depth: Option<usize>,
    pub max_leaves: Option<usize>,
    pub min_split_rows: f64,
    pub min_leaf_rows: f64,
    pub min_leaf_weight: f64,
    /// The least fall in weighted impurity that a split must bring.
    pub min_gain: f64,
}

impl StoppingRules {
    /// A fractional limit on rows is a fraction of `table_rows`.
    pub fn new(limits: &Limits, root: &NodeStats, table_rows: f64) -> Self {
        Self {
            max_depth: limits.max_depth,
            max_leaves: limits.max_leaf_nodes,
            min_split_rows: limits.min_samples_split.out_of(table_rows).max(2.0),
            min_leaf_rows: limits.min_samples_leaf.out_of(table_rows),
            min_leaf_weight: limits.min_weight_fraction_leaf * root.weight,
            min_gain: limits.min_impurity_decrease * root.weight,
        }
    }
}
