//! Divides a node's sorted lists among its children, so that numbers are sorted only once.
//!
//! A list has an entry for each row, in order of value. Handing the entries to the children in that
//! order leaves each child's list sorted, as in SPRINT (Shafer, Agrawal and Mehta, 1996). An entry
//! names its row by position in the node, so a [`RowRemap`] gives each row's child and its position
//! there.

use std::borrow::Cow;

use crate::dataset::rank::Entry;
use crate::model::row_partition::RowPartition;
use crate::util::simd::with_avx2;

/// The bit of a new position that marks a row of the second child.
const SECOND_CHILD: u32 = 1 << 31;

/// A callback for the rows that one block gives one child. It takes their positions in the block,
/// the block's offset in the node, the child, and the first row's position in the child.
type VisitRows<'a> = dyn FnMut(&[u32], usize, u32, u32) + 'a;

/// The child and the new position of each row of a node.
pub struct RowRemap {
    /// The number of rows in each child, and last the number that stop at the node.
    sizes: Vec<usize>,
    table: RemapTable,
}

enum RemapTable {
    /// Every row goes to one of two children. Each old position has the new one, with the
    /// [`SECOND_CHILD`] bit.
    Binary(Vec<u32>),
    /// The same for a large node, as a bit for each row. A new position is the number of earlier
    /// rows that go the same way. This takes a sixteenth of the memory, and so stays in the cache.
    Ranked(Vec<RankWord>),
    /// A row may go to any number of children. Those of old position `i`, with its new positions,
    /// are `targets[starts[i]..starts[i + 1]]`.
    General { starts: Vec<u32>, targets: Vec<(u32, u32)> },
}

/// Where 32 consecutive rows go.
#[derive(Clone, Copy, Default)]
struct RankWord {
    /// A bit for each row that goes to the second child.
    goes_second: u32,
    /// The number of earlier rows that go to the second child.
    before: u32,
}

impl RowRemap {
    /// `blocks` has each block's offset in the node, and where its rows go. `is_ranked` asks for
    /// [`RemapTable::Ranked`], which needs each child's rows to have kept their order.
    pub fn new(
        blocks: &[(usize, RowPartition)],
        rows: usize,
        children: usize,
        is_ranked: bool,
    ) -> Self {
        let rows_of = |child| {
            blocks
                .iter()
                .map(move |(offset, partition)| (*offset, partition.child_rows(child).positions))
        };
        let sizes: Vec<usize> = (0..=children)
            .map(|child| rows_of(child).map(|(_, child_rows)| child_rows.len()).sum())
            .collect();
        let each_move = |visit: &mut VisitRows| {
            for child in 0..children {
                let mut first = 0;
                for (offset, child_rows) in rows_of(child) {
                    visit(child_rows, offset, child as u32, first);
                    first += child_rows.len() as u32;
                }
            }
        };
        let is_binary = children == 2 && sizes[0] + sizes[1] == rows && sizes[2] == 0;
        if is_binary && is_ranked {
            let mut words = vec![RankWord::default(); rows.div_ceil(32)];
            let mut before = 0;
            for (offset, child_rows) in rows_of(1) {
                let rows = child_rows.iter().map(|&position| offset + position as usize);
                rows.for_each(|row| words[row / 32].goes_second |= 1 << (row % 32));
            }
            for word in &mut words {
                word.before = before;
                before += word.goes_second.count_ones();
            }
            return Self { sizes, table: RemapTable::Ranked(words) };
        }
        if is_binary {
            let mut positions = vec![0; rows];
            each_move(&mut |from, offset, child, first| {
                let positions = &mut positions[offset..];
                from.iter()
                    .zip(first + child * SECOND_CHILD..)
                    .for_each(|(&old, new)| positions[old as usize] = new);
            });
            return Self { sizes, table: RemapTable::Binary(positions) };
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
        Self { sizes, table: RemapTable::General { starts, targets } }
    }

    /// Divides `list` into a sorted list for each child.
    pub fn apply(&self, list: Cow<[Entry]>) -> smallvec::SmallVec<[Vec<Entry>; 2]> {
        match &self.table {
            RemapTable::Binary(positions) => {
                self.apply_binary(list, positions, |positions, row| {
                    let position = positions[row as usize];
                    (position & !SECOND_CHILD, position >= SECOND_CHILD)
                })
            }
            RemapTable::Ranked(words) => self.apply_binary(list, words, |words, row| {
                let RankWord { goes_second, before } = words[row as usize / 32];
                let in_second = before + (goes_second & ((1 << (row % 32)) - 1)).count_ones();
                let is_second = goes_second >> (row % 32) & 1 == 1;
                (std::hint::select_unpredictable(is_second, in_second, row - in_second), is_second)
            }),
            RemapTable::General { starts, targets } => {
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

    /// Divides `list` between two children. `locate` gives a row's new position, and whether it
    /// goes to the second. Every entry is written to both lists and only one advances, which leaves
    /// no branch to mispredict. The larger child keeps the list's memory.
    #[inline(always)]
    fn apply_binary<T>(
        &self,
        list: Cow<[Entry]>,
        table: &[T],
        locate: impl Fn(&[T], u32) -> (u32, bool),
    ) -> smallvec::SmallVec<[Vec<Entry>; 2]> {
        let second_is_smaller = self.sizes[1] < self.sizes[0];
        let small = self.sizes[0].min(self.sizes[1]);
        let large = self.sizes[0].max(self.sizes[1]);
        let mut smaller = vec![Entry::default(); small + 1];
        let mut larger = list.into_owned();
        let from = larger.as_mut_slice();
        let to = smaller.as_mut_slice();
        with_avx2(
            #[inline(always)]
            move || {
                let mut count = 0;
                for index in 0..from.len() {
                    let (row, is_second) = locate(table, from[index].row());
                    let entry = Entry::new(from[index].code(), row);
                    from[index - count] = entry;
                    to[count] = entry;
                    count += usize::from(is_second == second_is_smaller);
                }
            },
        );
        smaller.truncate(small);
        larger.truncate(large);
        if second_is_smaller { [larger, smaller] } else { [smaller, larger] }.into()
    }
}
