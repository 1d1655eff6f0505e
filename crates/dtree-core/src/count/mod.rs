//! Counts a node's rows. Counts add up across blocks of rows, and a split is chosen from them alone.

pub mod counts;
pub mod histogram;
pub mod label;
pub mod lanes;
pub mod levels;
pub mod rows;
pub mod sorted;
pub mod summary;
pub mod tally;
