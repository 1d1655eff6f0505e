//! One column's bins at a node, and the two ways to read them.

use crate::histogram::class_slots::ClassSlots;
use crate::histogram::level_stats::LevelStats;
use crate::stats::criterion::{Criterion, FIRST_SLOT, ROWS, SMALL_COUNTS, SplitStats, WEIGHT};
use crate::stats::label::{Bin, Label};

/// The class of each lane, and its weight.
type Present = [(usize, f64)];

pub struct FeatureHistogram<'a, L: Label> {
    /// By code, and then by class.
    pub(super) bins: &'a [L::Bin],
    /// The codes that have rows, ascending; or else every code is read.
    pub(super) codes: Option<&'a [u32]>,
    pub(super) class_slots: &'a ClassSlots,
}

/// What the rows of one level bring to a multiway split. All are 0 if it has none.
pub struct Level {
    pub rows: f64,
    pub weight: f64,
    pub proxy_score: f64,
    /// The criterion's term for the weight.
    pub weight_term: f64,
}

impl<L: Label> FeatureHistogram<'_, L> {
    /// Takes out the last level if it has the code `missing`, and returns its sums.
    #[inline]
    pub fn take_missing<S: SplitStats>(&mut self, missing: u32) -> S {
        let mut sums = S::zeros(self.class_slots.width());
        let (known, last) =
            self.bins.split_at(self.bins.len().min(missing as usize * self.class_slots.bins));
        if !last.is_empty() {
            self.sum_up(last, self.present::<S>(), sums.as_mut());
            self.codes = self.codes.map(|codes| codes.strip_suffix(&[missing]).unwrap_or(codes));
            self.bins = known;
        }
        sums
    }

    /// Shows `visit` every level that has rows, and perhaps others. This is the inner loop of most
    /// searches, since it settles the fate of most columns.
    #[inline(always)]
    pub fn each_level<C: Criterion, S: SplitStats>(&self, mut visit: impl FnMut(Level)) {
        if let Some(x_lg_x) = C::x_lg_x().filter(|_| L::EXACT && self.class_slots.are_small_counts)
        {
            return self.each_code::<S>(
                #[inline(always)]
                |_, bins, present| {
                    let (mut count, mut terms) = (0, -0.0);
                    for &(class, _) in present {
                        count += bins[class].count();
                        terms += x_lg_x[bins[class].count() as usize % SMALL_COUNTS];
                    }
                    let (rows, weight_term) = (count.into(), x_lg_x[count as usize % SMALL_COUNTS]);
                    visit(Level {
                        rows,
                        weight: rows,
                        proxy_score: terms - weight_term,
                        weight_term,
                    });
                },
            );
        }
        let mut sums = S::zeros(self.class_slots.width());
        let sums = sums.as_mut();
        self.each_code::<S>(
            #[inline(always)]
            |_, bins, present| {
                self.sum_up(bins, present, sums);
                let (rows, weight) = (sums[ROWS], sums[WEIGHT]);
                visit(Level {
                    rows,
                    weight,
                    proxy_score: C::proxy_score(sums),
                    weight_term: C::term(weight),
                });
            },
        );
    }

    /// Lists the sums of the levels that have rows.
    pub fn gather<S: SplitStats>(&self, levels: &mut LevelStats) {
        let width = S::WIDTH.unwrap_or(self.class_slots.width());
        let most = self.codes.map_or(self.bins.len() / self.class_slots.bins, <[u32]>::len);
        levels.refill(most, width, |codes, all_sums| {
            let mut len = 0;
            self.each_code::<S>(
                #[inline(always)]
                |code, bins, present| {
                    let sums = &mut all_sums[len * width..][..width];
                    self.sum_up(bins, present, sums);
                    codes[len] = code;
                    len += usize::from(sums[ROWS] + sums[WEIGHT] > 0.0);
                },
            );
            len
        });
    }

    #[inline(always)]
    fn each_code<S: SplitStats>(&self, visit: impl FnMut(u32, &[L::Bin], &Present)) {
        match (self.present::<S>(), self.class_slots.bins) {
            _ if L::REGRESSION => self.each_code_by(1, &[], visit),
            // Constants let the compiler drop the checks on a two-class table.
            (&[(_, first), (_, second)], 2) if S::WIDTH.is_some() => {
                self.each_code_by(2, &[(0, first), (1, second)], visit)
            }
            (present, step) => self.each_code_by(step, present, visit),
        }
    }

    #[inline(always)]
    fn each_code_by(
        &self,
        step: usize,
        present: &Present,
        mut visit: impl FnMut(u32, &[L::Bin], &Present),
    ) {
        if let Some(codes) = self.codes {
            for &code in codes {
                visit(code, &self.bins[code as usize * step..][..step], present);
            }
        } else {
            // Unlike `chunks_exact`, this needs no division to start.
            let (mut code, mut rest) = (0, self.bins);
            while let Some((bins, after)) = rest.split_at_checked(step) {
                visit(code, bins, present);
                (code, rest) = (code + 1, after);
            }
        }
    }

    #[inline(always)]
    fn present<S: SplitStats>(&self) -> &Present {
        let classes = S::WIDTH.unwrap_or(self.class_slots.width()) - FIRST_SLOT;
        if L::REGRESSION { &[] } else { &self.class_slots.present[..classes] }
    }

    #[inline(always)]
    fn sum_up(&self, bins: &[L::Bin], present: &Present, sums: &mut [f64]) {
        let (mut rows, mut weight) = (-0.0, -0.0);
        if L::REGRESSION {
            (rows, weight) = (bins[0].rows(), bins[0].weight());
            sums[FIRST_SLOT] = bins[0].response() - weight * self.class_slots.mean;
        }
        for (sum, &(class, class_weight)) in sums[FIRST_SLOT..].iter_mut().zip(present) {
            *sum = bins[class].weight() * class_weight;
            rows += bins[class].rows();
            weight += *sum;
        }
        (sums[ROWS], sums[WEIGHT]) = (rows, weight);
    }
}
