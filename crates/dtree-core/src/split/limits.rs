//! The limits on a tree's size that every learner takes, and what they come to on a table.

use serde::{Deserialize, Serialize};

use crate::stats::node_stats::NodeStats;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub max_depth: Option<usize>,
    pub max_leaf_nodes: Option<usize>,
    pub min_samples_split: RowLimit,
    pub min_samples_leaf: RowLimit,
    pub min_weight_fraction_leaf: f64,
    pub min_impurity_decrease: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RowLimit {
    Count(u64),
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
