//! Whether a tree predicts classes or numbers.

use serde::{Deserialize, Serialize};

use crate::stats::bin::Bin;
use crate::stats::label::Label;

/// The most classes that a target may have.
pub const MAX_CLASSES: usize = 10_000;

/// What a tree predicts: one of some classes, or a number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// Each class's weight; empty in regression. Bins leave these out, so that they can stay
    /// integers.
    pub class_weights: Vec<f64>,
}

impl Task {
    /// Whether a number is predicted, and not a class.
    pub fn is_regression(&self) -> bool {
        self.class_weights.is_empty()
    }

    /// The number of bins that each level has: one for each class, or one in regression.
    pub fn class_slots(&self) -> usize {
        self.class_weights.len().max(1)
    }

    /// A row's sample weight times the weight of its class.
    #[inline]
    pub fn weight<L: Label>(&self, label: L) -> f64 {
        label.bin(0.0).weight()
            * if L::REGRESSION { 1.0 } else { self.class_weights[label.class()] }
    }
}
