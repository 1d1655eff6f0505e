//! The best division of a column's levels into two sets.
//!
//! L levels can be divided in 2^(L−1) − 1 ways. For a numeric target or two classes, the best is a
//! prefix of the levels in order of their mean or class share (Fisher, 1958; Breiman, Friedman,
//! Olshen and Stone, 1984), so one scan finds it. For more classes no such order exists. A few
//! levels are then searched exhaustively, and more along several promising orders.
//!
//! The exact rule is in `docs/algorithms/cart.md`, under "Subsets".

use smallvec::{SmallVec, smallvec};

use crate::histogram::level_stats::{LevelStats, Sequence};
use crate::split::level_order::{self, LevelOrder};
use crate::split::scan::Scan;
use crate::split::{Search, Splitter};
use crate::stats::criterion::{Criterion, remaining_weight};
use crate::stats::label::Label;
use crate::stats::split_stats::{FIRST_SLOT, ROWS, SplitStats, WEIGHT};
use crate::util::simd::with_avx2;

/// With more than two classes, every subset is tried of up to this many levels.
const MAX_EXHAUSTIVE_LEVELS: usize = 12;
/// The levels are ordered by a class's share only if the class has this many rows for each level.
const MIN_CLASS_ROWS_PER_LEVEL: f64 = 8.0;

/// A set of levels, as a bit for each level present at the node.
pub struct Subset(SmallVec<[u64; 2]>);

impl Subset {
    pub fn contains(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|bits| bits >> (index % 64) & 1 == 1)
    }
}

/// Memory that the search for a subset reuses from column to column.
#[derive(Default)]
pub struct SubsetBuffers {
    order: LevelOrder,
    /// Five figures for every subset, indexed by its bits, for the exhaustive search.
    by_subset: [Vec<f64>; 5],
}

impl<P: Splitter<L>, L: Label, C: Criterion, S: SplitStats> Search<'_, P, L, C, S> {
    /// The best subset of `levels` and its gain, if any beats the gain that `scan` starts with.
    pub fn best_subset(
        &self,
        levels: &LevelStats,
        mut scan: Scan<S>,
        buffers: &mut SubsetBuffers,
    ) -> Option<(f64, Subset)> {
        let order = &mut buffers.order;
        let total = self.total.as_ref();
        let subset = if L::REGRESSION {
            let deviation = (self.counts.stats.squares / total[WEIGHT]).sqrt();
            order.by_mean::<S>(levels, deviation);
            Self::best_prefix(&mut scan, levels, order)
        } else if self.context.classes <= 2 {
            order.by_share::<S>(levels, 0);
            Self::best_prefix(&mut scan, levels, order)
        } else if levels.len() <= MAX_EXHAUSTIVE_LEVELS {
            with_avx2(
                #[inline(always)]
                || Self::best_of_all(&mut scan, levels, &mut buffers.by_subset),
            )
        } else {
            order.by_direction::<S>(
                levels,
                total,
                &level_order::principal_direction::<S>(levels, total, self.tolerance),
            );
            let mut subset = Self::best_prefix(&mut scan, levels, order);
            for (slot, weight) in total[FIRST_SLOT..].iter().enumerate() {
                if weight / total[WEIGHT] * total[ROWS]
                    >= MIN_CLASS_ROWS_PER_LEVEL * levels.len() as f64 - 1e-6
                {
                    order.by_share::<S>(levels, slot);
                    subset = Self::best_prefix(&mut scan, levels, order).or(subset);
                }
            }
            subset
        };
        Some((scan.best_gain, subset?))
    }

    /// The best subset that is a prefix of `order`, if any beats the best gain of `scan`.
    fn best_prefix(scan: &mut Scan<S>, levels: &LevelStats, order: &LevelOrder) -> Option<Subset> {
        let empty = S::zeros(scan.whole.as_ref().len());
        let cut = scan.run::<C>(&order.of(levels), levels.len(), empty, |_, _| true)?;
        let mut bits: SmallVec<_> = smallvec![0; levels.len().div_ceil(64)];
        for level in (0..cut.index).map(|rank| order.level(rank)) {
            bits[level / 64] |= 1 << (level % 64);
        }
        Some(Subset(bits))
    }

    /// The best of all subsets, if any beats the best gain of `scan`. A subset and its complement
    /// are one split, so the last level is always left out. The work goes slot by slot, so that the
    /// loops over subsets vectorise.
    #[inline(always)]
    fn best_of_all(
        scan: &mut Scan<S>,
        levels: &LevelStats,
        buffers: &mut [Vec<f64>; 5],
    ) -> Option<Subset> {
        let whole = scan.whole.as_ref();
        let count = 1 << (levels.len() - 1);
        let [rows, weights, slot, inside, outside] = buffers.each_mut().map(|buffer| {
            buffer.resize(buffer.len().max(count), 0.0);
            &mut buffer[..count]
        });
        sum_over_subsets::<S>(levels, rows, ROWS);
        sum_over_subsets::<S>(levels, weights, WEIGHT);
        inside.fill(0.0);
        outside.fill(0.0);
        for (index, &whole_slot) in whole.iter().enumerate().skip(FIRST_SLOT) {
            sum_over_subsets::<S>(levels, slot, index);
            for subset in 0..count {
                inside[subset] += C::term(slot[subset]);
                outside[subset] += C::term(whole_slot - slot[subset]);
            }
        }
        // The slots have been summed, so their buffer is free for the scores.
        let proxy_scores = slot;
        for subset in 0..count {
            let rows = rows[subset];
            let weight = weights[subset];
            let allowed = (rows >= scan.min_rows)
                & (whole[ROWS] - rows >= scan.min_rows)
                & (weight >= scan.min_weight)
                & (whole[WEIGHT] - weight >= scan.min_weight);
            let proxy_score = C::proxy_score_of_both(
                [inside[subset], outside[subset]],
                [weight, remaining_weight(whole[WEIGHT], weight)],
            );
            proxy_scores[subset] = if allowed { proxy_score } else { f64::NEG_INFINITY };
        }
        // Ties go to the first subset in Gray-code order, as they do in rpart.
        let mut to_beat = C::proxy_score(whole) + scan.best_gain + scan.margin;
        let mut best = None;
        if !proxy_scores.iter().fold(false, |any, &proxy_score| any | (proxy_score > to_beat)) {
            return None;
        }
        for subset in (1..count).map(|step| step ^ (step >> 1)) {
            if proxy_scores[subset] > to_beat {
                to_beat = proxy_scores[subset] + scan.margin;
                best = Some(subset);
            }
        }
        scan.best_gain = proxy_scores[best?] - C::proxy_score(whole);
        Some(Subset(smallvec![best? as u64]))
    }
}

/// Writes into `sums`, for every subset that leaves out the last level, the total of its levels'
/// sums at `index`. Each subset adds one level to a subset that is already summed.
#[inline(always)]
fn sum_over_subsets<S: SplitStats>(levels: &LevelStats, sums: &mut [f64], index: usize) {
    sums[0] = 0.0;
    for level in 0..levels.len() - 1 {
        let term = levels.sums::<S>(level)[index];
        let (without, with) = sums.split_at_mut(1 << level);
        for (with, without) in with.iter_mut().zip(&*without) {
            *with = without + term;
        }
    }
}
