//! C4.5's pessimistic estimate of a leaf's errors (Quinlan, 1993, chapter 4).
//!
//! A leaf's e errors in a weight of W are taken as a binomial sample, and the estimate is W times
//! the upper confidence limit of the error rate. With z the normal quantile for the confidence, and
//! f = (e + 0.5) / W, that limit is Wilson's:
//!
//! ```text
//! (f + z² / 2W + z × √(f / W − f² / W + z² / 4W²)) / (1 + z² / W)
//! ```
//!
//! With no errors it is exactly 1 − confidence^(1 / W), and up to one error it is interpolated. The
//! exact rule is in `docs/algorithms/c45.md`, under "Pruning".

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;

use crate::learners::c45::ErrorPruning;
use crate::learners::c45::comparison::{exceeds, reaches};
use crate::stats::node_stats::NodeStats;

/// A simpler tree is preferred even if its estimate is this many errors worse.
const SIMPLICITY_BONUS: f64 = 0.1;
/// Margins are tabulated for whole weights below this, and whole errors below [`FEW_ERRORS`]. That
/// covers most leaves.
const SMALL_LEAF: usize = 32;
const FEW_ERRORS: usize = 4;
/// From this confidence up, more rows never lower an estimate. Far below it, a leaf without errors
/// can be estimated above one with an error.
const MIN_RISING_CONFIDENCE: f64 = 1e-3;

/// The estimate, at one confidence.
pub struct PessimisticError {
    pub settings: ErrorPruning,
    /// The standard normal quantile at `1 - confidence`.
    z: f64,
    /// The [`Self::margin`] of each small leaf, by its weight and then its errors.
    small_margins: [[f64; FEW_ERRORS]; SMALL_LEAF],
}

/// Whether a simpler tree whose estimate is `simpler` is preferred to one whose estimate is
/// `other`.
pub fn is_preferred(simpler: f64, other: f64) -> bool {
    reaches(other + SIMPLICITY_BONUS, simpler)
}

impl PessimisticError {
    pub fn new(settings: ErrorPruning) -> Self {
        let z = SQRT_2 * erfc_inv(2.0 * settings.confidence);
        let mut estimate = Self { settings, z, small_margins: Default::default() };
        estimate.small_margins = std::array::from_fn(|weight| {
            std::array::from_fn(|errors| estimate.margin(weight as f64, errors as f64))
        });
        estimate
    }

    /// Whether more rows never lower a leaf's estimate.
    pub fn only_rises(&self) -> bool {
        self.settings.confidence >= MIN_RISING_CONFIDENCE
    }

    /// The estimated errors of a leaf: its training errors plus their margin.
    pub fn of(&self, leaf: &NodeStats) -> f64 {
        if !exceeds(leaf.weight, 0.0) {
            return 0.0;
        }
        let weight = leaf.weight;
        let errors = leaf.errors().max(0.0);
        let as_index = |figure: f64| {
            Some(figure as u8).filter(|&whole| f64::from(whole) == figure).map(usize::from)
        };
        let tabulated =
            || self.small_margins.get(as_index(weight)?)?.get(as_index(errors)?).copied();
        errors + tabulated().unwrap_or_else(|| self.margin(weight, errors))
    }

    /// How far the upper confidence limit lies above the `errors` of a leaf of this `weight`.
    fn margin(&self, weight: f64, errors: f64) -> f64 {
        if errors < 1.0 {
            let when_none = weight * (1.0 - self.settings.confidence.powf(1.0 / weight));
            return when_none + errors * (self.margin(weight, 1.0) - when_none);
        }
        if errors + 0.5 >= weight {
            return (weight - errors).max(0.0);
        }
        let rate = (errors + 0.5) / weight;
        let z = self.z;
        let spread =
            (rate / weight - rate * rate / weight + z * z / (4.0 * weight * weight)).sqrt();
        weight * (rate + z * z / (2.0 * weight) + z * spread) / (1.0 + z * z / weight) - errors
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(confidence: f64) -> PessimisticError {
        PessimisticError::new(ErrorPruning { confidence, subtree_raising: true })
    }

    #[test]
    fn z_is_the_normal_quantile() {
        for (confidence, z) in [
            (1e-15, 7.941345326170995),
            (0.001, 3.090232306167813),
            (0.1, 1.2815515655446008),
            (0.25, 0.6744897501960817),
            (0.5, 0.0),
        ] {
            assert!((at(confidence).z - z).abs() <= 1e-15 * z, "{confidence}");
        }
    }

    #[test]
    fn more_rows_never_lower_an_estimate() {
        for confidence in [MIN_RISING_CONFIDENCE, 0.01, 0.1, 0.25, 0.4, 0.5] {
            let pessimistic = at(confidence);
            let estimate = |weight: f64, errors: f64| errors + pessimistic.margin(weight, errors);
            for (right, wrong) in
                (1..400).flat_map(|right| (0..400).map(move |wrong| (right, wrong)))
            {
                let weight = f64::from(right + wrong) / 8.0;
                let errors = f64::from(wrong) / 8.0;
                for more_errors in [0.0, 0.125] {
                    let rise =
                        estimate(weight + 0.125, errors + more_errors) - estimate(weight, errors);
                    assert!(rise > -1e-9, "{confidence}, {weight}, {errors}: {rise}");
                }
            }
        }
    }

    #[test]
    fn margins_are_j48s() {
        for (weight, errors, margin) in
            [(6.0, 0.0, 1.237_796_844_1), (16.0, 1.0, 1.475_714_631_8), (3.5, 0.4, 1.133_566_656_4)]
        {
            assert!((at(0.25).margin(weight, errors) - margin).abs() < 1e-9);
        }
    }
}
