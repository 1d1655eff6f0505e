//! How much weight makes one observation's worth of evidence: ΣW² / ΣW over the observations.

use serde::{Deserialize, Serialize};

use crate::dataset::observations::census::Totals;
use crate::stats::node_stats::NodeStats;

#[derive(Clone, Serialize, Deserialize)]
pub struct EffectiveSize {
    /// The weight of an effective observation in the whole table.
    pub observation_weight: f64,
    /// The rows that make an effective observation: Kish's design effect. It is at least 1.
    pub design_effect: f64,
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
        Self { observation_weight: 1.0, design_effect: 1.0, by_class: Vec::new() }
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
        let (mut all_rows, mut all_weight, mut all_squares) = (0.0, 0.0, 0.0);
        let mut by_class = Vec::new();
        for (class, moments) in totals.by_class.iter().enumerate() {
            let factor = class_weights.get(class).copied().unwrap_or(1.0);
            let (rows, squares) = match has_frequencies {
                true => (moments.weight, moments.weight),
                false => (moments.rows, moments.squares),
            };
            let weight = moments.weight * factor;
            let squares = squares * copy_factors.map_or(1.0, |all| all[class]) * factor * factor;
            by_class.push(ClassWeights { of_observation: squares / weight, of_row: weight / rows });
            all_rows += rows;
            all_weight += weight;
            all_squares += squares;
        }
        let observation_weight = all_squares / all_weight;
        // Rounded, it does not depend on the order of the sums, and is 1 for equal weights.
        let design_effect = f64::from((observation_weight * all_rows / all_weight) as f32);
        Self { observation_weight, design_effect, by_class }
    }

    /// The effective observations in one row. It has 24 significant bits, so that counts can be
    /// multiplied by it and divided again without loss.
    pub fn per_row(&self) -> f64 {
        f64::from((1.0 / self.design_effect) as f32)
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
