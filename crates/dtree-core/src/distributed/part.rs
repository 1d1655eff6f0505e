//! A partition before it is encoded: it tells the driver what its columns hold.

use serde::{Deserialize, Serialize};

use super::schema::{Profile, Sample, Schema};
use super::{Message, Reply, Shard, pack, unpack};
use crate::data::discretise::weights_by_level;
use crate::data::encode::{Encoded, Encoding, sample};
use crate::data::labels::Labels;
use crate::data::scale::Scale;
use crate::data::table::Table;
use crate::input::Numbers;
use crate::input::Threshold;
use crate::prune::folds::Folds;
use crate::tree::prepare::{Prepared, prepare};
use crate::{Control, Input, Result, Target, Training};

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    inputs: Vec<Input>,
    target: Target,
    /// The position of the first row in the whole table.
    offset: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Question {
    /// The numbers of the `mixed` columns count as categories.
    Profiles { max_bins: usize, mixed: Vec<usize> },
    /// For each of these columns, its part of the sample of a table of `rows`.
    Samples { columns: Vec<usize>, rows: usize },
    /// For each of these columns, the weight of each class at each level, and then its known rows.
    Weights(Vec<(usize, Encoding)>),
}

impl Part {
    pub fn new(training: Training) -> Result<Self> {
        training.check()?;
        let Training { inputs, target, .. } = training.without_absent_rows();
        Ok(Self { inputs, target, offset: 0 })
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
        Self { inputs: self.inputs.clone(), target, offset }
    }

    pub fn answer(&self, request: &[u8]) -> Result<Message> {
        Ok(match unpack(request)? {
            Question::Profiles { max_bins, mixed } => {
                let profile =
                    |(column, input)| Profile::of(input, max_bins, mixed.contains(&column));
                pack(&Vec::from_iter(self.inputs.iter().enumerate().map(profile)))
            }
            Question::Samples { columns, rows } => {
                let of_column = |column: usize| {
                    let numbers = self.inputs[column].column.to_numbers().ok()?;
                    let keys = sample(&numbers, None, self.offset, rows).into_iter();
                    Some(Sample(keys.map(|(key, _)| numbers.domain().number(key)).collect()))
                };
                pack(&Vec::from_iter(columns.into_iter().map(of_column)))
            }
            Question::Weights(columns) => {
                let of_column = |(column, encoding): (usize, Encoding)| {
                    let (mut weights, rows) = weights_by_level(
                        &encode_as(&self.inputs[column], encoding)?,
                        &self.target,
                        None,
                    );
                    weights.push(rows);
                    Ok(weights)
                };
                pack(&columns.into_iter().map(of_column).collect::<Result<Vec<_>>>()?)
            }
        })
    }

    pub fn merge(request: &[u8], replies: &[impl AsRef<[u8]>]) -> Result<Message> {
        Ok(match unpack(request)? {
            Question::Profiles { .. } => pack(&Vec::<Profile>::total(replies)?),
            Question::Samples { .. } => pack(&Vec::<Option<Sample>>::total(replies)?),
            Question::Weights(_) => pack(&Vec::<Vec<f64>>::total(replies)?),
        })
    }

    pub fn encode(&self, schema: &[u8]) -> Result<Shard> {
        let Schema { columns, params, outputs, rows } = unpack(schema)?;
        let encoded =
            self.inputs.iter().zip(columns).map(|(input, encoding)| encode_as(input, encoding));
        let table =
            Table::pack(encoded.collect::<Result<_>>()?, self.rows(), true, &Control::default())?;
        let labels = Labels::new(self.target.clone(), None, false, &table, &params);
        let folds = Folds::dealt(&params, self.offset..self.offset + self.rows(), rows);
        Ok(Shard::new(table, labels, outputs, params, folds))
    }
}

/// Gives `input` the codes of the whole table.
fn encode_as(input: &Input, encoding: Encoding) -> Result<Encoded> {
    let binned =
        |numbers: Numbers, edges: &[_]| (numbers.bin(edges), Vec::from_iter(0..=encoding.levels));
    let (raw, places) = match (prepare(&encoding.feature, &input.column)?, &encoding.scale) {
        (Prepared::Levels(codes), _) => codes.into_parts(),
        (Prepared::Numbers(numbers), Scale::Bins { edges }) => binned(numbers, edges),
        // Each number is the edge of a bin of its own.
        (Prepared::Numbers(numbers), Scale::Exact { keys, domain, .. }) => {
            let edges = keys.iter().map(|&key| Threshold::Exact(domain.number(key)));
            binned(numbers, &Vec::from_iter(edges))
        }
        _ => binned(Numbers::from_numbers(&vec![None; input.column.rows()]), &[]),
    };
    Ok(Encoded::new(encoding, raw, places))
}
