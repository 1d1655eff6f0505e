//! Fetches the memory of the rows to come, while earlier ones go down the tree.

use prefetch_index::prefetch_index;

use crate::input::is_mostly_read;
use crate::model::align::AlignedColumn;
use crate::util::simd::LINE_BYTES;

/// So many rows take a whole number of cache lines in any column.
pub const LINE_ROWS: usize = LINE_BYTES;

/// One of the cache lines that each stretch of `LINE_ROWS` has.
pub struct Line<'a> {
    /// From the place that the first stretch fetches.
    bytes: &'a [u8],
    row_bytes: usize,
}

impl<'a> Line<'a> {
    /// The columns take turns, since memory serves many streams faster than one. Those that are
    /// copied are fetched `tile_rows` early.
    pub fn all(columns: &'a [AlignedColumn], tile_rows: usize) -> Vec<Self> {
        // One column of a matrix spans the others.
        let (mut fetched, matrix): (Vec<_>, Vec<_>) =
            columns.iter().partition(|column| column.stride() == 1);
        fetched.extend(matrix.first().filter(|first| is_mostly_read(first.stride(), matrix.len())));
        let mut lines = Vec::new();
        for column in fetched {
            let (bytes, row_bytes) = column.memory();
            let lead = row_bytes * column.as_floats().map_or(tile_rows, |_| LINE_ROWS);
            let starts = (0..row_bytes * LINE_ROWS).step_by(LINE_BYTES);
            let line = |start| {
                Some((start / row_bytes, Self { bytes: bytes.get(lead + start..)?, row_bytes }))
            };
            lines.extend(starts.filter_map(line));
        }
        lines.sort_by_key(|&(row, _)| row);
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// Fetches a line that lies ahead of the stretch that starts at `row`, or past the end.
    #[inline(always)]
    pub fn fetch(&self, row: usize) {
        prefetch_index(self.bytes, row * self.row_bytes);
    }
}
