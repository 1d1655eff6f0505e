//! Moves a node's rows into its children.

use super::lists::Moves;
use crate::count::label::Label;
use crate::count::rows::{Block, Rows};
use crate::count::summary::Summary;
use crate::data::encode::codes_by_row;
use crate::data::table::Table;
use crate::input::Consumer;
use crate::parallel::map_each;
use crate::split::Rules;
use crate::tree::Test;
use crate::tree::portion::{Portion, Portions};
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
    pub fn rows(&self) -> Portion {
        Portion::whole(0..self.block.len())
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
    pub rules: &'a Rules,
    pub children: usize,
    /// The children's.
    pub depth: usize,
    /// Otherwise a child that will not be split may get its totals, and no rows.
    pub keeps_all_rows: bool,
}

/// Each child's rows and totals.
pub type Parts<'t, L> = Vec<(Rows<'t, L>, Summary)>;

impl Partition<'_> {
    /// `deal` divides the rows of a block.
    pub fn run<'t, L: Label>(
        &self,
        rows: Rows<'t, L>,
        listed: &ListedCodes,
        deal: impl Fn(&BlockSource<L>) -> Portions + Sync,
    ) -> Parts<'t, L> {
        let (kernel, len) = (self.rules.params.kernel, rows.len());
        let parallel = kernel.is_parallel(len, self.table.columns.len());
        let Rows { mut blocks, lists } = rows;
        if self.children > MANY_CHILDREN && blocks.len() > 1 {
            blocks = vec![Rows::joined(&blocks, self.table.planes.len())];
        }
        let is_last = self.rules.params.limits.max_depth == Some(self.depth);
        let deal =
            |block: &Block<L>, offset| (offset, deal(&listed.source(self.table, block, offset)));

        let (mut children, mut dealt): (Parts<L>, _);
        if let [block] = blocks.as_slice() {
            dealt = vec![deal(block, 0)];
            let is_wanted = |summary: &Summary| {
                self.keeps_all_rows || self.rules.may_split(summary, self.depth)
            };
            let child = |portion| self.gather([(block, portion)].into_iter(), is_wanted);
            children = dealt[0].1[..self.children].iter().map(child).collect();
        } else {
            let runs = map_each(parallel, runs(blocks, kernel.block_rows()), |run| {
                let mut dealt: Vec<_> =
                    run.iter().map(|(offset, block)| deal(block, *offset)).collect();
                let parts = |child| {
                    run.iter()
                        .zip(&dealt)
                        .map(move |((_, block), (_, portions))| (block, &portions[child]))
                };
                let pieces: Parts<L> = (0..self.children)
                    .map(|child: usize| self.gather(parts(child), |_| !is_last))
                    .collect();
                dealt.retain(|_| !lists.is_empty());
                (pieces, dealt)
            });
            children = (0..self.children).map(|_| (Rows::empty(), Summary::default())).collect();
            dealt = Vec::new();
            for (pieces, portions) in runs {
                dealt.extend(portions);
                for ((rows, summary), piece) in children.iter_mut().zip(pieces) {
                    rows.blocks.extend(piece.0.blocks);
                    summary.merge(&piece.1, L::REGRESSION);
                }
            }
        }

        if !lists.is_empty() && children.iter().any(|(rows, _)| !rows.blocks.is_empty()) {
            let moves = Moves::new(&dealt, len, self.children);
            let parallel = kernel.is_parallel(len, 8 * lists.len());
            for parts in map_each(parallel, lists, |list| moves.apply(list.into_owned())) {
                let receivers =
                    children.iter_mut().zip(parts).filter(|((rows, _), _)| !rows.blocks.is_empty());
                receivers.for_each(|((rows, _), part)| rows.lists.push(part.into()));
            }
        }
        children
    }

    /// The totals of a child's portions of some blocks, and their rows as one block if they are wanted.
    fn gather<'a, 't, L: Label>(
        &self,
        parts: impl Iterator<Item = (&'a Block<'a, L>, &'a Portion)> + Clone,
        is_wanted: impl Fn(&Summary) -> bool,
    ) -> (Rows<'t, L>, Summary) {
        let len = parts.clone().map(|(_, portion)| portion.rows.len()).sum();
        let mut labels = Vec::with_capacity(len);
        for (block, portion) in parts.clone() {
            let from = &*block.labels;
            if portion.shares.is_empty() {
                labels.extend(portion.indices().map(move |row| from[row]));
            } else {
                let shared = portion.indices().zip(&portion.shares);
                labels.extend(shared.map(move |(row, &share)| from[row].fragment(share)));
            }
        }
        let (mut rows, summary) = (Rows::empty(), L::summarise(&labels, &self.rules.outputs));
        if len > 0 && is_wanted(&summary) {
            let planes = self.table.planes.len();
            let mut words = Vec::with_capacity(len * planes);
            for plane in 0..planes {
                for (block, portion) in parts.clone() {
                    let from = block.plane(plane);
                    words.extend(portion.indices().map(move |row| from[row]));
                }
            }
            rows.blocks.push(Block::new(words, labels));
        }
        (rows, summary)
    }
}

/// Groups blocks, each with its offset, into runs of at least `rows`. A run leaves one block in each
/// child, so blocks do not dwindle as the tree deepens.
fn runs<L: Label>(blocks: Vec<Block<L>>, rows: usize) -> Vec<Vec<(usize, Block<L>)>> {
    let (mut runs, mut offset): (Vec<Vec<(usize, _)>>, _) = (Vec::new(), 0);
    for block in blocks {
        let len = block.len();
        match runs.last_mut() {
            Some(run) if offset - run[0].0 < rows => run.push((offset, block)),
            _ => runs.push(vec![(offset, block)]),
        }
        offset += len;
    }
    runs
}
