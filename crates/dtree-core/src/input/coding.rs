//! Turns numbers into codes: one for each distinct value, or for each bin.

use super::key_codes::{KeyCodes, unseen};
use super::{Codes, CodesBuilder, Collect, Domain, MISSING, Number, Numbers};
use crate::parallel::ranges;
use crate::simd::widely;

impl Numbers {
    /// A short run of consecutive keys, and each row's place in it, if the column holds only such
    /// integers and the least comes early. Labels usually do, and this needs no look-up.
    pub(crate) fn as_small_integers(&self) -> Option<(Vec<u64>, Codes)> {
        const SPAN: u8 = i8::MAX as u8;
        let early = self.keys(0..self.len.min(1024)).into_iter().flatten();
        let least = early.min().filter(|_| self.domain() != Domain::Float)?;
        let (mut codes, mut most) = (vec![0; self.len], 0);
        for (first, codes) in (0..).step_by(1 << 12).zip(codes.chunks_mut(1 << 12)) {
            let place =
                |key: u64| key.checked_sub(least).unwrap_or(u64::MAX).min(SPAN.into()) as i8;
            self.write_keys(first, codes, |key| key.map_or(MISSING as i8, place));
            most = widely(
                #[inline(always)]
                || codes.iter().fold(most, |most, &place| place.max(most)),
            );
            if most == SPAN as i8 {
                return None;
            }
        }
        Some(((least..=least + most as u64).collect(), Codes::I8(codes.into())))
    }

    /// The distinct keys as they first occur, and each row's place among them, unless there are
    /// more than `limit`.
    pub(crate) fn factorize(&self, limit: usize) -> Option<(Vec<u64>, Codes)> {
        Self::factorize_together(&[self], limit).pop()?
    }

    /// The same for columns of one length, a few rows of each in turn. The columns of a matrix
    /// that lies row by row are then read from memory once between them.
    pub(crate) fn factorize_together(
        columns: &[&Self],
        limit: usize,
    ) -> Vec<Option<(Vec<u64>, Codes)>> {
        let rows = columns.first().map_or(0, |first| first.len);
        let start = |_| Some((Vec::new(), KeyCodes::default(), CodesBuilder::with_capacity(rows)));
        let (mut factors, mut chunk) = (Vec::from_iter(columns.iter().map(start)), Vec::new());
        for rows in ranges(rows, 1024) {
            for (numbers, factor) in columns.iter().zip(&mut factors) {
                let Some((keys, known, codes)) = factor else { continue };
                chunk.resize(rows.len(), MISSING);
                numbers.write_codes(rows.start, &mut chunk, keys, known);
                codes.extend(&chunk, keys.len());
                factor.take_if(|(keys, ..)| keys.len() > limit);
            }
        }
        factors
            .into_iter()
            .map(|factor| factor.map(|(keys, _, codes)| (keys, codes.finish())))
            .collect()
    }

    /// Writes each row's place among `keys`, from `first` on, and adds the keys that are new.
    fn write_codes(
        &self,
        first: usize,
        codes: &mut [i32],
        keys: &mut Vec<u64>,
        known: &mut KeyCodes,
    ) {
        let recall = known.recall();
        self.write_keys(first, codes, move |key| key.map_or(MISSING, |key| recall(key.into())));
        let (rows, mut by_row) = (first..first + codes.len(), None);
        for (row, code) in unseen(codes) {
            let Some(key) = by_row.get_or_insert_with(|| self.keys(rows.clone()))[row] else {
                *code = MISSING;
                continue;
            };
            *code = known.look_up(key.into(), || {
                keys.push(key);
                keys.len() as i32 - 1
            });
        }
    }

    /// Each row's bin: the number of `edges` below it.
    pub(crate) fn bin(&self, edges: &[Number]) -> Codes {
        let domain = self.domain();
        let keys: Vec<u64> = edges.iter().filter_map(|&edge| domain.floor_key(edge)).collect();
        let below_every_key = edges.len() - keys.len();
        let mut codes = CodesBuilder::with_capacity(self.len);
        let bin = |key| (below_every_key + keys.partition_point(|&edge| edge < key)) as i32;
        for rows in ranges(self.len, 1024) {
            let bins = self.by_key(|key| key.map_or(MISSING, bin), Collect(rows));
            codes.extend(&bins, edges.len() + 1);
        }
        codes.finish()
    }
}
