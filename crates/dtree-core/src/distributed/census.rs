//! The [`Census`] of a partitioned table: each call goes to every partition, and the replies are added.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::observations::census::{Census, Totals};
use crate::dataset::observations::chance::Chances;
use crate::dataset::observations::patterns::Patterns;
use crate::distributed::{Cluster, Message, Reply, pack, unpack};
use crate::util::sorted::sorted_union;

/// A call of one of the methods of [`Census`].
#[derive(Serialize, Deserialize)]
enum Query {
    Totals,
    LevelCounts(Vec<usize>, bool),
    Fingerprints(u64),
    Patterns(u64, Chances, bool),
    ClassCounts(Vec<usize>, bool),
}

#[derive(Serialize, Deserialize)]
struct Fingerprints(Vec<u64>);

impl Reply for Fingerprints {
    fn merge(self, other: Self) -> Result<Self> {
        Ok(Self(sorted_union(self.0, other.0)))
    }
}

impl Reply for Totals {
    fn merge(self, other: Self) -> Result<Self> {
        Ok(self.merged(other))
    }
}

impl Reply for Patterns {
    fn merge(self, other: Self) -> Result<Self> {
        Ok(self.merged(other))
    }
}

/// One partition's reply to a [`Query`].
pub(super) fn answer(dataset: &EncodedRows, request: &[u8]) -> Result<Message> {
    Ok(match unpack(request)? {
        Query::Totals => pack(&dataset.totals()?),
        Query::LevelCounts(columns, by_weight) => pack(&dataset.level_counts(&columns, by_weight)?),
        Query::Fingerprints(limit) => pack(&Fingerprints(dataset.fingerprints(limit)?)),
        Query::Patterns(limit, chances, by_weight) => {
            pack(&dataset.patterns(limit, &chances, by_weight)?)
        }
        Query::ClassCounts(columns, by_weight) => pack(&dataset.class_counts(&columns, by_weight)?),
    })
}

/// The sum of several partitions' replies to a [`Query`].
pub(super) fn merge(request: &[u8], replies: &[impl AsRef<[u8]>]) -> Result<Message> {
    Ok(match unpack(request)? {
        Query::Totals => pack(&Totals::total(replies)?),
        Query::Fingerprints(_) => pack(&Fingerprints::total(replies)?),
        Query::Patterns(..) => pack(&Patterns::total(replies)?),
        Query::LevelCounts(..) | Query::ClassCounts(..) => pack(&Vec::<Vec<f64>>::total(replies)?),
    })
}

/// The driver's census, which asks the cluster.
pub(super) struct RemoteCensus<'a>(pub &'a dyn Cluster);

impl RemoteCensus<'_> {
    fn ask<R: Reply>(&self, query: Query) -> Result<R> {
        R::total(&self.0.ask(pack(&query))?)
    }
}

impl Census for RemoteCensus<'_> {
    fn totals(&self) -> Result<Totals> {
        self.ask(Query::Totals)
    }

    fn level_counts(&self, columns: &[usize], by_weight: bool) -> Result<Vec<Vec<f64>>> {
        self.ask(Query::LevelCounts(columns.to_vec(), by_weight))
    }

    fn fingerprints(&self, limit: u64) -> Result<Vec<u64>> {
        self.ask(Query::Fingerprints(limit)).map(|Fingerprints(all)| all)
    }

    fn patterns(&self, limit: u64, chances: &Chances, by_weight: bool) -> Result<Patterns> {
        self.ask(Query::Patterns(limit, chances.clone(), by_weight))
    }

    fn class_counts(&self, columns: &[usize], by_weight: bool) -> Result<Vec<Vec<f64>>> {
        self.ask(Query::ClassCounts(columns.to_vec(), by_weight))
    }
}
