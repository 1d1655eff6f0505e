//! The one scan behind every two-way split: move rows across, and score each place between them.

use crate::histogram::level_stats::Sequence;
use crate::split::gain_bound::GainBound;
use crate::stats::criterion::{Criterion, SplitStats};

/// A later place must gain more than the record by `margin` to take it.
pub struct Scan<'a, S> {
    pub whole: &'a S,
    pub min_rows: f64,
    pub min_weight: f64,
    pub margin: f64,
    pub best_gain: f64,
    /// How many places have been allowed, if the caller wants them counted.
    pub allowed_cuts: Option<usize>,
}

/// A place in a sequence, with the totals of what lies before it.
#[derive(Clone, Copy)]
pub struct CutPoint {
    pub index: usize,
    pub rows: f64,
    pub weight: f64,
}

impl<S: SplitStats> Scan<'_, S> {
    /// Adds the first `len` items to `left` in turn, and returns the last place between two of
    /// them that took the record. A place is allowed where `is_gap` holds for the codes around it.
    #[inline(never)]
    pub fn run<C: Criterion>(
        &mut self,
        items: &impl Sequence,
        len: usize,
        left: S,
        is_gap: impl Fn(u32, u32) -> bool,
    ) -> Option<CutPoint> {
        match self.allowed_cuts {
            Some(_) => self.run_counting::<C, true>(items, len, &left, is_gap),
            None => self.run_counting::<C, false>(items, len, &left, is_gap),
        }
    }

    #[inline(always)]
    fn run_counting<C: Criterion, const COUNT: bool>(
        &mut self,
        items: &impl Sequence,
        len: usize,
        start: &S,
        is_gap: impl Fn(u32, u32) -> bool,
    ) -> Option<CutPoint> {
        // Copies of their own let the sums live in registers.
        let (mut left, whole, margin) = (start.clone(), &self.whole.clone(), self.margin);
        let rows_allowed = self.min_rows..=whole.rows() - self.min_rows;
        let weight_allowed = self.min_weight..=whole.weight() - self.min_weight;
        let (gain_bound, base) = (GainBound::new::<C>(whole), C::proxy_score(whole.as_ref()));
        let (mut best_gain, mut best, mut places) = (self.best_gain, None, 0);
        for index in 1..len {
            items.add_to(index - 1, &mut left);
            let (rows, weight) = (left.rows(), left.weight());
            let is_allowed = || {
                rows_allowed.contains(&rows)
                    && weight_allowed.contains(&weight)
                    && is_gap(items.code(index - 1), items.code(index))
            };
            if COUNT {
                places += usize::from(is_allowed());
            }
            if gain_bound.is_below(&left, best_gain) || !is_allowed() {
                continue;
            }
            let gain = C::split_proxy_score(left.as_ref(), whole.as_ref()) - base;
            if gain > best_gain + margin {
                (best_gain, best) = (gain, Some(CutPoint { index, rows, weight }));
            }
        }
        (self.best_gain, self.allowed_cuts) =
            (best_gain, self.allowed_cuts.map(|before| before + places));
        best
    }
}
