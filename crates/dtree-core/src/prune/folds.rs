//! Which rows each fold of a cross-validation trains and tests on.

use crate::data::mix;
use crate::params::{Algorithm, CostPruning, Params};

#[derive(serde::Serialize, serde::Deserialize)]
pub enum Folds {
    /// The number of folds, and the one that tests each row.
    Dealt(usize, Vec<u32>),
    /// For each fold, the rows that it trains on and those that it tests on.
    Given(Vec<[Vec<bool>; 2]>),
}

impl Folds {
    /// The folds of the rows at `positions` in a table of `rows`; none if it is too small.
    pub fn dealt(params: &Params, positions: std::ops::Range<usize>, rows: usize) -> Self {
        match params.algorithm {
            Algorithm::Cart {
                pruning: CostPruning::CrossValidation { folds, seed, .. }, ..
            } if folds <= rows / 2 => {
                let fold =
                    |row: usize| (mix(mix(seed).wrapping_add(row as u64)) % folds as u64) as u32;
                Self::Dealt(folds, positions.map(fold).collect())
            }
            _ => Self::Dealt(0, Vec::new()),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Dealt(count, _) => *count,
            Self::Given(folds) => folds.len(),
        }
    }

    #[inline]
    pub fn trains_on(&self, fold: usize, row: usize) -> bool {
        match self {
            Self::Dealt(..) => !self.tests_on(fold, row),
            Self::Given(folds) => folds[fold][0][row],
        }
    }

    #[inline]
    pub fn tests_on(&self, fold: usize, row: usize) -> bool {
        match self {
            Self::Dealt(_, folds) => folds[row] as usize == fold,
            Self::Given(folds) => folds[fold][1][row],
        }
    }
}
