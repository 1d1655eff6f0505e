//! Cuts a grown tree back.

pub mod cost_complexity;
pub mod cross_validation;
pub mod error_based;

pub use cost_complexity::{PathStep, Size};
