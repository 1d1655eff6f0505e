//! A bin: one entry of a histogram, which counts the rows that share a level and a class.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_big_array::BigArray;

/// The totals of the rows that share a level and, in classification, a class.
pub trait Bin: Copy + Default + Send + Sync + Serialize + DeserializeOwned {
    /// Adds the rows of `other`.
    fn add(&mut self, other: Self);
    /// Takes away the rows of `other`, which must be among this bin's.
    fn remove(&mut self, other: Self);
    /// The number of rows, each counted as often as it stands for.
    fn rows(self) -> f64;
    /// The rows' sample weight. Class weights are applied later.
    fn weight(self) -> f64;

    /// The number of rows as an integer, which needs no conversion in a bin of integers.
    #[inline]
    fn count(self) -> u32 {
        self.rows() as u32
    }

    /// The weighted sum of the responses, measured from the histogram's centre.
    #[inline]
    fn response(self) -> f64 {
        0.0
    }

    /// Adds `by` to every response, which moves the centre that they are measured from.
    fn shift(&mut self, _by: f64) {}
}

impl Bin for u32 {
    #[inline]
    fn count(self) -> u32 {
        self
    }

    #[inline]
    fn add(&mut self, other: Self) {
        *self = self.wrapping_add(other);
    }

    #[inline]
    fn remove(&mut self, other: Self) {
        *self = self.wrapping_sub(other);
    }

    #[inline]
    fn rows(self) -> f64 {
        self.into()
    }

    #[inline]
    fn weight(self) -> f64 {
        self.into()
    }
}

/// A bin of `N` sums. The first is the rows, the one at `WEIGHT` is the weight, and in regression
/// the last is the response. Unweighted rows set `WEIGHT` to 0, so that one sum serves as both.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FloatBin<const N: usize, const WEIGHT: usize>(
    #[serde(with = "BigArray")] pub(super) [f64; N],
);

impl<const N: usize, const WEIGHT: usize> Default for FloatBin<N, WEIGHT> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<const N: usize, const WEIGHT: usize> Bin for FloatBin<N, WEIGHT> {
    #[inline]
    fn add(&mut self, other: Self) {
        self.0 = std::array::from_fn(|index| self.0[index] + other.0[index]);
    }

    #[inline]
    fn remove(&mut self, other: Self) {
        // Row counts are exact, so they show when a bin is empty and its sums are only rounding.
        let keep = if self.0[0] > other.0[0] { 1.0 } else { 0.0 };
        // Rows that are left must keep some weight, though rounding may have lost it.
        let min_weight = self.0[WEIGHT] * f64::EPSILON * keep;
        self.0 = std::array::from_fn(|index| (self.0[index] - other.0[index]) * keep);
        if WEIGHT > 0 {
            self.0[WEIGHT] = self.0[WEIGHT].max(min_weight);
        }
    }

    #[inline]
    fn rows(self) -> f64 {
        self.0[0]
    }

    #[inline]
    fn weight(self) -> f64 {
        self.0[WEIGHT]
    }

    #[inline]
    fn response(self) -> f64 {
        self.0[N - 1]
    }

    fn shift(&mut self, by: f64) {
        self.0[N - 1] += self.weight() * by;
    }
}
