//! Turns numbers into codes: one for each distinct value, or for each bin.

use super::key_codes::{KeyCodes, unseen};
use super::{Codes, CodesBuilder, Collect, MISSING, Numbers, Threshold};
use crate::util::parallel::ranges;

impl Numbers {
    /// The distinct keys as they first occur, and each row's index among them, unless there are
    /// more than `limit`.
    pub(crate) fn factorize(&self, limit: usize) -> Option<(Vec<u64>, Codes)> {
        let mut keys = Vec::new();
        let mut known = KeyCodes::default();
        let mut codes = CodesBuilder::with_capacity(self.len);
        let mut chunk = Vec::new();
        for rows in ranges(self.len, 1024) {
            chunk.resize(rows.len(), MISSING);
            self.write_codes(rows.start, &mut chunk, &mut keys, &mut known);
            if keys.len() > limit {
                return None;
            }
            codes.extend(&chunk, keys.len());
        }
        Some((keys, codes.finish()))
    }

    /// Writes each row's index among `keys`, from `first` on, and adds the keys that are new.
    fn write_codes(
        &self,
        first: usize,
        codes: &mut [i32],
        keys: &mut Vec<u64>,
        known: &mut KeyCodes,
    ) {
        let recall = known.recall();
        self.write_keys(first, codes, move |key| key.map_or(MISSING, |key| recall(key.into())));
        let rows = first..first + codes.len();
        let mut by_row = None;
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
    pub(crate) fn bin(&self, edges: &[Threshold]) -> Codes {
        let domain = self.domain();
        let keys: Vec<u64> =
            edges.iter().filter_map(|edge| domain.floor_key(edge.last_low())).collect();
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
