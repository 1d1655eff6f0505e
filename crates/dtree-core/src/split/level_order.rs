//! Orders of a column's levels, along which a good subset is a prefix.
//!
//! Levels are sorted by a key that is first rounded, so that equal levels stay in level order
//! whatever the rounding of their sums. The exact rule is in `docs/algorithms/cart.md`, under
//! "Subsets".

use crate::histogram::level_stats::{LevelStats, Sequence};
use crate::stats::split_stats::{FIRST_SLOT, ManySlots, SplitStats, WEIGHT};
use crate::util::rounding::round_to_fixed;

/// Keys are rounded to this many binary places.
const KEY_BITS: u32 = 36;
/// The low bits of a sort word, which hold the level's index.
const LEVEL_BITS: u32 = 26;
const POWER_ITERATIONS: usize = 4;

/// An order of the levels present. Each word has a level's key above its index, and they ascend.
#[derive(Default)]
pub struct LevelOrder(Vec<i64>);

impl LevelOrder {
    /// The index of the level at `rank` in this order.
    #[inline]
    pub fn level(&self, rank: usize) -> usize {
        (self.0[rank] & ((1 << LEVEL_BITS) - 1)) as usize
    }

    /// `levels` in this order, as a scan reads them.
    pub fn of<'a>(&'a self, levels: &'a LevelStats) -> impl Sequence + 'a {
        OrderedLevels { order: self, levels }
    }

    /// Orders `levels` by `key`, which must lie between -2 and 2.
    #[inline]
    fn sort_by<S: SplitStats>(&mut self, levels: &LevelStats, key: impl Fn(&[f64]) -> f64) {
        let word = |(level, sums)| {
            let (_, fixed_point) = round_to_fixed::<KEY_BITS>(key(sums));
            fixed_point << LEVEL_BITS | level as i64
        };
        self.0.clear();
        self.0.extend(levels.iter::<S>().enumerate().map(word));
        self.0.sort_unstable();
    }

    /// Orders `levels` by the share of the class in `slot`.
    pub fn by_share<S: SplitStats>(&mut self, levels: &LevelStats, slot: usize) {
        self.sort_by::<S>(levels, |sums| sums[FIRST_SLOT + slot] / sums[WEIGHT]);
    }

    /// Orders `levels` by mean response. `deviation` is the node's standard deviation.
    pub fn by_mean<S: SplitStats>(&mut self, levels: &LevelStats, deviation: f64) {
        let mean = |sums: &[f64]| sums[FIRST_SLOT] / sums[WEIGHT];
        let widen =
            |scale: f64, sums| if mean(sums).abs() > scale { mean(sums).abs() } else { scale };
        let inverse_scale = 1.0 / levels.iter::<S>().fold(deviation, widen);
        self.sort_by::<S>(levels, |sums| mean(sums) * inverse_scale);
    }

    /// Orders `levels` by how far their class shares lie from the `node`'s along `direction`.
    pub fn by_direction<S: SplitStats>(
        &mut self,
        levels: &LevelStats,
        node: &[f64],
        direction: &[f64],
    ) {
        let centre = project(node, direction);
        self.sort_by::<S>(levels, |sums| project(sums, direction) - centre);
    }
}

/// The dot product of a set's class shares with `direction`.
#[inline]
fn project(sums: &[f64], direction: &[f64]) -> f64 {
    sums[FIRST_SLOT..].iter().zip(direction).map(|(slot, component)| slot * component).sum::<f64>()
        / sums[WEIGHT]
}

/// The first principal component of the levels' class shares (Coppersmith, Hong and Hosking, 1999).
/// It is found by power iteration, from the level that differs most from the node. It is zero if no
/// level differs by more than `tolerance`.
pub fn principal_direction<S: SplitStats>(
    levels: &LevelStats,
    node: &[f64],
    tolerance: f64,
) -> ManySlots {
    let shares: ManySlots = node[FIRST_SLOT..].iter().map(|slot| slot / node[WEIGHT]).collect();
    let shares = shares.as_slice();
    // A level's weight times the departure of its shares from the node's.
    let departure =
        |sums: &[f64], slot: usize| sums[FIRST_SLOT + slot] - shares[slot] * sums[WEIGHT];
    let spread = |sums: &[f64]| {
        (0..shares.len()).map(|slot| departure(sums, slot).powi(2)).sum::<f64>() / sums[WEIGHT]
    };
    let spreads: smallvec::SmallVec<[f64; 32]> = levels.iter::<S>().map(spread).collect();
    let widest = spreads.iter().copied().fold(0.0, f64::max);
    let Some(start) =
        spreads.iter().position(|&spread| spread >= (1.0 - 1e-9) * widest && widest > tolerance)
    else {
        return ManySlots::zeros(shares.len());
    };
    let mut direction: ManySlots =
        (0..shares.len()).map(|slot| departure(levels.sums::<S>(start), slot)).collect();
    for _ in 0..POWER_ITERATIONS {
        let centre = project(node, &direction);
        let mut next = ManySlots::zeros(shares.len());
        let from = direction.as_slice();
        let to = next.as_mut_slice();
        for sums in levels.iter::<S>() {
            let along = project(sums, from) - centre;
            to.iter_mut()
                .enumerate()
                .for_each(|(slot, component)| *component += along * departure(sums, slot));
        }
        let length = to.iter().map(|component| component * component).sum::<f64>().sqrt();
        to.iter_mut().for_each(|component| *component /= length);
        direction = next;
    }
    direction
}

struct OrderedLevels<'a> {
    order: &'a LevelOrder,
    levels: &'a LevelStats,
}

impl Sequence for OrderedLevels<'_> {
    fn len(&self) -> usize {
        self.order.0.len()
    }

    #[inline]
    fn code(&self, rank: usize) -> u32 {
        rank as u32
    }

    #[inline]
    fn add_to<S: SplitStats>(&self, rank: usize, sums: &mut S) {
        self.levels.add_to(self.order.level(rank), sums);
    }
}
