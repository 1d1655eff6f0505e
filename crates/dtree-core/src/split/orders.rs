//! Orders of a column's levels along which a good subset is a prefix.

use crate::histogram::level_stats::{LevelStats, Sequence};
use crate::stats::criterion::{FIRST_SLOT, ManySlots, SplitStats, WEIGHT};

/// Keys are rounded to this many binary places, so that rounding errors cannot reorder equal levels.
const KEY_BITS: u32 = 36;
const LEVEL_BITS: u32 = 26;
const POWER_STEPS: usize = 4;

/// Each level's key and position in one word, ascending.
#[derive(Default)]
pub struct Order(Vec<i64>);

impl Order {
    #[inline]
    pub fn level(&self, rank: usize) -> usize {
        (self.0[rank] & ((1 << LEVEL_BITS) - 1)) as usize
    }

    pub fn of<'a>(&'a self, levels: &'a LevelStats) -> impl Sequence + 'a {
        Ordered { order: self, levels }
    }

    /// `key` lies between -2 and 2.
    #[inline]
    fn sort_by<S: SplitStats>(&mut self, levels: &LevelStats, key: impl Fn(&[f64]) -> f64) {
        // Adding this leaves the rounded key in the low bits of the float.
        const ROUNDER: f64 = (3u64 << (51 - KEY_BITS)) as f64;
        let word =
            |(level, sums)| ((key(sums) + ROUNDER).to_bits() << LEVEL_BITS) as i64 | level as i64;
        self.0.clear();
        self.0.extend(levels.iter::<S>().enumerate().map(word));
        self.0.sort_unstable();
    }

    /// By one class's share. With two classes this order holds the best subset.
    pub fn by_share<S: SplitStats>(&mut self, levels: &LevelStats, class_slot: usize) {
        self.sort_by::<S>(levels, |sums| sums[FIRST_SLOT + class_slot] / sums[WEIGHT]);
    }

    /// By mean response, which holds the best subset too.
    pub fn by_mean<S: SplitStats>(&mut self, levels: &LevelStats, deviation: f64) {
        let mean = |sums: &[f64]| sums[FIRST_SLOT] / sums[WEIGHT];
        let widen =
            |scale: f64, sums| if mean(sums).abs() > scale { mean(sums).abs() } else { scale };
        let shrink = 1.0 / levels.iter::<S>().fold(deviation, widen);
        self.sort_by::<S>(levels, |sums| mean(sums) * shrink);
    }

    /// By how far class shares lie from the node's along `direction`.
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

/// Class shares along `direction`.
#[inline]
fn project(sums: &[f64], direction: &[f64]) -> f64 {
    sums[FIRST_SLOT..]
        .iter()
        .zip(direction)
        .map(|(class_slot, step)| class_slot * step)
        .sum::<f64>()
        / sums[WEIGHT]
}

/// The direction in which the levels' class shares vary most (Coppersmith, Hong and Hosking).
pub fn principal_direction<S: SplitStats>(
    levels: &LevelStats,
    node: &[f64],
    tolerance: f64,
) -> ManySlots {
    let shares: ManySlots =
        node[FIRST_SLOT..].iter().map(|class_slot| class_slot / node[WEIGHT]).collect();
    let shares = shares.as_slice();
    // A level's weight times the departure of its shares from the node's.
    let pull = |sums: &[f64], class_slot: usize| {
        sums[FIRST_SLOT + class_slot] - shares[class_slot] * sums[WEIGHT]
    };
    let spread = |sums: &[f64]| {
        (0..shares.len()).map(|class_slot| pull(sums, class_slot).powi(2)).sum::<f64>()
            / sums[WEIGHT]
    };
    let spreads: smallvec::SmallVec<[f64; 32]> = levels.iter::<S>().map(spread).collect();
    let widest = spreads.iter().copied().fold(0.0, f64::max);
    let Some(start) =
        spreads.iter().position(|&spread| spread >= (1.0 - 1e-9) * widest && widest > tolerance)
    else {
        return ManySlots::zeros(shares.len());
    };
    let mut direction: ManySlots =
        (0..shares.len()).map(|class_slot| pull(levels.sums::<S>(start), class_slot)).collect();
    for _ in 0..POWER_STEPS {
        let (centre, mut next) = (project(node, &direction), ManySlots::zeros(shares.len()));
        let (from, to) = (direction.as_slice(), next.as_mut_slice());
        for sums in levels.iter::<S>() {
            let along = project(sums, from) - centre;
            to.iter_mut()
                .enumerate()
                .for_each(|(class_slot, step)| *step += along * pull(sums, class_slot));
        }
        let length = to.iter().map(|step| step * step).sum::<f64>().sqrt();
        to.iter_mut().for_each(|step| *step /= length);
        direction = next;
    }
    direction
}

struct Ordered<'a> {
    order: &'a Order,
    levels: &'a LevelStats,
}

impl Sequence for Ordered<'_> {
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
