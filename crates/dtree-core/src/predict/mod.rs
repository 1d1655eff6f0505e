//! Prediction: node by node for a few rows, and through a compiled tree for many.

mod ahead;
mod cached;
mod gate;
mod gates;
mod predictor;
mod tile;

pub use cached::CachedModel;
pub use predictor::{NodeVisit, Predictor};
