//! ID3, C4.5 and CART decision trees.
//!
//! Data flows one way: [`input`] columns become a packed table of codes (`data`), a node's rows
//! become counts (`count`), counts become a split (`split`), splits become a tree (`grow`), and the
//! tree is pruned (`prune`), put to work ([`tree`]) and saved (`format`).
//!
//! Parallel work runs on the caller's current rayon pool, and no result depends on its size.
#![forbid(unsafe_code)]

mod control;
mod count;
mod criterion;
mod data;
pub mod distributed;
mod error;
mod fit;
mod format;
mod grow;
pub mod input;
mod local;
mod measures;
mod memory;
mod observations;
mod parallel;
pub mod params;
mod plan;
mod prune;
mod simd;
mod split;
pub mod tree;

pub use control::Control;
pub use data::feature::{Feature, Kind, ValueType};
pub use data::training::{Input, Target, Training};
pub use error::{Error, Result};
pub use fit::fit;
pub use measures::{Ranking, rank_features};
pub use parallel::by_row;
pub use prune::{PathStep, Size};
pub use tree::Model;
