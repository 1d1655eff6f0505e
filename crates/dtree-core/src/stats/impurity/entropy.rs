//! Entropy in bits: −Σ q lg q, over the class shares q.

use crate::stats::criterion::{Entropy, entropy};
use crate::stats::impurity::Measure;
use crate::stats::node_stats::NodeStats;

pub struct ShannonEntropy;

impl Measure for ShannonEntropy {
    type Criterion = Entropy;
    const REGRESSION: bool = false;

    #[inline]
    fn of_node(node: &NodeStats) -> f64 {
        entropy(node.values.iter().copied())
    }

    /// A two-way split gains at most one bit for each unit of weight.
    #[inline]
    fn two_way_noise(node: &NodeStats) -> f64 {
        Self::of_node(node).min(node.weight)
    }
}
