//! Turns numbers into codes: one for each distinct value, or for each bin.

use foldhash::HashMap;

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
        let (mut keys, mut places) = (Vec::new(), HashMap::default());
        let mut codes = CodesBuilder::with_capacity(self.len);
        let mut chunk = Vec::new();
        // Small integers, the usual categories, are found here without hashing.
        let mut recent = [(0, MISSING); 256];
        for rows in ranges(self.len, 1024) {
            chunk.clear();
            chunk.extend(self.keys(rows).into_iter().map(|key| {
                let Some(key) = key else { return MISSING };
                let slot = &mut recent[(key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize];
                if slot.0 != key || slot.1 == MISSING {
                    *slot = (key, place_of(key, &mut places, &mut keys));
                }
                slot.1
            }));
            if keys.len() > limit {
                return None;
            }
            codes.extend(&chunk, keys.len());
        }
        Some((keys, codes.finish()))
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

#[inline(never)]
fn place_of(key: u64, places: &mut HashMap<u64, i32>, keys: &mut Vec<u64>) -> i32 {
    *places.entry(key).or_insert_with(|| {
        keys.push(key);
        keys.len() as i32 - 1
    })
}
