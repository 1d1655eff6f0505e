//! Bounds on a cut's gain that need no logarithm, and rule out nearly all places and most columns.

use smallvec::SmallVec;

use crate::count::label::{Cell, Label};
use crate::count::lanes::ClassLane;
use crate::count::sorted::Sorted;
use crate::criterion::{Criterion, LANES, Sums, rest_of};
use crate::data::rank::Entry;
use crate::simd::widely;

/// The places that are scored together.
const BATCH: usize = 64;
/// Raises sums that nearly cancel by more than their rounding, so that their difference errs upward.
const GENEROUS: f64 = 1.0 + 1e-12;

/// Part of a sorted list, from either end.
pub trait Entries<'e>: ExactSizeIterator<Item = &'e Entry> + Clone {}

impl<'e, I: ExactSizeIterator<Item = &'e Entry> + Clone> Entries<'e> for I {}

/// What a unit of one class adds to each sum of a spread, and how much of the class there is so far.
struct Terms<C> {
    seen: C,
    weight: f64,
    square: f64,
    cross: f64,
    product: f64,
}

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

    /// The greatest bound on a side that has one of `starts` and the first few of `entries`, but
    /// more than `skipped` of them.
    pub fn highest<'e, L: Label>(
        &self,
        &sorted: &Sorted<L>,
        entries: impl Entries<'e>,
        starts: &[S],
        skipped: usize,
    ) -> f64 {
        if !Self::ONE_LANE {
            let from = |start| self.highest_by_class(sorted, entries.clone(), start, skipped);
            return starts.iter().map(from).fold(0.0, f64::max);
        }
        let (mean, price) = (self.means.as_ref()[LANES], self.prices.as_ref()[LANES]);
        let (mut weight, mut first) = (0.0, 0.0);
        let step = move |entry: &Entry| {
            let [row_weight, lane] = sorted.weight_and_first_lane(entry);
            (weight, first) = (weight + row_weight, first + lane);
            [weight, first]
        };
        let starts: SmallVec<[_; 2]> =
            starts.iter().map(|start| [start.weight(), start.as_ref()[LANES]]).collect();
        let spread = move |weight: f64, first: f64| price * (first - mean * weight).powi(2);
        self.highest_of(entries, skipped, &starts, step, spread)
    }

    /// With the square multiplied out, a row changes only a few sums, however many classes there are.
    fn highest_by_class<'e, L: Label>(
        &self,
        sorted: Sorted<L>,
        entries: impl Entries<'e>,
        start: &S,
        skipped: usize,
    ) -> f64 {
        let [means, prices, lanes] =
            [&self.means, &self.prices, start].map(|sums| &sums.as_ref()[LANES..]);
        let priced = |a: &[f64], b: &[f64]| {
            (0..prices.len()).map(|lane| prices[lane] * a[lane] * b[lane]).sum::<f64>()
        };
        let of_class = |&ClassLane { lane, weight, .. }: &ClassLane| {
            let linear = 2.0 * weight * prices[lane];
            Terms {
                seen: L::Cell::default(),
                weight,
                square: weight * weight * prices[lane],
                cross: linear * lanes[lane],
                product: linear * means[lane],
            }
        };
        let mut classes: SmallVec<[_; 16]> = sorted.places.iter().map(of_class).collect();
        let classes = classes.as_mut_slice();
        let (mut weight, mut squares, mut products) =
            (start.weight(), priced(lanes, lanes), 2.0 * priced(lanes, means));
        let step = move |entry: &Entry| {
            let label = sorted.label(entry);
            let (class, cell) = (&mut classes[label.lane()], label.cell(0.0));
            squares += cell.weight()
                * (class.cross + class.square * (2.0 * class.seen.weight() + cell.weight()));
            products += cell.weight() * class.product;
            weight += cell.weight() * class.weight;
            class.seen.add(cell);
            [weight, GENEROUS * squares - weight * products]
        };
        let usual = GENEROUS * priced(means, means);
        self.highest_of(entries, skipped, &[[0.0; 2]], step, move |weight, rest| {
            rest + weight * weight * usual
        })
    }

    /// `step` takes in a row, and gives the side's weight and what else `spread` needs. Both are
    /// tried with each of `starts` added.
    #[inline(always)]
    fn highest_of<'e>(
        &self,
        entries: impl Entries<'e>,
        skipped: usize,
        starts: &[[f64; 2]],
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
                    for &[more_weight, more] in starts {
                        for four in &places.as_chunks::<4>().0[..len.div_ceil(4)] {
                            for (highest, &[weight, other]) in highest.iter_mut().zip(four) {
                                let weight = weight + more_weight;
                                let bound = spread(weight, other + more)
                                    / (weight * rest_of(whole, weight));
                                *highest = if bound > *highest { bound } else { *highest };
                            }
                        }
                    }
                }
                highest.into_iter().fold(0.0, f64::max)
            },
        )
    }
}
