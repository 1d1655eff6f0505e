//! Replaces a column's values by codes that sort as the values do.

use serde::{Deserialize, Serialize};

use crate::dataset::bins;
use crate::dataset::options::EncodingOptions;
use crate::dataset::rank::{Entry, rank};
use crate::dataset::scale::Scale;
use crate::dataset::training::Input;
use crate::input::{Codes, Collect, Data, Domain, Numbers, Recoded, Threshold};
use crate::model::feature::{Feature, Kind};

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

    pub fn is_numeric(&self) -> bool {
        matches!(self.feature.kind, Kind::Numbers { .. })
    }

    /// Whether its levels can be divided in two in more than one way, other than by cuts.
    pub fn has_subsets(&self) -> bool {
        matches!(self.scale, Scale::Nominal) && self.slots() > 2
    }
}

pub struct Encoded {
    pub encoding: Encoding,
    pub stored: Stored,
}

pub enum Stored {
    /// Packing does the look-up.
    Counted(Recoded),
    /// For numbers too varied to count by level: the rows by code, missing last.
    Sorted(Vec<Entry>),
}

impl Encoded {
    /// The last of `places` is for missing values.
    pub fn new(encoding: Encoding, raw: Codes, mut places: Vec<u32>) -> Self {
        let last_code = encoding.slots().saturating_sub(1) as u32;
        // No place is left to name a code that does not occur.
        places.iter_mut().for_each(|place| *place = last_code.min(*place));
        Self { encoding, stored: Stored::Counted(Recoded::new(raw, places)) }
    }

    pub fn is_sorted(&self) -> bool {
        matches!(self.stored, Stored::Sorted(_))
    }
}

/// The most memory that encoding `input` takes at once.
pub fn encoding_bytes(input: &Input, options: EncodingOptions) -> usize {
    match &input.column.data {
        Data::Numbers(numbers) if options.max_bins.is_some() && !input.categorical => {
            6 * numbers.len
        }
        Data::Numbers(numbers) => 32 * numbers.len,
        Data::Categories(categories) => 96 * categories.levels.len(),
    }
}

pub fn encode(input: &Input, weights: Option<&[f64]>, options: EncodingOptions) -> Encoded {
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
                feature: feature(Kind::categories(categories.ordered, levels)),
                has_missing,
            };
            return Encoded::new(encoding, categories.codes, places);
        }
    };
    let (domain, is_time) = (numbers.domain(), input.column.time.is_some());
    let feature = feature(Kind::Numbers { integer: domain != Domain::Float });
    let exact = |keys: Vec<u64>, has_missing| Encoding {
        feature: feature.clone(),
        levels: keys.len() as u32,
        scale: Scale::Exact { keys, domain, is_time },
        has_missing,
    };
    let limit = options.max_bins.unwrap_or(options.kernel.counted_numbers(numbers.len));
    if let Some((first_seen, raw)) = numbers.factorize(limit) {
        let mut keys = first_seen.clone();
        keys.sort_unstable();
        let places = places_among(&first_seen, &keys);
        Encoded::new(exact(keys, raw.has_missing()), raw, places)
    } else if let Some(bins) = options.max_bins {
        let sample = sample(numbers, weights, 0, numbers.len);
        binned(feature, numbers, bins::edges(sample, domain, is_time, bins))
    } else {
        let (keys, list) = rank(numbers);
        let has_missing = list.last().is_some_and(|last| last.code() as usize == keys.len());
        Encoded { encoding: exact(keys, has_missing), stored: Stored::Sorted(list) }
    }
}

/// The place of each of `some` among `all`, which is sorted, and then the place of missing values.
fn places_among<T: Ord>(some: &[T], all: &[T]) -> Vec<u32> {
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

fn binned(feature: Feature, numbers: &Numbers, edges: Vec<Threshold>) -> Encoded {
    let raw = numbers.bin(&edges);
    let (levels, has_missing) = (edges.len() as u32 + 1, raw.has_missing());
    let encoding = Encoding { feature, scale: Scale::Bins { edges }, levels, has_missing };
    Encoded::new(encoding, raw, (0..=levels).collect())
}
