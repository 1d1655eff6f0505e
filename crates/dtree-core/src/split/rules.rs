//! The parameters, resolved against the rows that a tree starts from.

use super::c45::{averaged_columns, exceeds};
use crate::count::histogram::Shape;
use crate::count::summary::{Outputs, Summary, TIE};
use crate::data::table::Table;
use crate::observations::EffectiveSize;
use crate::params::{Algorithm, CostPruning, Growth, Impurity, Params};

pub struct Rules {
    pub params: Params,
    pub outputs: Outputs,
    pub shape: Shape,
    /// The columns that vary: in order, and from most levels to fewest.
    pub in_order: Vec<usize>,
    pub widest_first: Vec<usize>,
    /// By column, whether C4.5 counts it in the average gain.
    pub is_averaged: Vec<bool>,
    pub root: Summary,
    /// The classes that have weight at the root.
    pub classes: usize,
    pub effective_size: EffectiveSize,
    pub category_penalty: f64,
    pub leaf_rows: f64,
    pub leaf_weight: f64,
    pub split_rows: f64,
    pub least_gain: f64,
    /// No split pays for itself at a node whose risk is at most this.
    pub least_risk: f64,
    /// Nor at one whose impurity is at most this.
    pub least_impurity: f64,
    /// Whether other partitions have rows too, so that totals here decide nothing.
    pub is_partial: bool,
    /// The levels and sorted entries that a search reads, at most.
    breadth: (usize, usize),
}

/// The rows that a tree starts from.
pub struct Origin {
    pub root: Summary,
    /// What fractional limits are fractions of.
    pub table_rows: f64,
    pub is_partial: bool,
}

impl Origin {
    /// Rows that are all of their table.
    pub fn plain(root: Summary) -> Self {
        Self { table_rows: root.rows, root, is_partial: false }
    }
}

impl Rules {
    pub fn new(
        params: &Params,
        table: &Table,
        outputs: &Outputs,
        effective_size: &EffectiveSize,
        origin: Origin,
        growth: Growth,
    ) -> Self {
        let Origin { root, table_rows, is_partial } = origin;
        let scale = params.algorithm.weight_scale(effective_size);
        let limits = &params.limits;
        let least_risk = match params.algorithm {
            Algorithm::Cart { pruning: CostPruning::Cp(cp), impurity, .. } => {
                (cp + TIE) * root.risk(impurity == Impurity::SquaredError)
            }
            _ => f64::NEG_INFINITY,
        };
        let mut leaf_rows = limits.min_samples_leaf.out_of(table_rows * scale);
        let mut category_penalty = match params.algorithm {
            Algorithm::Cart { category_penalty, .. } => category_penalty,
            _ => 0.0,
        };
        if let Some(candidate) = growth.candidate {
            let is_regression = outputs.class_weights.is_empty();
            let share = if is_regression { 1.0 } else { root.risk(false) / root.weight };
            let rows = candidate.leaf_observations * effective_size.design_effect / share;
            leaf_rows = leaf_rows.max((rows.min(root.rows) - 1e-6).ceil());
            category_penalty = candidate.category_penalty;
        }
        let counted =
            table.columns.iter().zip(&table.layout.lists).filter(|(_, list)| list.is_none());
        let in_order: Vec<usize> =
            (0..table.columns.len()).filter(|&column| table.columns[column].slots() > 1).collect();
        let mut widest_first = in_order.clone();
        widest_first.sort_by_key(|&column| {
            (table.layout.lists[column].is_some(), std::cmp::Reverse(table.columns[column].slots()))
        });
        Self {
            in_order,
            widest_first,
            is_averaged: averaged_columns(table, root.rows * scale),
            params: params.clone(),
            outputs: outputs.clone(),
            shape: Shape::new(table, outputs.lanes(), params.kernel),
            classes: root.classes_present(),
            effective_size: effective_size.clone(),
            category_penalty,
            leaf_rows,
            leaf_weight: limits.min_weight_fraction_leaf * root.weight,
            split_rows: limits.min_samples_split.out_of(table_rows * scale).max(2.0),
            least_gain: limits.min_impurity_decrease * root.weight,
            least_risk,
            least_impurity: growth.least_price * root.weight,
            is_partial,
            breadth: (counted.map(|(column, _)| column.slots()).sum(), table.lists.len()),
            root,
        }
    }

    pub fn is_regression(&self) -> bool {
        self.outputs.class_weights.is_empty()
    }

    /// C4.5's least weight of a leaf.
    pub fn c45_leaf_weight(&self) -> f64 {
        self.leaf_rows.max(self.leaf_weight)
    }

    /// Whether a node's totals alone leave it any chance of a split.
    #[inline]
    pub fn may_split(&self, node: &Summary, depth: usize) -> bool {
        if self.params.limits.max_depth.is_some_and(|deepest| depth >= deepest) {
            return false;
        }
        if self.is_partial {
            return true;
        }
        if let Algorithm::C45 { .. } = self.params.algorithm {
            let needed = self.split_rows.max(2.0 * self.c45_leaf_weight());
            return !exceeds(needed, node.weight) && exceeds(node.risk(false), 0.0);
        }
        let is_mixed =
            if self.is_regression() { node.squares > 0.0 } else { node.classes_present() > 1 };
        is_mixed
            && node.rows >= self.split_rows.max(2.0 * self.leaf_rows)
            && (self.least_risk < 0.0 || node.risk(self.is_regression()) > self.least_risk)
            && (self.least_impurity == 0.0
                || node.impurity(self.params.algorithm.impurity()) > self.least_impurity)
    }

    /// Whether the search of a node of `rows` is long enough to share among threads.
    pub fn is_parallel_search(&self, rows: usize) -> bool {
        let (levels, lists) = self.breadth;
        let read = levels.min(rows * self.in_order.len()) + rows * lists;
        self.params.kernel.is_parallel(read, 16)
    }
}
