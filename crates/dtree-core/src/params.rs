//! The settings that make the one grower ID3, C4.5 or CART. Callers check their ranges.

use serde::{Deserialize, Serialize};

use crate::data::encode::Encoding;
use crate::data::table::Table;
use crate::observations::EffectiveSize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Params {
    pub algorithm: Algorithm,
    #[serde(flatten)]
    pub limits: Limits,
    pub max_bins: Option<usize>,
    /// The settings that CART's cross-validation tries after the parameters as they are.
    #[serde(default)]
    pub candidates: Vec<Candidate>,
    #[serde(default)]
    pub weight_kind: WeightKind,
    #[serde(default)]
    pub kernel: Kernel,
}

impl Params {
    /// Whether any rule of a fit on `table` depends on how much evidence there is.
    pub(crate) fn weighs_evidence(&self, table: &Table) -> bool {
        let mut columns = table.columns.iter();
        match self.algorithm {
            Algorithm::Id3 { .. } => columns.any(Encoding::is_numeric),
            Algorithm::C45 { .. } => true,
            Algorithm::Cart { category_penalty, .. } => {
                self.algorithm.cross_validates()
                    || category_penalty > 0.0 && columns.any(Encoding::has_subsets)
            }
        }
    }
}

/// What a sample weight means.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WeightKind {
    /// Whole weights are frequencies where that is believable; others are sampling weights.
    #[default]
    Auto,
    /// A row stands for that many rows.
    Frequency,
    /// A row is one observation, and the scale of the weights means nothing.
    Sampling,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Algorithm {
    Id3 { impurity: Impurity, gain_ratio: bool },
    C45 { min_gap: f64, pruning: Option<ErrorPruning> },
    Cart { impurity: Impurity, surrogates: bool, category_penalty: f64, pruning: CostPruning },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Impurity {
    Gini,
    Entropy,
    SquaredError,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ErrorPruning {
    pub confidence: f64,
    /// The standard normal quantile at `1 - confidence`.
    pub deviations: f64,
    pub subtree_raising: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostPruning {
    None,
    /// scikit-learn's `ccp_alpha`.
    Alpha(f64),
    /// rpart's `cp`.
    Cp(f64),
    CrossValidation {
        folds: usize,
        seed: u64,
        one_standard_error: bool,
    },
}

/// Another way to grow a tree. Pruning cannot take back a split that only set a few odd rows apart,
/// but a tree of large leaves never makes one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Candidate {
    /// The effective observations that a leaf must have room for: of any kind in regression, and
    /// otherwise of the classes other than the commonest, at their share of the root.
    pub leaf_observations: f64,
    pub category_penalty: f64,
}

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

impl Algorithm {
    pub(crate) fn has_surrogates(&self) -> bool {
        matches!(self, Self::Cart { surrogates: true, .. })
    }

    pub(crate) fn cross_validates(&self) -> bool {
        matches!(self, Self::Cart { pruning: CostPruning::CrossValidation { .. }, .. })
    }

    /// What weights are multiplied by while a tree grows. C4.5 takes a unit of weight for an
    /// observation.
    pub(crate) fn weight_scale(&self, effective_size: &EffectiveSize) -> f64 {
        if matches!(self, Self::C45 { .. }) { effective_size.per_row() } else { 1.0 }
    }

    pub(crate) fn impurity(&self) -> Impurity {
        match *self {
            Self::Id3 { impurity, .. } | Self::Cart { impurity, .. } => impurity,
            Self::C45 { .. } => Impurity::Entropy,
        }
    }
}

/// Which of a fit's trees to grow.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Growth {
    /// The fold whose held-out rows are left out.
    pub fold: Option<usize>,
    /// Splits that could not be dearer than this are not made.
    pub least_price: f64,
    /// The setting to grow by, if it is not the parameters' own.
    pub candidate: Option<Candidate>,
    /// This tree's share of the whole job.
    pub effort: f64,
}

/// Which counting kernels run. All give the same tree; tests force each onto small tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    #[default]
    Auto,
    /// What large nodes get: whole bytes counted at once, in blocks, on several threads.
    Joint,
    /// A histogram for each column, with sibling subtraction.
    Dense,
    /// Only the levels present are visited.
    Sparse,
    /// Numbers are kept in sorted lists.
    Sorted,
}

impl Kernel {
    /// The rows in a unit of parallel work.
    pub(crate) fn block_rows(self) -> usize {
        if self == Self::Joint { 4 } else { 1 << 14 }
    }

    /// Whether a node's cells are enough to share among threads.
    pub(crate) fn is_parallel(self, rows: usize, columns: usize) -> bool {
        self == Self::Joint || rows * columns >= 1 << 20
    }

    /// Whether a subtree is worth a task of its own.
    pub(crate) fn is_task(self, rows: usize, columns: usize) -> bool {
        self == Self::Joint || rows * columns >= 1 << 14
    }

    /// Whether a node is large enough for one child's counts to be found by subtraction.
    pub(crate) fn is_subtracted(self, rows: usize) -> bool {
        self != Self::Auto || rows >= 16
    }

    /// Whether rows are enough to pay for counts by byte, of which each takes `level_bytes`.
    pub(crate) fn is_joint(self, rows: usize, level_bytes: usize) -> bool {
        self == Self::Joint || (self == Self::Auto && rows >= 12 * level_bytes)
    }

    /// Whether a node's sorted lists are long enough to be bounded before any is searched.
    pub(crate) fn is_bounded(self, rows: usize) -> bool {
        self != Self::Auto || rows >= 64
    }

    /// Whether a node is too large for a word a row to stay in the cache as its lists are divided.
    pub(crate) fn is_ranked(self, rows: usize) -> bool {
        self == Self::Joint || rows >= 1 << 16
    }

    /// Whether a child that gets `kept` of a node's `rows` takes over their memory, which has room
    /// for `capacity`. That spares a copy where few rows leave, as at a split on a one-hot column.
    pub(crate) fn is_kept_in_place(self, kept: usize, rows: usize, capacity: usize) -> bool {
        let most_leaving = if self == Self::Auto { rows / 8 } else { rows / 2 };
        rows - kept <= most_leaving && 2 * kept > capacity
    }

    /// Whether a node's rows are many and wide enough to try [`Self::is_kept_in_place`].
    pub(crate) fn is_wide(self, rows: usize, planes: usize) -> bool {
        match self {
            Self::Auto => rows >= 64 && planes >= 4,
            // Tests then meet both ways in one tree.
            _ => rows.is_multiple_of(2),
        }
    }

    /// The most cells that a column may have and still be counted into a node's histogram.
    pub(crate) fn dense_cells(self, rows: usize) -> usize {
        match self {
            // A tiny node often has a perfect split, and then most columns are never counted.
            Self::Auto if rows < 4 => 0,
            Self::Auto => (4 * rows).max(64),
            Self::Sorted => 4 * rows,
            Self::Joint | Self::Dense => usize::MAX,
            Self::Sparse => 0,
        }
    }

    /// The most distinct numbers that are counted by level rather than kept sorted.
    pub(crate) fn counted_numbers(self, rows: usize) -> usize {
        match self {
            Self::Auto | Self::Joint => (rows / 64).max(if self == Self::Auto { 128 } else { 8 }),
            Self::Dense | Self::Sparse => usize::MAX,
            Self::Sorted => 0,
        }
    }
}
