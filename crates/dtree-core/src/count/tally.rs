//! One column's cells at a node, and the two ways to read them.

use super::label::{Cell, Label};
use super::lanes::Lanes;
use super::levels::Levels;
use crate::criterion::{Criterion, LANES, ROWS, SMALL_COUNTS, Sums, WEIGHT};

/// The class of each lane, and its weight.
type Present = [(usize, f64)];

pub struct Tally<'a, L: Label> {
    /// By code, and then by class.
    pub(super) cells: &'a [L::Cell],
    /// The codes that have rows, ascending; or else every code is read.
    pub(super) codes: Option<&'a [u32]>,
    pub(super) lanes: &'a Lanes,
}

/// What the rows of one level bring to a multiway split. All are 0 if it has none.
pub struct Level {
    pub rows: f64,
    pub weight: f64,
    pub purity: f64,
    /// The criterion's term for the weight.
    pub weight_term: f64,
}

impl<L: Label> Tally<'_, L> {
    /// Takes out the last level if it has the code `missing`, and returns its sums.
    #[inline]
    pub fn take_missing<S: Sums>(&mut self, missing: u32) -> S {
        let mut sums = S::zeros(self.lanes.width());
        let (known, last) =
            self.cells.split_at(self.cells.len().min(missing as usize * self.lanes.cells));
        if !last.is_empty() {
            self.sum_up(last, self.present::<S>(), sums.as_mut());
            self.codes = self.codes.map(|codes| codes.strip_suffix(&[missing]).unwrap_or(codes));
            self.cells = known;
        }
        sums
    }

    /// Shows `visit` every level that has rows, and perhaps others. This is the inner loop of most
    /// searches, since it settles the fate of most columns.
    #[inline(always)]
    pub fn each_level<C: Criterion, S: Sums>(&self, mut visit: impl FnMut(Level)) {
        if let Some(x_lg_x) = C::x_lg_x().filter(|_| L::EXACT && self.lanes.are_small_counts) {
            return self.each_code::<S>(
                #[inline(always)]
                |_, cells, present| {
                    let (mut count, mut terms) = (0, -0.0);
                    for &(class, _) in present {
                        count += cells[class].count();
                        terms += x_lg_x[cells[class].count() as usize % SMALL_COUNTS];
                    }
                    let (rows, weight_term) = (count.into(), x_lg_x[count as usize % SMALL_COUNTS]);
                    visit(Level { rows, weight: rows, purity: terms - weight_term, weight_term });
                },
            );
        }
        let mut sums = S::zeros(self.lanes.width());
        let sums = sums.as_mut();
        self.each_code::<S>(
            #[inline(always)]
            |_, cells, present| {
                self.sum_up(cells, present, sums);
                let (rows, weight) = (sums[ROWS], sums[WEIGHT]);
                visit(Level {
                    rows,
                    weight,
                    purity: C::purity(sums),
                    weight_term: C::term(weight),
                });
            },
        );
    }

    /// Lists the sums of the levels that have rows.
    pub fn gather<S: Sums>(&self, levels: &mut Levels) {
        let width = S::WIDTH.unwrap_or(self.lanes.width());
        let most = self.codes.map_or(self.cells.len() / self.lanes.cells, <[u32]>::len);
        levels.refill(most, width, |codes, all_sums| {
            let mut len = 0;
            self.each_code::<S>(
                #[inline(always)]
                |code, cells, present| {
                    let sums = &mut all_sums[len * width..][..width];
                    self.sum_up(cells, present, sums);
                    codes[len] = code;
                    len += usize::from(sums[ROWS] + sums[WEIGHT] > 0.0);
                },
            );
            len
        });
    }

    #[inline(always)]
    fn each_code<S: Sums>(&self, visit: impl FnMut(u32, &[L::Cell], &Present)) {
        match (self.present::<S>(), self.lanes.cells) {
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
        mut visit: impl FnMut(u32, &[L::Cell], &Present),
    ) {
        if let Some(codes) = self.codes {
            for &code in codes {
                visit(code, &self.cells[code as usize * step..][..step], present);
            }
        } else {
            // Unlike `chunks_exact`, this needs no division to start.
            let (mut code, mut rest) = (0, self.cells);
            while let Some((cells, after)) = rest.split_at_checked(step) {
                visit(code, cells, present);
                (code, rest) = (code + 1, after);
            }
        }
    }

    #[inline(always)]
    fn present<S: Sums>(&self) -> &Present {
        let classes = S::WIDTH.unwrap_or(self.lanes.width()) - LANES;
        if L::REGRESSION { &[] } else { &self.lanes.present[..classes] }
    }

    #[inline(always)]
    fn sum_up(&self, cells: &[L::Cell], present: &Present, sums: &mut [f64]) {
        let (mut rows, mut weight) = (-0.0, -0.0);
        if L::REGRESSION {
            (rows, weight) = (cells[0].rows(), cells[0].weight());
            sums[LANES] = cells[0].response() - weight * self.lanes.mean;
        }
        for (sum, &(class, class_weight)) in sums[LANES..].iter_mut().zip(present) {
            *sum = cells[class].weight() * class_weight;
            rows += cells[class].rows();
            weight += *sum;
        }
        (sums[ROWS], sums[WEIGHT]) = (rows, weight);
    }
}
