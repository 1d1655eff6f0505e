//! Counts by column, level and lane, for the columns that have few levels beside a node's rows.

use std::cmp::Reverse;

use crate::dataset::layout::{Field, Layout};
use crate::dataset::table::Table;
use crate::histogram::rows::{Block, Rows};
use crate::stats::label::{Bin, Label};
use crate::stats::node_stats::NodeStats;
use crate::util::kernel::Kernel;
use crate::util::parallel::map_each;
use crate::util::simd::with_avx2;

/// Subtraction keeps the rounding errors of the node that was counted. They stay below the tie
/// tolerance only while a descendant is not much smaller.
const SMALLEST_HEIR: f64 = 1.0 / 256.0;
const MAX_PARTS: usize = 64;

/// Where each column's bins lie. Columns of few levels come first, so that the histogram of a
/// small node is a prefix of a large node's.
pub struct HistogramLayout {
    pub class_slots: usize,
    starts: Vec<usize>,
    /// The field and start of each counted column in each plane, from fewest levels to most.
    planes: Vec<Vec<(Field, usize)>>,
    /// Each counted column's number of bins, and where they end.
    ends: Vec<(usize, usize)>,
    kernel: Kernel,
}

impl HistogramLayout {
    pub fn new(table: &Table, class_slots: usize, kernel: Kernel) -> Self {
        let bins = |column: usize| table.columns[column].slots() * class_slots;
        let mut varying: Vec<usize> =
            (0..table.columns.len()).filter(|&c| bins(c) > class_slots).collect();
        // This is the order within a plane, reversed, so a histogram has the last few columns of each.
        varying.sort_by_key(|&column| (bins(column), Reverse(column)));
        let (mut starts, mut ends, mut end) =
            (vec![usize::MAX; table.columns.len()], Vec::new(), 0);
        for &column in varying.iter().filter(|&&column| table.layout.lists[column].is_none()) {
            starts[column] = end;
            end += bins(column);
            ends.push((bins(column), end));
        }
        let in_plane = |columns: &Vec<usize>| {
            let counted = columns.iter().rev().filter(|&&column| starts[column] < end);
            counted.map(|&column| (table.layout.fields[column], starts[column])).collect()
        };
        let planes = table.layout.planes.iter().map(in_plane).collect();
        Self { class_slots, starts, planes, ends, kernel }
    }

    pub fn all_bins(&self) -> usize {
        self.ends.last().map_or(0, |&(_, end)| end)
    }

    /// The length of the histogram of a node of `rows`.
    pub fn bins_for(&self, rows: usize) -> usize {
        let most = self.kernel.dense_bins(rows);
        let columns = self.ends.partition_point(|&(bins, _)| bins <= most);
        columns.checked_sub(1).map_or(0, |last| self.ends[last].1)
    }
}

pub struct Histogram<C> {
    pub bins: Vec<C>,
    /// What responses are measured from.
    pub centre: f64,
    /// The weight and the sum of squares of the node that was counted.
    counted: [f64; 2],
}

impl<C: Bin> Histogram<C> {
    pub fn new(bins: Vec<C>, centre: f64, stats: &NodeStats) -> Self {
        Self { bins, centre, counted: [stats.weight, stats.squares] }
    }

    /// The bins of `column` and of those after it, if it is counted here.
    #[inline]
    pub fn column(&self, shape: &HistogramLayout, column: usize) -> Option<&[C]> {
        self.bins.get(shape.starts[column]..).filter(|bins| !bins.is_empty())
    }

    /// Whether these sums are precise enough for a node with `stats`.
    pub fn suits<L: Label>(&self, stats: &NodeStats) -> bool {
        let sizes = [stats.weight, stats.squares].into_iter().zip(self.counted);
        L::EXACT || sizes.into_iter().all(|(size, counted)| size >= counted * SMALLEST_HEIR)
    }

    /// Removes the rows of `sibling`, which from then on shares this histogram's precision.
    pub fn subtract(&mut self, sibling: &mut Self) {
        self.bins.iter_mut().zip(&sibling.bins).for_each(|(bin, &other)| bin.remove(other));
        sibling.counted = self.counted;
    }
}

/// The first `len` bins of the histogram of `rows`.
pub fn count<L: Label>(
    rows: &Rows<L>,
    table: &Table,
    shape: &HistogramLayout,
    len: usize,
    centre: f64,
) -> Vec<L::Bin> {
    let count_part = |blocks: &[Block<L>]| {
        let mut bins = vec![L::Bin::default(); len];
        with_avx2(
            #[inline(always)]
            || count_into(&mut bins, blocks, &table.layout, shape, centre),
        );
        bins
    };
    if rows.blocks.len() < 2 || !shape.kernel.is_parallel(rows.len(), table.columns.len()) {
        return count_part(&rows.blocks);
    }
    // A part must have rows enough to pay for a histogram of its own.
    let parts = (rows.len() / (len / 2).max(shape.kernel.block_rows())).clamp(2, MAX_PARTS);
    let parts = map_each(true, rows.blocks.chunks(rows.blocks.len().div_ceil(parts)), count_part);
    parts.into_iter().reduce(merge).unwrap_or_default()
}

#[inline(always)]
fn count_into<L: Label>(
    bins: &mut [L::Bin],
    blocks: &[Block<L>],
    layout: &Layout,
    shape: &HistogramLayout,
    centre: f64,
) {
    let rows = blocks.iter().map(Block::len).sum();
    let is_joint = shape.kernel.is_joint(rows, shape.class_slots * size_of::<L::Bin>());
    let mut bytes = Vec::new();
    for (plane, columns) in shape.planes.iter().enumerate() {
        let len = bins.len();
        let counted = &columns[..columns.iter().take_while(|&&(_, start)| start < len).count()];
        if is_joint && plane < layout.byte_planes && !counted.is_empty() {
            bytes.clear();
            bytes.resize(shape.class_slots, [[L::Bin::default(); 256]; 4]);
            count_bytes(blocks, plane, centre, &mut bytes);
            let mut values = [256; 4];
            for &(field, start) in counted {
                separate(&mut bytes, &mut values, field, &mut bins[start..]);
            }
        } else {
            count_columns(blocks, plane, counted, shape.class_slots, centre, bins);
        }
    }
}

pub fn merge<C: Bin>(mut sum: Vec<C>, part: Vec<C>) -> Vec<C> {
    sum.iter_mut().zip(part).for_each(|(bin, other)| bin.add(other));
    sum
}

/// Adds to the bins of some `columns` of one plane, each given by its field and its first bin.
/// Taking a row's columns together keeps one addition from waiting for the last.
#[inline(always)]
pub fn count_columns<L: Label>(
    blocks: &[Block<L>],
    plane: usize,
    columns: &[(Field, usize)],
    class_slots: usize,
    centre: f64,
    bins: &mut [L::Bin],
) {
    let class_slots = if L::REGRESSION { 1 } else { class_slots };
    for block in blocks.iter().filter(|_| !columns.is_empty()) {
        for (&word, label) in block.plane(plane).iter().zip(&*block.labels) {
            let (bin, bins) = (label.bin(centre), &mut bins[label.class()..]);
            for &(field, start) in columns {
                bins[start + field.code(word) as usize * class_slots].add(bin);
            }
        }
    }
}

/// For each lane, and each byte of a plane's words, a bin for each value of the byte.
type ByteCounts<C> = [[[C; 256]; 4]];

#[inline(always)]
fn count_bytes<L: Label>(
    blocks: &[Block<L>],
    plane: usize,
    centre: f64,
    counts: &mut ByteCounts<L::Bin>,
) {
    for block in blocks {
        for (word, label) in block.plane(plane).iter().zip(&*block.labels) {
            let bin = label.bin(centre);
            for (bins, byte) in counts[label.class()].iter_mut().zip(word.to_le_bytes()) {
                bins[usize::from(byte)].add(bin);
            }
        }
    }
}

/// Adds one column's part of the counts of the byte that it shares. The bits above the column's
/// are folded away first, and `values` keeps how many each byte has left, so columns must come
/// from the top of a byte down.
#[inline(always)]
fn separate<C: Bin>(
    counts: &mut ByteCounts<C>,
    values: &mut [usize; 4],
    field: Field,
    bins: &mut [C],
) {
    let (byte, run, class_slots) = (field.shift as usize / 8, 1 << (field.shift % 8), counts.len());
    let codes = field.mask as usize + 1;
    let before = std::mem::replace(&mut values[byte], run * codes);
    for (class_slot, counts) in counts.iter_mut().enumerate() {
        let mut counts = &mut counts[byte][..before];
        while counts.len() > run * codes {
            let (low, high) = counts.split_at_mut(counts.len() / 2);
            low.iter_mut().zip(&*high).for_each(|(bin, &other)| bin.add(other));
            counts = low;
        }
        for code in 0..codes {
            let mut sum = C::default();
            counts[code * run..][..run].iter().for_each(|&bin| sum.add(bin));
            // A code that the column does not have has no rows, so it may land anywhere.
            if let Some(bin) = bins.get_mut(code * class_slots + class_slot) {
                bin.add(sum);
            }
        }
    }
}
