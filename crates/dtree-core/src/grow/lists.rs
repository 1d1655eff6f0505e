//! Divides a node's sorted lists among its children, so that numbers are sorted only once.

use crate::data::encode::Entry;
use crate::tree::deal::Deal;

const SECOND: u32 = 1 << 31;

/// Sees some rows of a block, the block's offset, their child, and the first one's new position.
type Visit<'a> = dyn FnMut(&[u32], usize, u32, u32) + 'a;

/// Where each row of a node lands.
pub struct Moves {
    sizes: Vec<usize>,
    places: Places,
}

enum Places {
    /// Every row goes to one of two children: by old position, the new one and the `SECOND` bit.
    Two(Vec<u32>),
    /// The children and new positions of old position `i` are `targets[starts[i]..starts[i + 1]]`.
    Many { starts: Vec<u32>, targets: Vec<(u32, u32)> },
}

impl Moves {
    /// `blocks` has each block's offset in the node and its deal.
    pub fn new(blocks: &[(usize, Deal)], rows: usize, children: usize) -> Self {
        let hands =
            |child| blocks.iter().map(move |(offset, deal)| (*offset, deal.hand(child).positions));
        let sizes: Vec<usize> =
            (0..=children).map(|child| hands(child).map(|(_, hand)| hand.len()).sum()).collect();
        let each_move = |visit: &mut Visit| {
            for child in 0..children {
                let mut first = 0;
                for (offset, hand) in hands(child) {
                    visit(hand, offset, child as u32, first);
                    first += hand.len() as u32;
                }
            }
        };
        if children == 2 && sizes[0] + sizes[1] == rows && sizes[2] == 0 {
            let mut places = vec![0; rows];
            each_move(&mut |from, offset, child, first| {
                let places = &mut places[offset..];
                from.iter()
                    .zip(first + child * SECOND..)
                    .for_each(|(&old, new)| places[old as usize] = new);
            });
            return Self { sizes, places: Places::Two(places) };
        }
        let mut starts = vec![0; rows + 1];
        each_move(&mut |from, offset, _, _| {
            from.iter().for_each(|&old| starts[offset + old as usize] += 1)
        });
        (1..=rows).for_each(|row| starts[row] += starts[row - 1]);
        // Each entry is now a row's end, and moves back to its start as the row is filled in.
        let mut targets = vec![(0, 0); starts[rows] as usize];
        each_move(&mut |from, offset, child, first| {
            for (&old, new) in from.iter().zip(first..) {
                starts[offset + old as usize] -= 1;
                targets[starts[offset + old as usize] as usize] = (child, new);
            }
        });
        Self { sizes, places: Places::Many { starts, targets } }
    }

    /// Each child's list.
    pub fn apply(&self, mut list: Vec<Entry>) -> smallvec::SmallVec<[Vec<Entry>; 2]> {
        match &self.places {
            Places::Two(places) => {
                // The larger child keeps the memory.
                let (places, smaller) =
                    (places.as_slice(), usize::from(self.sizes[1] < self.sizes[0]));
                let taken = extract(&mut list, self.sizes[smaller], |Entry { code, row }| {
                    let place = places[row as usize];
                    (Entry { code, row: place & !SECOND }, (place / SECOND) as usize == smaller)
                });
                if smaller == 0 { [taken, list] } else { [list, taken] }.into()
            }
            Places::Many { starts, targets } => {
                let mut lists: Vec<Vec<Entry>> =
                    self.sizes.iter().map(|&size| Vec::with_capacity(size)).collect();
                for Entry { code, row } in list {
                    for &(child, row) in
                        &targets[starts[row as usize] as usize..starts[row as usize + 1] as usize]
                    {
                        lists[child as usize].push(Entry { code, row });
                    }
                }
                lists.into()
            }
        }
    }
}

/// Rewrites each item and takes out those marked true, of which there are at most `most`. Both
/// parts keep their order, and there is no branch to mispredict.
#[inline]
fn extract<T: Copy + Default>(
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
