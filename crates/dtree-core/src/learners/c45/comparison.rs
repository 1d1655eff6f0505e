//! J48's loose comparisons of weights and gains.

/// J48 takes numbers closer than this as equal, and its trees depend on that.
pub const SLACK: f64 = 1e-6;

pub fn exceeds(a: f64, b: f64) -> bool {
    a - b > SLACK
}

pub fn reaches(a: f64, b: f64) -> bool {
    b - a < SLACK
}

/// Each branch's share of a row that lacks the value, given the branches' weights.
pub fn fractional_shares(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let all: f64 = weights.clone().sum();
    weights.map(|weight| if exceeds(weight / all, 0.0) { weight / all } else { 0.0 }).collect()
}
