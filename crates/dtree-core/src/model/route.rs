//! Where a split sends a value. Growing, pruning and predicting send rows through here, many at a
//! time, and `gates` compiles what is said here.

use std::rc::Rc;

use crate::input::{Collect, Consumer};
use crate::model::row_partition::{FRACTIONAL, RowPartition, STOP};
use crate::model::row_set::RowSet;
use crate::model::{Condition, Cut, Missing, Split, Tree};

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

impl Missing {
    /// The outcome of a row that is sent here.
    pub(crate) fn outcome(self) -> u32 {
        match self {
            Self::Child(child) => child,
            Self::Fractional => FRACTIONAL,
            Self::Stop => STOP,
        }
    }
}

impl Condition {
    /// The branch of each of `rows`, or `otherwise` where the condition has none for it.
    pub(crate) fn outcomes(
        &self,
        source: &impl Source,
        rows: impl ExactSizeIterator<Item = usize>,
        otherwise: u32,
    ) -> Vec<u32> {
        self.outcomes_or(source, rows, otherwise, otherwise)
    }

    /// The branch of each of `rows`, or else `missing` for no value and `unlisted` for a level.
    pub(super) fn outcomes_or(
        &self,
        source: &impl Source,
        rows: impl ExactSizeIterator<Item = usize>,
        missing: u32,
        unlisted: u32,
    ) -> Vec<u32> {
        let feature = self.feature;
        let levels = source.levels(feature);
        let Some(groups) = self.kind.groups() else {
            return source.by_cut(feature, self.kind.cut(), missing, Collect(rows));
        };
        // A table of every level does not pay for itself on so few rows.
        if levels as usize > 64 * rows.len().max(4) {
            let search = |code| match code == levels {
                true => missing,
                false => groups.group_of(code).unwrap_or(unlisted),
            };
            return source.by_code(feature, search, Collect(rows));
        }
        let mut table = smallvec::SmallVec::<[u32; 64]>::from_elem(unlisted, levels as usize + 1);
        let table = table.as_mut_slice();
        table[levels as usize] = missing;
        groups.members().iter().for_each(|&(level, group)| table[level as usize] = group);
        let table = &*table;
        source.by_code(feature, move |code| table[code as usize], Collect(rows))
    }
}

impl Split {
    /// The outcome of an unlisted level, given that of a missing value.
    pub(crate) fn unlisted_outcome(&self, missing: u32) -> u32 {
        self.unlisted.map_or(missing, Missing::outcome)
    }

    /// The child of each of `rows`, or `FRACTIONAL` or `STOP`.
    pub(crate) fn outcomes(
        &self,
        source: &impl Source,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Vec<u32> {
        let last_resort = self.missing.outcome();
        let missing = if self.surrogates.is_empty() { last_resort } else { UNPLACED };
        let unlisted = self.unlisted_outcome(missing);
        let mut outcomes = self.condition.outcomes_or(source, rows.clone(), missing, unlisted);
        if self.surrogates.is_empty() {
            return outcomes;
        }
        let mut unplaced: Vec<(usize, usize)> =
            rows.enumerate().filter(|&(index, _)| outcomes[index] == UNPLACED).collect();
        for surrogate in &self.surrogates {
            if unplaced.is_empty() {
                break;
            }
            let rest = unplaced.iter().map(|&(_, row)| row);
            let mut sides = surrogate.condition.outcomes(source, rest, UNPLACED).into_iter();
            unplaced.retain(|&(index, _)| match sides.next() {
                Some(side @ (0 | 1)) => {
                    outcomes[index] = side ^ u32::from(surrogate.flipped);
                    false
                }
                _ => true,
            });
        }
        unplaced.into_iter().for_each(|(index, _)| outcomes[index] = last_resort);
        outcomes
    }

    /// Deals `rows` among the children. `blend` is asked for their shares only if a row needs them.
    pub(crate) fn partition(
        &self,
        source: &impl Source,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
        blend: impl FnOnce() -> Vec<f64>,
    ) -> RowPartition {
        RowPartition::new(&self.outcomes(source, rows), self.branches(), blend)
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
        rows: RowSet,
        mut visit: impl FnMut(usize, Event, &RowSet),
    ) {
        // Each node waits with its own rows, and its share of those that its parent blends. Siblings
        // hold one copy of the blended rows between them, since there may be thousands of siblings.
        let mut pending = vec![(0, rows, None::<(Rc<RowSet>, f64)>)];
        while let Some((id, mut rows, blended)) = pending.pop() {
            if let Some((blended, share)) = blended {
                rows.append(&blended, share);
            }
            visit(id, Event::Arrive, &rows);
            let node = &self.nodes[id];
            if let Some(split) = &node.split {
                let mut outcomes = split.outcomes(source, rows.indices());
                let mut ranges = node.children.len();
                let mut blend = None;
                if split.missing == Missing::Fractional && outcomes.contains(&FRACTIONAL) {
                    // The blended rows get a hand of their own, after the children's.
                    outcomes
                        .iter_mut()
                        .filter(|outcome| **outcome == FRACTIONAL)
                        .for_each(|outcome| *outcome = ranges as u32);
                    ranges += 1;
                    blend = Some(self.child_shares(node));
                }
                let partition = RowPartition::new(&outcomes, ranges, Vec::new);
                let blend = blend
                    .map(|shares| (Rc::new(rows.select(partition.child_rows(ranges - 1))), shares));
                for (branch, child) in node.children.clone().enumerate() {
                    let blended = blend.as_ref().filter(|(_, shares)| shares[branch] > 0.0);
                    if blended.is_some() || !partition.child_rows(branch).positions.is_empty() {
                        let blended = blended.map(|(rows, shares)| (rows.clone(), shares[branch]));
                        pending.push((child, rows.select(partition.child_rows(branch)), blended));
                    }
                }
                rows = rows.select(partition.child_rows(ranges));
            }
            if !rows.rows.is_empty() {
                visit(id, Event::End, &rows);
            }
        }
    }
}
