//! Prefetches the rows to come, and their entries in large tables, while earlier rows descend.
//!
//! Without it, a batch waits on memory while it is copied, and memory idles while it descends.

use prefetch_index::prefetch_index;

use super::CompiledTree;
use crate::input::is_mostly_read;
use crate::model::align::AlignedColumn;
use crate::util::simd::LINE_BYTES;

/// The rows in a *stretch*: the fewest that fill whole cache lines in a column of any type.
pub const STRETCH_ROWS: usize = LINE_BYTES;
/// A table of levels with more words than this does not stay in the L1 cache.
const CACHED_WORDS: usize = 1 << 12;

/// One of the cache lines that each stretch of rows has in one column.
pub struct CacheLine<'a> {
    /// The column's memory, from the line that is prefetched during the first stretch.
    bytes: &'a [u8],
    row_bytes: usize,
}

impl<'a> CacheLine<'a> {
    /// All the lines of a stretch. The columns take turns, since memory serves many streams faster
    /// than one. A column that is copied is prefetched a batch ahead, and one that is read in place
    /// a stretch ahead.
    pub fn all(columns: &'a [AlignedColumn], batch_rows: usize) -> Vec<Self> {
        // One column of a row-major matrix spans the others, so it is prefetched for all of them.
        let (mut prefetched, matrix): (Vec<_>, Vec<_>) =
            columns.iter().partition(|column| column.stride() == 1);
        prefetched
            .extend(matrix.first().filter(|first| is_mostly_read(first.stride(), matrix.len())));
        let mut lines = Vec::new();
        for column in prefetched {
            let (bytes, row_bytes) = column.memory();
            let lead = row_bytes * column.as_floats().map_or(batch_rows, |_| STRETCH_ROWS);
            let starts = (0..row_bytes * STRETCH_ROWS).step_by(LINE_BYTES);
            let line = |start| {
                Some((start / row_bytes, Self { bytes: bytes.get(lead + start..)?, row_bytes }))
            };
            lines.extend(starts.filter_map(line));
        }
        lines.sort_by_key(|&(row, _)| row);
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// Prefetches this line ahead of the stretch that starts at `row`. Past the end, it is harmless.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        prefetch_index(self.bytes, row * self.row_bytes);
    }
}

/// A feature whose table of levels is too large to stay in the L1 cache.
pub struct LargeTable<'a> {
    /// Where the feature's column starts among a batch's codes.
    codes_start: usize,
    /// The tables, shifted so that a code indexes its last word, which serves the nodes nearest
    /// the root.
    last_words: &'a [u32],
}

impl<'a> LargeTable<'a> {
    /// All the large tables of `tree`.
    pub fn all(tree: &'a CompiledTree) -> Vec<Self> {
        let coded = tree.coded_features.iter().enumerate();
        coded
            .filter(|(_, coded)| coded.words.len() > CACHED_WORDS)
            .map(|(column, coded)| Self {
                codes_start: tree.layout.start(column),
                last_words: &tree.tables[usize::from(coded.stride) - 1..],
            })
            .collect()
    }

    /// Prefetches the entries of `ROWS` rows, from row `first` of `codes` on.
    #[inline(always)]
    pub fn prefetch<const ROWS: usize>(&self, codes: &[u32], first: usize) {
        for &code in &codes[self.codes_start + first..][..ROWS] {
            prefetch_index(self.last_words, code as usize);
        }
    }
}
