//! Cuts a grown tree back.

pub mod cost_complexity;
pub mod cross_validation;
pub mod error_based;
pub mod estimate;
pub mod flow;
pub mod folds;
pub mod leaf_budget;
pub mod loss;
pub mod tuning;

pub use cost_complexity::{PathStep, Size};
