//! Sets of rows, and dealing them out among a split's children.

use crate::input::Consumer;

/// The outcome of a row that goes down every branch.
pub const BLEND: u32 = u32::MAX;
/// The outcome of a row that ends at the node.
pub const STOP: u32 = u32::MAX - 1;

/// Rows, or fragments of them.
#[derive(Clone, Default)]
pub struct Portion {
    pub rows: Vec<u32>,
    /// How much of each row is here; empty if all are whole.
    pub shares: Vec<f64>,
}

/// A portion for each child, and then the rows that stop.
pub type Portions = smallvec::SmallVec<[Portion; 3]>;

impl Portion {
    pub fn whole(rows: impl Iterator<Item = usize>) -> Self {
        Self { rows: rows.map(|row| row as u32).collect(), shares: Vec::new() }
    }

    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.rows.iter().map(|&row| row as usize)
    }

    /// Each row and its share.
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        let share = |index| self.shares.get(index).copied().unwrap_or(1.0);
        self.indices().enumerate().map(move |(index, row)| (row, share(index)))
    }

    /// Deals the rows out by their outcomes, in order. `blend` has each child's share of a `BLEND`.
    pub fn divide(&self, outcomes: &[u32], children: usize, blend: &[f64]) -> Portions {
        let mut sizes = smallvec::SmallVec::<[usize; 36]>::from_elem(0, children + 1);
        let (sizes, mut blended) = (sizes.as_mut_slice(), 0);
        for &outcome in outcomes {
            match outcome {
                BLEND => blended += 1,
                child => sizes[children.min(child as usize)] += 1,
            }
        }
        let is_whole = blended == 0 && self.shares.is_empty();
        let empty = |(child, size): (usize, &usize)| {
            let size = size + if child < children { blended } else { 0 };
            let shares = Vec::with_capacity(if is_whole { 0 } else { size });
            Self { rows: Vec::with_capacity(size), shares }
        };
        let mut all: Portions = sizes.iter().enumerate().map(empty).collect();
        let portions = all.as_mut_slice();
        if is_whole {
            for (&row, &child) in self.rows.iter().zip(outcomes) {
                portions[children.min(child as usize)].rows.push(row);
            }
            return all;
        }
        for ((row, share), &outcome) in self.iter().zip(outcomes) {
            let mut send = |child: usize, share| {
                portions[child].rows.push(row as u32);
                portions[child].shares.push(share);
            };
            if outcome == BLEND {
                let parts = blend.iter().enumerate().filter(|&(_, &part)| part > 0.0);
                parts.for_each(|(child, part)| send(child, share * part));
            } else {
                send(children.min(outcome as usize), share);
            }
        }
        all
    }
}

/// Deals whole rows, whose outcomes are all 0 or 1, as the outcomes are read.
pub struct Bisect(pub Vec<u32>);

impl Consumer<u32> for Bisect {
    type Output = Portions;

    #[inline]
    fn run(self, outcome: impl Fn(usize) -> u32) -> Portions {
        let (mut first, mut second) = (vec![0; self.0.len()], vec![0; self.0.len()]);
        let (to_first, to_second, mut firsts, mut seconds) =
            (&mut first[..], &mut second[..], 0, 0);
        // Writing to both sides leaves no branch to mispredict.
        for row in self.0 {
            let side = outcome(row as usize) as usize;
            (to_first[firsts], to_second[seconds]) = (row, row);
            firsts += 1 - side;
            seconds += side;
        }
        first.truncate(firsts);
        second.truncate(seconds);
        [first, second, Vec::new()].map(|rows| Portion { rows, shares: Vec::new() }).into()
    }
}
