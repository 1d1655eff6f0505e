//! Encoded rows with their targets, weights and groups: a whole table, or one partition of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::dataset::encode::Encoding;
use crate::dataset::table::{PARALLEL_ROWS, Table};
use crate::dataset::training::Target;
use crate::{Error, Result};

/// Rows as they are before any learner has had them prepared. Clones share the tables.
#[derive(Clone, Serialize, Deserialize)]
pub struct EncodedRows {
    pub table: Arc<Table>,
    pub target: Target,
    pub weights: Option<Vec<f64>>,
    /// A table of one column, whose codes number the groups.
    pub groups: Option<Arc<Table>>,
    /// The position of the first row in the whole table.
    pub offset: usize,
}

impl EncodedRows {
    /// Rows that start at the top of the whole table.
    pub fn of_table(
        table: Table,
        target: Target,
        weights: Option<Vec<f64>>,
        groups: Option<Table>,
    ) -> Self {
        Self { table: Arc::new(table), target, weights, groups: groups.map(Arc::new), offset: 0 }
    }

    /// The number of groups, if they were given.
    pub fn group_count(&self) -> Result<Option<usize>> {
        match self.groups.as_ref().map(|groups| &groups.columns[0]) {
            Some(groups) if groups.has_missing => Err(Error::Invalid(
                "groups has a missing value (None or NaN); every row needs a group".into(),
            )),
            groups => Ok(groups.map(Encoding::slots)),
        }
    }

    /// The columns in which two rows must agree to be copies: the features, and then the group.
    pub fn key_columns(&self) -> impl Iterator<Item = &Encoding> {
        self.table.columns.iter().chain(self.groups.iter().flat_map(|groups| &groups.columns))
    }

    /// The table that holds a column of [`Self::key_columns`], and its position there.
    pub fn key_column(&self, column: usize) -> (&Table, usize) {
        match &self.groups {
            Some(groups) if column == self.table.columns.len() => (groups, 0),
            _ => (&self.table, column),
        }
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Whether a pass over the rows is worth several threads.
    pub fn is_large(&self) -> bool {
        self.table.rows >= PARALLEL_ROWS
    }
}
