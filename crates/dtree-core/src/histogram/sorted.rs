//! A column of many numbers at one node: its rows one by one.

use crate::dataset::rank::Entry;
use crate::histogram::class_slots::{ClassSlot, ClassSlots};
use crate::histogram::level_stats::Sequence;
use crate::stats::criterion::{CLASS_SLOTS, ROWS, SplitStats, WEIGHT};
use crate::stats::label::{Bin, Label};

#[derive(Clone, Copy)]
pub struct Sorted<'a, L: Label> {
    pub entries: &'a [Entry],
    labels: &'a [L],
    /// Copies from [`ClassSlots`], which a loop can keep in registers.
    pub places: &'a [ClassSlot],
    centre: f64,
    mean: f64,
}

impl<'a, L: Label> Sorted<'a, L> {
    pub(super) fn new(entries: &'a [Entry], labels: &'a [L], class_slots: &'a ClassSlots) -> Self {
        Self {
            entries,
            labels,
            places: &class_slots.places,
            centre: class_slots.centre,
            mean: class_slots.mean,
        }
    }

    #[inline(always)]
    pub fn weight_and_first_lane(&self, entry: &Entry) -> [f64; 2] {
        let label = self.label(entry);
        let cell = label.cell(self.centre);
        if L::REGRESSION {
            return [cell.weight(), cell.response() - cell.weight() * self.mean];
        }
        let place = &self.places[label.class_slot()];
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
    fn add_to<S: SplitStats>(&self, index: usize, sums: &mut S) {
        let label = self.label(&self.entries[index]);
        let (cell, sums) = (label.cell(self.centre), sums.as_mut());
        sums[ROWS] += cell.rows();
        if L::REGRESSION {
            sums[WEIGHT] += cell.weight();
            sums[CLASS_SLOTS] += cell.response() - cell.weight() * self.mean;
            return;
        }
        let place = &self.places[label.class_slot()];
        sums[WEIGHT] += cell.weight() * place.weight;
        if S::WIDTH == Some(CLASS_SLOTS + 2) {
            // A computed index would force the sums out of registers.
            sums[CLASS_SLOTS] += cell.weight() * place.first_two[0];
            sums[CLASS_SLOTS + 1] += cell.weight() * place.first_two[1];
        } else {
            sums[CLASS_SLOTS + place.class_slot] += cell.weight() * place.weight;
        }
    }
}
