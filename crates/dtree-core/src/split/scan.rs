//! The one scan behind every two-way split: move rows across, and score each place between them.

use crate::count::levels::Sequence;
use crate::criterion::{Criterion, Sums};

/// A later place must gain more than the record by `margin` to take it.
pub struct Scan<'a, S> {
    pub whole: &'a S,
    pub least_rows: f64,
    pub least_weight: f64,
    pub margin: f64,
    pub record: f64,
    /// How many places have been allowed so far.
    pub places: usize,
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
    #[inline]
    pub fn run<C: Criterion>(
        &mut self,
        items: &impl Sequence,
        len: usize,
        mut left: S,
        is_gap: impl Fn(u32, u32) -> bool,
    ) -> Option<Place> {
        let whole = self.whole.clone();
        let (least_rows, least_weight, margin) = (self.least_rows, self.least_weight, self.margin);
        let (most_rows, most_weight) = (whole.rows() - least_rows, whole.weight() - least_weight);
        let base = C::purity(whole.as_ref());
        let (mut to_beat, mut best, mut places) = (base + self.record + margin, None, 0);
        for index in 1..len {
            items.add_to(index - 1, &mut left);
            let (rows, weight) = (left.rows(), left.weight());
            if rows > most_rows || weight > most_weight {
                break;
            }
            if rows < least_rows
                || weight < least_weight
                || !is_gap(items.code(index - 1), items.code(index))
            {
                continue;
            }
            places += 1;
            let purity = C::split_purity(left.as_ref(), whole.as_ref());
            if purity > to_beat {
                to_beat = purity + margin;
                best = Some((Place { index, rows, weight }, purity));
            }
        }
        self.places += places;
        let (place, purity) = best?;
        self.record = purity - base;
        Some(place)
    }
}
