//! A partition before it is encoded: it tells the driver what its columns hold.

use serde::{Deserialize, Serialize};

use crate::dataset::encode::{Encoded, Encoding, sample};
use crate::dataset::encoded_rows::Dataset;
use crate::dataset::scale::Scale;
use crate::dataset::table::Table;
use crate::distributed::schema::{Profile, Sample};
use crate::distributed::{Message, Reply, pack, unpack};
use crate::input::Numbers;
use crate::input::Threshold;
use crate::model::align::{AlignedColumn, align};
use crate::{Control, Input, Result, Target, Training};

#[derive(Clone, Serialize, Deserialize)]
pub struct RawPartition {
    /// The features, and then the groups if there are any.
    inputs: Vec<Input>,
    has_groups: bool,
    target: Target,
    weights: Option<Vec<f64>>,
    /// The position of the first row in the whole table.
    offset: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum SchemaRequest {
    /// The numbers of the `mixed` columns count as categories.
    Profiles { max_bins: usize, mixed: Vec<usize> },
    /// For each of these columns, its part of the sample of a table of `rows`.
    Samples { columns: Vec<usize>, rows: usize },
}

impl RawPartition {
    pub fn new(training: Training) -> Result<Self> {
        training.check()?;
        let Training { mut inputs, target, weights, groups, .. } = training.without_absent_rows();
        let has_groups = groups.is_some();
        inputs.extend(groups);
        Ok(Self { inputs, has_groups, target, weights, offset: 0 })
    }

    pub fn columns(&self) -> usize {
        self.inputs.len()
    }

    pub fn rows(&self) -> usize {
        self.target.rows()
    }

    /// The part at `offset` in a table where its classes are `ids` among those of `weights`.
    pub fn placed(&self, offset: usize, ids: &[u16], weights: Vec<f64>) -> Self {
        let target = match &self.target {
            Target::Classes { ids: own, .. } => Target::Classes {
                ids: own.iter().map(|&id| ids[usize::from(id)]).collect(),
                weights,
            },
            numbers => numbers.clone(),
        };
        Self { inputs: self.inputs.clone(), target, weights: self.weights.clone(), offset, ..*self }
    }

    pub fn answer(&self, request: &[u8]) -> Result<Message> {
        Ok(match unpack(request)? {
            SchemaRequest::Profiles { max_bins, mixed } => {
                let profile =
                    |(column, input)| Profile::of(input, max_bins, mixed.contains(&column));
                pack(&Vec::from_iter(self.inputs.iter().enumerate().map(profile)))
            }
            SchemaRequest::Samples { columns, rows } => {
                let of_column = |column: usize| {
                    let numbers = self.inputs[column].column.to_numbers().ok()?;
                    let keys =
                        sample(&numbers, self.weights.as_deref(), self.offset, rows).into_iter();
                    Some(Sample(
                        keys.map(|(key, weight)| (numbers.domain().number(key), weight)).collect(),
                    ))
                };
                pack(&Vec::from_iter(columns.into_iter().map(of_column)))
            }
        })
    }

    pub fn merge(request: &[u8], replies: &[impl AsRef<[u8]>]) -> Result<Message> {
        Ok(match unpack(request)? {
            SchemaRequest::Profiles { .. } => pack(&Vec::<Profile>::total(replies)?),
            SchemaRequest::Samples { .. } => pack(&Vec::<Option<Sample>>::total(replies)?),
        })
    }

    pub fn encode(&self, columns: Vec<Encoding>) -> Result<Dataset> {
        let encoded = self.inputs.iter().zip(columns).map(|(input, it)| encode_as(input, it));
        let mut encoded = encoded.collect::<Result<Vec<_>>>()?;
        let pack = |columns| Table::pack(columns, self.rows(), true, &Control::default());
        let groups = self.has_groups.then(|| pack(encoded.split_off(encoded.len() - 1)));
        Ok(Dataset {
            groups: groups.transpose()?,
            table: pack(encoded)?,
            target: self.target.clone(),
            weights: self.weights.clone(),
            offset: self.offset,
        })
    }
}

/// Gives `input` the codes of the whole table.
fn encode_as(input: &Input, encoding: Encoding) -> Result<Encoded> {
    let binned =
        |numbers: Numbers, edges: &[_]| (numbers.bin(edges), Vec::from_iter(0..=encoding.levels));
    let (raw, places) = match (align(&encoding.feature, &input.column)?, &encoding.scale) {
        (AlignedColumn::LevelStats(codes), _) => codes.into_parts(),
        (AlignedColumn::Numbers(numbers), Scale::Bins { edges }) => binned(numbers, edges),
        // Each number is the edge of a bin of its own.
        (AlignedColumn::Numbers(numbers), Scale::Exact { keys, domain, .. }) => {
            let edges = keys.iter().map(|&key| Threshold::Exact(domain.number(key)));
            binned(numbers, &Vec::from_iter(edges))
        }
        _ => binned(Numbers::from_numbers(&vec![None; input.column.rows()]), &[]),
    };
    Ok(Encoded::new(encoding, raw, places))
}
