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
        let Self(mut first) = self;
        let most = first.len();
        let second = extract(&mut first, most, |row| (row, outcome(row as usize) != 0));
        [first, second, Vec::new()].map(|rows| Portion { rows, shares: Vec::new() }).into()
    }
}

/// Rewrites each item and takes out those marked true, of which there are at most `most`. Both
/// parts keep their order, and there is no branch to mispredict.
#[inline]
pub fn extract<T: Copy + Default>(
    items: &mut Vec<T>,
    most: usize,
    rewrite: impl Fn(T) -> (T, bool),
) -> Vec<T> {
    let mut taken = vec![T::default(); most + 1];
    let (from, to, mut kept, mut count) = (items.as_mut_slice(), taken.as_mut_slice(), 0, 0);
    for index in 0..from.len() {
        let (item, is_taken) = rewrite(from[index]);
        (from[kept], to[count]) = (item, item);
        kept += usize::from(!is_taken);
        count += usize::from(is_taken);
    }
    items.truncate(kept);
    taken.truncate(count);
    taken
}
