//! One column's counts at one node, as the searches read them: the levels present, in order.

use crate::stats::criterion::SplitStats;

/// Sets of rows in ascending order of code, which a search adds up from the left.
pub trait Sequence {
    fn len(&self) -> usize;
    fn code(&self, index: usize) -> u32;
    fn add_to<S: SplitStats>(&self, index: usize, sums: &mut S);

    /// How many items have a code below `missing`, and the sums of the others.
    fn split_off_missing<S: SplitStats>(&self, missing: u32, width: usize) -> (usize, S) {
        let (mut known, mut sums) = (self.len(), S::zeros(width));
        while known > 0 && self.code(known - 1) == missing {
            known -= 1;
            self.add_to(known, &mut sums);
        }
        (known, sums)
    }
}

/// Buffers are reused from column to column, so only the first `len` levels count.
#[derive(Default)]
pub struct LevelStats {
    len: usize,
    width: usize,
    codes: Vec<u32>,
    sums: Vec<f64>,
}

impl LevelStats {
    pub fn codes(&self) -> &[u32] {
        &self.codes[..self.len]
    }

    #[inline]
    pub fn sums<S: SplitStats>(&self, index: usize) -> &[f64] {
        let width = S::WIDTH.unwrap_or(self.width);
        &self.sums[index * width..][..width]
    }

    #[inline]
    pub fn iter<S: SplitStats>(&self) -> std::slice::ChunksExact<'_, f64> {
        let width = S::WIDTH.unwrap_or(self.width);
        self.sums[..self.len * width].chunks_exact(width)
    }

    /// Has `fill` write the codes and sums of at most `most` levels, and say how many.
    #[inline]
    pub(super) fn refill(
        &mut self,
        most: usize,
        width: usize,
        fill: impl FnOnce(&mut [u32], &mut [f64]) -> usize,
    ) {
        if self.codes.len() < most || self.sums.len() < most * width {
            self.codes.resize(most, 0);
            self.sums.resize(most * width, 0.0);
        }
        (self.len, self.width) = (fill(&mut self.codes, &mut self.sums), width);
    }

    /// Takes out the level of missing values, and returns its sums.
    pub fn take_missing<S: SplitStats>(&mut self, missing: u32) -> S {
        let (known, sums) = self.split_off_missing(missing, self.width);
        self.len = known;
        sums
    }
}

impl Sequence for LevelStats {
    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn code(&self, index: usize) -> u32 {
        self.codes[index]
    }

    #[inline]
    fn add_to<S: SplitStats>(&self, index: usize, sums: &mut S) {
        sums.add(self.sums::<S>(index));
    }
}
