//! Counts a node's rows. Counts add up across blocks of rows, and a split is chosen from them alone.

pub mod class_slots;
pub mod counts;
pub mod dense;
pub mod feature_histogram;
pub mod level_stats;
pub mod rows;
pub mod sorted;
