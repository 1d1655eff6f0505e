//! Checks that the batches of an ordered dictionary column declare one order between them.

use arrow_schema::Field;

use crate::input::MISSING;
use crate::{Error, Result};

/// Whether `field` is a dictionary whose levels have a declared order.
pub fn is_ordered(field: &Field) -> bool {
    // Before version 1.41, polars marked an Enum only in the field's metadata.
    let marks_enum = |(key, value): (&String, &String)| {
        key.starts_with("_PL_ENUM_VALUES") || (key == "POLARS.CATEGORICAL_TYPE" && value == "ENUM")
    };
    field.dict_is_ordered().is_some_and(|flag| flag || field.metadata().iter().any(marks_enum))
}

/// Levels are coded as they first arrive. That is their declared order only if no batch contradicts
/// it, and if every two neighbours in it are neighbours in some batch.
#[derive(Default)]
pub struct DeclaredOrder {
    /// For each code, whether some batch lists the next code straight after it.
    precedes_next: Vec<bool>,
    is_contradicted: bool,
}

impl DeclaredOrder {
    /// Takes in the codes of one batch's dictionary.
    pub fn add(&mut self, codes: &[i32]) {
        let codes = codes.iter().filter(|&&code| code != MISSING).map(|&code| code as usize);
        let codes = Vec::from_iter(codes);
        let levels = codes.iter().max().map_or(0, |last| last + 1).max(self.precedes_next.len());
        self.precedes_next.resize(levels, false);
        self.is_contradicted |= !codes.is_sorted();
        for pair in codes.windows(2) {
            self.precedes_next[pair[0]] |= pair[1] == pair[0] + 1;
        }
    }

    pub fn check(&self, field: &Field) -> Result<()> {
        let is_connected = self.precedes_next.iter().rev().skip(1).all(|&precedes| precedes);
        if is_connected && !self.is_contradicted {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the ordered categories of column '{}' differ from batch to batch, so their order is \
             not known; give every batch the same categories",
            field.name()
        )))
    }
}
