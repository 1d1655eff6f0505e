//! Divides a node's sorted lists among its children, so that numbers are sorted only once.

use std::borrow::Cow;

use crate::dataset::rank::Entry;
use crate::model::row_partition::RowPartition;
use crate::util::simd::with_avx2;

const SECOND: u32 = 1 << 31;

/// Sees some rows of a block, the block's offset, their child, and the first one's new position.
type Visit<'a> = dyn FnMut(&[u32], usize, u32, u32) + 'a;

/// Where each row of a node lands.
pub struct RowRemap {
    sizes: Vec<usize>,
    places: RemapTable,
}

enum RemapTable {
    /// Every row goes to one of two children: by old position, the new one and the `SECOND` bit.
    Two(Vec<u32>),
    /// The same for a large node, in a sixteenth of the room, which stays in the cache.
    Ranked(Vec<Word>),
    /// The children and new positions of old position `i` are `targets[starts[i]..starts[i + 1]]`.
    Many { starts: Vec<u32>, targets: Vec<(u32, u32)> },
}

/// Of 32 rows, a bit for each that goes to the second child; and how many before them do.
#[derive(Clone, Copy, Default)]
struct Word {
    seconds: u32,
    before: u32,
}

impl RowRemap {
    /// `blocks` has each block's offset in the node and its deal. `is_ranked` asks for the compact
    /// form, which needs every hand to be in ascending order.
    pub fn new(
        blocks: &[(usize, RowPartition)],
        rows: usize,
        children: usize,
        is_ranked: bool,
    ) -> Self {
        let ranges = |child| {
            blocks
                .iter()
                .map(move |(offset, partition)| (*offset, partition.child_rows(child).positions))
        };
        let sizes: Vec<usize> = (0..=children)
            .map(|child| ranges(child).map(|(_, child_rows)| child_rows.len()).sum())
            .collect();
        let each_move = |visit: &mut Visit| {
            for child in 0..children {
                let mut first = 0;
                for (offset, child_rows) in ranges(child) {
                    visit(child_rows, offset, child as u32, first);
                    first += child_rows.len() as u32;
                }
            }
        };
        let is_in_two = children == 2 && sizes[0] + sizes[1] == rows && sizes[2] == 0;
        if is_in_two && is_ranked {
            let (mut words, mut before) = (vec![Word::default(); rows.div_ceil(32)], 0);
            for (offset, child_rows) in ranges(1) {
                let rows = child_rows.iter().map(|&position| offset + position as usize);
                rows.for_each(|row| words[row / 32].seconds |= 1 << (row % 32));
            }
            for word in &mut words {
                (word.before, before) = (before, before + word.seconds.count_ones());
            }
            return Self { sizes, places: RemapTable::Ranked(words) };
        }
        if is_in_two {
            let mut places = vec![0; rows];
            each_move(&mut |from, offset, child, first| {
                let places = &mut places[offset..];
                from.iter()
                    .zip(first + child * SECOND..)
                    .for_each(|(&old, new)| places[old as usize] = new);
            });
            return Self { sizes, places: RemapTable::Two(places) };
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
        Self { sizes, places: RemapTable::Many { starts, targets } }
    }

    /// Each child's list.
    pub fn apply(&self, list: Cow<[Entry]>) -> smallvec::SmallVec<[Vec<Entry>; 2]> {
        match &self.places {
            RemapTable::Two(places) => self.in_two(list, places, |places, row| {
                let place = places[row as usize];
                (place & !SECOND, place >= SECOND)
            }),
            RemapTable::Ranked(words) => self.in_two(list, words, |words, row| {
                let Word { seconds, before } = words[row as usize / 32];
                let second_place = before + (seconds & ((1 << (row % 32)) - 1)).count_ones();
                let is_second = seconds >> (row % 32) & 1 == 1;
                (
                    std::hint::select_unpredictable(is_second, second_place, row - second_place),
                    is_second,
                )
            }),
            RemapTable::Many { starts, targets } => {
                let mut lists: Vec<Vec<Entry>> =
                    self.sizes.iter().map(|&size| Vec::with_capacity(size)).collect();
                for (code, row) in list.iter().map(|entry| (entry.code(), entry.row())) {
                    for &(child, row) in
                        &targets[starts[row as usize] as usize..starts[row as usize + 1] as usize]
                    {
                        lists[child as usize].push(Entry::new(code, row));
                    }
                }
                lists.into()
            }
        }
    }

    /// `place` gives a row's new position, and whether it goes to the second child. Every entry is
    /// written to both, which leaves no branch to mispredict. The larger keeps the list's memory.
    #[inline(always)]
    fn in_two<T>(
        &self,
        list: Cow<[Entry]>,
        table: &[T],
        place: impl Fn(&[T], u32) -> (u32, bool),
    ) -> smallvec::SmallVec<[Vec<Entry>; 2]> {
        let takes_second = self.sizes[1] < self.sizes[0];
        let (small, large) = (self.sizes[0].min(self.sizes[1]), self.sizes[0].max(self.sizes[1]));
        let (mut taken, mut kept) = (vec![Entry::default(); small + 1], list.into_owned());
        let (from, to) = (kept.as_mut_slice(), taken.as_mut_slice());
        with_avx2(
            #[inline(always)]
            move || {
                let mut count = 0;
                for index in 0..from.len() {
                    let (row, is_second) = place(table, from[index].row());
                    let entry = Entry::new(from[index].code(), row);
                    (from[index - count], to[count]) = (entry, entry);
                    count += usize::from(is_second == takes_second);
                }
            },
        );
        taken.truncate(small);
        kept.truncate(large);
        if takes_second { [kept, taken] } else { [taken, kept] }.into()
    }
}
