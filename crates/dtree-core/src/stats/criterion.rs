//! Impurity, as pure functions of counts.
//!
//! Every criterion is written as a *purity*: a score of a set of rows such that a split's gain is
//! the purity of its branches less the purity of the whole.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The measure of impurity that a tree is grown to lower.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Impurity {
    Gini,
    Entropy,
    SquaredError,
}

/// Sums over a set of rows: `[rows, weight, lanes..]`. A lane is a class's weight or, in
/// regression, the weighted sum of the responses less the node's mean.
pub trait SplitStats: Clone + Send + Sync + AsRef<[f64]> + AsMut<[f64]> {
    /// Known at compile time for the common widths, which keeps their sums in registers.
    const WIDTH: Option<usize>;

    fn zeros(width: usize) -> Self;

    #[inline]
    fn rows(&self) -> f64 {
        self.as_ref()[ROWS]
    }

    #[inline]
    fn weight(&self) -> f64 {
        self.as_ref()[WEIGHT]
    }

    #[inline]
    fn add(&mut self, other: &[f64]) {
        let sums = self.as_mut();
        let other = &other[..sums.len()];
        sums.iter_mut().zip(other).for_each(|(sum, term)| *sum += term);
    }

    fn minus(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.as_mut().iter_mut().zip(other.as_ref()).for_each(|(sum, term)| *sum -= term);
        rest
    }
}

pub const ROWS: usize = 0;
pub const WEIGHT: usize = 1;
pub const FIRST_SLOT: usize = 2;

pub type OneSlot = [f64; 3];
pub type TwoSlots = [f64; 4];
pub type ManySlots = SmallVec<[f64; 16]>;

impl<const N: usize> SplitStats for [f64; N] {
    const WIDTH: Option<usize> = Some(N);

    fn zeros(_: usize) -> Self {
        [0.0; N]
    }
}

impl SplitStats for ManySlots {
    const WIDTH: Option<usize> = None;

    fn zeros(width: usize) -> Self {
        SmallVec::from_elem(0.0, width)
    }
}

pub trait Criterion: Send + Sync {
    /// One lane's part in the purity.
    fn term(class_slot: f64) -> f64;

    /// The purity of a set, from the sum of its lanes' terms.
    fn proxy_score_of(terms: f64, weight: f64) -> f64;

    /// A set's purity exceeds that of an equal weight of the whole by at most this times each
    /// lane's squared departure from its `mean` in the whole, over the set's weight.
    fn curvature(mean: f64) -> f64;

    /// For entropy, the terms of the counts below [`SMALL_COUNTS`].
    #[inline]
    fn x_lg_x() -> Option<&'static [f64; SMALL_COUNTS]> {
        None
    }

    #[inline]
    fn proxy_score_of_both(terms: [f64; 2], weights: [f64; 2]) -> f64 {
        Self::proxy_score_of(terms[0], weights[0]) + Self::proxy_score_of(terms[1], weights[1])
    }

    #[inline(always)]
    fn proxy_score(sums: &[f64]) -> f64 {
        let mut terms = -0.0;
        for &class_slot in &sums[FIRST_SLOT..] {
            terms += Self::term(class_slot);
        }
        Self::proxy_score_of(terms, sums[WEIGHT])
    }

    /// The purity of `side` plus that of the rest of `whole`.
    #[inline]
    fn split_proxy_score(side: &[f64], whole: &[f64]) -> f64 {
        let mut terms = [-0.0; 2];
        for (&class_slot, &all) in side[FIRST_SLOT..].iter().zip(&whole[FIRST_SLOT..]) {
            terms[0] += Self::term(class_slot);
            terms[1] += Self::term(all - class_slot);
        }
        Self::proxy_score_of_both(terms, [side[WEIGHT], rest_of(whole[WEIGHT], side[WEIGHT])])
    }
}

/// `whole - part`, kept above the rounding error of the subtraction so that it can divide.
#[inline]
pub fn rest_of(whole: f64, part: f64) -> f64 {
    let (rest, floor) = (whole - part, whole * 1e-15);
    if rest > floor { rest } else { floor }
}

/// Gini impurity over class lanes, and squared error over a response lane.
pub struct SumOfSquares;

impl Criterion for SumOfSquares {
    #[inline]
    fn curvature(_: f64) -> f64 {
        1.0
    }

    #[inline]
    fn term(class_slot: f64) -> f64 {
        class_slot * class_slot
    }

    #[inline]
    fn proxy_score_of(terms: f64, weight: f64) -> f64 {
        // An empty set has none.
        terms / if weight > f64::MIN_POSITIVE { weight } else { f64::MIN_POSITIVE }
    }

    #[inline]
    fn proxy_score_of_both(terms: [f64; 2], weights: [f64; 2]) -> f64 {
        (terms[0] * weights[1] + terms[1] * weights[0]) / (weights[0] * weights[1])
    }
}

/// Entropy in bits.
pub struct Entropy;

pub const SMALL_COUNTS: usize = 1 << 12;

static X_LG_X: LazyLock<[f64; SMALL_COUNTS]> =
    LazyLock::new(|| std::array::from_fn(|count| compute_x_lg_x(count as f64)));

#[inline(never)]
fn compute_x_lg_x(x: f64) -> f64 {
    if x > 0.0 { x * x.log2() } else { 0.0 }
}

impl Criterion for Entropy {
    #[inline]
    fn x_lg_x() -> Option<&'static [f64; SMALL_COUNTS]> {
        Some(&X_LG_X)
    }

    /// Relative entropy is at most chi-squared.
    #[inline]
    fn curvature(share: f64) -> f64 {
        std::f64::consts::LOG2_E / share.max(1e-15)
    }

    #[inline]
    fn term(class_slot: f64) -> f64 {
        // Adding this rounds to a whole number and leaves it in the low bits, far faster than a cast.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let rounded = class_slot + ROUNDER;
        match X_LG_X.get(rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as usize) {
            Some(&known) if rounded - ROUNDER == class_slot => known,
            _ => compute_x_lg_x(class_slot),
        }
    }

    #[inline]
    fn proxy_score_of(terms: f64, weight: f64) -> f64 {
        terms - Self::term(weight)
    }
}

/// The entropy of `weights`, times their sum.
pub fn entropy(weights: impl IntoIterator<Item = f64>) -> f64 {
    let add = |(terms, sum), weight| (terms + Entropy::term(weight), sum + weight);
    let (terms, sum) = weights.into_iter().fold((0.0, 0.0), add);
    (Entropy::term(sum) - terms).max(0.0)
}

/// The Gini impurity of `weights`, times their sum.
pub fn gini(weights: &[f64]) -> f64 {
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / sum * (sum - weight)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weather_has_its_textbook_impurities() {
        assert!((entropy([9.0, 5.0]) / 14.0 - 0.9403).abs() < 1e-4);
        assert!((gini(&[9.0, 5.0]) / 14.0 - 0.4592).abs() < 1e-4);
    }

    #[test]
    fn a_gain_in_purity_is_a_fall_in_impurity() {
        let (side, whole) = ([7.0, 7.0, 3.0, 4.0], [14.0, 14.0, 9.0, 5.0]);
        let gain = Entropy::split_proxy_score(&side, &whole) - Entropy::proxy_score(&whole);
        let impurity_decrease = entropy([9.0, 5.0]) - entropy([3.0, 4.0]) - entropy([6.0, 1.0]);
        assert!((gain - impurity_decrease).abs() < 1e-12);
        let gain =
            SumOfSquares::split_proxy_score(&side, &whole) - SumOfSquares::proxy_score(&whole);
        let impurity_decrease = gini(&[9.0, 5.0]) - gini(&[3.0, 4.0]) - gini(&[6.0, 1.0]);
        assert!((gain - impurity_decrease).abs() < 1e-12);
    }
}
