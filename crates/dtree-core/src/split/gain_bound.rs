//! Bounds on a cut's gain that need no logarithm, and rule out nearly all places and most columns.

use smallvec::SmallVec;

use crate::dataset::rank::Entry;
use crate::histogram::class_slots::ClassSlot;
use crate::histogram::sorted::SortedColumn;
use crate::stats::criterion::{Criterion, FIRST_SLOT, SplitStats, rest_of};
use crate::stats::label::{Bin, Label};
use crate::util::simd::with_avx2;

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
pub struct GainBound<S> {
    /// Each lane per unit of weight, in the whole.
    means: S,
    /// What a lane's squared departure from its mean counts for, times the whole's weight.
    curvatures: S,
    weight: f64,
}

impl<S: SplitStats> GainBound<S> {
    /// Two classes depart from their shares by the same amount, so the first speaks for both.
    const ONE_LANE: bool = matches!(S::WIDTH, Some(..=4));

    #[inline]
    pub fn new<C: Criterion>(whole: &S) -> Self {
        let (mut means, mut curvatures, weight) = (whole.clone(), whole.clone(), whole.weight());
        for (mean, curvature) in
            means.as_mut()[FIRST_SLOT..].iter_mut().zip(&mut curvatures.as_mut()[FIRST_SLOT..])
        {
            *mean /= weight;
            *curvature = C::curvature(*mean) * weight;
        }
        if Self::ONE_LANE {
            curvatures.as_mut()[FIRST_SLOT] = curvatures.as_ref()[FIRST_SLOT..].iter().sum();
        }
        Self { means, curvatures, weight }
    }

    #[inline(always)]
    pub fn is_below(&self, side: &S, gain: f64) -> bool {
        self.spread(side) < gain * side.weight() * (self.weight - side.weight())
    }

    #[inline(always)]
    fn spread(&self, side: &S) -> f64 {
        let (sums, weight) = (side.as_ref(), side.weight());
        let end = if Self::ONE_LANE { FIRST_SLOT + 1 } else { sums.len() };
        let (means, curvatures) = (&self.means.as_ref()[..end], &self.curvatures.as_ref()[..end]);
        let mut spread = -0.0;
        for class_slot in FIRST_SLOT..end {
            let departure = sums[class_slot] - means[class_slot] * weight;
            spread += curvatures[class_slot] * departure * departure;
        }
        spread
    }

    /// The greatest bound on a side that has one of `starts` and the first few of `entries`, but
    /// more than `skipped` of them.
    pub fn highest<'e, L: Label>(
        &self,
        &sorted: &SortedColumn<L>,
        entries: impl Entries<'e>,
        starts: &[S],
        skipped: usize,
    ) -> f64 {
        if !Self::ONE_LANE {
            let from = |start| self.highest_by_class(sorted, entries.clone(), start, skipped);
            return starts.iter().map(from).fold(0.0, f64::max);
        }
        let (mean, curvature) =
            (self.means.as_ref()[FIRST_SLOT], self.curvatures.as_ref()[FIRST_SLOT]);
        let (mut weight, mut first) = (0.0, 0.0);
        let step = move |entry: &Entry| {
            let [row_weight, class_slot] = sorted.weight_and_first_lane(entry);
            (weight, first) = (weight + row_weight, first + class_slot);
            [weight, first]
        };
        let starts: SmallVec<[_; 2]> =
            starts.iter().map(|start| [start.weight(), start.as_ref()[FIRST_SLOT]]).collect();
        let spread = move |weight: f64, first: f64| curvature * (first - mean * weight).powi(2);
        self.highest_of(entries, skipped, &starts, step, spread)
    }

    /// With the square multiplied out, a row changes only a few sums, however many classes there are.
    fn highest_by_class<'e, L: Label>(
        &self,
        sorted: SortedColumn<L>,
        entries: impl Entries<'e>,
        start: &S,
        skipped: usize,
    ) -> f64 {
        let [means, curvatures, class_slots] =
            [&self.means, &self.curvatures, start].map(|sums| &sums.as_ref()[FIRST_SLOT..]);
        let priced = |a: &[f64], b: &[f64]| {
            (0..curvatures.len())
                .map(|class_slot| curvatures[class_slot] * a[class_slot] * b[class_slot])
                .sum::<f64>()
        };
        let of_class = |&ClassSlot { class_slot, weight, .. }: &ClassSlot| {
            let linear = 2.0 * weight * curvatures[class_slot];
            Terms {
                seen: L::Bin::default(),
                weight,
                square: weight * weight * curvatures[class_slot],
                cross: linear * class_slots[class_slot],
                product: linear * means[class_slot],
            }
        };
        let mut classes: SmallVec<[_; 16]> = sorted.places.iter().map(of_class).collect();
        let classes = classes.as_mut_slice();
        let (mut weight, mut squares, mut products) =
            (start.weight(), priced(class_slots, class_slots), 2.0 * priced(class_slots, means));
        let step = move |entry: &Entry| {
            let label = sorted.label(entry);
            let (class, bin) = (&mut classes[label.class()], label.bin(0.0));
            squares += bin.weight()
                * (class.cross + class.square * (2.0 * class.seen.weight() + bin.weight()));
            products += bin.weight() * class.product;
            weight += bin.weight() * class.weight;
            class.seen.add(bin);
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
        with_avx2(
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
