//! The one router. Growing, pruning and predicting all send rows through a split here, many at a time.

use super::portion::{BLEND, Bisect, Portion, Portions, STOP};
use super::{Cut, Missing, Rule, Split, Test, Tree};
use crate::input::{Collect, Consumer};

/// The outcome of a row that a test cannot place.
pub const UNPLACED: u32 = u32::MAX - 2;

/// Columns that rows can be tested on.
pub trait Source {
    /// The number of a feature's levels, which is also the code of a missing value.
    fn levels(&self, feature: usize) -> u32;

    /// Hands `consumer` the reader of `map` of a row's code.
    fn by_code<C: Consumer<u32>>(
        &self,
        feature: usize,
        map: impl Fn(u32) -> u32,
        consumer: C,
    ) -> C::Output;

    /// The same for 0 up to `cut` or where there is no cut, 1 above it, and `missing` for no value.
    #[inline]
    fn by_cut<C: Consumer<u32>>(
        &self,
        feature: usize,
        cut: Option<Cut>,
        missing: u32,
        consumer: C,
    ) -> C::Output {
        self.by_code(feature, side_of_cut(self.levels(feature), cut, missing), consumer)
    }
}

#[inline]
pub fn side_of_cut(levels: u32, cut: Option<Cut>, missing: u32) -> impl Fn(u32) -> u32 {
    let last_low = cut.map_or(u32::MAX, |cut| cut.code);
    move |code| std::hint::select_unpredictable(code == levels, missing, u32::from(code > last_low))
}

impl Test {
    /// Hands `consumer`, which will read `rows` rows, the reader of a row's branch.
    fn run<C: Consumer<u32>>(
        &self,
        source: &impl Source,
        rows: usize,
        missing: u32,
        consumer: C,
    ) -> C::Output {
        let (feature, levels) = (self.feature, source.levels(self.feature));
        let (lists, unlisted) = match &self.rule {
            Rule::Cut(cut) => return source.by_cut(feature, Some(*cut), missing, consumer),
            Rule::Known => return source.by_cut(feature, None, missing, consumer),
            Rule::Subsets(sides) => (sides.as_slice(), missing),
            Rule::Each(codes) => (std::slice::from_ref(codes), STOP),
        };
        // A subset's branch is its list; with one list, each level's is its place there.
        let branch =
            |list: usize, place: usize| (if lists.len() == 1 { place } else { list }) as u32;
        if levels as usize > 64 * rows.max(4) {
            let find = |code| {
                (0..lists.len())
                    .find_map(|list| Some(branch(list, lists[list].binary_search(&code).ok()?)))
            };
            let search =
                |code| if code == levels { missing } else { find(code).unwrap_or(unlisted) };
            return source.by_code(feature, search, consumer);
        }
        let mut table = smallvec::SmallVec::<[u32; 64]>::from_elem(unlisted, levels as usize + 1);
        let table = table.as_mut_slice();
        table[levels as usize] = missing;
        for (list, codes) in lists.iter().enumerate() {
            codes
                .iter()
                .enumerate()
                .for_each(|(place, &code)| table[code as usize] = branch(list, place));
        }
        let table = &*table;
        source.by_code(feature, move |code| table[code as usize], consumer)
    }

    /// The branch of each of `rows`.
    pub(crate) fn outcomes(&self, source: &impl Source, rows: &Portion, missing: u32) -> Vec<u32> {
        self.run(source, rows.rows.len(), missing, Collect(rows.indices()))
    }
}

impl Split {
    /// The child of each of `rows`, or `BLEND` or `STOP`.
    pub(crate) fn outcomes(&self, source: &impl Source, rows: &Portion) -> Vec<u32> {
        let last_resort = match self.missing {
            Missing::Child(child) => child,
            Missing::Blend => BLEND,
            Missing::Stop => STOP,
        };
        if self.surrogates.is_empty() {
            return self.test.outcomes(source, rows, last_resort);
        }
        let mut outcomes = self.test.outcomes(source, rows, UNPLACED);
        let mut unplaced: Vec<usize> =
            (0..outcomes.len()).filter(|&index| outcomes[index] == UNPLACED).collect();
        for surrogate in &self.surrogates {
            if unplaced.is_empty() {
                break;
            }
            let rest = Portion::whole(unplaced.iter().map(|&index| rows.rows[index] as usize));
            let mut sides = surrogate.test.outcomes(source, &rest, UNPLACED).into_iter();
            unplaced.retain(|&index| match sides.next() {
                Some(side @ (0 | 1)) => {
                    outcomes[index] = side ^ u32::from(surrogate.flipped);
                    false
                }
                _ => true,
            });
        }
        unplaced.into_iter().for_each(|index| outcomes[index] = last_resort);
        outcomes
    }

    /// Deals `rows` among the children. `blend` is asked for their shares only if a row needs them.
    pub(crate) fn divide(
        &self,
        source: &impl Source,
        rows: Portion,
        blend: impl FnOnce() -> Vec<f64>,
    ) -> Portions {
        if let Missing::Child(missing) = self.missing
            && self.surrogates.is_empty()
            && rows.shares.is_empty()
            && !matches!(self.test.rule, Rule::Each(_))
        {
            return self.test.run(source, rows.rows.len(), missing, Bisect(rows.rows));
        }
        let outcomes = self.outcomes(source, &rows);
        let blends = self.missing == Missing::Blend && outcomes.contains(&BLEND);
        rows.divide(&outcomes, self.branches(), &if blends { blend() } else { Vec::new() })
    }
}

/// What rows do at a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Arrive,
    End,
}

impl Tree {
    /// Sends `rows` down from the root, and tells `visit` which arrive at and end at each node.
    pub(crate) fn walk(
        &self,
        source: &impl Source,
        rows: Portion,
        mut visit: impl FnMut(usize, Event, &Portion),
    ) {
        let mut pending = vec![(0, rows)];
        while let Some((id, mut rows)) = pending.pop() {
            visit(id, Event::Arrive, &rows);
            let node = &self.nodes[id];
            if let Some(split) = &node.split {
                let mut portions = split.divide(source, rows, || self.blend(node));
                rows = portions.pop().unwrap_or_default();
                if pending.len() > 32 {
                    // Down a long chain, many small portions wait, each with room for its parent.
                    portions.iter_mut().for_each(|portion| portion.rows.shrink_to_fit());
                }
                pending.extend(
                    node.children
                        .clone()
                        .zip(portions)
                        .filter(|(_, portion)| !portion.rows.is_empty()),
                );
            }
            if !rows.rows.is_empty() {
                visit(id, Event::End, &rows);
            }
        }
    }
}
