//! The search for a node's split, from its counts alone. Learners build their choice from these parts.

mod context;
pub mod gain_bound;
pub mod limits;
mod orders;
pub mod scan;
mod search;
mod splitter;
pub mod subset;

pub use context::SearchContext;
pub use scan::Scan;
pub use search::{FindSplit, Search, Workspace, first_best, search_classes, search_node};
pub use splitter::{SplitCandidate, Splitter};
