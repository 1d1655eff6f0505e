//! One test, in the shape that all share, so that a row passes it without a branch.

/// Proxies come from this many columns at most.
pub const PROXY_COLUMNS: usize = 1 << u8::BITS;
/// A level's proxy is 1.0 with the bit of its code set, and a float has this many such bits.
pub const PROXY_LEVELS: usize = f64::MANTISSA_DIGITS as usize - 1;
const ONE: u64 = 1f64.to_bits();

#[inline]
pub fn proxy_of_level(code: u32) -> f64 {
    f64::from_bits(ONE | 1 << code)
}

/// The bits that say where an entry lies in a word of its table.
const SHIFT_BITS: u32 = 5;
pub const MAX_GATES: usize = 1 << (u32::BITS - SHIFT_BITS);

/// A row moves on to the gate at `first`, plus the gate's entry for its code, plus 1 if its proxy
/// under `mask` passes `last_low`, or 2 if that is NaN. A gate reads a code or a proxy or neither,
/// and the parts that it leaves blank add nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate {
    pub latch: Latch,
    mask: u64,
    last_low: f64,
    /// Which column of proxies it reads.
    column: u8,
    /// In a gate that reads nothing: the node that answers, or `FRACTIONAL`.
    pub end: u32,
}

/// The part of a gate that codes need. It is small, so that a whole tree's stay in the cache.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latch {
    first_and_shift: u32,
    /// Where the gate's column starts among a tile's codes.
    pub codes: u16,
    /// Which of a code's words has the gate's entry.
    pub word: u16,
}

impl Gate {
    /// A gate that reads nothing, and keeps its rows.
    pub fn ending_at(end: u32) -> Self {
        Self { end, ..Self::default() }
    }

    pub fn by_code(latch: Latch) -> Self {
        Self { latch, ..Self::default() }
    }

    pub fn by_cut(column: u8, last_low: f64) -> Self {
        Self { mask: u64::MAX, last_low, column, ..Self::default() }
    }

    /// Levels take its first exit until they are diverted.
    pub fn by_level(column: u8) -> Self {
        Self { mask: ONE, last_low: 1.0, column, ..Self::default() }
    }

    /// Sends a level to `exit`, which is 0 or 1.
    pub fn divert(&mut self, code: u32, exit: u32) {
        self.mask |= u64::from(exit) << code;
    }

    pub fn leading_to(mut self, first: u32) -> Self {
        self.latch.first_and_shift = first << SHIFT_BITS | self.latch.shift();
        self
    }
}

impl Latch {
    /// Its entry starts at `bit` of a code's words.
    pub fn new(codes: u16, bit: u32) -> Self {
        Self { codes, word: (bit / u32::BITS) as u16, first_and_shift: bit % u32::BITS }
    }

    #[inline]
    pub fn first(&self) -> u32 {
        self.first_and_shift >> SHIFT_BITS
    }

    /// Where the entry lies in its word.
    #[inline]
    pub fn shift(&self) -> u32 {
        self.first_and_shift % u32::BITS
    }
}

/// A whole gate or, where no gate reads a proxy, its latch alone.
pub trait Passage {
    fn latch(&self) -> &Latch;
    fn is_end(&self) -> bool;
    /// What a row adds to `first`, given its proxy in each column.
    fn exit_by_proxy(&self, proxy: impl Fn(u8) -> f64) -> u32;
}

impl Passage for Gate {
    #[inline]
    fn latch(&self) -> &Latch {
        &self.latch
    }

    #[inline]
    fn is_end(&self) -> bool {
        self.mask | u64::from(self.latch.codes) == 0
    }

    #[inline]
    fn exit_by_proxy(&self, proxy: impl Fn(u8) -> f64) -> u32 {
        let proxy = f64::from_bits(proxy(self.column).to_bits() & self.mask);
        let is_low = proxy <= self.last_low;
        u32::from(!is_low) + u32::from(proxy.is_nan())
    }
}

impl Passage for Latch {
    #[inline]
    fn latch(&self) -> &Latch {
        self
    }

    #[inline]
    fn is_end(&self) -> bool {
        self.codes == 0
    }

    #[inline]
    fn exit_by_proxy(&self, _: impl Fn(u8) -> f64) -> u32 {
        0
    }
}
