//! Prediction: node by node for a few rows, and through a compiled tree for many.

mod ahead;
mod gate;
pub(crate) mod gates;
mod predictor;
mod tile;

pub use predictor::{NodeVisit, Predictor};
