//! Runs rows through a [`CompiledTree`], in batches that are small enough to stay in the cache.
//!
//! A batch first copies its rows into columns of one type, floats or codes. Its buffers have fixed
//! lengths that any index in a node fits, so that the inner loop needs few bounds checks.

use std::ops::Range;

use super::node::{MAX_FLOAT_COLUMNS, NodeStep, level_as_float};
use super::prefetch::{CacheLine, LargeTable, STRETCH_ROWS};
use super::{CodedFeature, CompiledTree};
use crate::model::align::AlignedColumn;
use crate::util::parallel::ranges;
use crate::util::simd::with_avx2;

/// The most rows in a batch.
const MAX_ROWS: usize = 1024;
/// The rows in a batch without codes. So few rows of a row-major matrix stay in the L1 cache while
/// each of its columns is copied.
const FLOAT_ONLY_ROWS: usize = 256;
/// The padding after each column. Columns a power of two apart would share their sets of the cache.
const PADDING: usize = 16;
/// The number of codes that a node's `codes_start` can index.
const CODE_REACH: usize = 1 << u16::BITS;
/// The rows that descend together, so that each one's loads overlap the others' work.
const INTERLEAVED_ROWS: usize = 8;

/// How many rows a batch has, and so where its columns of codes lie.
#[derive(Clone, Copy, Debug)]
pub struct BatchLayout {
    rows: usize,
}

impl BatchLayout {
    /// The layout for this many columns of codes, or `None` if they would leave too few rows.
    pub fn new(coded_columns: usize) -> Option<Self> {
        let max_rows = if coded_columns == 0 { FLOAT_ONLY_ROWS } else { MAX_ROWS };
        let room = (CODE_REACH / (coded_columns + 1)).saturating_sub(PADDING).min(max_rows);
        (room >= STRETCH_ROWS).then_some(Self { rows: room - room % STRETCH_ROWS })
    }

    /// Where `column` starts. A column of zeros comes first, for the nodes that read no code.
    pub fn start(self, column: usize) -> usize {
        (column + 1) * (self.rows + PADDING)
    }
}

/// A batch's columns of floats.
type FloatColumns<'a> = [&'a [f64; MAX_ROWS]; MAX_FLOAT_COLUMNS];

/// One thread's buffers for running the rows of some columns through a compiled tree.
pub struct Batch<'a> {
    tree: &'a CompiledTree,
    columns: &'a [AlignedColumn],
    /// The batch's codes, each stored as the index of its first word in the tables.
    codes: Vec<u32>,
    /// A buffer for each column of floats. One of contiguous `f64` is read in place instead.
    copies: Vec<[f64; MAX_ROWS + PADDING]>,
    upcoming: Vec<CacheLine<'a>>,
    large_tables: Vec<LargeTable<'a>>,
}

impl<'a> Batch<'a> {
    /// `columns` must have the types that `tree` was compiled for.
    pub fn new(tree: &'a CompiledTree, columns: &'a [AlignedColumn]) -> Self {
        let CompiledTree { coded_features, float_features, layout, .. } = tree;
        let code_count = if coded_features.is_empty() { 0 } else { CODE_REACH + layout.rows };
        let mut codes = vec![0; code_count];
        for (column, coded) in coded_features.iter().enumerate() {
            // The lanes past the last row descend too, and so they need a code of their column.
            codes[layout.start(column)..][..layout.rows].fill(coded.words.start as u32);
        }
        let copies = vec![[0.0; MAX_ROWS + PADDING]; float_features.len()];
        let upcoming = CacheLine::all(columns, layout.rows);
        Self { tree, columns, codes, copies, upcoming, large_tables: LargeTable::all(tree) }
    }

    /// Runs `rows` a batch at a time. `on_batch` gets each batch's offset in `rows`, and the index
    /// of the terminal node that each of its rows reached.
    pub fn run(&mut self, rows: Range<usize>, mut on_batch: impl FnMut(usize, &[u32])) {
        let CompiledTree { nodes, categorical_nodes, coded_features, layout, .. } = self.tree;
        let mut reached = [0; MAX_ROWS];
        for batch in ranges(rows.len(), layout.rows) {
            let first = rows.start + batch.start;
            self.copy_rows(first, batch.len());
            let groups =
                reached[..batch.len().next_multiple_of(INTERLEAVED_ROWS)].as_chunks_mut().0;
            let floats = &self.float_columns(first);
            match (coded_features.is_empty(), categorical_nodes.is_empty()) {
                (true, _) => with_avx2(
                    #[inline(always)]
                    || self.descend::<false, _>(nodes, floats, groups, first),
                ),
                (false, true) => with_avx2(
                    #[inline(always)]
                    || self.descend::<true, _>(nodes, floats, groups, first),
                ),
                (false, false) => with_avx2(
                    #[inline(always)]
                    || self.descend::<true, _>(categorical_nodes, floats, groups, first),
                ),
            }
            on_batch(batch.start, &reached[..batch.len()]);
        }
    }

    /// Copies `rows` rows, from row `first` on, into the buffers.
    fn copy_rows(&mut self, first: usize, rows: usize) {
        let CompiledTree { coded_features, float_features, layout, .. } = self.tree;
        for (column, CodedFeature { feature, words, stride }) in coded_features.iter().enumerate() {
            if let AlignedColumn::Levels(codes) = &self.columns[*feature] {
                let out = &mut self.codes[layout.start(column)..][..rows];
                let start = words.start as u32;
                let stride = u32::from(*stride);
                codes.write(first, out, move |out, code| *out = start + code * stride);
            }
        }
        for (&feature, copy) in float_features.iter().zip(&mut self.copies) {
            let column = &self.columns[feature];
            let out = &mut copy[..rows];
            match column {
                _ if floats_in_place(column, first).is_some() => {}
                AlignedColumn::Numbers(numbers) => numbers.write_ordered_f64(first, out),
                AlignedColumn::Levels(codes) => {
                    codes.write(first, out, |out, code| *out = level_as_float(code))
                }
                AlignedColumn::Unread => {}
            }
        }
    }

    /// The floats of the batch that starts at row `first`, each column in place or in its copy.
    fn float_columns(&self, first: usize) -> FloatColumns<'_> {
        let mut columns = [&[0.0; MAX_ROWS]; MAX_FLOAT_COLUMNS];
        for ((floats, &feature), copy) in
            columns.iter_mut().zip(&self.tree.float_features).zip(&self.copies)
        {
            *floats = floats_in_place(&self.columns[feature], first)
                .or(copy.first_chunk())
                .expect("a copy has room");
        }
        columns
    }

    /// Sends each group of rows from the root to terminal nodes, and writes those to `reached`.
    /// Rows are not asked whether they have ended until they are at the mean depth.
    #[inline(always)]
    fn descend<const CODES: bool, N: NodeStep>(
        &self,
        nodes: &[N],
        floats: &FloatColumns,
        reached: &mut [[u32; INTERLEAVED_ROWS]],
        first_row: usize,
    ) {
        const STRETCH_GROUPS: usize = STRETCH_ROWS / INTERLEAVED_ROWS;
        let tables = self.tree.tables.as_slice();
        let mean_depth = self.tree.mean_depth;
        let entry_mask = u32::MAX >> (32 - self.tree.entry_bits);
        let lines_per_group = self.upcoming.len().div_ceil(STRETCH_GROUPS);
        for (group, reached) in (0..MAX_ROWS / INTERLEAVED_ROWS).zip(reached) {
            // The groups of a stretch share out the prefetches for a later stretch.
            let first_line = group % STRETCH_GROUPS * lines_per_group;
            let lines = self.upcoming.get(first_line..).unwrap_or_default();
            for line in &lines[..lines_per_group.min(lines.len())] {
                line.prefetch(first_row + group / STRETCH_GROUPS * STRETCH_ROWS);
            }
            let row = group * INTERLEAVED_ROWS;
            let codes =
                if CODES { &self.codes[row..][..CODE_REACH + INTERLEAVED_ROWS] } else { &[] };
            for table in &self.large_tables {
                table.prefetch::<INTERLEAVED_ROWS>(codes, 2 * INTERLEAVED_ROWS);
            }
            let mut current = [&nodes[nodes.len() - 1]; INTERLEAVED_ROWS];
            let mut steps = mean_depth;
            loop {
                for _ in 0..steps {
                    for (lane, node) in current.iter_mut().enumerate() {
                        let categorical = node.categorical();
                        let float_in = |column| floats[usize::from(column)][row + lane];
                        let mut next = categorical.first() + node.float_offset(float_in);
                        if CODES {
                            let code = codes[lane + usize::from(categorical.codes_start)];
                            let word = code + u32::from(categorical.word);
                            next += tables[word as usize] >> categorical.shift() & entry_mask;
                        }
                        *node = &nodes[next as usize];
                    }
                }
                if current.iter().all(|node| node.is_terminal()) {
                    break;
                }
                steps = 1;
            }
            *reached = current.map(|node| node.categorical().first());
        }
    }
}

/// The column's floats from row `first` on, if they need no copy. The table's last rows are too
/// few for a whole array, and so are always copied.
fn floats_in_place(column: &AlignedColumn, first: usize) -> Option<&[f64; MAX_ROWS]> {
    column.as_floats()?[first..].first_chunk()
}
