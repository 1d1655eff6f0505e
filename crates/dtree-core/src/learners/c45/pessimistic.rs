//! C4.5's pessimistic estimate of a leaf's errors.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;

use crate::learners::c45::ErrorPruning;
use crate::learners::c45::comparison::{exceeds, reaches};
use crate::stats::node_stats::NodeStats;

/// How much worse a simpler tree may be estimated, and still be taken.
const SIMPLICITY: f64 = 0.1;
/// Most leaves have a whole weight and whole errors below these.
const SMALL_LEAF: usize = 32;
const FEW_ERRORS: usize = 4;
/// Far below this, a leaf without errors can be estimated above one with an error.
const MIN_RISING_CONFIDENCE: f64 = 1e-3;

pub struct PessimisticError {
    pub settings: ErrorPruning,
    /// The standard normal quantile at `1 - confidence`.
    z: f64,
    /// Their margins.
    small: [[f64; FEW_ERRORS]; SMALL_LEAF],
}

/// Whether a tree estimated at `simpler` is taken over one at `other`.
pub fn is_preferred(simpler: f64, other: f64) -> bool {
    reaches(other + SIMPLICITY, simpler)
}

impl PessimisticError {
    pub fn new(settings: ErrorPruning) -> Self {
        let z = SQRT_2 * erfc_inv(2.0 * settings.confidence);
        let mut estimate = Self { settings, z, small: Default::default() };
        estimate.small = std::array::from_fn(|weight| {
            std::array::from_fn(|errors| estimate.margin(weight as f64, errors as f64))
        });
        estimate
    }

    /// Whether more rows never lower a leaf's estimate.
    pub fn only_rises(&self) -> bool {
        self.settings.confidence >= MIN_RISING_CONFIDENCE
    }

    /// The upper confidence limit on the errors of a leaf.
    pub fn of(&self, leaf: &NodeStats) -> f64 {
        if !exceeds(leaf.weight, 0.0) {
            return 0.0;
        }
        let (weight, errors) = (leaf.weight, leaf.errors().max(0.0));
        let place = |figure: f64| {
            Some(figure as u8).filter(|&whole| f64::from(whole) == figure).map(usize::from)
        };
        let known = || self.small.get(place(weight)?)?.get(place(errors)?).copied();
        errors + known().unwrap_or_else(|| self.margin(weight, errors))
    }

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
                let (weight, errors) = (f64::from(right + wrong) / 8.0, f64::from(wrong) / 8.0);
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
