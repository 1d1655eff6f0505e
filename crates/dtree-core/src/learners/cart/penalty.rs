//! CART's category penalty: about what the best subset of L levels gains from noise alone.
//!
//! At a node of n effective observations it is p × (L − 2) × u / (1 − f⁸), where p is the
//! parameter, u is the noise in one observation, and f = (min(L, n) − 1) / n. The divisor is about
//! 1 while levels are well filled. It falls as each comes to hold one row, when any subset looks
//! perfect.
//!
//! The penalty is this project's own. The exact rule is in `docs/algorithms/cart.md`, under "The
//! category penalty".

use crate::learners::cart::CartSplitter;
use crate::stats::node_stats::NodeStats;

/// In a cross-validated tree, a split on more levels than this must gain at least its penalty. One
/// on fewer may gain nothing, as the first split of an XOR does.
pub const FEW_LEVELS: usize = 8;

/// The penalty at one node, for any number of levels.
#[derive(Clone, Copy)]
pub struct CategoryPenalty {
    /// p × u: the penalty for each level past the second, while levels are well filled.
    pub per_level: f64,
    /// n: the node's effective observations.
    observations: f64,
}

impl CategoryPenalty {
    #[inline]
    pub fn new(splitter: &CartSplitter, node: &NodeStats) -> Self {
        let noise = splitter.context.impurity.two_way_noise(node);
        let observations = node.weight / splitter.effective_size.observation_weight_at(node);
        Self { per_level: splitter.category_penalty * noise / observations, observations }
    }

    /// The penalty for a column that has this many `levels` at the node; `None` if it has under
    /// two.
    #[inline]
    pub fn of(self, levels: usize) -> Option<f64> {
        let crowding = ((levels as f64).min(self.observations).max(1.0) - 1.0) / self.observations;
        let divisor = 1.0 - crowding.powi(8);
        Some(self.per_level * levels.checked_sub(2)? as f64 / divisor)
    }
}
