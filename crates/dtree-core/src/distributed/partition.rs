//! A partition as a worker holds it, through the three stages of a fit.

use serde::{Deserialize, Serialize};

use super::part::Part;
use super::shard::Shard;
use super::{Message, census, unpack};
use crate::data::dataset::Dataset;
use crate::plan::Plan;
use crate::{Control, Error, Result, Training};

#[derive(Serialize, Deserialize)]
pub struct Partition(Stage);

#[derive(Serialize, Deserialize)]
enum Stage {
    /// It tells the driver what its columns hold.
    Raw(Part),
    /// It answers the census.
    Encoded(Dataset),
    /// It follows the driver's splits.
    Training(Shard),
}

fn out_of_turn() -> Error {
    Error::Invalid("a partition was sent a message for another stage of the fit".into())
}

impl Partition {
    pub fn new(training: Training) -> Result<Self> {
        Ok(Self(Stage::Raw(Part::new(training)?)))
    }

    pub fn rows(&self) -> usize {
        match &self.0 {
            Stage::Raw(part) => part.rows(),
            Stage::Encoded(dataset) => dataset.table.rows,
            Stage::Training(shard) => shard.rows.table.rows,
        }
    }

    /// About how much memory the rows take.
    pub fn bytes(&self) -> usize {
        let words = match &self.0 {
            Stage::Raw(part) => part.columns(),
            Stage::Encoded(dataset) => dataset.table.planes.len(),
            Stage::Training(shard) => shard.rows.table.planes.len(),
        };
        self.rows() * (words + 2) * size_of::<u32>()
    }

    /// The partition at `offset` in a table where its classes are `ids` among those of `weights`.
    pub fn placed(&self, offset: usize, ids: &[u16], weights: Vec<f64>) -> Result<Self> {
        let Stage::Raw(part) = &self.0 else { return Err(out_of_turn()) };
        Ok(Self(Stage::Raw(part.placed(offset, ids, weights))))
    }

    /// The partition at its next stage.
    pub fn advance(&self, message: &[u8]) -> Result<Self> {
        Ok(Self(match &self.0 {
            Stage::Raw(part) => Stage::Encoded(part.encode(unpack(message)?)?),
            Stage::Encoded(dataset) => {
                Stage::Training(Shard::new(unpack::<Plan>(message)?.apply(dataset.clone())?))
            }
            Stage::Training(_) => return Err(out_of_turn()),
        }))
    }

    pub fn answer(&self, request: &[u8], control: &Control) -> Result<Message> {
        match &self.0 {
            Stage::Raw(part) => part.answer(request),
            Stage::Encoded(dataset) => census::answer(dataset, request),
            Stage::Training(shard) => shard.answer(request, control),
        }
    }

    /// Adds up the `replies` of several partitions to `request`.
    pub fn merge(&self, request: &[u8], replies: &[impl AsRef<[u8]>]) -> Result<Message> {
        match &self.0 {
            Stage::Raw(_) => Part::merge(request, replies),
            Stage::Encoded(_) => census::merge(request, replies),
            Stage::Training(shard) => shard.merge(request, replies),
        }
    }

    /// Grows or prunes the nodes whose rows are in `exports`.
    pub fn finish(
        &self,
        job: &[u8],
        exports: &[impl AsRef<[u8]>],
        control: &Control,
    ) -> Result<Message> {
        let Stage::Training(shard) = &self.0 else { return Err(out_of_turn()) };
        shard.finish(job, exports, control)
    }
}
