//! Every column's counts at one node, from its histogram, its sorted lists or its rows.

use std::borrow::Cow;

use super::histogram::{Histogram, Shape, count_columns};
use super::label::Label;
use super::lanes::Lanes;
use super::levels::Levels;
use super::rows::Rows;
use super::sorted::Sorted;
use super::summary::{Outputs, Summary};
use super::tally::Tally;
use crate::criterion::{LANES, ROWS, Sums, WEIGHT};
use crate::data::layout::Field;
use crate::data::table::Table;

/// Room to count one column that has too many levels for the histogram. It is kept all zero.
#[derive(Default)]
pub struct Scratch<C> {
    cells: Vec<C>,
    seen: Vec<u64>,
    codes: Vec<u32>,
}

/// Every column's counts at a node.
pub struct Counts<'a, L: Label> {
    table: &'a Table,
    shape: &'a Shape,
    rows: &'a Rows<'a, L>,
    histogram: &'a Histogram<L::Cell>,
    labels: Cow<'a, [L]>,
    lanes: Lanes,
    pub summary: &'a Summary,
}

impl<'a, L: Label> Counts<'a, L> {
    pub fn new(
        (table, shape, outputs): (&'a Table, &'a Shape, &Outputs),
        rows: &'a Rows<'a, L>,
        histogram: &'a Histogram<L::Cell>,
        summary: &'a Summary,
    ) -> Self {
        let lanes = Lanes::new::<L>(outputs, summary, histogram.centre, !rows.lists.is_empty());
        Self { table, shape, rows, histogram, labels: rows.listed_labels(), lanes, summary }
    }

    /// How many rows are held here, whatever each stands for.
    pub fn rows_held(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.lanes.width()
    }

    /// The class of each lane.
    pub fn classes(&self) -> impl Iterator<Item = usize> {
        self.lanes.present.iter().map(|&(class, _)| class)
    }

    /// The sums over all rows.
    pub fn total<S: Sums>(&self) -> S {
        let mut total = S::zeros(self.width());
        let sums = total.as_mut();
        (sums[ROWS], sums[WEIGHT]) = (self.summary.rows, self.summary.weight);
        for (sum, class) in sums[LANES..].iter_mut().zip(self.classes()) {
            *sum = self.summary.values[class];
        }
        total
    }

    pub fn sorted(&self, column: usize) -> Option<Sorted<'_, L>> {
        let entries = &self.rows.lists[self.table.layout.lists[column]?];
        Some(Sorted::new(entries, &self.labels, &self.lanes))
    }

    /// Fills `levels` for a column that is not kept sorted.
    pub fn levels<S: Sums>(
        &self,
        column: usize,
        scratch: &mut Scratch<L::Cell>,
        levels: &mut Levels,
    ) {
        self.tally(column, scratch, |tally| tally.gather::<S>(levels));
    }

    /// Has `read` see the cells of a column that is not kept sorted.
    #[inline]
    pub fn tally<T>(
        &self,
        column: usize,
        scratch: &mut Scratch<L::Cell>,
        read: impl FnOnce(Tally<L>) -> T,
    ) -> T {
        let len = self.table.columns[column].slots() * self.shape.lanes;
        let counted = self.histogram.column(self.shape, column);
        let (cells, codes) = match counted {
            Some(cells) => (cells, None),
            None => {
                self.count_apart(column, scratch);
                (scratch.cells.as_slice(), Some(scratch.codes.as_slice()))
            }
        };
        let found = read(Tally { cells: &cells[..len], codes, lanes: &self.lanes });
        if counted.is_none() {
            self.clear(scratch);
        }
        found
    }

    fn count_apart(&self, column: usize, scratch: &mut Scratch<L::Cell>) {
        let (slots, lanes) = (self.table.columns[column].slots(), self.shape.lanes);
        let field = self.table.layout.fields[column];
        if scratch.cells.len() < slots * lanes {
            scratch.cells = vec![L::Cell::default(); slots * lanes];
        }
        count_columns(
            &self.rows.blocks,
            field.plane,
            &[(field, 0)],
            lanes,
            self.lanes.centre,
            &mut scratch.cells,
        );
        self.find_codes(field, slots, scratch);
    }

    fn clear(&self, scratch: &mut Scratch<L::Cell>) {
        let (cells, lanes) = (scratch.cells.as_mut_slice(), self.shape.lanes);
        for class in self.classes().chain(L::REGRESSION.then_some(0)) {
            for &code in &scratch.codes {
                cells[code as usize * lanes + class] = L::Cell::default();
            }
        }
    }

    /// Lists the codes present, in order, in time that follows the rows and not the levels.
    fn find_codes(&self, field: Field, slots: usize, scratch: &mut Scratch<L::Cell>) {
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
