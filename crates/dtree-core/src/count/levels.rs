//! One column's counts at one node, as the searches read them: the levels present, in order.

use smallvec::SmallVec;

use super::label::{Cell, Label};
use super::summary::{Outputs, Summary};
use crate::criterion::{LANES, ROWS, SMALL_COUNTS, Sums, WEIGHT};
use crate::data::encode::Entry;

/// Sets of rows in ascending order of code, which a search adds up from the left.
pub trait Sequence {
    fn len(&self) -> usize;
    fn code(&self, index: usize) -> u32;
    fn add_to<S: Sums>(&self, index: usize, sums: &mut S);

    /// How many items have a code below `missing`, and the sums of the others.
    fn split_off_missing<S: Sums>(&self, missing: u32, width: usize) -> (usize, S) {
        let (mut known, mut sums) = (self.len(), S::zeros(width));
        while known > 0 && self.code(known - 1) == missing {
            known -= 1;
            self.add_to(known, &mut sums);
        }
        (known, sums)
    }
}

/// Buffers are reused from column to column, so only the first `len` levels count.
#[derive(Default)]
pub struct Levels {
    len: usize,
    width: usize,
    codes: Vec<u32>,
    sums: Vec<f64>,
}

impl Levels {
    pub fn codes(&self) -> &[u32] {
        &self.codes[..self.len]
    }

    #[inline]
    pub fn sums<S: Sums>(&self, index: usize) -> &[f64] {
        let width = S::WIDTH.unwrap_or(self.width);
        &self.sums[index * width..][..width]
    }

    #[inline]
    pub fn iter<S: Sums>(&self) -> std::slice::ChunksExact<'_, f64> {
        let width = S::WIDTH.unwrap_or(self.width);
        self.sums[..self.len * width].chunks_exact(width)
    }

    /// Has `fill` write the codes and sums of at most `most` levels, and say how many.
    #[inline]
    pub(super) fn refill(
        &mut self,
        most: usize,
        width: usize,
        fill: impl FnOnce(&mut [u32], &mut [f64]) -> usize,
    ) {
        if self.codes.len() < most || self.sums.len() < most * width {
            self.codes.resize(most, 0);
            self.sums.resize(most * width, 0.0);
        }
        (self.len, self.width) = (fill(&mut self.codes, &mut self.sums), width);
    }

    /// Takes out the level of missing values, and returns its sums.
    pub fn take_missing<S: Sums>(&mut self, missing: u32) -> S {
        let (known, sums) = self.split_off_missing(missing, self.width);
        self.len = known;
        sums
    }
}

impl Sequence for Levels {
    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn code(&self, index: usize) -> u32 {
        self.codes[index]
    }

    #[inline]
    fn add_to<S: Sums>(&self, index: usize, sums: &mut S) {
        sums.add(self.sums::<S>(index));
    }
}

/// A column of many numbers: its rows one by one.
pub struct Sorted<'a, L: Label> {
    pub(super) entries: &'a [Entry],
    pub(super) labels: &'a [L],
    pub(super) lanes: &'a Lanes,
}

impl<L: Label> Sequence for Sorted<'_, L> {
    fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    fn code(&self, index: usize) -> u32 {
        self.entries[index].code
    }

    #[inline]
    fn add_to<S: Sums>(&self, index: usize, sums: &mut S) {
        let label = self.labels[self.entries[index].row as usize];
        let (cell, sums) = (label.cell(self.lanes.centre), sums.as_mut());
        sums[ROWS] += cell.rows();
        if L::REGRESSION {
            sums[WEIGHT] += cell.weight();
            sums[LANES] += cell.response() - cell.weight() * self.lanes.mean;
            return;
        }
        let place = &self.lanes.places[label.lane()];
        sums[WEIGHT] += cell.weight() * place.weight;
        if S::WIDTH == Some(LANES + 2) {
            // A computed index would force the sums out of registers.
            sums[LANES] += cell.weight() * place.first_two[0];
            sums[LANES + 1] += cell.weight() * place.first_two[1];
        } else {
            sums[LANES + place.lane] += cell.weight() * place.weight;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct ClassLane {
    lane: usize,
    weight: f64,
    first_two: [f64; 2],
}

/// How cells become sums: only the classes present get a lane, and responses are centred.
pub(super) struct Lanes {
    /// The class of each lane, and its weight.
    pub present: SmallVec<[(usize, f64); 8]>,
    /// By class; filled only where sorted lists need it.
    places: Vec<ClassLane>,
    /// The cells that a level has.
    pub cells: usize,
    pub centre: f64,
    /// The node's mean less `centre`.
    pub mean: f64,
    /// Whether every sum is a count of rows, below [`SMALL_COUNTS`].
    pub are_small_counts: bool,
}

impl Lanes {
    pub fn new<L: Label>(outputs: &Outputs, node: &Summary, centre: f64, has_lists: bool) -> Self {
        let classes = outputs.class_weights.iter().copied().enumerate();
        let present: SmallVec<_> = classes.filter(|&(class, _)| node.values[class] > 0.0).collect();
        let mut places = Vec::new();
        if has_lists {
            places.resize(outputs.class_weights.len(), ClassLane::default());
            for (lane, &(class, weight)) in present.iter().enumerate() {
                let first_two = [0, 1].map(|index| if index == lane { weight } else { 0.0 });
                places[class] = ClassLane { lane, weight, first_two };
            }
        }
        let are_small_counts = L::EXACT
            && node.rows < SMALL_COUNTS as f64
            && present.iter().all(|&(_, weight)| weight == 1.0);
        let mean = (node.values[0] - centre) + node.remainder;
        Self { present, places, cells: outputs.lanes(), centre, mean, are_small_counts }
    }

    #[inline]
    pub fn width(&self) -> usize {
        LANES + self.present.len().max(1)
    }
}
