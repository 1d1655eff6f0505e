//! Rounding by one addition, which is far faster than a cast and vectorises.
//!
//! Between 2^52 and 2^53, neighbouring doubles are 1 apart. Adding a number of that size therefore
//! rounds away the fraction, and leaves the whole part in the low bits of the sum.

/// Rounds `x` to a multiple of 2^-`FRACTION_BITS`, with ties to even. Returns the rounded number,
/// and how many such multiples it is. Both are right only while that count is below 2^51 in size.
#[inline(always)]
pub fn round_to_fixed<const FRACTION_BITS: u32>(x: f64) -> (f64, i64) {
    // 1.5 × 2^52 multiples lie midway between two powers of two, which leaves room for either sign.
    let offset = (3u64 << (51 - FRACTION_BITS)) as f64;
    let sum = x + offset;
    (sum - offset, sum.to_bits().wrapping_sub(offset.to_bits()) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_sign_rounds_to_the_nearest_even_multiple() {
        assert_eq!(round_to_fixed::<0>(2.5), (2.0, 2));
        assert_eq!(round_to_fixed::<0>(-3.5), (-4.0, -4));
        assert_eq!(round_to_fixed::<2>(-0.8), (-0.75, -3));
    }
}
