//! Where each column's code lies in a packed row.
//!
//! A row is a few 32-bit words, one in each *plane*. A column of n codes takes ⌈lg n⌉ bits. Narrow
//! columns share a byte, so that one increment counts them all, and moving a row moves little memory.
//! Columns are packed widest first, each into the fullest byte or word that has room (best fit).

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

/// A column's bits: `(word >> shift) & mask`, of the row's word in `plane`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Field {
    pub plane: usize,
    pub shift: u32,
    pub mask: u32,
}

impl Field {
    #[inline]
    pub fn code(self, word: u32) -> u32 {
        (word >> self.shift) & self.mask
    }
}

/// The arrangement of all the columns of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// Each column's bits.
    pub fields: Vec<Field>,
    /// The columns in each plane, from most codes to fewest. They fill each byte from its low bits up.
    pub planes: Vec<Vec<usize>>,
    /// How many planes, at the start, hold only columns that lie within one byte.
    pub byte_planes: usize,
    /// The position of each column's sorted list, if it has one and so lies in no plane.
    pub lists: Vec<Option<usize>>,
}

impl Layout {
    /// Lays out columns, given the number of codes of each and whether it is kept sorted.
    pub fn new(columns: &[(usize, bool)]) -> Self {
        let bits = |column: usize| columns[column].0.next_power_of_two().ilog2();
        let (sorted, mut counted): (Vec<usize>, Vec<usize>) =
            (0..columns.len()).partition(|&column| columns[column].1);
        counted.sort_by_key(|&column| Reverse(columns[column].0));
        let (narrow, wide): (Vec<usize>, Vec<usize>) =
            counted.into_iter().partition(|&column| bits(column) <= 8);

        let mut layout = Self {
            fields: vec![Field::default(); columns.len()],
            lists: vec![None; columns.len()],
            ..Self::default()
        };
        layout.pack(narrow.into_iter().map(|column| (column, bits(column))), 8);
        layout.byte_planes = layout.planes.len();
        layout.pack(wide.into_iter().map(|column| (column, bits(column))), 32);
        for (list, column) in sorted.into_iter().enumerate() {
            layout.lists[column] = Some(list);
            layout.fields[column].mask = u32::MAX;
        }
        layout
    }

    /// Puts each column in the fullest slot of `slot_bits` that it fits, in new planes.
    fn pack(&mut self, columns: impl Iterator<Item = (usize, u32)>, slot_bits: u32) {
        let first_plane = self.planes.len();
        let per_plane = (32 / slot_bits) as usize;
        let mut slots_by_room = vec![Vec::new(); slot_bits as usize + 1];
        let mut slots = 0;
        for (column, bits) in columns {
            let fitting = |room| Some((slots_by_room[room as usize].pop()?, room));
            let (slot, room) = (bits.max(1)..=slot_bits).find_map(fitting).unwrap_or_else(|| {
                slots += 1;
                (slots - 1, slot_bits)
            });
            slots_by_room[(room - bits) as usize].push(slot);
            let plane = first_plane + slot / per_plane;
            let shift = (slot % per_plane) as u32 * slot_bits + slot_bits - room;
            self.fields[column] = Field { plane, shift, mask: ((1u64 << bits) - 1) as u32 };
            self.planes.resize(self.planes.len().max(plane + 1), Vec::new());
            self.planes[plane].push(column);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_packed_tightly_and_never_overlap() {
        let slots = [2, 3, 4, 5, 6, 8, 12, 16, 24, 32].repeat(3);
        let layout = Layout::new(&slots.iter().map(|&slots| (slots, false)).collect::<Vec<_>>());
        assert_eq!(layout.planes.len(), 3);
        let mut used = [0; 3];
        for field in layout.fields {
            assert_eq!(used[field.plane] & field.mask << field.shift, 0);
            used[field.plane] |= field.mask << field.shift;
        }
    }
}
