//! Sorts a column of many numbers, once for the whole fit.

use super::encode::Entry;
use crate::input::Numbers;
use crate::parallel::ranges;

/// The distinct keys in order, and the rows with their ranks among them, in order, missing last.
pub fn rank(numbers: &Numbers) -> (Vec<u64>, Vec<Entry>) {
    let (mut by_row, mut missing) = (Vec::with_capacity(numbers.len), Vec::new());
    let mut list = Vec::with_capacity(numbers.len);
    let (mut least, mut most) = (u64::MAX, 0);
    for rows in ranges(numbers.len, 1024) {
        by_row.extend(numbers.keys(rows.clone()).into_iter().zip(rows).map(|(key, row)| {
            if let Some(key) = key {
                (least, most) = (least.min(key), most.max(key));
                list.push(Entry { code: 0, row: row as u32 });
            } else {
                missing.push(row as u32);
            }
            key.unwrap_or(0)
        }));
    }
    let key = |entry: &Entry| by_row[entry.row as usize];

    // Sorting on a key's leading bits moves half the bytes, and leaves only short runs to finish.
    let shift = 32u32.saturating_sub(most.saturating_sub(least).leading_zeros());
    list.iter_mut().for_each(|entry| entry.code = ((key(entry) - least) >> shift) as u32);
    radsort::sort_by_key(&mut list, |entry| entry.code);
    if shift > 0 {
        let runs = list.chunk_by_mut(|a, b| a.code == b.code);
        runs.filter(|run| run.len() > 1).for_each(|run| run.sort_by_key(key));
    }

    let mut keys: Vec<u64> = list.iter().map(key).collect();
    let mut distinct = 0;
    for (index, entry) in list.iter_mut().enumerate() {
        distinct += usize::from(index == 0 || keys[index] != keys[distinct - 1]);
        keys[distinct - 1] = keys[index];
        entry.code = distinct as u32 - 1;
    }
    keys.truncate(distinct);
    list.extend(missing.into_iter().map(|row| Entry { code: distinct as u32, row }));
    (keys, list)
}
