//! The one router. Growing, pruning and predicting all send rows through a split here, many at a time.

use super::{Cut, Missing, Node, Rule, Split, Test, Tree};

/// The outcome of a row that goes down every branch.
pub const BLEND: u32 = u32::MAX;
/// The outcome of a row that ends at the node.
pub const STOP: u32 = u32::MAX - 1;
/// The outcome of a row that a test cannot place.
pub const UNPLACED: u32 = u32::MAX - 2;

/// Columns that rows can be tested on.
pub trait Source {
    /// The number of a feature's levels, which is also the code of a missing value.
    fn levels(&self, feature: usize) -> u32;

    fn map_codes(
        &self,
        feature: usize,
        rows: impl Iterator<Item = usize>,
        map: impl Fn(u32) -> u32,
    ) -> Vec<u32>;

    /// 0 for a value up to `cut` or where there is no cut, 1 above it, `missing` for no value.
    #[inline]
    fn map_cut(
        &self,
        feature: usize,
        rows: impl Iterator<Item = usize>,
        cut: Option<Cut>,
        missing: u32,
    ) -> Vec<u32> {
        map_cut_by_code(self, feature, rows, cut, missing)
    }
}

#[inline]
pub fn map_cut_by_code(
    source: &(impl Source + ?Sized),
    feature: usize,
    rows: impl Iterator<Item = usize>,
    cut: Option<Cut>,
    missing: u32,
) -> Vec<u32> {
    let (levels, last_low) = (source.levels(feature), cut.map_or(u32::MAX, |cut| cut.code));
    source.map_codes(feature, rows, move |code| {
        if code == levels { missing } else { u32::from(code > last_low) }
    })
}

impl Test {
    /// The branch of each of `rows`.
    pub(crate) fn outcomes(
        &self,
        source: &impl Source,
        rows: impl ExactSizeIterator<Item = usize>,
        missing: u32,
    ) -> Vec<u32> {
        let (feature, levels) = (self.feature, source.levels(self.feature));
        let unlisted = match &self.rule {
            Rule::Cut(cut) => return source.map_cut(feature, rows, Some(*cut), missing),
            Rule::Known => return source.map_cut(feature, rows, None, missing),
            Rule::Subsets(_) => missing,
            Rule::Each(_) => STOP,
        };
        if levels as usize > 64 * rows.len() {
            let search = |code| {
                if code == levels { missing } else { self.rule.branch_of(code).unwrap_or(unlisted) }
            };
            return source.map_codes(feature, rows, search);
        }
        let mut table = smallvec::SmallVec::<[u32; 64]>::from_elem(unlisted, levels as usize + 1);
        let table = table.as_mut_slice();
        table[levels as usize] = missing;
        match &self.rule {
            Rule::Subsets(sides) => (0..).zip(sides).for_each(|(side, codes)| {
                codes.iter().for_each(|&code| table[code as usize] = side)
            }),
            Rule::Each(codes) => {
                (0..).zip(codes).for_each(|(branch, &code)| table[code as usize] = branch)
            }
            Rule::Cut(_) | Rule::Known => {}
        }
        let table = &*table;
        source.map_codes(feature, rows, move |code| table[code as usize])
    }
}

impl Rule {
    fn branch_of(&self, code: u32) -> Option<u32> {
        let branch = match self {
            Self::Subsets(sides) => {
                sides.iter().position(|codes| codes.binary_search(&code).is_ok())
            }
            Self::Each(codes) => codes.binary_search(&code).ok(),
            Self::Cut(_) | Self::Known => None,
        };
        branch.map(|branch| branch as u32)
    }
}

impl Split {
    /// The child of each of `len` rows, the `i`th of which is `row(i)`; or `BLEND` or `STOP`.
    pub(crate) fn outcomes(
        &self,
        source: &impl Source,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Vec<u32> {
        let last_resort = match self.missing {
            Missing::Child(child) => child,
            Missing::Blend => BLEND,
            Missing::Stop => STOP,
        };
        if self.surrogates.is_empty() {
            return self.test.outcomes(source, rows, last_resort);
        }
        let mut outcomes = self.test.outcomes(source, rows.clone(), UNPLACED);
        let mut unplaced: Vec<(usize, usize)> =
            rows.enumerate().filter(|&(index, _)| outcomes[index] == UNPLACED).collect();
        for surrogate in &self.surrogates {
            if unplaced.is_empty() {
                break;
            }
            let mut sides = surrogate
                .test
                .outcomes(source, unplaced.iter().map(|&(_, row)| row), UNPLACED)
                .into_iter();
            unplaced.retain(|&(index, _)| match sides.next() {
                Some(side @ (0 | 1)) => {
                    outcomes[index] = side ^ u32::from(surrogate.flipped);
                    false
                }
                _ => true,
            });
        }
        unplaced.iter().for_each(|&(index, _)| outcomes[index] = last_resort);
        outcomes
    }
}

/// Rows, or fragments of them.
#[derive(Clone, Default)]
pub struct Portion {
    pub rows: Vec<u32>,
    /// How much of each row is here; empty if all are whole.
    pub shares: Vec<f64>,
}

impl Portion {
    pub fn whole(rows: impl Iterator<Item = usize>) -> Self {
        Self { rows: rows.map(|row| row as u32).collect(), shares: Vec::new() }
    }

    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.rows.iter().map(|&row| row as usize)
    }

    /// Each row and its share.
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.indices()
            .enumerate()
            .map(|(index, row)| (row, self.shares.get(index).copied().unwrap_or(1.0)))
    }

    pub fn divide(&self, outcomes: &[u32], children: usize, blend: &[f64]) -> Vec<Self> {
        divide(self.rows.iter().copied(), &self.shares, outcomes, children, blend)
    }
}

/// Deals `rows` out by their outcomes, in order: a portion for each child, then those that stop.
pub fn divide(
    rows: impl Iterator<Item = u32>,
    shares: &[f64],
    outcomes: &[u32],
    children: usize,
    blend: &[f64],
) -> Vec<Portion> {
    let (any_bits, ones) = outcomes
        .iter()
        .fold((0, 0u32), |(bits, sum), &outcome| (bits | outcome, sum.wrapping_add(outcome)));
    if children == 2 && any_bits < 2 && shares.is_empty() {
        let [first, second] = bisect(
            rows.zip(outcomes.iter().map(|&outcome| outcome == 1)),
            outcomes.len() - ones as usize,
            ones as usize,
        );
        return [first, second, Vec::new()].map(|rows| Portion { rows, shares: Vec::new() }).into();
    }
    let (mut sizes, mut blended) = (vec![0usize; children + 1], 0usize);
    for &outcome in outcomes {
        match outcome {
            BLEND => blended += 1,
            child => sizes[children.min(child as usize)] += 1,
        }
    }
    let is_whole = blended == 0 && shares.is_empty();
    let empty = |size: usize| Portion {
        rows: Vec::with_capacity(size + blended),
        shares: Vec::with_capacity(if is_whole { 0 } else { size + blended }),
    };
    let mut portions: Vec<Portion> = sizes.into_iter().map(empty).collect();
    if is_whole {
        rows.zip(outcomes)
            .for_each(|(row, &child)| portions[children.min(child as usize)].rows.push(row));
        return portions;
    }
    for (index, (row, &outcome)) in rows.zip(outcomes).enumerate() {
        let share = shares.get(index).copied().unwrap_or(1.0);
        let mut send = |child: usize, share| {
            portions[child].rows.push(row);
            portions[child].shares.push(share);
        };
        match outcome {
            BLEND => blend
                .iter()
                .enumerate()
                .filter(|&(_, &part)| part > 0.0)
                .for_each(|(child, part)| send(child, share * part)),
            child => send(children.min(child as usize), share),
        }
    }
    portions
}

/// Separates `firsts` items marked false from `seconds` marked true, without a branch to mispredict.
#[inline]
pub fn bisect<T: Copy + Default>(
    items: impl Iterator<Item = (T, bool)>,
    firsts: usize,
    seconds: usize,
) -> [Vec<T>; 2] {
    let (mut first, mut second) = (vec![T::default(); firsts + 1], vec![T::default(); seconds + 1]);
    let (mut first_len, mut second_len) = (0, 0);
    for (item, is_second) in items {
        (first[first_len], second[second_len]) = (item, item);
        first_len += usize::from(!is_second);
        second_len += usize::from(is_second);
    }
    first.truncate(firsts);
    second.truncate(seconds);
    [first, second]
}

impl Tree {
    /// Sends `rows` down from the root. `visit` sees each node reached, with the rows that arrive
    /// and those of them that end there.
    pub(crate) fn walk(
        &self,
        source: &impl Source,
        rows: Portion,
        mut visit: impl FnMut(usize, &Portion, &Portion),
    ) {
        let mut pending = vec![(0, rows)];
        while let Some((id, arrived)) = pending.pop() {
            let node @ Node { split: Some(split), children, .. } = &self.nodes[id] else {
                visit(id, &arrived, &arrived);
                continue;
            };
            let outcomes = split.outcomes(source, arrived.indices());
            let blend = if split.missing == Missing::Blend && outcomes.contains(&BLEND) {
                self.blend(node)
            } else {
                Vec::new()
            };
            let portions = arrived.divide(&outcomes, children.len(), &blend);
            visit(id, &arrived, &portions[children.len()]);
            pending.extend(
                children.clone().zip(portions).filter(|(_, portion)| !portion.rows.is_empty()),
            );
        }
    }
}
