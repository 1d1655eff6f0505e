//! Encoded rows with their targets, weights and groups: a whole table, or one partition of it.

use serde::{Deserialize, Serialize};

use crate::dataset::encode::Encoding;
use crate::dataset::options::EncodingOptions;
use crate::dataset::table::Table;
use crate::dataset::training::{Input, Target};
use crate::{Control, Error, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Dataset {
    pub table: Table,
    pub target: Target,
    pub weights: Option<Vec<f64>>,
    /// A table of one column, whose codes number the groups.
    pub groups: Option<Table>,
    /// The position of the first row in the whole table.
    pub offset: usize,
}

impl Dataset {
    pub fn encode(
        inputs: Vec<Input>,
        target: Target,
        weights: Option<Vec<f64>>,
        groups: Option<Input>,
        options: EncodingOptions,
        control: &Control,
    ) -> Result<Self> {
        let encode =
            |inputs| Table::encode(inputs, target.rows(), weights.as_deref(), options, control);
        let table = encode(inputs)?;
        let groups = groups.map(|groups| encode(vec![groups])).transpose()?;
        Ok(Self { table, target, weights, groups, offset: 0 })
    }

    pub(crate) fn of_table(
        table: Table,
        target: Target,
        weights: Option<Vec<f64>>,
        groups: Option<Table>,
    ) -> Self {
        Self { table, target, weights, groups, offset: 0 }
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

    /// The columns in which copies are identical: the features, and then the group.
    pub fn identity(&self) -> impl Iterator<Item = &Encoding> {
        self.table.columns.iter().chain(self.groups.iter().flat_map(|groups| &groups.columns))
    }

    /// The table that holds a column of [`Self::identity`], and its position there.
    pub fn identity_column(&self, column: usize) -> (&Table, usize) {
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
        self.table.rows >= 1 << 15
    }
}
