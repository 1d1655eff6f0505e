//! The best division of a column's levels into two sets.

use smallvec::{SmallVec, smallvec};

use super::Search;
use super::orders::{self, Order};
use super::scan::Scan;
use crate::count::label::Label;
use crate::count::levels::{Levels, Sequence};
use crate::criterion::{Criterion, LANES, ROWS, Sums, WEIGHT, rest_of};
use crate::simd::widely;

/// With more than two classes, every subset of this many levels is tried.
const EXHAUSTIVE_LEVELS: usize = 12;
/// A class orders the levels only if it has this many rows for each.
const ROWS_TO_ORDER: f64 = 8.0;

/// A bit for each level present.
pub struct Subset(SmallVec<[u64; 2]>);

impl Subset {
    pub fn contains(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|bits| bits >> (index % 64) & 1 == 1)
    }
}

#[derive(Default)]
pub struct Buffers {
    order: Order,
    /// Values for every subset, indexed by its bits.
    by_subset: [Vec<f64>; 5],
}

impl<L: Label, C: Criterion, S: Sums> Search<'_, L, C, S> {
    pub(super) fn best_subset(
        &self,
        levels: &Levels,
        mut scan: Scan<S>,
        buffers: &mut Buffers,
    ) -> Option<(f64, Subset)> {
        let (order, total) = (&mut buffers.order, self.total.as_ref());
        let subset = if L::REGRESSION {
            let deviation = (self.counts.summary.squares / total[WEIGHT]).sqrt();
            order.by_mean::<S>(levels, deviation);
            Self::best_prefix(&mut scan, levels, order)
        } else if self.rules.classes <= 2 {
            order.by_share::<S>(levels, 0);
            Self::best_prefix(&mut scan, levels, order)
        } else if levels.len() <= EXHAUSTIVE_LEVELS {
            widely(
                #[inline(always)]
                || Self::best_of_all(&mut scan, levels, &mut buffers.by_subset),
            )
        } else {
            order.by_direction::<S>(
                levels,
                total,
                &orders::principal_direction::<S>(levels, total, self.tolerance),
            );
            let mut subset = Self::best_prefix(&mut scan, levels, order);
            for (lane, weight) in total[LANES..].iter().enumerate() {
                if weight / total[WEIGHT] * total[ROWS]
                    >= ROWS_TO_ORDER * levels.len() as f64 - 1e-6
                {
                    order.by_share::<S>(levels, lane);
                    subset = Self::best_prefix(&mut scan, levels, order).or(subset);
                }
            }
            subset
        };
        Some((scan.record, subset?))
    }

    fn best_prefix(scan: &mut Scan<S>, levels: &Levels, order: &Order) -> Option<Subset> {
        let none = S::zeros(scan.whole.as_ref().len());
        let place = scan.run::<C>(&order.of(levels), levels.len(), none, |_, _| true)?;
        let mut bits: SmallVec<_> = smallvec![0; levels.len().div_ceil(64)];
        for level in (0..place.index).map(|rank| order.level(rank)) {
            bits[level / 64] |= 1 << (level % 64);
        }
        Some(Subset(bits))
    }

    /// Scores all subsets that leave out the last level, a lane at a time so that the loops vectorise.
    #[inline(always)]
    fn best_of_all(
        scan: &mut Scan<S>,
        levels: &Levels,
        buffers: &mut [Vec<f64>; 5],
    ) -> Option<Subset> {
        let (whole, count) = (scan.whole.as_ref(), 1 << (levels.len() - 1));
        let [rows, weights, lane, inside, outside] = buffers.each_mut().map(|buffer| {
            buffer.resize(buffer.len().max(count), 0.0);
            &mut buffer[..count]
        });
        sum_over_subsets::<S>(levels, rows, ROWS);
        sum_over_subsets::<S>(levels, weights, WEIGHT);
        inside.fill(0.0);
        outside.fill(0.0);
        for (index, &all) in whole.iter().enumerate().skip(LANES) {
            sum_over_subsets::<S>(levels, lane, index);
            for subset in 0..count {
                inside[subset] += C::term(lane[subset]);
                outside[subset] += C::term(all - lane[subset]);
            }
        }
        let purities = lane;
        for subset in 0..count {
            let (rows, weight) = (rows[subset], weights[subset]);
            let allowed = (rows >= scan.least_rows)
                & (whole[ROWS] - rows >= scan.least_rows)
                & (weight >= scan.least_weight)
                & (whole[WEIGHT] - weight >= scan.least_weight);
            let purity = C::purity_of_both(
                [inside[subset], outside[subset]],
                [weight, rest_of(whole[WEIGHT], weight)],
            );
            purities[subset] = if allowed { purity } else { f64::NEG_INFINITY };
        }
        // rpart meets subsets in Gray-code order, which settles its ties.
        let (mut to_beat, mut best) = (C::purity(whole) + scan.record + scan.margin, None);
        if !purities.iter().fold(false, |any, &purity| any | (purity > to_beat)) {
            return None;
        }
        for subset in (1..count).map(|step| step ^ (step >> 1)) {
            if purities[subset] > to_beat {
                (to_beat, best) = (purities[subset] + scan.margin, Some(subset));
            }
        }
        scan.record = purities[best?] - C::purity(whole);
        Some(Subset(smallvec![best? as u64]))
    }
}

/// Writes the sum at `index` of every subset that leaves out the last level.
#[inline(always)]
fn sum_over_subsets<S: Sums>(levels: &Levels, sums: &mut [f64], index: usize) {
    sums[0] = 0.0;
    for level in 0..levels.len() - 1 {
        let (term, (without, with)) =
            (levels.sums::<S>(level)[index], sums.split_at_mut(1 << level));
        for (with, without) in with.iter_mut().zip(&*without) {
            *with = without + term;
        }
    }
}
