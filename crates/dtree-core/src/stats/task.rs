//! Whether a tree predicts classes or numbers.

use serde::{Deserialize, Serialize};

use crate::stats::label::{Bin, Label};

/// What is predicted: classes, each with a weight that counts leave out, or a number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// Empty in regression.
    pub class_weights: Vec<f64>,
}

impl Task {
    pub fn is_regression(&self) -> bool {
        self.class_weights.is_empty()
    }

    /// The sums that are kept for a set of rows: one for each class, or one of the responses.
    pub fn class_slots(&self) -> usize {
        self.class_weights.len().max(1)
    }

    /// The weight of a row, its class's included.
    #[inline]
    pub fn weight<L: Label>(&self, label: L) -> f64 {
        label.bin(0.0).weight()
            * if L::REGRESSION { 1.0 } else { self.class_weights[label.class()] }
    }
}
