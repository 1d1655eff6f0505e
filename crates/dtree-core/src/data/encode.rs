//! Replaces a column's values by codes that sort as the values do.

use serde::{Deserialize, Serialize};

use super::bins;
use super::feature::{Feature, Kind};
use super::scale::Scale;
use super::training::Input;
use crate::control::ranges;
use crate::input::{Codes, Collect, Data, Domain, MISSING, Number, Numbers};
use crate::params::Params;

/// A column's codes are `0..levels`, and `levels` itself where the value is missing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoding {
    pub feature: Feature,
    pub scale: Scale,
    pub levels: u32,
    pub has_missing: bool,
}

impl Encoding {
    /// How many different codes occur.
    pub fn slots(&self) -> usize {
        self.levels as usize + usize::from(self.has_missing)
    }
}

/// A row's code in a list that is sorted by code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    pub code: u32,
    pub row: u32,
}

/// Row `i` has code `places[raw[i]]`; without `places`, `raw[i]`. Packing does the look-up.
pub struct Encoded {
    pub encoding: Encoding,
    pub raw: Codes,
    pub places: Option<Vec<u32>>,
    /// For numbers too varied to count by level.
    pub sorted: Option<Vec<Entry>>,
}

impl Encoded {
    pub fn new(encoding: Encoding, raw: Codes, places: Vec<u32>) -> Self {
        let unchanged = places.len() == encoding.levels as usize + 1
            && (0..encoding.levels).eq(places[..places.len() - 1].iter().copied());
        Self { encoding, raw, places: (!unchanged).then_some(places), sorted: None }
    }

    /// The table from raw codes to codes, whose last entry is for missing values.
    pub fn places(&self) -> Vec<u32> {
        self.places.clone().unwrap_or_else(|| (0..=self.encoding.levels).collect())
    }
}

pub fn encode(input: &Input, weights: Option<&[f64]>, params: &Params) -> Encoded {
    let feature =
        |kind| Feature { name: input.name.clone(), time: input.column.time.clone(), kind };
    let numbers = match &input.column.data {
        Data::Numbers(numbers) if !input.categorical => numbers,
        _ => {
            let categories = input.column.to_categories();
            let (levels, places, has_missing) = categories.sorted_levels();
            let encoding = Encoding {
                levels: levels.len() as u32,
                scale: if categories.ordered { Scale::Ordinal } else { Scale::Nominal },
                feature: feature(Kind::Categories { ordered: categories.ordered, levels }),
                has_missing,
            };
            return Encoded::new(encoding, categories.codes, places);
        }
    };
    let (domain, is_time) = (numbers.domain(), input.column.time.is_some());
    let feature = feature(Kind::Numbers { integer: domain != Domain::Float });
    let exact = |keys: Vec<u64>, raw: &Codes| Encoding {
        feature: feature.clone(),
        levels: keys.len() as u32,
        scale: Scale::Exact { keys, domain, is_time },
        has_missing: raw.has_missing(),
    };
    let limit = params.max_bins.unwrap_or(params.kernel.counted_numbers(numbers.len));
    if let Some((first_seen, raw)) = numbers.factorize(limit) {
        let mut keys = first_seen.clone();
        keys.sort_unstable();
        let places = places_among(&first_seen, &keys);
        Encoded::new(exact(keys, &raw), raw, places)
    } else if let Some(bins) = params.max_bins {
        let sample = sample(numbers, weights, 0, numbers.len);
        binned(feature, numbers, bins::edges(sample, domain, is_time, bins))
    } else {
        let (keys, raw, sorted) = rank(numbers);
        Encoded { encoding: exact(keys, &raw), raw, places: None, sorted: Some(sorted) }
    }
}

/// The place of each of `some` among `all`, which is sorted, and then the place of missing values.
pub fn places_among<T: Ord>(some: &[T], all: &[T]) -> Vec<u32> {
    let place = |value| all.binary_search(value).unwrap_or(all.len()) as u32;
    some.iter().map(place).chain([all.len() as u32]).collect()
}

/// The known keys and weights that `numbers`, lying at `offset` in a table of `rows`, gives to the
/// sample that bins are made from.
pub fn sample(
    numbers: &Numbers,
    weights: Option<&[f64]>,
    offset: usize,
    rows: usize,
) -> Vec<(u64, f64)> {
    let positions = || bins::sampled(offset..offset + numbers.len, rows).map(|row| row - offset);
    let weighted =
        |(key, row): (Option<u64>, usize)| Some((key?, weights.map_or(1.0, |all| all[row])));
    numbers
        .by_key(|key| key, Collect(positions()))
        .into_iter()
        .zip(positions())
        .filter_map(weighted)
        .collect()
}

fn binned(feature: Feature, numbers: &Numbers, edges: Vec<Number>) -> Encoded {
    let raw = numbers.bin(&edges);
    let (levels, has_missing) = (edges.len() as u32 + 1, raw.has_missing());
    let encoding = Encoding { feature, scale: Scale::Bins { edges }, levels, has_missing };
    Encoded { encoding, raw, places: None, sorted: None }
}

/// The distinct keys in order, each row's rank among them, and the rows by rank, missing last.
fn rank(numbers: &Numbers) -> (Vec<u64>, Codes, Vec<Entry>) {
    let (mut by_row, mut missing) = (Vec::with_capacity(numbers.len), Vec::new());
    let (mut least, mut most) = (u64::MAX, 0);
    for rows in ranges(numbers.len, 1024) {
        by_row.extend(numbers.keys(rows.clone()).into_iter().zip(rows).map(|(key, row)| {
            match key {
                Some(key) => (least, most) = (least.min(key), most.max(key)),
                None => missing.push(row as u32),
            }
            key.unwrap_or(0)
        }));
    }
    let order = sort_rows(&by_row, &missing, least, most);

    let mut keys: Vec<u64> = Vec::with_capacity(order.len());
    let mut ranks = vec![MISSING; numbers.len];
    let mut sorted = Vec::with_capacity(numbers.len);
    sorted.extend(order.into_iter().map(|row| {
        let key = by_row[row as usize];
        if keys.last() != Some(&key) {
            keys.push(key);
        }
        ranks[row as usize] = keys.len() as i32 - 1;
        Entry { code: keys.len() as u32 - 1, row }
    }));
    sorted.extend(missing.into_iter().map(|row| Entry { code: keys.len() as u32, row }));
    (keys, Codes::I32(ranks.into()), sorted)
}

/// The rows that are not `missing`, by key and then by row.
fn sort_rows(keys: &[u64], missing: &[u32], least: u64, most: u64) -> Vec<u32> {
    // The leading bits of a key share one word with its row, which halves the bytes to move.
    let shift = 32u32.saturating_sub(most.saturating_sub(least).leading_zeros());
    let mut missing = missing.iter().peekable();
    let known = (0u32..).zip(keys).filter(|(row, _)| missing.next_if_eq(&row).is_none());
    let mut words: Vec<u64> = Vec::with_capacity(keys.len());
    words.extend(known.map(|(row, key)| (key - least) >> shift << 32 | u64::from(row)));
    radsort::sort_by_key(&mut words, |word| (word >> 32) as u32);
    if shift > 0 {
        for run in words.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1) {
            run.sort_by_key(|&word| keys[word as u32 as usize]);
        }
    }
    words.into_iter().map(|word| word as u32).collect()
}
