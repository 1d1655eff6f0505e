//! A column of many numbers at one node: its rows one by one.

use crate::dataset::rank::Entry;
use crate::histogram::class_slots::{ClassSlot, ClassSlots};
use crate::histogram::level_stats::Sequence;
use crate::stats::criterion::{FIRST_SLOT, ROWS, SplitStats, WEIGHT};
use crate::stats::label::{Bin, Label};

#[derive(Clone, Copy)]
pub struct SortedColumn<'a, L: Label> {
    pub entries: &'a [Entry],
    labels: &'a [L],
    /// Copies from [`ClassSlots`], which a loop can keep in registers.
    pub places: &'a [ClassSlot],
    centre: f64,
    mean: f64,
}

impl<'a, L: Label> SortedColumn<'a, L> {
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
        let bin = label.bin(self.centre);
        if L::REGRESSION {
            return [bin.weight(), bin.response() - bin.weight() * self.mean];
        }
        let place = &self.places[label.class()];
        [bin.weight() * place.weight, bin.weight() * place.first_two[0]]
    }

    #[inline(always)]
    pub fn label(&self, entry: &Entry) -> L {
        self.labels[entry.row() as usize]
    }
}

impl<L: Label> Sequence for SortedColumn<'_, L> {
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
        let (bin, sums) = (label.bin(self.centre), sums.as_mut());
        sums[ROWS] += bin.rows();
        if L::REGRESSION {
            sums[WEIGHT] += bin.weight();
            sums[FIRST_SLOT] += bin.response() - bin.weight() * self.mean;
            return;
        }
        let place = &self.places[label.class()];
        sums[WEIGHT] += bin.weight() * place.weight;
        if S::WIDTH == Some(FIRST_SLOT + 2) {
            // A computed index would force the sums out of registers.
            sums[FIRST_SLOT] += bin.weight() * place.first_two[0];
            sums[FIRST_SLOT + 1] += bin.weight() * place.first_two[1];
        } else {
            sums[FIRST_SLOT + place.class_slot] += bin.weight() * place.weight;
        }
    }
}
