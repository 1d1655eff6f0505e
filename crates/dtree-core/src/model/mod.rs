//! A fitted model: its features, its tree, and where a split sends a row.

mod aliases;
pub(crate) mod align;
pub(crate) mod feature;
mod fitted;
pub(crate) mod path;
pub(crate) mod route;
pub(crate) mod row_partition;
pub(crate) mod row_set;
mod tree;

pub use fitted::{Model, Weighting};
pub(crate) use tree::children_under;
pub use tree::{Condition, ConditionKind, Cut, Missing, Node, Split, Surrogate, Tree};

pub use crate::stats::node_stats::NodeStats;
