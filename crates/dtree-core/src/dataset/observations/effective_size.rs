//! How much weight makes one observation's worth of evidence: ΣW² / ΣW over the observations.

use serde::{Deserialize, Serialize};

use crate::dataset::observations::census::Totals;
use crate::stats::node_stats::NodeStats;

/// However heavy its few rows, a class counts as at least this many observations. Otherwise one
/// stray label under balanced class weights would make a whole table look tiny.
const MIN_CLASS_OBSERVATIONS: f64 = 20.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct EffectiveSize {
    /// The weight of an effective observation in the whole table.
    pub observation_weight: f64,
    /// The rows that make an effective observation: Kish's design effect. It is at least 1.
    pub design_effect: f64,
    /// The effective observations in one row, were the sampling weights within each class equal.
    /// Boosting makes them very unequal on purpose, and a tree pruned for that would be no tree.
    ///
    /// It has 24 significant bits, so that counts can be multiplied by it and divided again exactly.
    pub per_row: f64,
    /// Empty if every row is an observation of weight 1. One entry in regression.
    by_class: Vec<ClassWeights>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ClassWeights {
    of_observation: f64,
    of_row: f64,
}

impl Default for EffectiveSize {
    fn default() -> Self {
        Self { observation_weight: 1.0, design_effect: 1.0, per_row: 1.0, by_class: Vec::new() }
    }
}

impl EffectiveSize {
    /// `copy_factors` says by how much copies multiply each class's sum of squared weights.
    pub fn new(
        totals: &Totals,
        has_frequencies: bool,
        copy_factors: Option<&[f64]>,
        class_weights: &[f64],
    ) -> Self {
        let mut rows = 0.0;
        // For each class: its weight, and the weight of one of its rows and of one observation.
        let (mut weights, mut of_rows, mut of_observations) = (Vec::new(), Vec::new(), Vec::new());
        let mut of_equal_observations = Vec::new();
        for (class, moments) in totals.by_class.iter().enumerate() {
            let factor = class_weights.get(class).copied().unwrap_or(1.0);
            let copies = copy_factors.map_or(1.0, |all| all[class]);
            let (class_rows, squares) = match has_frequencies {
                true => (moments.weight, moments.weight),
                false => (moments.rows, moments.squares),
            };
            let of_row = moments.weight / class_rows * factor;
            rows += class_rows;
            weights.push(moments.weight * factor);
            of_rows.push(of_row);
            of_observations.push(squares / moments.weight * factor * copies);
            of_equal_observations.push(of_row * copies);
        }
        let row_weight = weights.iter().sum::<f64>() / rows;
        let observation_weight = capped_mean(&mut of_observations, &weights);
        // Rounded, a design effect does not depend on the order of the sums, and is 1 for equal rows.
        let design_effect = |weight: f64| f64::from((weight / row_weight) as f32).max(1.0);
        let per_row = 1.0 / design_effect(capped_mean(&mut of_equal_observations, &weights));
        let classes = of_observations.into_iter().zip(of_rows);
        Self {
            observation_weight,
            design_effect: design_effect(observation_weight),
            per_row: f64::from(per_row as f32),
            by_class: classes
                .map(|(of_observation, of_row)| ClassWeights { of_observation, of_row })
                .collect(),
        }
    }

    /// The weight of an effective observation at `node`.
    ///
    /// A class of share q makes q(1 − q)² of the squared residuals there, and counts in that
    /// proportion. The result is then scaled by how heavy the node's rows are for their classes.
    #[inline]
    pub fn observation_weight_at(&self, node: &NodeStats) -> f64 {
        match self.by_class.as_slice() {
            [] => 1.0,
            [all] => all.of_observation * (node.weight / all.of_row / node.rows),
            classes => {
                let (mut sum, mut residuals, mut typical_rows) = (0.0, 0.0, 0.0);
                for (class, &weight) in classes.iter().zip(&node.values).filter(|it| *it.1 > 0.0) {
                    let share = weight / node.weight;
                    let residual = share * (1.0 - share).powi(2);
                    sum += residual * class.of_observation;
                    residuals += residual;
                    typical_rows += weight / class.of_row;
                }
                sum / residuals.max(f64::MIN_POSITIVE) * (typical_rows / node.rows)
            }
        }
    }
}

/// Lowers the weight of each class's observation until the class has [`MIN_CLASS_OBSERVATIONS`], but
/// not below the lightest class's. Returns their mean, by the `weights` of the classes.
fn capped_mean(of_observations: &mut [f64], weights: &[f64]) -> f64 {
    // A class without rows has NaN, which `min` passes over.
    let lightest = of_observations.iter().copied().fold(f64::INFINITY, f64::min);
    let mut sum = 0.0;
    for (of_observation, &weight) in
        of_observations.iter_mut().zip(weights).filter(|it| *it.1 > 0.0)
    {
        *of_observation = of_observation.min((weight / MIN_CLASS_OBSERVATIONS).max(lightest));
        sum += weight * *of_observation;
    }
    sum / weights.iter().sum::<f64>()
}
