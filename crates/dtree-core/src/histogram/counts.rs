//! Every column's counts at one node, from its histogram, its sorted lists or its rows.

use std::borrow::Cow;

use crate::dataset::layout::Field;
use crate::dataset::table::Table;
use crate::histogram::class_slots::ClassSlots;
use crate::histogram::dense::{Histogram, HistogramLayout, count_columns};
use crate::histogram::feature_histogram::FeatureHistogram;
use crate::histogram::level_stats::LevelStats;
use crate::histogram::rows::Rows;
use crate::histogram::sorted::SortedColumn;
use crate::stats::criterion::{FIRST_SLOT, ROWS, SplitStats, WEIGHT};
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::stats::task::Task;

/// Room to count one column that has too many levels for the histogram. It is kept all zero.
#[derive(Default)]
pub struct Scratch<C> {
    bins: Vec<C>,
    seen: Vec<u64>,
    codes: Vec<u32>,
}

/// Every column's counts at a node.
pub struct Counts<'a, L: Label> {
    table: &'a Table,
    shape: &'a HistogramLayout,
    rows: &'a Rows<'a, L>,
    histogram: &'a Histogram<L::Bin>,
    labels: Cow<'a, [L]>,
    class_slots: ClassSlots,
    pub stats: &'a NodeStats,
}

impl<'a, L: Label> Counts<'a, L> {
    pub fn new(
        (table, shape, task): (&'a Table, &'a HistogramLayout, &Task),
        rows: &'a Rows<'a, L>,
        histogram: &'a Histogram<L::Bin>,
        stats: &'a NodeStats,
    ) -> Self {
        let class_slots =
            ClassSlots::new::<L>(task, stats, histogram.centre, !rows.lists.is_empty());
        Self { table, shape, rows, histogram, labels: rows.listed_labels(), class_slots, stats }
    }

    /// How many rows are held here, whatever each stands for.
    pub fn rows_held(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.class_slots.width()
    }

    /// The class of each lane.
    pub fn classes(&self) -> impl Iterator<Item = usize> {
        self.class_slots.present.iter().map(|&(class, _)| class)
    }

    /// The sums over all rows.
    pub fn total<S: SplitStats>(&self) -> S {
        let mut total = S::zeros(self.width());
        let sums = total.as_mut();
        (sums[ROWS], sums[WEIGHT]) = (self.stats.rows, self.stats.weight);
        for (sum, class) in sums[FIRST_SLOT..].iter_mut().zip(self.classes()) {
            *sum = self.stats.values[class];
        }
        total
    }

    pub fn sorted(&self, column: usize) -> Option<SortedColumn<'_, L>> {
        let entries = &self.rows.lists[self.table.layout.lists[column]?];
        Some(SortedColumn::new(entries, &self.labels, &self.class_slots))
    }

    /// Fills `levels` for a column that is not kept sorted.
    pub fn levels<S: SplitStats>(
        &self,
        column: usize,
        scratch: &mut Scratch<L::Bin>,
        levels: &mut LevelStats,
    ) {
        self.feature_histogram(column, scratch, |feature_histogram| {
            feature_histogram.gather::<S>(levels)
        });
    }

    /// Has `read` see the bins of a column that is not kept sorted.
    #[inline]
    pub fn feature_histogram<T>(
        &self,
        column: usize,
        scratch: &mut Scratch<L::Bin>,
        read: impl FnOnce(FeatureHistogram<L>) -> T,
    ) -> T {
        let len = self.table.columns[column].slots() * self.shape.class_slots;
        let counted = self.histogram.column(self.shape, column);
        let (bins, codes) = match counted {
            Some(bins) => (bins, None),
            None => {
                self.count_apart(column, scratch);
                (scratch.bins.as_slice(), Some(scratch.codes.as_slice()))
            }
        };
        let found =
            read(FeatureHistogram { bins: &bins[..len], codes, class_slots: &self.class_slots });
        if counted.is_none() {
            self.clear(scratch);
        }
        found
    }

    fn count_apart(&self, column: usize, scratch: &mut Scratch<L::Bin>) {
        let (slots, class_slots) = (self.table.columns[column].slots(), self.shape.class_slots);
        let field = self.table.layout.fields[column];
        if scratch.bins.len() < slots * class_slots {
            scratch.bins = vec![L::Bin::default(); slots * class_slots];
        }
        count_columns(
            &self.rows.blocks,
            field.plane,
            &[(field, 0)],
            class_slots,
            self.class_slots.centre,
            &mut scratch.bins,
        );
        self.find_codes(field, slots, scratch);
    }

    fn clear(&self, scratch: &mut Scratch<L::Bin>) {
        let (bins, class_slots) = (scratch.bins.as_mut_slice(), self.shape.class_slots);
        for class in self.classes().chain(L::REGRESSION.then_some(0)) {
            for &code in &scratch.codes {
                bins[code as usize * class_slots + class] = L::Bin::default();
            }
        }
    }

    /// Lists the codes present, in order, in time that follows the rows and not the levels.
    fn find_codes(&self, field: Field, slots: usize, scratch: &mut Scratch<L::Bin>) {
        let Scratch { seen, codes, .. } = scratch;
        let planes = self.rows.blocks.iter().map(|block| block.plane(field.plane));
        let present = planes.flatten().map(|&word| field.code(word));
        let words = slots.div_ceil(64);
        let mut single = [0];
        codes.clear();
        let seen = if words == 1 {
            single[0] = present.fold(0, |bits, code| bits | 1 << (code % 64));
            &mut single[..]
        } else if words > 16 * self.rows.len() {
            codes.extend(present);
            codes.sort_unstable();
            return codes.dedup();
        } else {
            seen.resize(seen.len().max(words), 0);
            let seen = &mut seen[..words];
            present.for_each(|code| seen[code as usize / 64] |= 1 << (code % 64));
            seen
        };
        for (first, bits) in (0..).step_by(64).zip(seen) {
            while *bits != 0 {
                codes.push(first + bits.trailing_zeros());
                *bits &= *bits - 1;
            }
        }
    }
}
