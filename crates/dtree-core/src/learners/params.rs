//! The parameters of a fit.

use serde::{Deserialize, Serialize};

use crate::dataset::options::{EncodingOptions, WeightKind};
use crate::learners::Algorithm;
use crate::split::limits::Limits;
use crate::util::kernel::Kernel;

/// A learner, and the settings that all learners share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Params {
    pub algorithm: Algorithm,
    #[serde(flatten)]
    pub limits: Limits,
    pub max_bins: Option<usize>,
    #[serde(default)]
    pub weight_kind: WeightKind,
    #[serde(default)]
    pub kernel: Kernel,
}

impl Params {
    pub(crate) fn encoding(&self) -> EncodingOptions {
        EncodingOptions { max_bins: self.max_bins, kernel: self.kernel }
    }
}
