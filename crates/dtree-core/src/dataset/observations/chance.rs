//! How often a row would recur in a table of its size if the columns were independent:
//! chance(row) = N × Π share(value), over its values and its group.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::dataset::encode::Encoding;
use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::observations::census::Census;
use crate::dataset::scale::Scale;
use crate::input::Domain;

/// A row whose chance is below this stays in one fold with any rows identical to it.
pub const UNLIKELY: f64 = 0.1;
/// Correlated columns make real tables repeat unlikely rows, but seldom rows whose chance is below
/// this.
pub const IMPLAUSIBLE: f64 = 1e-3;

/// A measurement could take at least this many times the values that a table shows.
const MEASUREMENT_CORRECTION: f64 = 100.0;
/// A column of fractions is a measurement from this many distinct values.
const MEASUREMENT_LEVELS: usize = 101;
/// So many of the columns with most levels usually show that no row can recur.
const FIRST_COLUMNS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Chances {
    /// What the shares multiply.
    rows: f64,
    /// Columns of [`EncodedRows::key_columns`], each with the share of the rows that have each code.
    shares: Vec<(usize, Vec<f64>)>,
}

/// What chances are divided by. The shares of a measurement's values cannot fall below 1 / N, and
/// so they overstate how often one recurs.
pub fn measurement_correction(metadata: &EncodedRows) -> f64 {
    let is_measurement = |column: &Encoding| match &column.scale {
        Scale::Exact { keys, domain: domain @ Domain::Float, .. } => {
            keys.len() >= MEASUREMENT_LEVELS
                && keys.iter().any(|&key| domain.number(key).to_f64().fract().abs() > 0.0)
        }
        _ => false,
    };
    if metadata.table.columns.iter().any(is_measurement) { MEASUREMENT_CORRECTION } else { 1.0 }
}

impl Chances {
    /// Every row may recur.
    pub fn certain() -> Self {
        Self { rows: f64::INFINITY, shares: Vec::new() }
    }

    pub fn new(
        metadata: &EncodedRows,
        census: &dyn Census,
        rows: f64,
        by_weight: bool,
    ) -> Result<Self> {
        let slots: Vec<usize> = metadata.key_columns().map(Encoding::slots).collect();
        let mut columns: Vec<usize> = (0..slots.len()).filter(|&at| slots[at] > 1).collect();
        columns.sort_by_key(|&column| Reverse(slots[column]));

        let mut chances =
            Self { rows: rows / measurement_correction(metadata), shares: Vec::new() };
        let mut greatest = chances.rows;
        let (first, others) = columns.split_at(columns.len().min(FIRST_COLUMNS));
        for batch in [first, others].into_iter().filter(|batch| !batch.is_empty()) {
            for (&column, mut shares) in batch.iter().zip(census.level_counts(batch, by_weight)?) {
                shares.iter_mut().for_each(|count| *count /= rows);
                greatest *= shares.iter().copied().fold(0.0, f64::max);
                if greatest < IMPLAUSIBLE {
                    return Ok(Self { rows: greatest, shares: Vec::new() });
                }
                chances.shares.push((column, shares));
            }
        }
        Ok(chances)
    }

    /// Whether any row might be [`UNLIKELY`].
    pub fn may_be_unlikely(&self) -> bool {
        self.rows.is_finite()
    }

    /// The chance of each of `rows`, or a bound on it that is [`IMPLAUSIBLE`].
    pub fn of(&self, dataset: &EncodedRows, rows: impl Iterator<Item = usize> + Clone) -> Vec<f64> {
        let mut chances: Vec<f64> = rows.clone().map(|_| self.rows).collect();
        for (column, shares) in &self.shares {
            let (table, column) = dataset.key_column(*column);
            for (chance, code) in chances.iter_mut().zip(table.codes(column, rows.clone())) {
                *chance *= shares[code as usize];
            }
        }
        chances
    }
}
