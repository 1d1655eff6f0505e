//! Deals rows out among a split's children, by their outcomes.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::util::simd::with_avx2;

/// The outcome of a row that goes down every branch.
pub const FRACTIONAL: u32 = u32::MAX;
/// The outcome of a row that ends at the node.
pub const STOP: u32 = u32::MAX - 1;

/// A hand for each child, and then one of the rows that stop.
pub struct RowPartition {
    positions: Vec<u32>,
    shares: Vec<f64>,
    ranges: SmallVec<[Range<usize>; 3]>,
}

#[derive(Clone, Copy)]
pub struct ChildRows<'a> {
    /// Among the rows that were dealt; ascending, until [`RowPartition::fill_gaps`] is called.
    pub positions: &'a [u32],
    /// How much of each row is here; empty if none was blended.
    pub shares: &'a [f64],
}

impl RowPartition {
    /// `blend` is asked for each child's share of a `FRACTIONAL` only if a row needs it.
    pub fn new(outcomes: &[u32], children: usize, blend: impl FnOnce() -> Vec<f64>) -> Self {
        let greatest = with_avx2(
            #[inline(always)]
            || outcomes.iter().fold(0, |most, &outcome| outcome.max(most)),
        );
        match greatest {
            0 | 1 if children == 2 => with_avx2(
                #[inline(always)]
                || Self::in_two(outcomes),
            ),
            FRACTIONAL => Self::blending(outcomes, &blend()),
            _ => Self::whole(outcomes, children),
        }
    }

    #[inline]
    pub fn child_rows(&self, child: usize) -> ChildRows<'_> {
        let range = self.ranges[child].clone();
        ChildRows {
            positions: &self.positions[range.clone()],
            shares: self.shares.get(range).unwrap_or_default(),
        }
    }

    /// Whether any row was divided among the children.
    pub fn is_blended(&self) -> bool {
        !self.shares.is_empty()
    }

    /// Reorders the hand of `child` as its rows lie once its last ones are moved into the gaps that
    /// the other hands leave. Returns those moves, as `(to, from)`. No row may be blended.
    pub fn fill_gaps(&mut self, child: usize) -> Vec<(usize, usize)> {
        let kept = self.ranges[child].clone();
        let others = (0..self.ranges.len()).filter(|&other| other != child);
        let gaps = others.flat_map(|other| self.child_rows(other).indices());
        let last_rows = self.positions[kept.clone()].iter().rev().map(|&row| row as usize);
        let moves: Vec<_> = gaps.filter(|&gap| gap < kept.len()).zip(last_rows).collect();
        let positions = &mut self.positions[kept];
        positions.iter_mut().enumerate().for_each(|(row, position)| *position = row as u32);
        moves.iter().for_each(|&(to, from)| positions[to] = from as u32);
        moves
    }

    /// Eight rows at a time, with no branch to mispredict. What is written past a hand's end is
    /// written over, or lands in the room left for it.
    #[inline(always)]
    fn in_two(outcomes: &[u32]) -> Self {
        let second = outcomes.len() - outcomes.iter().sum::<u32>() as usize + 8;
        let (mut positions, mut ends) = (vec![0; outcomes.len() + 16], [0, second]);
        let bits = |outcomes: &[u32]| {
            (0..).zip(outcomes).fold(0, |bits, (bit, &side)| bits | side << bit) as u8
        };
        let (eights, rest) = outcomes.as_chunks::<8>();
        for (index, eight) in eights.iter().enumerate() {
            partition_eight(8 * index, [!bits(eight), bits(eight)], &mut positions, &mut ends);
        }
        let last = [bits(rest) ^ ((1 << rest.len()) - 1), bits(rest)];
        partition_eight(8 * eights.len(), last, &mut positions, &mut ends);
        Self { positions, shares: Vec::new(), ranges: [0..ends[0], second..ends[1], 0..0].into() }
    }

    /// Each row's rank in its hand is noted as hands are counted. Were a hand's end moved on as its
    /// rows are placed, each row would wait for the last.
    fn whole(outcomes: &[u32], children: usize) -> Self {
        let mut sizes: SmallVec<[u32; 64]> = smallvec![0; children + 1];
        let (sizes, hand_of) = (sizes.as_mut_slice(), |&outcome| children.min(outcome as usize));
        let rank = |child_rows: usize| {
            sizes[child_rows] += 1;
            sizes[child_rows] - 1
        };
        let ranks: Vec<u32> = outcomes.iter().map(hand_of).map(rank).collect();
        let mut partition = Self::with_hands(sizes.iter().map(|&size| size as usize));
        let (ranges, positions) = (partition.ranges.as_slice(), partition.positions.as_mut_slice());
        for ((child_rows, rank), position) in outcomes.iter().map(hand_of).zip(ranks).zip(0..) {
            positions[ranges[child_rows].start + rank as usize] = position;
        }
        partition
    }

    fn blending(outcomes: &[u32], blend: &[f64]) -> Self {
        let blended = outcomes.iter().filter(|&&outcome| outcome == FRACTIONAL).count();
        let receivers = || blend.iter().copied().enumerate().filter(|&(_, share)| share > 0.0);
        let mut sizes: SmallVec<[usize; 32]> = smallvec![0; blend.len() + 1];
        let placed = outcomes.iter().filter(|&&outcome| outcome != FRACTIONAL);
        placed.for_each(|&outcome| sizes[blend.len().min(outcome as usize)] += 1);
        receivers().for_each(|(child, _)| sizes[child] += blended);
        let mut partition = Self::with_hands(sizes.into_iter());
        partition.shares = vec![0.0; partition.positions.len()];
        let ranges = partition.ranges.as_mut_slice();
        ranges.iter_mut().for_each(|child_rows| child_rows.end = child_rows.start);
        for (&outcome, position) in outcomes.iter().zip(0..) {
            let mut send = |(child, share): (usize, f64)| {
                let place = ranges[child].end;
                ranges[child].end += 1;
                (partition.positions[place], partition.shares[place]) = (position, share);
            };
            match outcome {
                FRACTIONAL => receivers().for_each(send),
                child => send((blend.len().min(child as usize), 1.0)),
            }
        }
        partition
    }

    /// Hands of these `sizes`, yet to be written.
    #[inline]
    fn with_hands(sizes: impl Iterator<Item = usize>) -> Self {
        let mut len = 0;
        let child_rows = |size| {
            len += size;
            len - size..len
        };
        let ranges = sizes.map(child_rows).collect();
        Self { positions: vec![0; len], shares: Vec::new(), ranges }
    }
}

impl ChildRows<'_> {
    #[inline]
    pub fn indices(self) -> impl ExactSizeIterator<Item = usize> {
        self.positions.iter().map(|&position| position as usize)
    }
}

/// Adds to each of two hands the rows, of the eight from `first`, that its side has a bit for.
#[inline(always)]
fn partition_eight(first: usize, sides: [u8; 2], positions: &mut [u32], ends: &mut [usize; 2]) {
    for (end, rows) in ends.iter_mut().zip(sides) {
        for (position, &bit) in
            positions[*end..*end + 8].iter_mut().zip(&SET_BITS[usize::from(rows)])
        {
            *position = first as u32 + u32::from(bit);
        }
        *end += rows.count_ones() as usize;
    }
}

/// The bits that each byte has set, lowest first.
static SET_BITS: [[u8; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0usize);
    while byte < 256 {
        let (mut bits, mut place) = (byte, 0);
        while bits != 0 {
            table[byte][place] = bits.trailing_zeros() as u8;
            (bits, place) = (bits & (bits - 1), place + 1);
        }
        byte += 1;
    }
    table
};
