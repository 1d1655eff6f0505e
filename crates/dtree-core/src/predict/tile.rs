//! Runs whole rows through [`Gates`], a tile of rows at a time, which stays in the cache.

use std::ops::Range;

use prefetch_index::prefetch_index;

use crate::model::align::AlignedColumn;
use crate::predict::ahead::{LINE_ROWS, Line};
use crate::predict::gate::{PROXY_COLUMNS, Passage, proxy_of_level};
use crate::predict::gates::{Coded, Gates};
use crate::util::parallel::ranges;
use crate::util::simd::with_avx2;

const MAX_ROWS: usize = 1024;
/// Without codes, so few rows of a matrix stay in the nearest cache while each column is copied.
const PROXY_ROWS: usize = 256;
/// Columns a power of two apart would compete for the same sets of the cache.
const GAP: usize = 16;
/// As far as a gate can point among the codes. A tile has so many, and so they need no check.
const CODE_REACH: usize = 1 << u16::BITS;
/// Rows that go down together, so that each one's loads overlap the others' work.
const ABREAST: usize = 8;
/// A larger table does not stay in the nearest cache.
const CACHED_WORDS: usize = 1 << 12;

/// Where a tile's columns of codes lie.
#[derive(Clone, Copy, Debug)]
pub struct BatchLayout {
    rows: usize,
}

impl BatchLayout {
    /// `None` if so many `coded` columns leave too few rows.
    pub fn new(coded: usize) -> Option<Self> {
        let most = if coded == 0 { PROXY_ROWS } else { MAX_ROWS };
        let room = (CODE_REACH / (coded + 1)).saturating_sub(GAP).min(most);
        (room >= LINE_ROWS).then_some(Self { rows: room - room % LINE_ROWS })
    }

    pub fn start(self, column: usize) -> usize {
        (column + 1) * (self.rows + GAP)
    }
}

/// A reference of a fixed length needs no check, and neither does a `u8` among so many.
type Proxies<'a> = [&'a [f64; MAX_ROWS]; PROXY_COLUMNS];

/// Doubles are read where they lie, and other columns from a copy.
pub struct Tile<'a> {
    gates: &'a Gates,
    columns: &'a [AlignedColumn],
    /// Each as the place of its first word in the tables, after a column of zeros for blank latches.
    codes: Vec<u32>,
    copies: Vec<[f64; MAX_ROWS + GAP]>,
    ahead: Vec<Line<'a>>,
    /// The start and the table of each column whose entries are worth fetching early too.
    large_tables: Vec<(usize, &'a [u32])>,
}

impl<'a> Tile<'a> {
    pub fn new(gates: &'a Gates, columns: &'a [AlignedColumn]) -> Self {
        let mut codes =
            vec![0; if gates.coded.is_empty() { 0 } else { CODE_REACH + gates.tile.rows }];
        for (column, coded) in gates.coded.iter().enumerate() {
            // The lanes past the last row go down too, and so they need a code of their column.
            codes[gates.tile.start(column)..][..gates.tile.rows].fill(coded.words.start as u32);
        }
        let copies = vec![[0.0; MAX_ROWS + GAP]; gates.proxied.len()];
        let coded = gates.coded.iter().enumerate();
        // A code's last word serves the gates nearest the root.
        let large_tables = coded
            .filter(|(_, coded)| coded.words.len() > CACHED_WORDS)
            .map(|(column, coded)| {
                (gates.tile.start(column), &gates.tables[usize::from(coded.stride) - 1..])
            })
            .collect();
        Self {
            gates,
            columns,
            codes,
            copies,
            ahead: Line::all(columns, gates.tile.rows),
            large_tables,
        }
    }

    /// Shows `ends` each tile of `rows`: its offset, and for each row the gate where it ends.
    pub fn run(&mut self, rows: Range<usize>, mut ends: impl FnMut(usize, &[u32])) {
        let (mut reached, step) = ([0; MAX_ROWS], self.gates.tile.rows);
        for part in ranges(rows.len(), step) {
            let first = rows.start + part.start;
            self.fill(first, part.len());
            let groups = reached[..part.len().next_multiple_of(ABREAST)].as_chunks_mut().0;
            let proxies = &self.proxies(first);
            let Gates { gates, latches, coded, .. } = self.gates;
            match (coded.is_empty(), latches.is_empty()) {
                (true, _) => with_avx2(
                    #[inline(always)]
                    || self.descend::<false, _>(gates, proxies, groups, first),
                ),
                (false, true) => with_avx2(
                    #[inline(always)]
                    || self.descend::<true, _>(gates, proxies, groups, first),
                ),
                (false, false) => with_avx2(
                    #[inline(always)]
                    || self.descend::<true, _>(latches, proxies, groups, first),
                ),
            }
            ends(part.start, &reached[..part.len()]);
        }
    }

    fn fill(&mut self, first: usize, rows: usize) {
        let Gates { coded, proxied, tile, .. } = self.gates;
        for (column, Coded { feature, words, stride }) in coded.iter().enumerate() {
            if let AlignedColumn::LevelStats(codes) = &self.columns[*feature] {
                let cells = &mut self.codes[tile.start(column)..][..rows];
                let (start, stride) = (words.start as u32, u32::from(*stride));
                codes.write(first, cells, move |cell, code| *cell = start + code * stride);
            }
        }
        for (&feature, copy) in proxied.iter().zip(&mut self.copies) {
            let (column, cells) = (&self.columns[feature], &mut copy[..rows]);
            match column {
                _ if in_place(column, first).is_some() => {}
                AlignedColumn::Numbers(numbers) => numbers.write_proxies(first, cells),
                AlignedColumn::LevelStats(codes) => {
                    codes.write(first, cells, |cell, code| *cell = proxy_of_level(code))
                }
                AlignedColumn::Unread => {}
            }
        }
    }

    fn proxies(&self, first: usize) -> Proxies<'_> {
        let mut proxies = [&[0.0; MAX_ROWS]; PROXY_COLUMNS];
        for ((proxies, &feature), copy) in
            proxies.iter_mut().zip(&self.gates.proxied).zip(&self.copies)
        {
            *proxies = in_place(&self.columns[feature], first)
                .or(copy.first_chunk())
                .expect("a copy has room");
        }
        proxies
    }

    /// Rows are not asked whether they have ended until they are at the mean depth.
    #[inline(always)]
    fn descend<const CODES: bool, G: Passage>(
        &self,
        gates: &[G],
        proxies: &Proxies,
        ends: &mut [[u32; ABREAST]],
        first_row: usize,
    ) {
        let Gates { tables, depth, entry_bits, .. } = self.gates;
        let (tables, depth, entry_mask) = (&tables[..], *depth, u32::MAX >> (32 - entry_bits));
        const GROUPS: usize = LINE_ROWS / ABREAST;
        let by_group = self.ahead.len().div_ceil(GROUPS);
        for (group, ends) in (0..MAX_ROWS / ABREAST).zip(ends) {
            let lines = self.ahead.get(group % GROUPS * by_group..).unwrap_or_default();
            for line in &lines[..by_group.min(lines.len())] {
                line.fetch(first_row + group / GROUPS * LINE_ROWS);
            }
            let codes =
                if CODES { &self.codes[group * ABREAST..][..CODE_REACH + ABREAST] } else { &[] };
            for &(start, table) in &self.large_tables {
                for &code in &codes[start + 2 * ABREAST..][..ABREAST] {
                    prefetch_index(table, code as usize);
                }
            }
            let mut at = [&gates[gates.len() - 1]; ABREAST];
            let mut steps = depth;
            loop {
                for _ in 0..steps {
                    for (lane, gate) in at.iter_mut().enumerate() {
                        let latch = gate.latch();
                        let proxy = |column| proxies[usize::from(column)][group * ABREAST + lane];
                        let mut next = latch.first() + gate.exit_by_proxy(proxy);
                        if CODES {
                            let word =
                                codes[lane + usize::from(latch.codes)] + u32::from(latch.word);
                            next += tables[word as usize] >> latch.shift() & entry_mask;
                        }
                        *gate = &gates[next as usize];
                    }
                }
                if at.iter().all(|gate| gate.is_end()) {
                    break;
                }
                steps = 1;
            }
            *ends = at.map(|gate| gate.latch().first());
        }
    }
}

/// The proxies from row `first` on, if they need no copy. The last rows are too few.
fn in_place(column: &AlignedColumn, first: usize) -> Option<&[f64; MAX_ROWS]> {
    column.as_floats()?[first..].first_chunk()
}
