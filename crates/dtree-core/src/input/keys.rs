//! 64-bit keys that sort as numbers of any type do.
//!
//! An unsigned integer is its own key, and a signed one has its sign bit flipped. A float has its sign
//! bit flipped if it is positive, and all its bits if it is negative. So within one [`Domain`],
//! a < b exactly when key(a) < key(b).

use serde::{Deserialize, Serialize};

use super::{Number, Threshold};

const SIGN: u64 = 1 << 63;

/// How keys stand for numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Domain {
    Float,
    Unsigned,
    /// Multiples of `tick`, which is 1 except for dates and times.
    Signed {
        tick: i64,
    },
}

/// A numeric type that a column may hold.
pub trait Native: Copy {
    const DOMAIN: Domain;

    /// The number's key; `None` for NaN.
    fn key(self) -> Option<u64>;

    /// See [`Domain::ordered_f64`].
    #[inline]
    fn ordered_f64(self) -> f64 {
        Self::DOMAIN.ordered_f64(self.key())
    }
}

#[inline]
fn float_key(float: impl Into<f64>) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (float.into() + 0.0).to_bits();
    bits ^ (((bits as i64) >> 63) as u64 | SIGN)
}

#[inline]
fn signed_key(integer: impl Into<i64>) -> u64 {
    integer.into() as u64 ^ SIGN
}

macro_rules! native_float {
    ($($type:ty),+) => {$(
        impl Native for $type {
            const DOMAIN: Domain = Domain::Float;

            #[inline]
            fn key(self) -> Option<u64> {
                (!self.is_nan()).then_some(float_key(self))
            }

            #[inline]
            fn ordered_f64(self) -> f64 {
                self.into()
            }
        }
    )+};
}
native_float!(f32, f64);

macro_rules! native_integer {
    ($domain:expr, $($type:ty),+: |$x:ident| $key:expr) => {$(
        impl Native for $type {
            const DOMAIN: Domain = $domain;

            #[inline]
            fn key(self) -> Option<u64> {
                let $x = self;
                Some($key)
            }
        }
    )+};
}

native_integer!(Domain::Signed { tick: 1 }, i8, i16, i32, i64, u8, u16, u32: |x| signed_key(x));
native_integer!(Domain::Unsigned, u64: |x| x);

impl Domain {
    /// The number that `key` stands for.
    pub fn number(self, key: u64) -> Number {
        match self {
            Self::Float => {
                Number::Float(f64::from_bits(if key >= SIGN { key ^ SIGN } else { !key }))
            }
            Self::Unsigned => Number::Integer(key.into()),
            Self::Signed { tick } => {
                Number::Integer(i128::from((key ^ SIGN) as i64) * i128::from(tick))
            }
        }
    }

    /// A float that sorts as `key` does, or NaN for none. A float stays as it is. Integers count
    /// the floats on either side of 2.0, and so those beyond about ±4.6e18 share a float.
    #[inline]
    pub fn ordered_f64(self, key: Option<u64>) -> f64 {
        const MIDDLE: u64 = 2f64.to_bits();
        const REACH: u64 = MIDDLE - f64::MIN_POSITIVE.to_bits();
        let (Some(key), zero) = (key, self.zero_key()) else { return f64::NAN };
        if self == Self::Float {
            return self.number(key).to_f64();
        }
        let key = key.clamp(zero.saturating_sub(REACH), zero + REACH);
        f64::from_bits(MIDDLE.wrapping_add(key).wrapping_sub(zero))
    }

    /// The greatest [`Self::ordered_f64`] of the keys up to `last_low`, unless the next key shares it.
    pub fn last_f64_up_to(self, last_low: u64) -> Option<f64> {
        let Some(next) = last_low.checked_add(1) else { return Some(f64::INFINITY) };
        Some(self.ordered_f64(Some(last_low))).filter(|&low| low != self.ordered_f64(Some(next)))
    }

    /// The key of the number 0.
    pub fn zero_key(self) -> u64 {
        if self == Self::Unsigned { 0 } else { SIGN }
    }

    /// The greatest key whose number is at most `number`, if there is one.
    pub fn floor_key(self, number: Number) -> Option<u64> {
        let offset = match self {
            Self::Float => {
                let float = number.to_f64();
                let rounded_up = matches!(number, Number::Integer(exact) if float as i128 > exact);
                return Some(float_key(if rounded_up { float.next_down() } else { float }));
            }
            Self::Unsigned => number.floor(),
            Self::Signed { tick } => {
                number.floor().div_euclid(tick.into()).saturating_add(SIGN.into())
            }
        };
        (offset >= 0).then(|| offset.min(u64::MAX.into()) as u64)
    }

    /// The greatest key on the low side of `cut`, if there is one. With no cut, every key is.
    pub fn last_key_up_to(self, cut: Option<Threshold>) -> Option<u64> {
        cut.map_or(Some(u64::MAX), |cut| self.floor_key(cut.last_low()))
    }

    /// A cut that is at least the number of key `low` and below that of `high`.
    pub fn midpoint(self, low: u64, high: u64) -> Threshold {
        let below = self.number(low).to_f64();
        let above = self.number(high).to_f64();
        let middle = below / 2.0 + above / 2.0;
        if self == Self::Float {
            return Threshold::between(below, above, [without_noise(middle, below, above), middle]);
        }
        let is_exact_as_float = below.abs().max(above.abs()) < (1u64 << 52) as f64;
        if !is_exact_as_float {
            return Threshold::Exact(self.number(low.midpoint(high)));
        }
        let tidy = Some(rounded(middle, 15)).filter(|cut| (below..above).contains(cut));
        Threshold::Exact(Number::Float(tidy.unwrap_or(middle)))
    }
}

/// The `middle` of two floats without the noise of their rounding: 0.15 in place of
/// 0.15000000000000002, or of 0.1500000022 if they are 32-bit floats.
fn without_noise(middle: f64, below: f64, above: f64) -> f64 {
    let is_float32 = |number: f64| f64::from(number as f32) == number;
    if is_float32(below) && is_float32(above) && (below.fract() != 0.0 || above.fract() != 0.0) {
        let noise = below.abs().max(above.abs()) * f64::from(f32::EPSILON) / 2.0;
        let short = rounded(middle, 6);
        if (short - middle).abs() <= noise {
            return short;
        }
    }
    rounded(middle, 15)
}

/// `number` to so many significant `digits`.
fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.decimals$e}", decimals = digits - 1).parse().unwrap_or(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_midpoint_separates_its_neighbours() {
        let pairs = [(0.1, 0.2), (1.0, 1.0f64.next_up()), (f64::NEG_INFINITY, f64::INFINITY)];
        for (low, high) in pairs {
            let cut = Domain::Float.midpoint(float_key(low), float_key(high)).last_low().to_f64();
            assert!(low <= cut && cut < high);
        }
        assert_eq!(
            Domain::Float.midpoint(float_key(0.1), float_key(0.2)),
            Threshold::Float32(0.15)
        );
        assert_eq!(
            Domain::Unsigned.midpoint(1 << 53, (1 << 53) + 1).number(),
            Number::Integer(1 << 53)
        );
    }

    #[test]
    fn cuts_outside_a_domain_take_all_or_none_of_it() {
        assert_eq!(Domain::Unsigned.floor_key(Number::Float(-0.5)), None);
        assert_eq!(Domain::Signed { tick: 1 }.floor_key(Number::Float(1e300)), Some(u64::MAX));
    }
}
