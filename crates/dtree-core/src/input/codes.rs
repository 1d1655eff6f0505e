//! A small integer for each row, in the narrowest type that holds it.

use arrow_buffer::ScalarBuffer;

/// The code of a missing value. So is any other code that names no level.
pub const MISSING: i32 = -1;

/// Each row's index among a column's levels.
#[derive(Clone, Debug)]
pub enum Codes {
    /// For up to 128 levels.
    I8(ScalarBuffer<i8>),
    /// For up to 32,768 levels.
    I16(ScalarBuffer<i16>),
    /// For more levels.
    I32(ScalarBuffer<i32>),
}

/// Runs `$body` with `$slice` bound to the codes in their own type.
macro_rules! with_codes {
    ($codes:expr, $slice:ident => $body:expr) => {
        match $codes {
            $crate::input::Codes::I8($slice) => $body,
            $crate::input::Codes::I16($slice) => $body,
            $crate::input::Codes::I32($slice) => $body,
        }
    };
}
pub(crate) use with_codes;

impl Codes {
    /// `codes`, each of which is below `levels`, in the narrowest type that holds them.
    pub fn narrowed(codes: &[i32], levels: usize) -> Self {
        let mut builder = CodesBuilder::with_capacity(codes.len());
        builder.extend(codes, levels);
        builder.finish()
    }

    pub(crate) fn len(&self) -> usize {
        with_codes!(self, codes => codes.len())
    }

    pub(crate) fn take(&self, rows: &[u32]) -> Self {
        match self {
            Self::I8(codes) => Self::I8(rows.iter().map(|&row| codes[row as usize]).collect()),
            Self::I16(codes) => Self::I16(rows.iter().map(|&row| codes[row as usize]).collect()),
            Self::I32(codes) => Self::I32(rows.iter().map(|&row| codes[row as usize]).collect()),
        }
    }

    pub(crate) fn has_missing(&self) -> bool {
        with_codes!(self, codes => codes.iter().fold(0, |bits, code| bits | code) < 0)
    }

    /// For each of `levels`, whether it occurs; and last, whether a missing value does.
    pub(crate) fn presence(&self, levels: usize) -> Vec<bool> {
        let mut seen = vec![false; levels + 1];
        with_codes!(self, codes => {
            for chunk in codes.chunks(levels.max(1024)) {
                chunk.iter().for_each(|&code| seen[(code as usize).min(levels)] = true);
                if !seen[..levels].contains(&false) {
                    break;
                }
            }
        });
        seen[levels] |= self.has_missing();
        seen
    }
}

/// Collects codes, widening their type when the levels outgrow it.
pub enum CodesBuilder {
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
}

impl CodesBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        Self::I8(Vec::with_capacity(rows))
    }

    pub fn reserve(&mut self, rows: usize) {
        match self {
            Self::I8(codes) => codes.reserve(rows),
            Self::I16(codes) => codes.reserve(rows),
            Self::I32(codes) => codes.reserve(rows),
        }
    }

    /// Appends `codes`, each of which is below `levels`.
    pub fn extend(&mut self, codes: &[i32], levels: usize) {
        fn widen<T: Copy, U: From<T>>(narrow: &Vec<T>) -> Vec<U> {
            let mut wide = Vec::with_capacity(narrow.capacity());
            wide.extend(narrow.iter().map(|&code| U::from(code)));
            wide
        }
        match self {
            Self::I8(narrow) if levels > 1 << 7 => *self = Self::I16(widen(narrow)),
            Self::I16(narrow) if levels > 1 << 15 => *self = Self::I32(widen(narrow)),
            Self::I8(all) => return all.extend(codes.iter().map(|&code| code as i8)),
            Self::I16(all) => return all.extend(codes.iter().map(|&code| code as i16)),
            Self::I32(all) => return all.extend_from_slice(codes),
        }
        self.extend(codes, levels);
    }

    pub fn finish(self) -> Codes {
        match self {
            Self::I8(codes) => Codes::I8(codes.into()),
            Self::I16(codes) => Codes::I16(codes.into()),
            Self::I32(codes) => Codes::I32(codes.into()),
        }
    }
}
