//! Bounds on a cut's gain that need no logarithm, and rule out nearly all places and most columns.

use crate::count::label::Label;
use crate::count::sorted::Sorted;
use crate::criterion::{Criterion, LANES, Sums, rest_of};
use crate::data::rank::Entry;
use crate::simd::widely;

/// The places that are scored together.
const BATCH: usize = 64;

/// A side gains at most its *spread*, the sum over lanes of price times squared departure from the
/// mean, over the product of the two sides' weights.
pub struct Ceiling<S> {
    /// Each lane per unit of weight, in the whole.
    means: S,
    /// What a lane's squared departure from its mean counts for, times the whole's weight.
    prices: S,
    weight: f64,
}

impl<S: Sums> Ceiling<S> {
    /// Two classes depart from their shares by the same amount, so the first speaks for both.
    const ONE_LANE: bool = matches!(S::WIDTH, Some(..=4));

    #[inline]
    pub fn new<C: Criterion>(whole: &S) -> Self {
        let (mut means, mut prices, weight) = (whole.clone(), whole.clone(), whole.weight());
        for (mean, price) in means.as_mut()[LANES..].iter_mut().zip(&mut prices.as_mut()[LANES..]) {
            *mean /= weight;
            *price = C::curvature(*mean) * weight;
        }
        if Self::ONE_LANE {
            prices.as_mut()[LANES] = prices.as_ref()[LANES..].iter().sum();
        }
        Self { means, prices, weight }
    }

    #[inline(always)]
    pub fn is_below(&self, side: &S, gain: f64) -> bool {
        self.spread(side) < gain * side.weight() * (self.weight - side.weight())
    }

    #[inline(always)]
    fn spread(&self, side: &S) -> f64 {
        let (sums, weight) = (side.as_ref(), side.weight());
        let end = if Self::ONE_LANE { LANES + 1 } else { sums.len() };
        let (means, prices) = (&self.means.as_ref()[..end], &self.prices.as_ref()[..end]);
        let mut spread = -0.0;
        for lane in LANES..end {
            let departure = sums[lane] - means[lane] * weight;
            spread += prices[lane] * departure * departure;
        }
        spread
    }

    /// The greatest bound on a side that has `start` and the first few of `entries`, but no
    /// fewer than `fewest` of them.
    pub fn highest<'e, L: Label>(
        &self,
        &sorted: &Sorted<L>,
        entries: impl ExactSizeIterator<Item = &'e Entry> + Clone,
        start: &S,
        fewest: usize,
    ) -> f64 {
        let (means, prices) = (&self.means.as_ref()[LANES..], &self.prices.as_ref()[LANES..]);
        let mut weight = start.weight();
        let at_start = if fewest == 0 && weight > 0.0 {
            bound(self.spread(start), weight, self.weight)
        } else {
            0.0
        };
        let skipped = fewest.saturating_sub(1);
        if Self::ONE_LANE {
            let (mean, price, mut first) = (means[0], prices[0], start.as_ref()[LANES]);
            let step = move |entry: &Entry| {
                let [row_weight, lane] = sorted.weight_and_first_lane(entry);
                (weight, first) = (weight + row_weight, first + lane);
                [weight, first]
            };
            let spread = move |weight: f64, first: f64| price * (first - mean * weight).powi(2);
            return self.highest_of(entries, skipped, step, spread).max(at_start);
        }
        // With the square multiplied out, a row changes only two sums, however many classes there are.
        let mut side = start.clone();
        let lanes = &mut side.as_mut()[LANES..];
        let priced = |a: &[f64], b: &[f64]| {
            (0..prices.len()).map(|lane| prices[lane] * a[lane] * b[lane]).sum::<f64>()
        };
        let (mut squares, mut products, usual) =
            (priced(lanes, lanes), priced(lanes, means), priced(means, means));
        let step = move |entry: &Entry| {
            let (lane, row_weight) = sorted.lane_and_weight(entry);
            let price = prices[lane] * row_weight;
            squares += price * (2.0 * lanes[lane] + row_weight);
            products += price * means[lane];
            lanes[lane] += row_weight;
            weight += row_weight;
            [weight, squares - 2.0 * weight * products]
        };
        self.highest_of(entries, skipped, step, move |weight, rest| rest + weight * weight * usual)
            .max(at_start)
    }

    /// `step` takes in a row, and gives the side's weight and what `spread` needs besides.
    #[inline(always)]
    fn highest_of<'e>(
        &self,
        entries: impl ExactSizeIterator<Item = &'e Entry> + Clone,
        skipped: usize,
        step: impl FnMut(&Entry) -> [f64; 2],
        spread: impl Fn(f64, f64) -> f64,
    ) -> f64 {
        let whole = self.weight;
        widely(
            #[inline(always)]
            move || {
                // Copies of their own let the sums live in registers.
                let (mut entries, mut step) = (entries, step);
                let (mut places, mut highest) = ([[0.0; 2]; BATCH], [0.0; 4]);
                for entry in entries.by_ref().take(skipped) {
                    step(entry);
                }
                while entries.len() > 0 {
                    let len = entries.len().min(BATCH);
                    for (place, entry) in places[..len].iter_mut().zip(entries.clone()) {
                        *place = step(entry);
                    }
                    entries.nth(len - 1);
                    let last = places[len - 1];
                    places[len..len.next_multiple_of(4)].fill(last);
                    for four in &places.as_chunks::<4>().0[..len.div_ceil(4)] {
                        for (highest, &[weight, other]) in highest.iter_mut().zip(four) {
                            let bound = bound(spread(weight, other), weight, whole);
                            *highest = if bound > *highest { bound } else { *highest };
                        }
                    }
                }
                highest.into_iter().fold(0.0, f64::max)
            },
        )
    }
}

#[inline(always)]
fn bound(spread: f64, weight: f64, whole: f64) -> f64 {
    spread / (weight * rest_of(whole, weight))
}
