//! From input columns to the rows that trees grow on: codes, bins, packing, observations and folds.

pub mod bins;
pub mod discretise;
pub mod encode;
pub mod encoded_rows;
pub mod folds;
pub mod labels;
pub mod layout;
pub mod observations;
pub mod options;
pub mod plan;
pub mod rank;
pub mod scale;
pub mod table;
pub mod training;
