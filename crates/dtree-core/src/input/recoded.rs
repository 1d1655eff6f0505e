//! A column's own codes, read as those of a table or a model.

use arrow_buffer::ToByteSlice;

use super::consumer::Any;
use super::{Codes, Consumer, with_codes};
use crate::util::parallel::by_chunks;
use crate::util::simd::with_avx2;

/// Row `i` has code `table[raw[i]]`. No raw code leads out of range, even if another thread
/// changes the caller's array.
pub struct Recoded {
    raw: Codes,
    /// The new code of each raw one. The last entry is for missing values.
    table: Vec<u32>,
    /// Set if the look-up comes to `min(raw, clamp)`, which needs no table.
    clamp: Option<u32>,
}

impl Recoded {
    pub fn new(raw: Codes, table: Vec<u32>) -> Self {
        let last = table[table.len() - 1];
        let only_clamps = table.iter().zip(0..).all(|(&code, raw)| code == last.min(raw));
        Self { raw, table, clamp: only_clamps.then_some(last) }
    }

    pub fn into_parts(self) -> (Codes, Vec<u32>) {
        (self.raw, self.table)
    }

    pub fn to_vec(&self, parallel: bool) -> Vec<u32> {
        by_chunks(parallel, self.raw.len(), |first, cells| {
            self.write(first, cells, |cell, code| *cell = code)
        })
    }

    /// Whether any row has a code other than that of missing values.
    pub fn has_known(&self) -> bool {
        let missing = self.table[self.table.len() - 1];
        self.by_code(|code| u32::from(code != missing), Any(self.raw.len()))
    }

    /// The bytes that hold the raw codes, and the size of one code.
    pub fn memory(&self) -> (&[u8], usize) {
        with_codes!(&self.raw, raw => (raw.to_byte_slice(), raw.first().map_or(0, size_of_val)))
    }

    /// Runs `consumer` with a function from a row to `map` of its code.
    #[inline]
    pub fn by_code<C: Consumer<u32>>(&self, map: impl Fn(u32) -> u32, consumer: C) -> C::Output {
        let table = self.table.as_slice();
        let last = table.len() - 1;
        with_codes!(&self.raw, raw => {
            let raw = &raw[..];
            consumer.run(move |row| map(table[(raw[row] as usize).min(last)]))
        })
    }

    /// Calls `put` with each of `cells` and the code of its row. The first cell is for row `first`.
    #[inline]
    pub fn write<T>(&self, first: usize, cells: &mut [T], put: impl Fn(&mut T, u32)) {
        let table = self.table.as_slice();
        let last = table.len() - 1;
        let look_up = |raw: usize| table[raw.min(last)];
        if let (Codes::I8(raw), None) = (&self.raw, self.clamp) {
            // A table for every byte needs no checks.
            let by_byte: [u32; 256] = std::array::from_fn(|raw| look_up(raw as i8 as usize));
            let rows = cells.iter_mut().zip(&raw[first..]);
            return rows.for_each(|(cell, &raw)| put(cell, by_byte[usize::from(raw as u8)]));
        }
        with_codes!(&self.raw, raw => {
            let rows = cells.iter_mut().zip(&raw[first..]);
            match self.clamp.and_then(narrowed) {
                // Clamping in the narrow type lets the compiler do many rows at once.
                Some(last) => with_avx2(#[inline(always)] || {
                    rows.for_each(|(cell, &raw)| put(cell, clamped(raw.cast_unsigned(), last)))
                }),
                None => rows.for_each(|(cell, &raw)| put(cell, look_up(raw as usize))),
            }
        });
    }
}

fn narrowed<T: TryFrom<u32>>(code: u32) -> Option<T> {
    code.try_into().ok()
}

fn clamped<T: Ord + Into<u32>>(code: T, last: T) -> u32 {
    code.min(last).into()
}
