//! A partition as a worker holds it, through the three stages of a fit.

use serde::{Deserialize, Serialize};

use crate::dataset::encoded_rows::EncodedRows;
use crate::dataset::plan::Plan;
use crate::distributed::raw_partition::RawPartition;
use crate::distributed::training_partition::TrainingPartition;
use crate::distributed::{Message, census, pack, unpack};
use crate::learners::params::Params;
use crate::{Control, Error, Result, Training};

/// Some consecutive rows of a table, on a worker. A partition never changes: each stage of the fit
/// makes a new one, so a scheduler may repeat any step.
// No public method is generic, since the calling crate would then compile the whole grower again.
pub struct Partition(Stage);

#[derive(Serialize, Deserialize)]
enum Stage {
    /// Not yet encoded: the driver asks what the columns hold.
    Raw(RawPartition),
    /// Encoded: the driver asks for the counts that its plan needs.
    Encoded(EncodedRows),
    /// Prepared for the learner: the rows follow the driver's splits.
    Training(Box<TrainingPartition>),
}

fn wrong_stage() -> Error {
    Error::Invalid("a partition was sent a message for another stage of the fit".into())
}

impl Partition {
    /// A partition of the rows of `training`, which may be none. Any given folds are not used.
    pub fn new(training: Training) -> Result<Self> {
        Ok(Self(Stage::Raw(RawPartition::new(training)?)))
    }

    /// The partition as bytes, to move it to another process.
    pub fn to_bytes(&self) -> Message {
        pack(&self.0)
    }

    /// Reads what [`Self::to_bytes`] wrote, in this same release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        unpack(bytes).map(Self)
    }

    /// The number of rows, without those of weight 0.
    pub fn rows(&self) -> usize {
        match &self.0 {
            Stage::Raw(raw) => raw.rows(),
            Stage::Encoded(dataset) => dataset.table.rows,
            Stage::Training(partition) => partition.rows.table.rows,
        }
    }

    /// About how many bytes of memory the rows take.
    pub fn bytes(&self) -> usize {
        let words = match &self.0 {
            Stage::Raw(raw) => raw.columns(),
            Stage::Encoded(dataset) => dataset.table.planes.len(),
            Stage::Training(partition) => partition.rows.table.planes.len(),
        };
        self.rows() * (words + 2) * size_of::<u32>()
    }

    /// The partition as a part of the whole table, in which its first row lies at `offset`. Its own
    /// class `i` is the table's class `ids[i]`, and `weights` are those of the table's classes.
    pub fn at_offset(&self, offset: usize, ids: &[u16], weights: Vec<f64>) -> Result<Self> {
        let Stage::Raw(raw) = &self.0 else { return Err(wrong_stage()) };
        Ok(Self(Stage::Raw(raw.at_offset(offset, ids, weights)?)))
    }

    /// The partition at its next stage, given the driver's `message` to [`Cluster::advance`](super::Cluster::advance).
    pub fn advance(&self, message: &[u8]) -> Result<Self> {
        Ok(Self(match &self.0 {
            Stage::Raw(raw) => Stage::Encoded(raw.encode(unpack(message)?)?),
            Stage::Encoded(dataset) => {
                let (plan, params): (Plan, Params) = unpack(message)?;
                Stage::Training(TrainingPartition::new(plan.apply(dataset.clone())?, params).into())
            }
            Stage::Training(_) => return Err(wrong_stage()),
        }))
    }

    /// The partition's reply to one of the driver's requests.
    pub fn answer(&self, request: &[u8], control: &Control) -> Result<Message> {
        match &self.0 {
            Stage::Raw(raw) => raw.answer(request),
            Stage::Encoded(dataset) => census::answer(dataset, request),
            Stage::Training(partition) => partition.answer(request, control),
        }
    }

    /// Adds up the `replies` of several partitions to `request`.
    pub fn merge(&self, request: &[u8], replies: &[&[u8]]) -> Result<Message> {
        match &self.0 {
            Stage::Raw(_) => RawPartition::merge(request, replies),
            Stage::Encoded(_) => census::merge(request, replies),
            Stage::Training(partition) => partition.merge(request, replies),
        }
    }

    /// Does a `job` on some nodes: grows or prunes their subtrees. `exports` are their rows, as every
    /// partition sent them.
    pub fn finish(&self, job: &[u8], exports: &[&[u8]], control: &Control) -> Result<Message> {
        let Stage::Training(partition) = &self.0 else { return Err(wrong_stage()) };
        partition.finish(job, exports, control)
    }
}
