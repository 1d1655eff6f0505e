//! Checks of settings. Each error names the setting, what it may be, and what it is.

use std::fmt::Debug;

use crate::{Error, Result};

/// Fails unless `is_allowed`, saying that the setting `name` must be `allowed`.
pub fn require(is_allowed: bool, name: &str, allowed: &str, value: impl Debug) -> Result<()> {
    match is_allowed {
        true => Ok(()),
        false => Err(Error::Invalid(format!("{name} must be {allowed}, not {value:?}"))),
    }
}

/// Fails unless `value` is finite and not negative.
pub fn require_not_negative(name: &str, value: f64) -> Result<()> {
    require((0.0..f64::INFINITY).contains(&value), name, "a finite number of at least 0", value)
}

/// Fails if `value` is given and is below `min`.
pub fn require_at_least(name: &str, value: Option<usize>, min: usize) -> Result<()> {
    let value = value.unwrap_or(min);
    require(value >= min, name, &format!("at least {min}"), value)
}

/// Fails unless all `values` are allowed, naming the row of the first that is not.
pub fn require_all(
    values: &[f64],
    is_allowed: impl Fn(f64) -> bool,
    name: &str,
    allowed: &str,
) -> Result<()> {
    // Without an early exit, the compiler checks many values at once.
    if values.iter().fold(true, |all, &value| all & is_allowed(value)) {
        return Ok(());
    }
    let row = values.iter().take_while(|&&value| is_allowed(value)).count();
    require(false, &format!("{name} at row {row}"), allowed, values[row])
}
