//! A training set that is encoded once, and outlives any fit on it.
//!
//! Encoding sorts or hashes every value, and depends on no learner. A [`Dataset`] keeps the result,
//! so that a caller who grows many trees pays for it once. The packed table is shared, never changed.

use std::sync::Arc;

use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::options::EncodingOptions;
use crate::dataset::table::Table;
use crate::dataset::training::{
    GivenFolds, Input, Target, Training, check_length, check_total_weight, check_weights,
    present_rows, take,
};
use crate::util::check::require;
use crate::{Control, Result};

/// An encoded training set, to [`fit`](Self::fit) any number of trees on.
///
/// Datasets with other rows, weights, targets or columns are made from it without encoding again.
/// They keep its levels and bins, even those that none of their rows has. A dataset holds no row of
/// weight 0, so it may have fewer [`rows`](Self::rows) than it was given.
///
/// ```
/// use dtree_core::params::{Id3, Params};
/// use dtree_core::{Control, Dataset, Input, Target, Training};
///
/// let inputs = vec![Input::new("a", vec![0, 0, 1, 1]), Input::new("b", vec![0, 1, 0, 1])];
/// let control = Control::default();
/// let only_a = Dataset::new(Training::new(inputs, Target::classes([0, 0, 1, 1])), None, &control)?;
/// let a_and_b = only_a.with_target(Target::classes([0, 0, 0, 1]))?;
///
/// let params = Params::new(Id3::default()).check()?;
/// assert_eq!(only_a.fit(&params, &control)?.tree.leaves(), 2);
/// assert_eq!(a_and_b.fit(&params, &control)?.tree.leaves(), 3);
/// # Ok::<(), dtree_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    pub(crate) encoded: EncodedRows,
    pub(crate) folds: Option<GivenFolds>,
    pub(crate) max_bins: Option<usize>,
}

impl Dataset {
    /// Encodes `training`. A numeric column gets at most `max_bins` quantile bins, if that is given.
    ///
    /// # Errors
    /// If `training` breaks a rule that its fields state, or memory runs short.
    pub fn new(training: Training, max_bins: Option<usize>, control: &Control) -> Result<Self> {
        Self::encode(training, EncodingOptions { max_bins, ..EncodingOptions::default() }, control)
    }

    pub(crate) fn encode(
        training: Training,
        options: EncodingOptions,
        control: &Control,
    ) -> Result<Self> {
        Self::encode_by(training, options, control, |inputs, rows, weights| {
            Table::encode(inputs, rows, weights, options, control)
        })
    }

    /// Checks `training`, and has `encode_features` make a table of its inputs, rows and weights.
    pub(super) fn encode_by(
        training: Training,
        options: EncodingOptions,
        control: &Control,
        encode_features: impl FnOnce(Vec<Input>, usize, Option<&[f64]>) -> Result<Table>,
    ) -> Result<Self> {
        options.check()?;
        training.check()?;
        let Training { inputs, target, weights, groups, folds } = training.without_absent_rows();
        let rows = target.rows();
        check_total_weight(rows, weights.as_deref())?;
        let table = encode_features(inputs, rows, weights.as_deref())?;
        let encode_groups = |groups| {
            Table::encode(vec![Input { categorical: true, ..groups }], rows, None, options, control)
        };
        let groups = groups.map(encode_groups).transpose()?;
        let encoded = EncodedRows::of_table(table, target, weights, groups);
        Ok(Self { encoded, folds, max_bins: options.max_bins })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.encoded.table.rows
    }

    /// The number of feature columns.
    pub fn columns(&self) -> usize {
        self.encoded.table.columns.len()
    }

    /// The same rows with another target, which may be of the other kind.
    ///
    /// # Errors
    /// If `target` is not valid, or does not have one value for each of the [`rows`](Self::rows).
    pub fn with_target(&self, target: Target) -> Result<Self> {
        target.check()?;
        check_length("y", target.rows(), self.rows())?;
        let mut dataset = self.clone();
        dataset.encoded.target = target;
        dataset.without_absent_rows()
    }

    /// The same rows with other sample weights.
    ///
    /// # Errors
    /// If `weights` are not as [`Training::weights`] must be.
    pub fn with_weights(&self, weights: Vec<f64>) -> Result<Self> {
        check_weights(&weights, self.rows())?;
        let mut dataset = self.clone();
        dataset.encoded.weights = Some(weights);
        dataset.without_absent_rows()
    }

    /// The rows that are true in `mask`.
    ///
    /// # Errors
    /// If `mask` does not have one flag for each row, or keeps none.
    pub fn select_rows(&self, mask: &[bool]) -> Result<Self> {
        check_length("the mask", mask.len(), self.rows())?;
        self.take(&Vec::from_iter((0..self.rows() as u32).filter(|&row| mask[row as usize])))
    }

    /// The columns that are true in `mask`. A model that is fitted on them has no others.
    ///
    /// # Errors
    /// If `mask` does not have one flag for each column, or keeps none.
    pub fn select_columns(&self, mask: &[bool]) -> Result<Self> {
        let is_usable = mask.len() == self.columns() && mask.contains(&true);
        require(is_usable, "the mask", "a flag for each column, and keep at least one", mask)?;
        let columns = Vec::from_iter((0..mask.len()).filter(|&column| mask[column]));
        let mut dataset = self.clone();
        dataset.encoded.table = Arc::new(self.encoded.table.select_columns(&columns)?);
        Ok(dataset)
    }

    fn without_absent_rows(self) -> Result<Self> {
        let weights = self.encoded.weights.as_deref();
        match present_rows(&self.encoded.target, weights) {
            Some(rows) => self.take(&rows),
            None => check_total_weight(self.rows(), weights).map(|()| self),
        }
    }

    /// The dataset of `rows`, which ascend.
    fn take(&self, rows: &[u32]) -> Result<Self> {
        let EncodedRows { table, target, weights, groups, .. } = &self.encoded;
        let weights = weights.as_ref().map(|weights| take(weights, rows));
        check_total_weight(rows.len(), weights.as_deref())?;
        let groups = groups.as_ref().map(|groups| groups.take(rows)).transpose()?;
        let take_fold = |masks: &[Vec<bool>; 2]| masks.each_ref().map(|mask| take(mask, rows));
        Ok(Self {
            encoded: EncodedRows::of_table(table.take(rows)?, target.take(rows), weights, groups),
            folds: self.folds.as_ref().map(|folds| folds.iter().map(take_fold).collect()),
            max_bins: self.max_bins,
        })
    }
}
