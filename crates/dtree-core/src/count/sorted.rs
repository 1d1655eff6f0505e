//! A column of many numbers at one node: its rows one by one.

use super::label::{Cell, Label};
use super::lanes::{ClassLane, Lanes};
use super::levels::Sequence;
use crate::criterion::{LANES, ROWS, Sums, WEIGHT};
use crate::data::rank::Entry;

#[derive(Clone, Copy)]
pub struct Sorted<'a, L: Label> {
    pub entries: &'a [Entry],
    labels: &'a [L],
    /// Copies from [`Lanes`], which a loop can keep in registers.
    pub places: &'a [ClassLane],
    centre: f64,
    mean: f64,
}

impl<'a, L: Label> Sorted<'a, L> {
    pub(super) fn new(entries: &'a [Entry], labels: &'a [L], lanes: &'a Lanes) -> Self {
        Self { entries, labels, places: &lanes.places, centre: lanes.centre, mean: lanes.mean }
    }

    #[inline(always)]
    pub fn weight_and_first_lane(&self, entry: &Entry) -> [f64; 2] {
        let label = self.label(entry);
        let cell = label.cell(self.centre);
        if L::REGRESSION {
            return [cell.weight(), cell.response() - cell.weight() * self.mean];
        }
        let place = &self.places[label.lane()];
        [cell.weight() * place.weight, cell.weight() * place.first_two[0]]
    }

    #[inline(always)]
    pub fn label(&self, entry: &Entry) -> L {
        self.labels[entry.row() as usize]
    }
}

impl<L: Label> Sequence for Sorted<'_, L> {
    fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    fn code(&self, index: usize) -> u32 {
        self.entries[index].code()
    }

    #[inline]
    fn add_to<S: Sums>(&self, index: usize, sums: &mut S) {
        let label = self.label(&self.entries[index]);
        let (cell, sums) = (label.cell(self.centre), sums.as_mut());
        sums[ROWS] += cell.rows();
        if L::REGRESSION {
            sums[WEIGHT] += cell.weight();
            sums[LANES] += cell.response() - cell.weight() * self.mean;
            return;
        }
        let place = &self.places[label.lane()];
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
