//! The one scan behind every two-way split: move rows across, and score each place between them.

use super::ceiling::Ceiling;
use crate::count::levels::Sequence;
use crate::criterion::{Criterion, Sums};

/// A later place must gain more than the record by `margin` to take it.
pub struct Scan<'a, S> {
    pub whole: &'a S,
    pub least_rows: f64,
    pub least_weight: f64,
    pub margin: f64,
    pub record: f64,
    /// How many places have been allowed, if the caller wants them counted.
    pub places: Option<usize>,
}

/// A place in a sequence, with the totals of what lies before it.
#[derive(Clone, Copy)]
pub struct Place {
    pub index: usize,
    pub rows: f64,
    pub weight: f64,
}

impl<S: Sums> Scan<'_, S> {
    /// Adds the first `len` items to `left` in turn, and returns the last place between two of
    /// them that took the record. A place is allowed where `is_gap` holds for the codes around it.
    #[inline(never)]
    pub fn run<C: Criterion>(
        &mut self,
        items: &impl Sequence,
        len: usize,
        left: S,
        is_gap: impl Fn(u32, u32) -> bool,
    ) -> Option<Place> {
        match self.places {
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
    ) -> Option<Place> {
        // Copies of their own let the sums live in registers.
        let (mut left, whole, margin) = (start.clone(), &self.whole.clone(), self.margin);
        let rows_allowed = self.least_rows..=whole.rows() - self.least_rows;
        let weight_allowed = self.least_weight..=whole.weight() - self.least_weight;
        let (ceiling, base) = (Ceiling::new::<C>(whole), C::purity(whole.as_ref()));
        let (mut record, mut best, mut places) = (self.record, None, 0);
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
            if ceiling.is_below(&left, record) || !is_allowed() {
                continue;
            }
            let gain = C::split_purity(left.as_ref(), whole.as_ref()) - base;
            if gain > record + margin {
                (record, best) = (gain, Some(Place { index, rows, weight }));
            }
        }
        (self.record, self.places) = (record, self.places.map(|before| before + places));
        best
    }
}
