//! A tree together with what is needed to use it.

use std::sync::{Arc, OnceLock};

use super::gates::Gates;
use super::{Split, Tree};
use crate::data::aliases;
use crate::params::{Algorithm, CostPruning, Impurity, Params};
use crate::prune::cost_complexity::{Cost, Prices};
use crate::prune::leaf_budget::best_subtree;
use crate::{Feature, Kind, PathStep, Size};

/// The weights that make a node's totals differ from counts of its rows.
#[derive(Clone, Debug)]
pub struct Weighting {
    /// The factor that each class's totals were multiplied by. Empty in regression.
    pub class_weights: Vec<f64>,
    /// Whether rows had weights that are not counts of rows. Totals cannot be freed of those.
    pub has_sampling_weights: bool,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub features: Vec<Feature>,
    /// 0 in regression.
    pub classes: usize,
    pub impurity: Impurity,
    pub tree: Tree,
    pub weighting: Weighting,
    pub(crate) cost: Cost,
    /// The path that pruning went along; empty if it was not needed in training.
    pub(crate) path: Vec<PathStep>,
    /// Kept from the first prediction of many rows, for later ones.
    pub(crate) gates: OnceLock<Arc<Gates>>,
}

impl Model {
    pub(crate) fn new(
        mut features: Vec<Feature>,
        weighting: Weighting,
        params: &Params,
        tree: Tree,
        path: Vec<PathStep>,
    ) -> Self {
        for feature in &mut features {
            if let Kind::Categories { levels, aliases, .. } = &mut feature.kind {
                *aliases = aliases::aliases(levels);
            }
        }
        let cost = match params.algorithm {
            Algorithm::Cart { pruning: CostPruning::Cp(_), .. } => Cost::Risk,
            _ => Cost::Impurity,
        };
        Self {
            features,
            classes: weighting.class_weights.len(),
            weighting,
            impurity: params.algorithm.impurity(),
            tree,
            cost,
            path,
            gates: OnceLock::new(),
        }
    }

    /// Each feature's share of the gain of all splits. A surrogate earns by its adjusted agreement.
    pub fn importances(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.features.len()];
        for split in self.tree.splits() {
            gains[split.test.feature] += split.gain;
            for surrogate in &split.surrogates {
                gains[surrogate.test.feature] += split.gain * surrogate.adjusted_agreement;
            }
        }
        let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        gains.into_iter().map(|gain| gain / total).collect()
    }

    /// The features that some test reads, ascending.
    pub fn used_features(&self) -> Vec<usize> {
        let mut used = vec![false; self.features.len()];
        self.tree.splits().flat_map(Split::tests).for_each(|test| used[test.feature] = true);
        (0..used.len()).filter(|&feature| used[feature]).collect()
    }

    fn prices(&self) -> Prices<'_> {
        Prices::new(
            &self.tree,
            self.cost,
            self.impurity,
            self.path.last().map_or(0.0, |step| step.alpha),
        )
    }

    /// The nested trees of cost-complexity pruning, smallest first.
    pub fn path(&self) -> Vec<PathStep> {
        if self.path.is_empty() { self.prices().path(0.0) } else { self.path.clone() }
    }

    /// The model cut back to `size`. It never grows.
    pub fn pruned(&self, size: Size) -> Self {
        let tree = match size {
            Size::Alpha(alpha) if alpha > 0.0 => self.prices().prune(alpha),
            Size::Leaves(leaves) if leaves < self.tree.leaves() => {
                best_subtree(&self.tree, &self.cost.by_node(&self.tree, self.impurity), leaves)
            }
            _ => return self.clone(),
        };
        let features = self.features.clone();
        let weighting = self.weighting.clone();
        let path = self.path();
        Self { features, tree, weighting, path, gates: OnceLock::new(), ..*self }
    }
}
