//! Moves a node's rows into its children.

use std::mem::replace;

use super::Bud;
use super::lists::Moves;
use crate::count::label::Label;
use crate::count::rows::{Block, Rows};
use crate::count::summary::{Outputs, Summary};
use crate::data::rank::codes_by_row;
use crate::data::table::Table;
use crate::input::Consumer;
use crate::parallel::map_each;
use crate::params::Kernel;
use crate::tree::Test;
use crate::tree::deal::{Deal, Hand};
use crate::tree::route::Source;

/// With more children than this, a piece of every block for each would outweigh the rows.
const MANY_CHILDREN: usize = 512;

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
            Some((test.feature, codes_by_row(list)))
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
    fn by_code<C: Consumer<u32>>(
        &self,
        feature: usize,
        map: impl Fn(u32) -> u32,
        consumer: C,
    ) -> C::Output {
        let field = self.table.layout.fields[feature];
        let words = match self.listed.0.iter().find(|(listed, _)| *listed == feature) {
            Some((_, codes)) => &codes[self.offset..],
            None => self.block.plane(field.plane),
        };
        consumer.run(move |row| map(field.code(words[row])))
    }
}

pub struct Partition<'a> {
    pub table: &'a Table,
    pub outputs: &'a Outputs,
    pub kernel: Kernel,
    pub children: usize,
    /// The children's.
    pub depth: usize,
    /// Whether the child with these totals needs its rows. With none, no child does.
    pub needs_rows: Option<&'a (dyn Fn(&Summary) -> bool + Sync)>,
}

impl Partition<'_> {
    /// The children that share `rows`. `deal` divides the rows of a block.
    pub fn run<'t, L: Label>(
        &self,
        rows: Rows<'t, L>,
        listed: &ListedCodes,
        deal: impl Fn(&BlockSource<L>) -> Deal + Sync,
    ) -> Vec<Bud<'t, L>> {
        let (kernel, len) = (self.kernel, rows.len());
        let parallel = kernel.is_parallel(len, self.table.columns.len());
        let Rows { mut blocks, lists } = rows;
        if self.children > MANY_CHILDREN && blocks.len() > 1 {
            blocks = vec![Rows::joined(&blocks, self.table.planes.len())];
        }

        let deal =
            |block: &Block<L>, offset| (offset, deal(&listed.source(self.table, block, offset)));

        let is_wide = kernel.is_wide(len, self.table.planes.len());
        let (mut children, mut dealt): (Vec<Bud<L>>, _);
        if blocks.len() == 1 {
            let mut whole = [deal(&blocks[0], 0)];
            let is_wanted = |summary: &Summary| self.needs_rows.is_some_and(|needs| needs(summary));
            children = self.divide(blocks, &mut whole, is_wide, is_wanted);
            dealt = if lists.is_empty() { Vec::new() } else { whole.into() };
        } else {
            let runs = map_each(parallel, runs(blocks, kernel.block_rows()), |(start, run)| {
                let offsets =
                    run.iter().scan(start, |end, block| Some(replace(end, *end + block.len())));
                let mut dealt: Vec<_> =
                    run.iter().zip(offsets).map(|(block, offset)| deal(block, offset)).collect();
                let pieces = self.divide(run, &mut dealt, is_wide, |_| self.needs_rows.is_some());
                dealt.retain(|_| !lists.is_empty());
                (pieces, dealt)
            });
            children = (0..self.children)
                .map(|_| Bud::new(Rows::empty(), Summary::default(), self.depth))
                .collect();
            dealt = Vec::new();
            for (pieces, deals) in runs {
                dealt.extend(deals);
                for (child, piece) in children.iter_mut().zip(pieces) {
                    child.rows.blocks.extend(piece.rows.blocks);
                    child.summary.merge(&piece.summary, L::REGRESSION);
                }
            }
        }

        if !lists.is_empty() && children.iter().any(|child| !child.rows.blocks.is_empty()) {
            let is_ascending = |deal: &Deal| {
                (0..self.children).all(|child| deal.hand(child).positions.is_sorted())
            };
            let is_ranked = kernel.is_ranked(len)
                && (!is_wide || dealt.iter().all(|(_, deal)| is_ascending(deal)));
            let moves = Moves::new(&dealt, len, self.children, is_ranked);
            let parallel = kernel.is_parallel(len, 8 * lists.len());
            for parts in map_each(parallel, lists, |list| moves.apply(list)) {
                let receivers = children
                    .iter_mut()
                    .zip(parts)
                    .filter(|(child, _)| !child.rows.blocks.is_empty());
                receivers.for_each(|(child, part)| child.rows.lists.push(part.into()));
            }
        }
        children
    }

    /// Each child's piece of `blocks`. `deals` has each block's offset and its deal.
    #[inline]
    fn divide<'t, L: Label>(
        &self,
        blocks: Vec<Block<'t, L>>,
        deals: &mut [(usize, Deal)],
        is_wide: bool,
        is_wanted: impl Fn(&Summary) -> bool,
    ) -> Vec<Bud<'t, L>> {
        let in_place = if is_wide { self.child_kept_in_place(&blocks, deals) } else { None };
        let mut labels = Vec::new();
        let piece = |child| {
            if in_place == Some(child) {
                return Bud::new(Rows::empty(), Summary::default(), self.depth);
            }
            let hands = deals.iter().map(move |(_, deal)| deal.hand(child));
            self.gather(blocks.iter().zip(hands), &is_wanted, &mut labels)
        };
        let mut pieces: Vec<_> = (0..self.children).map(piece).collect();
        if let Some(child) = in_place {
            let Bud { rows, summary, .. } = &mut pieces[child];
            for (mut block, (_, deal)) in blocks.into_iter().zip(deals) {
                block.shrink(&deal.fill_gaps(child), deal.hand(child).positions.len());
                summary.merge(&L::summarise(&block.labels, self.outputs), L::REGRESSION);
                rows.blocks.extend((block.len() > 0).then_some(block));
            }
            if !is_wanted(summary) {
                rows.blocks.clear();
            }
        }
        pieces
    }

    /// The child that gets nearly all the rows of `blocks`, if it can take over their memory.
    fn child_kept_in_place<L: Label>(
        &self,
        blocks: &[Block<L>],
        deals: &[(usize, Deal)],
    ) -> Option<usize> {
        if deals.iter().any(|(_, deal)| deal.is_blended()) {
            return None;
        }
        let rows = blocks.iter().map(Block::len).sum();
        let capacity = blocks.iter().map(Block::capacity).sum::<Option<usize>>()?;
        (0..self.children).find(|&child| {
            let kept = deals.iter().map(|(_, deal)| deal.hand(child).positions.len()).sum();
            self.kernel.is_kept_in_place(kept, rows, capacity)
        })
    }

    /// The totals of a child's hands of some blocks, and their rows as one block if they are wanted.
    /// Otherwise the room in `labels` is left for the next child.
    #[inline]
    fn gather<'a, 't, L: Label>(
        &self,
        parts: impl Iterator<Item = (&'a Block<'a, L>, Hand<'a>)> + Clone,
        is_wanted: impl Fn(&Summary) -> bool,
        labels: &mut Vec<L>,
    ) -> Bud<'t, L> {
        let len = parts.clone().map(|(_, hand)| hand.positions.len()).sum();
        labels.clear();
        labels.reserve_exact(len);
        for (block, hand) in parts.clone() {
            let from = &*block.labels;
            if hand.shares.is_empty() {
                labels.extend(hand.indices().map(move |row| from[row]));
            } else {
                let shared = hand.indices().zip(hand.shares);
                labels.extend(shared.map(move |(row, &share)| from[row].fragment(share)));
            }
        }
        let (mut rows, summary) = (Rows::empty(), L::summarise(labels, self.outputs));
        if len > 0 && is_wanted(&summary) {
            let planes = self.table.planes.len();
            let mut words = Vec::with_capacity(len * planes);
            for plane in 0..planes {
                for (block, hand) in parts.clone() {
                    let from = block.plane(plane);
                    words.extend(hand.indices().map(move |row| from[row]));
                }
            }
            rows.blocks.push(Block::new(words, std::mem::take(labels)));
        }
        Bud::new(rows, summary, self.depth)
    }
}

/// Groups blocks into runs of at least `rows`, each with its offset. A run leaves one block in each
/// child that is copied, so blocks do not dwindle as the tree deepens.
fn runs<L: Label>(blocks: Vec<Block<L>>, rows: usize) -> Vec<(usize, Vec<Block<L>>)> {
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
