//! A tree together with what is needed to use it.

use crate::model::aliases;
use crate::model::path::{Cost, PathStep};
use crate::model::{Split, Tree};
use crate::stats::impurity::Impurity;
use crate::stats::task::Task;
use crate::{Feature, Kind};

/// A fitted tree, with the features that it reads and the task that it answers.
#[derive(Clone, Debug)]
pub struct Model {
    /// The training columns, in order.
    pub features: Vec<Feature>,
    /// Whether the model predicts classes or numbers, and the weights of the classes.
    pub task: Task,
    /// The measure of the nodes' impurity and of the splits' gains.
    pub impurity: Impurity,
    /// The nodes.
    pub tree: Tree,
    /// Whether rows had weights that are not counts of rows. Totals cannot be freed of those.
    pub has_sampling_weights: bool,
    /// What the alphas of cost-complexity pruning measure.
    pub(crate) cost: Cost,
    /// The path that pruning went along; empty if it was not needed in training.
    pub(crate) path: Vec<PathStep>,
}

impl Model {
    pub(crate) fn new(
        mut features: Vec<Feature>,
        task: Task,
        has_sampling_weights: bool,
        impurity: Impurity,
        tree: Tree,
        cost: Cost,
        path: Vec<PathStep>,
    ) -> Self {
        for feature in &mut features {
            if let Kind::Categories { levels, aliases, .. } = &mut feature.kind {
                *aliases = aliases::aliases(levels);
            }
        }
        Self { features, task, impurity, tree, has_sampling_weights, cost, path }
    }

    /// The number of classes that the model chooses among. A regression has none.
    pub fn classes(&self) -> usize {
        self.task.class_weights.len()
    }

    /// Each feature's share of the gain of all splits. A surrogate's feature is credited with the
    /// split's gain times its adjusted agreement.
    pub fn importances(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.features.len()];
        for split in self.tree.splits() {
            gains[split.condition.feature] += split.gain;
            for surrogate in &split.surrogates {
                gains[surrogate.condition.feature] += split.gain * surrogate.adjusted_agreement;
            }
        }
        let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        gains.into_iter().map(|gain| gain / total).collect()
    }

    /// The features that some condition reads, ascending.
    pub fn used_features(&self) -> Vec<usize> {
        let mut used = vec![false; self.features.len()];
        self.tree
            .splits()
            .flat_map(Split::conditions)
            .for_each(|condition| used[condition.feature] = true);
        (0..used.len()).filter(|&feature| used[feature]).collect()
    }
}
