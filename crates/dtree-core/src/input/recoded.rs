//! A column's own codes, read as those of a table or a model.

use arrow_buffer::ToByteSlice;

use super::consumer::Any;
use super::{Codes, Consumer, with_codes};
use crate::util::parallel::by_stretches;
use crate::util::simd::with_avx2;

/// Row `i` has code `places[raw[i]]`. No raw code leads out of range, even if another thread
/// changes the caller's array.
pub struct Recoded {
    raw: Codes,
    /// The last is for missing values.
    places: Vec<u32>,
    /// Set if the look-up only clamps a code to this.
    clamp: Option<u32>,
}

impl Recoded {
    pub fn new(raw: Codes, places: Vec<u32>) -> Self {
        let last = places[places.len() - 1];
        let only_clamps = places.iter().zip(0..).all(|(&place, code)| place == last.min(code));
        Self { raw, places, clamp: only_clamps.then_some(last) }
    }

    pub fn into_parts(self) -> (Codes, Vec<u32>) {
        (self.raw, self.places)
    }

    pub fn to_vec(&self, parallel: bool) -> Vec<u32> {
        by_stretches(parallel, self.raw.len(), |first, cells| {
            self.write(first, cells, |cell, code| *cell = code)
        })
    }

    /// Whether any row has a code other than that of missing values.
    pub fn has_known(&self) -> bool {
        let missing = self.places[self.places.len() - 1];
        self.by_code(|code| u32::from(code != missing), Any(self.raw.len()))
    }

    /// Where the raw codes lie, and the bytes of one.
    pub fn memory(&self) -> (&[u8], usize) {
        with_codes!(&self.raw, raw => (raw.to_byte_slice(), raw.first().map_or(0, size_of_val)))
    }

    /// Hands `consumer` the reader of `map` of a row's code.
    #[inline]
    pub fn by_code<C: Consumer<u32>>(&self, map: impl Fn(u32) -> u32, consumer: C) -> C::Output {
        let (places, last) = (self.places.as_slice(), self.places.len() - 1);
        with_codes!(&self.raw, raw => {
            let raw = &raw[..];
            consumer.run(move |row| map(places[(raw[row] as usize).min(last)]))
        })
    }

    /// Has `put` change each of `cells`, given the code of its row from `first` on.
    #[inline]
    pub fn write<T>(&self, first: usize, cells: &mut [T], put: impl Fn(&mut T, u32)) {
        let (places, last) = (self.places.as_slice(), self.places.len() - 1);
        let place = |raw: usize| places[raw.min(last)];
        if let (Codes::I8(raw), None) = (&self.raw, self.clamp) {
            // A table for every byte needs no checks.
            let by_byte: [u32; 256] = std::array::from_fn(|raw| place(raw as i8 as usize));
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
                None => rows.for_each(|(cell, &raw)| put(cell, place(raw as usize))),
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
