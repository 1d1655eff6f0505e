//! One column's counts at one node, as the searches read them: the levels present, in order.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::histogram::{Histogram, Shape, count_column};
use super::label::{Cell, Label};
use super::rows::Rows;
use super::summary::{Outputs, Summary};
use crate::criterion::{LANES, ROWS, Sums, WEIGHT};
use crate::data::encode::Entry;
use crate::data::layout::Field;
use crate::data::table::Table;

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
    entries: &'a [Entry],
    labels: &'a [L],
    lanes: &'a Lanes,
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
struct Lanes {
    present: SmallVec<[(usize, f64); 8]>,
    /// By class; filled only where sorted lists need it.
    places: Vec<ClassLane>,
    centre: f64,
    /// The node's mean less `centre`.
    mean: f64,
}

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
        let classes = outputs.class_weights.iter().copied().enumerate();
        let present: SmallVec<_> =
            classes.filter(|&(class, _)| summary.values[class] > 0.0).collect();
        let mut places = Vec::new();
        if !rows.lists.is_empty() {
            places.resize(outputs.class_weights.len(), ClassLane::default());
            for (lane, &(class, weight)) in present.iter().enumerate() {
                let first_two = [0, 1].map(|index| if index == lane { weight } else { 0.0 });
                places[class] = ClassLane { lane, weight, first_two };
            }
        }
        let centre = histogram.centre;
        let mean = (summary.values[0] - centre) + summary.remainder;
        let lanes = Lanes { present, places, centre, mean };
        Self { table, shape, rows, histogram, labels: rows.listed_labels(), lanes, summary }
    }

    /// How many rows are held here, whatever each stands for.
    pub fn rows_held(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        LANES + self.lanes.present.len().max(1)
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
        Some(Sorted { entries, labels: &self.labels, lanes: &self.lanes })
    }

    /// Fills `levels` for a column that is not kept sorted.
    pub fn levels<S: Sums>(
        &self,
        column: usize,
        scratch: &mut Scratch<L::Cell>,
        levels: &mut Levels,
    ) {
        let (slots, lanes) = (self.table.columns[column].slots(), self.shape.lanes);
        if let Some(cells) = self.histogram.column(self.shape, column) {
            return self.gather::<S>(cells, 0..slots as u32, levels);
        }
        let field = self.table.layout.fields[column];
        if scratch.cells.len() < slots * lanes {
            scratch.cells = vec![L::Cell::default(); slots * lanes];
        }
        count_column(&self.rows.blocks, field, lanes, self.lanes.centre, &mut scratch.cells);
        self.find_codes(field, slots, scratch);
        self.gather::<S>(&scratch.cells, scratch.codes.iter().copied(), levels);
        let cells = scratch.cells.as_mut_slice();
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

    /// Turns the cells of `codes` into sums, leaving out levels that have no rows.
    #[inline]
    fn gather<S: Sums>(
        &self,
        cells: &[L::Cell],
        codes: impl ExactSizeIterator<Item = u32>,
        levels: &mut Levels,
    ) {
        let width = S::WIDTH.unwrap_or(self.width());
        if levels.codes.len() < codes.len() || levels.sums.len() < codes.len() * width {
            levels.codes.resize(codes.len(), 0);
            levels.sums.resize(codes.len() * width, 0.0);
        }
        let (all_codes, all_sums) = (levels.codes.as_mut_slice(), levels.sums.as_mut_slice());
        let (lanes, mean) = (self.shape.lanes, self.lanes.mean);
        let present = if L::REGRESSION { &[][..] } else { &self.lanes.present[..width - LANES] };
        let mut len = 0;
        for code in codes {
            let sums = &mut all_sums[len * width..][..width];
            let (mut rows, mut weight) = (-0.0, -0.0);
            if L::REGRESSION {
                let cell = cells[code as usize];
                (rows, weight) = (cell.rows(), cell.weight());
                sums[LANES] = cell.response() - weight * mean;
            }
            for (sum, &(class, class_weight)) in sums[LANES..].iter_mut().zip(present) {
                let cell = cells[code as usize * lanes + class];
                *sum = cell.weight() * class_weight;
                rows += cell.rows();
                weight += *sum;
            }
            (sums[ROWS], sums[WEIGHT]) = (rows, weight);
            all_codes[len] = code;
            len += usize::from(rows + weight > 0.0);
        }
        (levels.len, levels.width) = (len, width);
    }
}
