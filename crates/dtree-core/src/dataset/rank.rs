//! Sorts a column of many numbers, once for the whole fit.

use crate::input::{Domain, Numbers};
use crate::util::simd::with_avx2;

/// A row and its code, in a list that is sorted by code. As one word, it moves in one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry(u64);

impl Entry {
    #[inline]
    pub fn new(code: u32, row: u32) -> Self {
        Self(u64::from(code) << 32 | u64::from(row))
    }

    #[inline]
    pub fn code(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub fn row(self) -> u32 {
        self.0 as u32
    }
}

pub fn codes_by_row(list: &[Entry]) -> Vec<u32> {
    let mut codes = vec![0; list.len()];
    list.iter().for_each(|entry| codes[entry.row() as usize] = entry.code());
    codes
}

/// The distinct keys in order, and the rows with their ranks among them, in order, missing last.
pub fn rank(numbers: &Numbers) -> (Vec<u64>, Vec<Entry>) {
    let mut by_row = vec![0; numbers.len];
    numbers.write_keys(0, &mut by_row, |key| key.unwrap_or(0));
    let mut is_known = Vec::from_iter(by_row.iter().map(|&key| key > 0));
    // No float has the key 0, but the least integer does.
    if numbers.domain() != Domain::Float {
        numbers.write_keys(0, &mut is_known, |key| key.is_some());
    }
    let (least, most) = with_avx2(
        #[inline(always)]
        || {
            let widen = |(least, most): (u64, u64), (&key, &is_known)| {
                (least.min(if is_known { key } else { u64::MAX }), most.max(key))
            };
            by_row.iter().zip(&is_known).fold((u64::MAX, 0), widen)
        },
    );

    // Sorting on a key's leading bits moves half the bytes, and leaves only short runs to finish.
    let shift = 32u32.saturating_sub(most.saturating_sub(least).leading_zeros());
    let mut list = Vec::with_capacity(numbers.len);
    let rows = |known: bool| {
        is_known.iter().zip(0..).filter(move |&(&is, _)| is == known).map(|(_, row)| row)
    };
    list.extend(
        rows(true).map(|row| Entry::new(((by_row[row as usize] - least) >> shift) as u32, row)),
    );
    radsort::sort_by_key(&mut list, |entry| entry.code());
    let key = |entry: &Entry| by_row[entry.row() as usize];
    let mut keys: Vec<u64> = list.iter().map(key).collect();
    let mut next = 1;
    while let Some(late) = (next..keys.len()).find(|&index| keys[index] < keys[index - 1]) {
        let is_apart = |index: &usize| list[*index].code() != list[late].code();
        let start = (0..late).rfind(is_apart).map_or(0, |before| before + 1);
        next = (late..list.len()).find(is_apart).unwrap_or(list.len());
        list[start..next].sort_by_key(key);
        keys[start..next].sort_unstable();
    }

    let (mut distinct, mut last) = (0, None);
    for (index, entry) in list.iter_mut().enumerate() {
        let key = keys[index];
        distinct += usize::from(last.replace(key) != Some(key));
        (keys[distinct - 1], *entry) = (key, Entry::new(distinct as u32 - 1, entry.row()));
    }
    keys.truncate(distinct);
    if list.len() < numbers.len {
        list.extend(rows(false).map(|row| Entry::new(distinct as u32, row)));
    }
    (keys, list)
}
