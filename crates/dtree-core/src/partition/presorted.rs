//! Divides a node's sorted lists among its children, so that numbers are sorted only once.
//!
//! A list has an entry for each row, in order of value. Handing the entries to the children in that
//! order leaves each child's list sorted, as in SPRINT (Shafer, Agrawal and Mehta, 1996). An entry
//! names its row by position in the node, so a [`RowRemap`] gives each row's child and its position
//! there.

use std::borrow::Cow;

use smallvec::SmallVec;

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

    /// A row may go to any number of children. Those of old position `i`, with its new positions,
    /// are `targets[starts[i]..starts[i + 1]]`.
    General { starts: Vec<u32>, targets: Vec<(u32, u32)> },
}

impl RowRemap {
    /// `blocks` has each block's offset in the node, and where its rows go.
    pub fn new(blocks: &[(usize, RowPartition)], rows: usize, children: usize) -> Self {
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
    pub fn apply(&self, list: Cow<[Entry]>) -> SmallVec<[Vec<Entry>; 2]> {
        match &self.table {
            RemapTable::Binary(positions) => self.apply_binary(list, positions),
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

    /// Divides `list` between two children. Every entry is written to both lists and only one
    /// advances, which leaves no branch to mispredict. The larger child keeps the list's memory.
    #[inline(always)]
    fn apply_binary(&self, list: Cow<[Entry]>, positions: &[u32]) -> SmallVec<[Vec<Entry>; 2]> {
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
                    let position = positions[from[index].row() as usize];
                    let is_second = position >= SECOND_CHILD;
                    let entry = Entry::new(from[index].code(), position & !SECOND_CHILD);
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
