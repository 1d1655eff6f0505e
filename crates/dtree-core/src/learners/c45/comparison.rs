//! J48's loose comparisons of weights and gains, which `docs/algorithms/c45.md` writes as ≻ and ≽.

/// J48 takes numbers closer than this as equal, and its trees depend on that.
pub const SLACK: f64 = 1e-6;

/// a ≻ b: whether `a` is greater by more than the slack.
pub fn exceeds(a: f64, b: f64) -> bool {
    a - b > SLACK
}

/// a ≽ b: whether `a` is at least `b`, within the slack.
pub fn reaches(a: f64, b: f64) -> bool {
    b - a < SLACK
}

/// Each branch's share of a row that lacks the value, given the branches' weights. A share within
/// the slack of 0 is 0.
pub fn fractional_shares(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let all: f64 = weights.clone().sum();
    weights.map(|weight| if exceeds(weight / all, 0.0) { weight / all } else { 0.0 }).collect()
}
