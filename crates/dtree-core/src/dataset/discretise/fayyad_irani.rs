//! Fayyad and Irani's rule: cut where entropy falls most, and so on each side, while a cut pays
//! for its own description.
//!
//! Where classes alternate, as day and night do, each cut takes only one run off an end. Scoring
//! every level again for each cut would take quadratic time, so the search steps over blocks of
//! levels in which no cut can beat the best so far.

use std::borrow::Cow;
use std::ops::Range;

use crate::stats::criterion::{Criterion, Entropy, entropy};
use crate::stats::node_stats::TIE;
use crate::{Control, Result};

/// A block is made of `2^TIER_BITS` blocks of the tier below.
const TIER_BITS: u32 = 2;

/// The levels after which a column is cut, ascending. `weights` has a row for each level and a
/// column for each class, and adds up to the number of rows.
pub fn cuts(weights: &[f64], classes: usize, control: &Control) -> Result<Vec<u32>> {
    let blocks = BlockSums::new(weights, classes);
    let mut ends = Vec::new();
    let mut pending = Vec::from_iter(std::iter::once(0..weights.len() / classes));
    while let Some(range) = pending.pop() {
        control.check()?;
        if let Some(end) = worthwhile_cut(&blocks, range.clone()) {
            ends.push(end as u32);
            pending.extend([range.start..end + 1, end + 1..range.end]);
        }
    }
    ends.sort_unstable();
    Ok(ends)
}

/// The class weights of single levels, of aligned blocks of 4, of 16, and so on. Unlike running
/// totals, they give the sum of a range without a subtraction, which would lose small weights.
struct BlockSums<'a> {
    tiers: Vec<Cow<'a, [f64]>>,
    classes: usize,
}

impl<'a> BlockSums<'a> {
    fn new(weights: &'a [f64], classes: usize) -> Self {
        let next_tier = |tier: &Cow<[f64]>| {
            let groups = tier.chunks_exact(classes << TIER_BITS);
            let mut sums = vec![0.0; groups.len() * classes];
            for (sum, group) in sums.chunks_mut(classes).zip(groups) {
                group.chunks(classes).for_each(|block| add(sum, block));
            }
            (!sums.is_empty()).then_some(sums.into())
        };
        Self { tiers: std::iter::successors(Some(weights.into()), next_tier).collect(), classes }
    }

    /// Covers `range` with blocks, upwards. `accept` sees a block's levels and class weights, and is
    /// shown its parts if it refuses. It must accept a single level.
    fn cover(&self, range: Range<usize>, mut accept: impl FnMut(Range<usize>, &[f64]) -> bool) {
        let mut start = range.start;
        while start < range.end {
            let largest = start.trailing_zeros().min((range.end - start).ilog2()) / TIER_BITS;
            for tier in (0..=largest).rev() {
                let len = 1 << (tier * TIER_BITS);
                let sums = &self.tiers[tier as usize][start / len * self.classes..];
                if accept(start..start + len, &sums[..self.classes]) {
                    start += len;
                    break;
                }
            }
        }
    }

    fn sum(&self, range: Range<usize>) -> Vec<f64> {
        let mut sum = vec![0.0; self.classes];
        self.cover(range, |_, block| {
            add(&mut sum, block);
            true
        });
        sum
    }
}

fn add(sum: &mut [f64], weights: &[f64]) {
    sum.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
}

/// The level after which `range` is best cut, if the cut pays for its own description.
fn worthwhile_cut(blocks: &BlockSums, range: Range<usize>) -> Option<usize> {
    let whole = blocks.sum(range.clone());
    let rows: f64 = whole.iter().sum();
    let (end, gain) = best_cut(blocks, range.clone(), &whole)?;

    let present = |set: &[f64]| set.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let cost = |set: &[f64]| present(set) * entropy(set.iter().copied()) / set.iter().sum::<f64>();
    let labellings =
        present(&whole) * 3f64.log2() + (1.0 - 2.0 / 3f64.powf(present(&whole))).log2();
    let description_length = (rows - 1.0).max(1.0).log2() + labellings - cost(&whole)
        + cost(&blocks.sum(range.start..end + 1))
        + cost(&blocks.sum(end + 1..range.end));
    (gain > TIE * rows && gain > description_length).then_some(end)
}

/// The first level of `range` after which a cut gains most, and that gain.
fn best_cut(blocks: &BlockSums, range: Range<usize>, whole: &[f64]) -> Option<(usize, f64)> {
    let tolerance = TIE * whole.iter().sum::<f64>();
    let whole_entropy = entropy(whole.iter().copied());
    let mut below = vec![0.0; whole.len()];
    let mut best: Option<(usize, f64)> = None;
    blocks.cover(range.start..range.end - 1, |levels, block| {
        if levels.len() > 1 {
            let is_hopeless =
                best.is_some_and(|(_, gain)| gains_at_most(gain, whole, &below, block));
            if is_hopeless {
                add(&mut below, block);
            }
            return is_hopeless;
        }
        add(&mut below, block);
        let above = whole.iter().zip(&below).map(|(all, part)| all - part);
        let gain = whole_entropy - (entropy(below.iter().copied()) + entropy(above));
        if best.is_none_or(|(_, best_gain)| gain > best_gain + tolerance) {
            best = Some((levels.start, gain));
        }
        true
    });
    best
}

/// Whether no cut that has `below` and any part of `block` on its low side gains more than `limit`.
///
/// A cut with weights L and R on its sides gains at most W / (L·R) × Σ curvature(p) × d², where a
/// class has the share p of the whole, and d more than p·L on the low side.
fn gains_at_most(limit: f64, whole: &[f64], below: &[f64], block: &[f64]) -> bool {
    let [weight, low_weight, block_weight] =
        [whole, below, block].map(|set| set.iter().sum::<f64>());
    let mut spread = 0.0;
    for ((all, low), inside) in whole.iter().zip(below).zip(block) {
        let share = all / weight;
        let excess = low - share * low_weight;
        let most = excess + (1.0 - share) * inside;
        let least = excess - share * (block_weight - inside);
        spread += Entropy::curvature(share) * most.max(-least).powi(2);
    }
    let product = |low: f64| low * (weight - low);
    spread * weight <= limit * product(low_weight).min(product(low_weight + block_weight))
}
