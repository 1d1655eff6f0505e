//! The counts over a whole table that are needed before any tree grows. Each adds up over partitions.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::dataset::discretise::weights_by_level;
use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::observations::chance::Chances;
use crate::dataset::observations::patterns::{self, Patterns};
use crate::stats::label::MAX_ROW_COUNT;
use crate::util::parallel::{map_each, ranges};

/// A weight of at most this is near 1.
const NEAR_ONE: f64 = 3.0;

pub trait Census: Sync {
    fn totals(&self) -> Result<Totals>;

    /// For each of these columns of [`EncodedRows::key_columns`], the rows that have each code.
    fn level_counts(&self, columns: &[usize], by_weight: bool) -> Result<Vec<Vec<f64>>>;

    /// The distinct hashes of at most `limit`, in order. A row's hash is its fingerprint, mixed in
    /// regression with its response.
    fn fingerprints(&self, limit: u64) -> Result<Vec<u64>>;

    /// The rows whose fingerprint is at most `limit`, with identical ones joined.
    fn patterns(&self, limit: u64, chances: &Chances, by_weight: bool) -> Result<Patterns>;

    /// For each of these columns, the weight of each class at each level, and then the rows that
    /// have a value.
    fn class_counts(&self, columns: &[usize], by_weight: bool) -> Result<Vec<Vec<f64>>>;
}

/// Sums over the sample weights of one class, or of all the rows in regression.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Moments {
    pub rows: f64,
    pub weight: f64,
    pub squares: f64,
}

/// What the sample weights add up to, and what they look like.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub by_class: Vec<Moments>,
    /// The position of each partition's first row, and the weight of the partition.
    pub partitions: Vec<(usize, f64)>,
    has_fractions: bool,
    rows_near_one: f64,
}

impl Totals {
    pub const MAX_COUNT: u64 = MAX_ROW_COUNT;

    pub fn rows(&self) -> f64 {
        self.by_class.iter().map(|class| class.rows).sum()
    }

    pub fn weight(&self) -> f64 {
        self.by_class.iter().map(|class| class.weight).sum()
    }

    /// Whether the weights can be counts of rows, with every sum of them exact.
    pub fn are_whole(&self) -> bool {
        !self.has_fractions && self.weight() <= Self::MAX_COUNT as f64
    }

    pub fn has_weights_near_one(&self) -> bool {
        100.0 * self.rows_near_one >= self.rows()
    }

    pub fn merged(mut self, other: Self) -> Self {
        for (sum, more) in self.by_class.iter_mut().zip(other.by_class) {
            sum.rows += more.rows;
            sum.weight += more.weight;
            sum.squares += more.squares;
        }
        self.partitions.extend(other.partitions);
        self.has_fractions |= other.has_fractions;
        self.rows_near_one += other.rows_near_one;
        self
    }

    fn of(dataset: &EncodedRows, rows: std::ops::Range<usize>) -> Self {
        let classes = dataset.target.class_weights().len().max(1);
        let mut totals = Self { by_class: vec![Moments::default(); classes], ..Self::default() };
        for row in rows {
            let weight = dataset.weight(row);
            let class = &mut totals.by_class[dataset.target.class(row)];
            class.rows += 1.0;
            class.weight += weight;
            class.squares += weight * weight;
            totals.rows_near_one += f64::from(weight <= NEAR_ONE);
            totals.has_fractions |= weight as i64 as f64 != weight;
        }
        totals
    }
}

impl Census for EncodedRows {
    fn totals(&self) -> Result<Totals> {
        let chunks = ranges(self.table.rows, 1 << 17);
        let parts = map_each(self.is_large(), chunks, |rows| Totals::of(self, rows));
        let mut totals = parts.into_iter().fold(Totals::of(self, 0..0), Totals::merged);
        totals.partitions = vec![(self.offset, totals.weight())];
        Ok(totals)
    }

    fn level_counts(&self, columns: &[usize], by_weight: bool) -> Result<Vec<Vec<f64>>> {
        Ok(map_each(self.is_large(), columns, |&column| {
            let (table, column) = self.key_column(column);
            let slots = table.columns[column].slots();
            let codes = table.codes(column, 0..table.rows);
            if let Some(weights) = self.weights.as_ref().filter(|_| by_weight) {
                let mut counts = vec![0.0; slots];
                codes.zip(weights).for_each(|(code, weight)| counts[code as usize] += weight);
                return counts;
            }
            let mut counts = vec![0u32; slots];
            codes.for_each(|code| counts[code as usize] += 1);
            counts.into_iter().map(f64::from).collect()
        }))
    }

    fn fingerprints(&self, limit: u64) -> Result<Vec<u64>> {
        Ok(patterns::distinct_fingerprints(self, limit))
    }

    fn patterns(&self, limit: u64, chances: &Chances, by_weight: bool) -> Result<Patterns> {
        Ok(Patterns::of(self, limit, chances, by_weight))
    }

    fn class_counts(&self, columns: &[usize], by_weight: bool) -> Result<Vec<Vec<f64>>> {
        let of_column = |&column: &usize| weights_by_level(self, column, by_weight);
        Ok(map_each(self.is_large(), columns, of_column))
    }
}
