//! The best division of a column's levels into two sets.

use smallvec::{SmallVec, smallvec};

use crate::histogram::level_stats::{LevelStats, Sequence};
use crate::split::orders::{self, Order};
use crate::split::scan::Scan;
use crate::split::{Search, Splitter};
use crate::stats::criterion::{Criterion, FIRST_SLOT, ROWS, SplitStats, WEIGHT, rest_of};
use crate::stats::label::Label;
use crate::util::simd::with_avx2;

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

impl<P: Splitter<L>, L: Label, C: Criterion, S: SplitStats> Search<'_, P, L, C, S> {
    pub fn best_subset(
        &self,
        levels: &LevelStats,
        mut scan: Scan<S>,
        buffers: &mut Buffers,
    ) -> Option<(f64, Subset)> {
        let (order, total) = (&mut buffers.order, self.total.as_ref());
        let subset = if L::REGRESSION {
            let deviation = (self.counts.stats.squares / total[WEIGHT]).sqrt();
            order.by_mean::<S>(levels, deviation);
            Self::best_prefix(&mut scan, levels, order)
        } else if self.context.classes <= 2 {
            order.by_share::<S>(levels, 0);
            Self::best_prefix(&mut scan, levels, order)
        } else if levels.len() <= EXHAUSTIVE_LEVELS {
            with_avx2(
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
            for (class_slot, weight) in total[FIRST_SLOT..].iter().enumerate() {
                if weight / total[WEIGHT] * total[ROWS]
                    >= ROWS_TO_ORDER * levels.len() as f64 - 1e-6
                {
                    order.by_share::<S>(levels, class_slot);
                    subset = Self::best_prefix(&mut scan, levels, order).or(subset);
                }
            }
            subset
        };
        Some((scan.best_gain, subset?))
    }

    fn best_prefix(scan: &mut Scan<S>, levels: &LevelStats, order: &Order) -> Option<Subset> {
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
        levels: &LevelStats,
        buffers: &mut [Vec<f64>; 5],
    ) -> Option<Subset> {
        let (whole, count) = (scan.whole.as_ref(), 1 << (levels.len() - 1));
        let [rows, weights, class_slot, inside, outside] = buffers.each_mut().map(|buffer| {
            buffer.resize(buffer.len().max(count), 0.0);
            &mut buffer[..count]
        });
        sum_over_subsets::<S>(levels, rows, ROWS);
        sum_over_subsets::<S>(levels, weights, WEIGHT);
        inside.fill(0.0);
        outside.fill(0.0);
        for (index, &all) in whole.iter().enumerate().skip(FIRST_SLOT) {
            sum_over_subsets::<S>(levels, class_slot, index);
            for subset in 0..count {
                inside[subset] += C::term(class_slot[subset]);
                outside[subset] += C::term(all - class_slot[subset]);
            }
        }
        let proxy_scores = class_slot;
        for subset in 0..count {
            let (rows, weight) = (rows[subset], weights[subset]);
            let allowed = (rows >= scan.min_rows)
                & (whole[ROWS] - rows >= scan.min_rows)
                & (weight >= scan.min_weight)
                & (whole[WEIGHT] - weight >= scan.min_weight);
            let proxy_score = C::proxy_score_of_both(
                [inside[subset], outside[subset]],
                [weight, rest_of(whole[WEIGHT], weight)],
            );
            proxy_scores[subset] = if allowed { proxy_score } else { f64::NEG_INFINITY };
        }
        // rpart meets subsets in Gray-code order, which settles its ties.
        let (mut to_beat, mut best) = (C::proxy_score(whole) + scan.best_gain + scan.margin, None);
        if !proxy_scores.iter().fold(false, |any, &proxy_score| any | (proxy_score > to_beat)) {
            return None;
        }
        for subset in (1..count).map(|step| step ^ (step >> 1)) {
            if proxy_scores[subset] > to_beat {
                (to_beat, best) = (proxy_scores[subset] + scan.margin, Some(subset));
            }
        }
        scan.best_gain = proxy_scores[best?] - C::proxy_score(whole);
        Some(Subset(smallvec![best? as u64]))
    }
}

/// Writes the sum at `index` of every subset that leaves out the last level.
#[inline(always)]
fn sum_over_subsets<S: SplitStats>(levels: &LevelStats, sums: &mut [f64], index: usize) {
    sums[0] = 0.0;
    for level in 0..levels.len() - 1 {
        let (term, (without, with)) =
            (levels.sums::<S>(level)[index], sums.split_at_mut(1 << level));
        for (with, without) in with.iter_mut().zip(&*without) {
            *with = without + term;
        }
    }
}
