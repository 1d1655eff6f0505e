//! What a row carries besides its codes, and what it adds to a count.
//!
//! The four labels let the compiler make each kernel as narrow as the task allows.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_big_array::BigArray;

use crate::stats::node_stats::NodeStats;
use crate::stats::task::Task;

/// The count of the rows that share a level and a lane.
pub trait Bin: Copy + Default + Send + Sync + Serialize + DeserializeOwned {
    fn add(&mut self, other: Self);
    fn remove(&mut self, other: Self);
    fn rows(self) -> f64;
    fn weight(self) -> f64;

    /// The rows, without a conversion where bins hold integers.
    #[inline]
    fn count(self) -> u32 {
        self.rows() as u32
    }

    /// The weighted sum of the responses.
    #[inline]
    fn response(self) -> f64 {
        0.0
    }

    /// Adds `by` to every response.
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

/// `N` sums. The first is the rows, the one at `WEIGHT` the weight, and the last the response.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FloatBin<const N: usize, const WEIGHT: usize>(#[serde(with = "BigArray")] [f64; N]);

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
        // Rows are whole and so exact: they tell an empty bin from one that rounding left over.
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

pub trait Label: Copy + Send + Sync + Serialize + DeserializeOwned + 'static {
    type Bin: Bin;
    const REGRESSION: bool;
    /// Whether bins hold integers, so that subtracting them loses nothing.
    const EXACT: bool = false;

    /// The class; 0 in regression.
    fn class(self) -> usize;

    /// Responses are summed as differences from `centre`, to keep their precision.
    fn bin(self, centre: f64) -> Self::Bin;

    fn response(self) -> f64 {
        0.0
    }

    /// The fragment of this row that C4.5 sends down one branch.
    fn fragment(self, _share: f64) -> Self {
        unreachable!("only weighted classes are divided among branches")
    }

    /// This row with another frequency weight.
    fn with_frequency(self, _rows: f64) -> Self {
        unreachable!("only weighted rows are divided among folds")
    }

    fn node_stats(labels: &[Self], task: &Task) -> NodeStats {
        if Self::REGRESSION { NodeStats::of_responses(labels) } else { count_classes(labels, task) }
    }
}

fn count_classes<L: Label>(labels: &[L], task: &Task) -> NodeStats {
    let mut bins = smallvec::SmallVec::<[_; 16]>::from_elem(L::Bin::default(), task.class_slots());
    let bins = bins.as_mut_slice();
    labels.iter().for_each(|label| bins[label.class()].add(label.bin(0.0)));
    NodeStats::of_classes(bins, task)
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Class(pub u16);

/// The bits of a weighted class's word that hold the class.
const CLASS_BITS: u32 = 14;
/// The most rows that one row can stand for.
pub const MAX_ROW_COUNT: u64 = u64::MAX >> CLASS_BITS;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WeightedClass {
    /// How many rows this one stands for, above its class. Sharing a word keeps a label at 16 bytes.
    rows_and_class: u64,
    weight: f64,
}

impl WeightedClass {
    #[inline]
    pub fn new(class: usize, rows: f64, weight: f64) -> Self {
        Self { rows_and_class: (rows as u64) << CLASS_BITS | class as u64, weight }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Response(pub f64);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WeightedResponse {
    pub response: f64,
    pub rows: f64,
    pub weight: f64,
}

impl Label for Class {
    type Bin = u32;
    const REGRESSION: bool = false;
    const EXACT: bool = true;

    #[inline]
    fn class(self) -> usize {
        self.0.into()
    }

    #[inline]
    fn bin(self, _: f64) -> u32 {
        1
    }

    #[inline]
    fn node_stats(labels: &[Self], task: &Task) -> NodeStats {
        if task.class_slots() != 2 {
            return count_classes(labels, task);
        }
        let ones: u32 = labels.iter().map(|label| u32::from(label.0)).sum();
        NodeStats::of_classes(&[labels.len() as u32 - ones, ones], task)
    }
}

impl Label for WeightedClass {
    type Bin = FloatBin<2, 1>;
    const REGRESSION: bool = false;

    #[inline]
    fn class(self) -> usize {
        (self.rows_and_class % (1 << CLASS_BITS)) as usize
    }

    #[inline]
    fn bin(self, _: f64) -> Self::Bin {
        FloatBin([(self.rows_and_class >> CLASS_BITS) as i64 as f64, self.weight])
    }

    #[inline]
    fn fragment(self, share: f64) -> Self {
        Self { weight: self.weight * share, ..self }
    }

    fn with_frequency(self, rows: f64) -> Self {
        Self::new(self.class(), rows, rows)
    }
}

impl Label for Response {
    type Bin = FloatBin<2, 0>;
    const REGRESSION: bool = true;

    #[inline]
    fn class(self) -> usize {
        0
    }

    #[inline]
    fn bin(self, centre: f64) -> Self::Bin {
        FloatBin([1.0, self.0 - centre])
    }

    #[inline]
    fn response(self) -> f64 {
        self.0
    }
}

impl Label for WeightedResponse {
    type Bin = FloatBin<3, 1>;
    const REGRESSION: bool = true;

    #[inline]
    fn class(self) -> usize {
        0
    }

    #[inline]
    fn bin(self, centre: f64) -> Self::Bin {
        FloatBin([self.rows, self.weight, self.weight * (self.response - centre)])
    }

    #[inline]
    fn response(self) -> f64 {
        self.response
    }

    fn with_frequency(self, rows: f64) -> Self {
        Self { rows, weight: rows, ..self }
    }
}
