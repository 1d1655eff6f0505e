//! Collects numbers one by one, in little room while all are of one type.

use super::{Number, Numbers};

/// Collects a column of numbers whose type is not known in advance.
pub enum NumbersBuilder {
    /// All so far are integers, and none is missing.
    Integers(Vec<i64>),
    /// All so far are floats, with NaN for a missing value.
    Floats(Vec<f64>),
    /// Any other mixture.
    Mixed(Vec<Option<Number>>),
}

impl Default for NumbersBuilder {
    fn default() -> Self {
        Self::Integers(Vec::new())
    }
}

impl NumbersBuilder {
    /// Appends a number, or `None` for a missing value.
    #[inline]
    pub fn push(&mut self, number: Option<Number>) {
        match (&mut *self, number) {
            (Self::Integers(all), Some(Number::Integer(new))) if i64::try_from(new).is_ok() => {
                all.push(new as i64)
            }
            (Self::Integers(all), Some(Number::Float(new))) if all.is_empty() => {
                *self = Self::Floats(vec![new])
            }
            (Self::Floats(all), Some(Number::Float(new))) => all.push(new),
            (Self::Floats(all), None) => all.push(f64::NAN),
            (Self::Mixed(all), _) => all.push(number),
            _ => *self = Self::Mixed(self.take().into_iter().chain([number]).collect()),
        }
    }

    /// Removes and returns the numbers so far.
    pub fn take(&mut self) -> Vec<Option<Number>> {
        let known = |float: f64| (!float.is_nan()).then_some(Number::Float(float));
        match std::mem::take(self) {
            Self::Integers(all) => {
                all.into_iter().map(|x| Some(Number::Integer(x.into()))).collect()
            }
            Self::Floats(all) => all.into_iter().map(known).collect(),
            Self::Mixed(all) => all,
        }
    }

    /// The column of the numbers so far.
    pub fn finish(self) -> Numbers {
        match self {
            Self::Integers(all) => Numbers::new::<i64>(all),
            Self::Floats(all) => Numbers::new::<f64>(all),
            Self::Mixed(all) => Numbers::from_numbers(&all),
        }
    }
}
