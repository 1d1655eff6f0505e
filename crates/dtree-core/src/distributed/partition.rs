//! A partition as a worker holds it, through the three stages of a fit.

use serde::{Deserialize, Serialize};

use crate::dataset::encoded_rows::Dataset;
use crate::dataset::plan::Plan;
use crate::distributed::raw_partition::RawPartition;
use crate::distributed::training_partition::TrainingPartition;
use crate::distributed::{Message, census, unpack};
use crate::learners::params::Params;
use crate::{Control, Error, Result, Training};

#[derive(Serialize, Deserialize)]
pub struct Partition(Stage);

#[derive(Serialize, Deserialize)]
enum Stage {
    /// It tells the driver what its columns hold.
    Raw(RawPartition),
    /// It answers the census.
    Encoded(Dataset),
    /// It follows the driver's splits.
    Training(TrainingPartition),
}

fn out_of_turn() -> Error {
    Error::Invalid("a partition was sent a message for another stage of the fit".into())
}

impl Partition {
    pub fn new(training: Training) -> Result<Self> {
        Ok(Self(Stage::Raw(RawPartition::new(training)?)))
    }

    pub fn rows(&self) -> usize {
        match &self.0 {
            Stage::Raw(part) => part.rows(),
            Stage::Encoded(dataset) => dataset.table.rows,
            Stage::Training(partition) => partition.rows.table.rows,
        }
    }

    /// About how much memory the rows take.
    pub fn bytes(&self) -> usize {
        let words = match &self.0 {
            Stage::Raw(part) => part.columns(),
            Stage::Encoded(dataset) => dataset.table.planes.len(),
            Stage::Training(partition) => partition.rows.table.planes.len(),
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
                let (plan, params): (Plan, Params) = unpack(message)?;
                Stage::Training(TrainingPartition::new(plan.apply(dataset.clone())?, params))
            }
            Stage::Training(_) => return Err(out_of_turn()),
        }))
    }

    pub fn answer(&self, request: &[u8], control: &Control) -> Result<Message> {
        match &self.0 {
            Stage::Raw(part) => part.answer(request),
            Stage::Encoded(dataset) => census::answer(dataset, request),
            Stage::Training(partition) => partition.answer(request, control),
        }
    }

    /// Adds up the `replies` of several partitions to `request`.
    pub fn merge(&self, request: &[u8], replies: &[impl AsRef<[u8]>]) -> Result<Message> {
        match &self.0 {
            Stage::Raw(_) => RawPartition::merge(request, replies),
            Stage::Encoded(_) => census::merge(request, replies),
            Stage::Training(partition) => partition.merge(request, replies),
        }
    }

    /// Grows or prunes the nodes whose rows are in `exports`.
    pub fn finish(
        &self,
        job: &[u8],
        exports: &[impl AsRef<[u8]>],
        control: &Control,
    ) -> Result<Message> {
        let Stage::Training(partition) = &self.0 else { return Err(out_of_turn()) };
        partition.finish(job, exports, control)
    }
}
