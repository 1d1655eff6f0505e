//! Moves a node's rows into its children.

use std::borrow::Cow;

use crate::control::map_each;
use crate::count::label::Label;
use crate::count::rows::{Block, Rows};
use crate::count::summary::Summary;
use crate::data::encode::Entry;
use crate::data::table::Table;
use crate::split::Rules;
use crate::tree::Test;
use crate::tree::route::{BLEND, Portion, Source, bisect, divide};

/// With more children than this, a piece of every block for each would outweigh the rows.
pub const MANY_CHILDREN: usize = 512;

/// A block as the router reads it.
pub struct BlockSource<'a, L: Label> {
    table: &'a Table,
    block: &'a Block<'a, L>,
    /// The position of the block's first row in its node.
    pub offset: usize,
    listed: &'a ListedCodes,
}

/// The codes, by position, of the sorted columns that some tests read.
#[derive(Default)]
pub struct ListedCodes(Vec<(usize, Vec<u32>)>);

impl ListedCodes {
    pub fn new<'a, L: Label>(
        rows: &Rows<L>,
        table: &Table,
        tests: impl IntoIterator<Item = &'a Test>,
    ) -> Self {
        let codes = |test: &Test| {
            let list = &rows.lists[table.layout.lists[test.feature]?];
            let mut codes = vec![0; list.len()];
            list.iter().for_each(|entry| codes[entry.row as usize] = entry.code);
            Some((test.feature, codes))
        };
        Self(tests.into_iter().filter_map(codes).collect())
    }

    pub fn source<'a, L: Label>(
        &'a self,
        table: &'a Table,
        block: &'a Block<'a, L>,
        offset: usize,
    ) -> BlockSource<'a, L> {
        BlockSource { table, block, offset, listed: self }
    }
}

impl<L: Label> BlockSource<'_, L> {
    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.block.len()
    }
}

impl<L: Label> Source for BlockSource<'_, L> {
    fn levels(&self, feature: usize) -> u32 {
        self.table.levels(feature)
    }

    #[inline]
    fn map_codes(
        &self,
        feature: usize,
        rows: impl Iterator<Item = usize>,
        map: impl Fn(u32) -> u32,
    ) -> Vec<u32> {
        let field = self.table.layout.fields[feature];
        let words = match self.listed.0.iter().find(|(listed, _)| *listed == feature) {
            Some((_, codes)) => &codes[self.offset..],
            None => self.block.plane(field.plane),
        };
        rows.map(move |row| map(field.code(words[row]))).collect()
    }
}

pub struct Partition<'a> {
    pub table: &'a Table,
    pub rules: &'a Rules,
    pub children: usize,
    /// Each child's share of a row whose outcome is `BLEND`.
    pub blend: &'a [f64],
    /// Children that will not be split need their totals only.
    pub totals_only: bool,
}

/// One child's part of a run of blocks.
struct Piece<'t, L: Label> {
    block: Block<'t, L>,
    summary: Summary,
}

impl Partition<'_> {
    /// Each child's rows and totals. `route` gives the outcome of each row of a block.
    pub fn run<'t, L: Label>(
        &self,
        rows: Rows<'t, L>,
        listed: &ListedCodes,
        route: impl Fn(&BlockSource<L>) -> Vec<u32> + Sync,
    ) -> Vec<(Rows<'t, L>, Summary)> {
        let kernel = self.rules.params.kernel;
        let parallel = kernel.is_parallel(rows.len(), self.table.columns.len());
        let Rows { mut blocks, lists } = rows;
        if self.children > MANY_CHILDREN && blocks.len() > 1 {
            blocks = vec![Rows::joined(&blocks, self.table.layout.carried_planes)];
        }
        let has_lists = !lists.is_empty() && !self.totals_only;
        let runs = map_each(parallel, runs(blocks, kernel.block_rows()), |(mut offset, blocks)| {
            let mut all_outcomes = Vec::new();
            let divide_block = |block: &Block<L>| {
                let outcomes = route(&listed.source(self.table, block, offset));
                offset += block.len();
                let portions =
                    divide(0..block.len() as u32, &[], &outcomes, self.children, self.blend);
                all_outcomes.extend(has_lists.then_some(outcomes));
                portions
            };
            let portions: Vec<Vec<Portion>> = blocks.iter().map(divide_block).collect();
            let piece =
                |child| self.gather(blocks.iter().zip(portions.iter().map(|all| &all[child])));
            ((0..self.children).map(piece).collect::<Vec<_>>(), all_outcomes)
        });

        let mut children: Vec<_> =
            (0..self.children).map(|_| (Rows::empty(), Summary::default())).collect();
        let mut outcomes = Vec::new();
        for (pieces, run_outcomes) in runs {
            outcomes.extend(run_outcomes);
            for ((rows, summary), piece) in children.iter_mut().zip(pieces) {
                summary.merge(&piece.summary, L::REGRESSION);
                rows.blocks.extend((piece.block.len() > 0).then_some(piece.block));
            }
        }
        if has_lists {
            let moves = Moves::new(outcomes.iter().flatten().copied(), self.children, self.blend);
            for parts in map_each(parallel, lists, |list| moves.apply(&list)) {
                children
                    .iter_mut()
                    .zip(parts)
                    .for_each(|((rows, _), part)| rows.lists.push(Cow::Owned(part)));
            }
        }
        children
    }

    fn gather<'a, 't, L: Label>(
        &self,
        parts: impl Iterator<Item = (&'a Block<'a, L>, &'a Portion)> + Clone,
    ) -> Piece<'t, L> {
        let len = parts.clone().map(|(_, portion)| portion.rows.len()).sum();
        let mut labels = Vec::with_capacity(len);
        for (block, portion) in parts.clone() {
            let from = &*block.labels;
            if portion.shares.is_empty() {
                labels.extend(portion.indices().map(|row| from[row]));
            } else {
                labels.extend(
                    portion
                        .indices()
                        .zip(&portion.shares)
                        .map(|(row, &share)| from[row].fragment(share)),
                );
            }
        }
        let summary = L::summarise(&labels, &self.rules.outputs);
        if self.totals_only {
            return Piece { block: Block::new(Vec::new(), Vec::new()), summary };
        }
        let planes = self.table.layout.carried_planes;
        let mut words = Vec::with_capacity(len * planes);
        for plane in 0..planes {
            for (block, portion) in parts.clone() {
                let from = block.plane(plane);
                words.extend(portion.indices().map(|row| from[row]));
            }
        }
        Piece { block: Block::new(words, labels), summary }
    }
}

/// Groups blocks into runs of at least `rows`, each with its offset. A run leaves one block in each
/// child, so blocks do not dwindle as the tree deepens.
fn runs<L: Label>(blocks: Vec<Block<L>>, rows: usize) -> Vec<(usize, Vec<Block<L>>)> {
    if blocks.len() == 1 {
        return vec![(0, blocks)];
    }
    let (mut runs, mut offset): (Vec<(usize, Vec<_>)>, _) = (Vec::new(), 0);
    for block in blocks {
        let len = block.len();
        match runs.last_mut() {
            Some((start, run)) if offset - *start < rows => run.push(block),
            _ => runs.push((offset, vec![block])),
        }
        offset += len;
    }
    runs
}

/// Where each row of a node lands, for rewriting its sorted lists.
struct Moves {
    /// By old position: the child, and the new position or, for a blended row, its place in `blended`.
    places: Vec<(u32, u32)>,
    /// Each blended row's new position in each of `receivers`.
    blended: Vec<u32>,
    receivers: Vec<usize>,
    sizes: Vec<u32>,
}

impl Moves {
    fn new(outcomes: impl Iterator<Item = u32>, children: usize, blend: &[f64]) -> Self {
        let receivers: Vec<usize> = (0..blend.len()).filter(|&child| blend[child] > 0.0).collect();
        let (mut sizes, mut blended, mut places) = (vec![0; children + 1], Vec::new(), Vec::new());
        let mut next = |child: usize| {
            sizes[child] += 1;
            sizes[child] - 1
        };
        outcomes.for_each(|outcome| {
            places.push(if outcome == BLEND {
                blended.extend(receivers.iter().map(|&child| next(child)));
                (BLEND, (blended.len() - receivers.len()) as u32)
            } else {
                let child = outcome.min(children as u32);
                (child, next(child as usize))
            });
        });
        Self { places, blended, receivers, sizes }
    }

    fn apply(&self, list: &[Entry]) -> Vec<Vec<Entry>> {
        let places = self.places.as_slice();
        let moved = list.iter().map(|entry| {
            let (child, row) = places[entry.row as usize];
            (Entry { code: entry.code, row }, child)
        });
        if let ([first, second, 0], []) = (self.sizes.as_slice(), self.blended.as_slice()) {
            return bisect(
                moved.map(|(entry, child)| (entry, child == 1)),
                *first as usize,
                *second as usize,
            )
            .into();
        }
        let mut lists: Vec<Vec<Entry>> =
            self.sizes.iter().map(|&size| Vec::with_capacity(size as usize)).collect();
        for (entry, child) in moved {
            if child == BLEND {
                for (&child, &row) in self.receivers.iter().zip(&self.blended[entry.row as usize..])
                {
                    lists[child].push(Entry { row, ..entry });
                }
            } else {
                lists[child as usize].push(entry);
            }
        }
        lists
    }
}
