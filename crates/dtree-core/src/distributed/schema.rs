//! Agrees on the encoding that one machine would have given the whole table.

use serde::{Deserialize, Serialize};

use crate::dataset::bins;
use crate::dataset::encode::Encoding;
use crate::dataset::scale::Scale;
use crate::distributed::raw_partition::SchemaRequest;
use crate::distributed::{Cluster, Reply, pack};
use crate::input::{Data, Domain, Number, Time, Value};
use crate::learners::params::Params;
use crate::util::sorted::sorted_union;
use crate::{Error, Feature, Input, Kind, Result};

/// What a column holds.
#[derive(Serialize, Deserialize)]
pub struct Profile {
    name: String,
    time: Option<Time>,
    has_missing: bool,
    holds: Holds,
}

#[derive(Serialize, Deserialize)]
enum Holds {
    /// The distinct numbers in order, unless there are more than `max_bins`.
    Numbers { distinct: Option<Vec<Number>>, domain: Domain, max_bins: usize },
    /// The levels that occur, and all the levels if their order was declared.
    Categories { present: Vec<Value>, declared: Option<Vec<Value>> },
    /// Only numbers in some partitions, and categories in others.
    Mixed,
}

#[derive(Serialize, Deserialize)]
pub struct Sample(pub Vec<(Number, f64)>);

impl Reply for Sample {
    fn merge(mut self, other: Self) -> Result<Self> {
        self.0.extend(other.0);
        Ok(self)
    }
}

impl Profile {
    pub fn of(input: &Input, max_bins: usize, is_mixed: bool) -> Self {
        let (holds, has_missing) = match &input.column.data {
            Data::Numbers(numbers) if !(input.categorical || is_mixed) => {
                let domain = numbers.domain();
                let distinct = numbers.factorize(max_bins).map(|(keys, _)| {
                    sorted_union(
                        keys.into_iter().map(|key| domain.number(key)).collect(),
                        Vec::new(),
                    )
                });
                (Holds::Numbers { distinct, domain, max_bins }, numbers.has_missing())
            }
            _ => {
                let categories = input.column.to_categories();
                let (present, _, has_missing) = categories.sorted_levels();
                let declared = categories.ordered.then(|| categories.levels.to_vec());
                (Holds::Categories { present, declared }, has_missing)
            }
        };
        Self { name: input.name.clone(), time: input.column.time.clone(), has_missing, holds }
    }

    fn is_empty(&self) -> bool {
        match &self.holds {
            Holds::Numbers { distinct, .. } => distinct.as_ref().is_some_and(Vec::is_empty),
            Holds::Categories { present, .. } => present.is_empty(),
            Holds::Mixed => false,
        }
    }

    /// A column of many numbers has a single bin, until its sample is in.
    fn into_encoding(self) -> (Encoding, Option<Domain>) {
        let (kind, scale, levels, to_bin) = match self.holds {
            Holds::Numbers { distinct, domain, .. } => {
                let to_bin = distinct.is_none().then_some(domain);
                let keys =
                    distinct.into_iter().flatten().filter_map(|number| domain.floor_key(number));
                let keys = sorted_union(keys.collect(), Vec::new());
                let (levels, is_time) = (keys.len(), self.time.is_some());
                (
                    Kind::Numbers { integer: domain != Domain::Float },
                    Scale::Exact { keys, domain, is_time },
                    levels,
                    to_bin,
                )
            }
            Holds::Mixed => unreachable!("a mixed column is profiled again, as categories"),
            Holds::Categories { present, declared } => {
                let (present, ordered) = (sorted_union(present, Vec::new()), declared.is_some());
                let mut levels = declared.unwrap_or_else(|| present.clone());
                levels.retain(|level| present.binary_search(level).is_ok());
                let scale = if ordered { Scale::Ordinal } else { Scale::Nominal };
                (Kind::categories(ordered, levels), scale, present.len(), None)
            }
        };
        let feature = Feature { name: self.name, time: self.time, kind };
        (Encoding { feature, scale, levels: levels as u32, has_missing: self.has_missing }, to_bin)
    }
}

impl Reply for Profile {
    fn merge(self, other: Self) -> Result<Self> {
        let has_missing = self.has_missing || other.has_missing;
        // A partition without a value says nothing of a column's type.
        if self.is_empty() || other.is_empty() {
            return Ok(Self { has_missing, ..if other.is_empty() { self } else { other } });
        }
        let clash = || {
            Error::Unsupported(format!(
                "column '{}' has different types or orders in different partitions",
                self.name
            ))
        };
        if self.time != other.time {
            return Err(clash());
        }
        let holds = match (self.holds, other.holds) {
            (
                Holds::Numbers { distinct, domain, max_bins },
                Holds::Numbers { distinct: more, domain: theirs, .. },
            ) => {
                let distinct =
                    distinct.zip(more).map(|(first, second)| sorted_union(first, second));
                let domain = match (domain, theirs) {
                    (Domain::Signed { tick }, Domain::Signed { tick: other }) => {
                        Domain::Signed { tick: tick.min(other) }
                    }
                    _ => {
                        if domain == theirs {
                            domain
                        } else {
                            Domain::Float
                        }
                    }
                };
                Holds::Numbers {
                    distinct: distinct.filter(|all| all.len() <= max_bins),
                    domain,
                    max_bins,
                }
            }
            (
                Holds::Categories { present, declared },
                Holds::Categories { present: more, declared: theirs },
            ) if declared == theirs => {
                Holds::Categories { present: sorted_union(present, more), declared }
            }
            (Holds::Categories { .. }, Holds::Categories { .. }) => return Err(clash()),
            _ => Holds::Mixed,
        };
        Ok(Self { has_missing, holds, ..self })
    }
}

/// The encoding of each column of a table of `rows`, and then that of its groups if it has any.
pub fn agree(cluster: &dyn Cluster, params: &Params, rows: usize) -> Result<Vec<Encoding>> {
    let max_bins = params
        .max_bins
        .ok_or_else(|| Error::Invalid("training on partitions needs max_bins".into()))?;
    let ask = |question: SchemaRequest| cluster.ask(pack(&question));
    let profile = |mixed| Vec::<Profile>::total(&ask(SchemaRequest::Profiles { max_bins, mixed })?);
    let mut profiles = profile(Vec::new())?;
    let mixed = Vec::from_iter(
        (0..profiles.len()).filter(|&column| matches!(profiles[column].holds, Holds::Mixed)),
    );
    if !mixed.is_empty() {
        profiles = profile(mixed)?;
    }
    let (mut columns, domains): (Vec<_>, Vec<_>) =
        profiles.into_iter().map(Profile::into_encoding).unzip();

    let to_bin: Vec<usize> =
        (0..columns.len()).filter(|&column| domains[column].is_some()).collect();
    if !to_bin.is_empty() {
        let samples = Vec::<Option<Sample>>::total(&ask(SchemaRequest::Samples {
            columns: to_bin.clone(),
            rows,
        })?)?;
        for ((column, sample), &domain) in
            to_bin.into_iter().zip(samples).zip(domains.iter().flatten())
        {
            let keys = sample
                .into_iter()
                .flat_map(|sample| sample.0)
                .filter_map(|(number, weight)| Some((domain.floor_key(number)?, weight)));
            let edges = bins::edges(
                keys.collect(),
                domain,
                columns[column].feature.time.is_some(),
                max_bins,
            );
            (columns[column].levels, columns[column].scale) =
                (edges.len() as u32 + 1, Scale::Bins { edges });
        }
    }
    Ok(columns)
}
