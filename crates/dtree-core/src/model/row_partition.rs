//! Partitions rows among a split's children, by their outcomes.
//!
//! It is a stable counting sort of the rows' positions, with a faster path for two children.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::util::simd::with_avx2;

/// The outcome of a row that goes down every branch.
pub const FRACTIONAL: u32 = u32::MAX;
/// The outcome of a row that ends at the node.
pub const STOP: u32 = u32::MAX - 1;

/// The rows of each child, and then those that stop, as ranges of one buffer.
pub struct RowPartition {
    positions: Vec<u32>,
    shares: Vec<f64>,
    ranges: SmallVec<[Range<usize>; 3]>,
}

/// The rows that one child gets.
#[derive(Clone, Copy)]
pub struct ChildRows<'a> {
    /// Their positions among the parent's rows; ascending, until [`RowPartition::fill_gaps`].
    pub positions: &'a [u32],
    /// How much of each row is here; empty if none was divided.
    pub shares: &'a [f64],
}

impl RowPartition {
    /// Partitions rows by their `outcomes`. `child_shares` gives each child's share of a
    /// `FRACTIONAL` row, and is called only if there is one.
    pub fn new(outcomes: &[u32], children: usize, child_shares: impl FnOnce() -> Vec<f64>) -> Self {
        let greatest = with_avx2(
            #[inline(always)]
            || outcomes.iter().fold(0, |most, &outcome| outcome.max(most)),
        );
        match greatest {
            0 | 1 if children == 2 => with_avx2(
                #[inline(always)]
                || Self::in_two(outcomes),
            ),
            FRACTIONAL => Self::fractional(outcomes, &child_shares()),
            _ => Self::whole(outcomes, children),
        }
    }

    /// The rows of `child`. The index after the last child's gives the rows that stop.
    #[inline]
    pub fn child_rows(&self, child: usize) -> ChildRows<'_> {
        let range = self.ranges[child].clone();
        ChildRows {
            positions: &self.positions[range.clone()],
            shares: self.shares.get(range).unwrap_or_default(),
        }
    }

    /// Whether any row was divided among the children.
    pub fn is_fractional(&self) -> bool {
        !self.shares.is_empty()
    }

    /// Lets `child` take over its parent's memory: its last rows move into the gaps that the other
    /// children's rows leave. Returns those moves, as `(to, from)`, and puts the child's positions
    /// in the new order. No row may be divided.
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

    /// Partitions outcomes of 0 and 1, eight at a time, with no branch to mispredict. Each step
    /// writes eight positions for both children. The excess is overwritten, or lands in padding.
    #[inline(always)]
    fn in_two(outcomes: &[u32]) -> Self {
        let second = outcomes.len() - outcomes.iter().sum::<u32>() as usize + 8;
        let mut positions = vec![0; outcomes.len() + 16];
        let mut ends = [0, second];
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

    /// Partitions rows of which none is divided. Each row's rank within its child is noted while
    /// the children are counted, so that no write waits for the one before it.
    fn whole(outcomes: &[u32], children: usize) -> Self {
        let mut sizes: SmallVec<[u32; 64]> = smallvec![0; children + 1];
        let sizes = sizes.as_mut_slice();
        let child_of = |&outcome| children.min(outcome as usize);
        let rank = |child: usize| {
            sizes[child] += 1;
            sizes[child] - 1
        };
        let ranks: Vec<u32> = outcomes.iter().map(child_of).map(rank).collect();
        let mut partition = Self::with_sizes(sizes.iter().map(|&size| size as usize));
        let ranges = partition.ranges.as_slice();
        let positions = partition.positions.as_mut_slice();
        for ((child, rank), position) in outcomes.iter().map(child_of).zip(ranks).zip(0..) {
            positions[ranges[child].start + rank as usize] = position;
        }
        partition
    }

    /// Partitions rows of which some go to every child that has a share.
    fn fractional(outcomes: &[u32], child_shares: &[f64]) -> Self {
        let divided = outcomes.iter().filter(|&&outcome| outcome == FRACTIONAL).count();
        let receivers =
            || child_shares.iter().copied().enumerate().filter(|&(_, share)| share > 0.0);
        let mut sizes: SmallVec<[usize; 32]> = smallvec![0; child_shares.len() + 1];
        let whole = outcomes.iter().filter(|&&outcome| outcome != FRACTIONAL);
        whole.for_each(|&outcome| sizes[child_shares.len().min(outcome as usize)] += 1);
        receivers().for_each(|(child, _)| sizes[child] += divided);
        let mut partition = Self::with_sizes(sizes.into_iter());
        partition.shares = vec![0.0; partition.positions.len()];
        let ranges = partition.ranges.as_mut_slice();
        ranges.iter_mut().for_each(|range| range.end = range.start);
        for (&outcome, position) in outcomes.iter().zip(0..) {
            let mut send = |(child, share): (usize, f64)| {
                let end = ranges[child].end;
                ranges[child].end += 1;
                partition.positions[end] = position;
                partition.shares[end] = share;
            };
            match outcome {
                FRACTIONAL => receivers().for_each(send),
                child => send((child_shares.len().min(child as usize), 1.0)),
            }
        }
        partition
    }

    /// A partition into ranges of these `sizes`, whose positions are yet to be written.
    #[inline]
    fn with_sizes(sizes: impl Iterator<Item = usize>) -> Self {
        let mut len = 0;
        let next_range = |size| {
            len += size;
            len - size..len
        };
        let ranges = sizes.map(next_range).collect();
        Self { positions: vec![0; len], shares: Vec::new(), ranges }
    }
}

impl ChildRows<'_> {
    /// The positions, as indices.
    #[inline]
    pub fn indices(self) -> impl ExactSizeIterator<Item = usize> {
        self.positions.iter().map(|&position| position as usize)
    }
}

/// Appends the eight rows from `first` on to two children. Bit `i` of `sides[child]` is set if row
/// `first + i` goes to that child.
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
    let mut table = [[0; 8]; 256];
    let mut byte = 0usize;
    while byte < 256 {
        let mut bits = byte;
        let mut found = 0;
        while bits != 0 {
            table[byte][found] = bits.trailing_zeros() as u8;
            bits &= bits - 1;
            found += 1;
        }
        byte += 1;
    }
    table
};
