//! Runs whole rows through [`Gates`], from a copy of a few rows that stays in the cache.

use std::ops::Range;

use prefetch_index::prefetch_index;

use super::gates::{Coded, Gate, Gates};
use super::prepare::Prepared;
use crate::parallel::ranges;
use crate::simd::widely;

/// The key of a missing number. The greatest 64-bit integer shares the key below.
pub const NO_KEY: u64 = u64::MAX;

const TILE_ROWS: usize = 1024;
/// Columns a power of two apart would compete for the same sets of the cache.
const STRIDE: usize = TILE_ROWS + 16;
/// Rows that go down together, so that each one's loads overlap the others' work.
const ABREAST: usize = 8;
/// A larger table does not stay in the nearest cache.
const CACHED_WORDS: usize = 1 << 12;
const LINE_BYTES: usize = 64;

/// Column after column. The first of each kind is zeros, for the blank parts of gates.
pub struct Tile<'a> {
    gates: &'a Gates,
    columns: &'a [Prepared],
    /// Each times its column's stride in the tables.
    codes: Vec<u32>,
    keys: Vec<u64>,
    /// The columns whose memory is worth fetching early.
    fetched: Vec<&'a Prepared>,
    /// Their memory for the next rows, which is fetched while these go down.
    ahead: Vec<&'a [u8]>,
    /// The start and the table of each column whose entries are worth fetching early too.
    large_tables: Vec<(usize, &'a [u32])>,
}

impl<'a> Tile<'a> {
    pub fn start(column: usize) -> u32 {
        ((column + 1) * STRIDE) as u32
    }

    pub fn new(gates: &'a Gates, columns: &'a [Prepared]) -> Self {
        let codes = vec![0; Self::start(gates.coded.len()) as usize];
        let keys = vec![0; Self::start(gates.keyed.len()) as usize];
        let coded = gates.coded.iter().enumerate();
        // A code's last word serves the gates nearest the root.
        let large_tables = coded
            .filter(|(_, coded)| coded.words.len() > CACHED_WORDS)
            .map(|(column, Coded { words, stride, .. })| {
                (Self::start(column) as usize, &gates.tables[words.start + *stride as usize - 1..])
            })
            .collect();
        // One column of a matrix spans the others, and is fetched if most of that will be read.
        let (mut fetched, matrix): (Vec<_>, Vec<_>) =
            columns.iter().partition(|column| column.stride() == 1);
        fetched.extend(matrix.first().filter(|first| first.stride() <= 4 * matrix.len()));
        Self { gates, columns, fetched, codes, keys, ahead: Vec::new(), large_tables }
    }

    /// Shows `ends` each stretch of `rows`: its offset, and for each row the node where it ends, or
    /// `BLEND` if it is divided.
    pub fn run(&mut self, rows: Range<usize>, mut ends: impl FnMut(usize, &[u32])) {
        let mut nodes = [0; TILE_ROWS];
        for part in ranges(rows.len(), TILE_ROWS) {
            self.fill(rows.start + part.start, part.len());
            let next = rows.start + part.end..rows.end.min(rows.start + part.end + TILE_ROWS);
            self.ahead.clear();
            self.ahead.extend(self.fetched.iter().map(|column| column.bytes(next.clone())));
            let groups = nodes[..part.len().next_multiple_of(ABREAST)].as_chunks_mut().0;
            match (self.gates.coded.is_empty(), self.gates.keyed.is_empty()) {
                (_, true) => widely(
                    #[inline(always)]
                    || self.descend::<true, false>(groups),
                ),
                (true, false) => widely(
                    #[inline(always)]
                    || self.descend::<false, true>(groups),
                ),
                (false, false) => widely(
                    #[inline(always)]
                    || self.descend::<true, true>(groups),
                ),
            }
            ends(part.start, &nodes[..part.len()]);
        }
    }

    fn fill(&mut self, first: usize, rows: usize) {
        for (&Coded { feature, stride, .. }, cells) in
            self.gates.coded.iter().zip(self.codes.chunks_mut(STRIDE).skip(1))
        {
            if let Prepared::Levels(codes) = &self.columns[feature] {
                codes.write(first, &mut cells[..rows], move |cell, code| *cell = code * stride);
            }
        }
        for (&feature, cells) in self.gates.keyed.iter().zip(self.keys.chunks_mut(STRIDE).skip(1)) {
            let cells = &mut cells[..rows];
            match &self.columns[feature] {
                Prepared::Numbers(numbers) => numbers.write_keys(first, cells, |key| {
                    key.map_or(NO_KEY, |key| key - u64::from(key == NO_KEY))
                }),
                Prepared::Levels(codes) => {
                    codes.write(first, cells, |cell, code| *cell = 1 << code)
                }
                Prepared::Unread => {}
            }
        }
    }

    /// Rows are not asked whether they have ended until they are at the mean depth.
    #[inline(always)]
    fn descend<const CODES: bool, const KEYS: bool>(&self, ends: &mut [[u32; ABREAST]]) {
        let (gates, tables) = (self.gates.gates.as_slice(), self.gates.tables.as_slice());
        let depth = self.gates.depth;
        let entry_mask = u32::MAX >> (32 - self.gates.entry_bits);
        // With one plain bound for all lanes, one comparison checks an index.
        let [code_starts, key_starts] =
            [self.codes.len(), self.keys.len()].map(|len| (len - TILE_ROWS) as u32 as usize);
        let all_ahead: usize = self.ahead.iter().map(|bytes| bytes.len()).sum();
        let by_group = (all_ahead / ends.len() * 5 / 4 + 1).next_multiple_of(LINE_BYTES);
        let by_step = (by_group / LINE_BYTES).div_ceil(depth.max(1));
        let mut ahead = self.ahead.iter().flat_map(|bytes| bytes.chunks(by_group));
        for (group, ends) in ends.iter_mut().enumerate() {
            let mut lines = ahead.next().unwrap_or_default().chunks(LINE_BYTES);
            if !KEYS {
                lines.by_ref().for_each(|line| prefetch_index(line, 0));
            }
            let codes = &self.codes[group * ABREAST..][..code_starts + ABREAST];
            let keys = &self.keys[group * ABREAST..][..key_starts + ABREAST];
            for &(start, table) in &self.large_tables {
                for &code in &self.codes[start + (group + 2) * ABREAST..][..ABREAST] {
                    prefetch_index(table, code as usize);
                }
            }
            let pass = |gate: &Gate, lane: usize| {
                let mut next = gate.first;
                if CODES {
                    let code = codes[lane..][..code_starts][gate.codes as usize];
                    next +=
                        tables[(gate.word + code) as usize].wrapping_shr(gate.shift()) & entry_mask;
                }
                if KEYS {
                    let key = keys[lane..][..key_starts][gate.keys as usize];
                    next += u32::from(key & gate.mask > gate.last_low) + u32::from(key == NO_KEY);
                }
                &gates[next as usize]
            };
            let (mut at, mut steps) = ([&gates[gates.len() - 1]; ABREAST], 0);
            while steps < depth || !at.iter().all(|gate| gate.is_end()) {
                // Numbers take so many lines that all at once would stall the processor.
                if KEYS {
                    lines.by_ref().take(by_step).for_each(|line| prefetch_index(line, 0));
                }
                for (lane, gate) in at.iter_mut().enumerate() {
                    *gate = pass(gate, lane);
                }
                steps += 1;
            }
            *ends = at.map(Gate::end);
        }
    }
}
