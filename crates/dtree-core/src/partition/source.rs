//! A node's rows, as a condition reads them.

use crate::dataset::rank::codes_by_row;
use crate::dataset::table::Table;
use crate::histogram::rows::{Block, Rows};
use crate::input::Consumer;
use crate::model::Condition;
use crate::model::route::{Source, UNPLACED};
use crate::stats::label::Label;
use crate::util::parallel::map_each;

/// A block as the router reads it.
pub struct BlockSource<'a, L: Label> {
    table: &'a Table,
    block: &'a Block<'a, L>,
    /// The position of the block's first row in its node.
    pub offset: usize,
    listed: &'a PresortedCodes,
}

/// The codes, by position, of the sorted columns that some tests read.
#[derive(Default)]
pub struct PresortedCodes(Vec<(usize, Vec<u32>)>);

impl PresortedCodes {
    pub fn new<'a, L: Label>(
        rows: &Rows<L>,
        table: &Table,
        conditions: impl IntoIterator<Item = &'a Condition>,
    ) -> Self {
        let codes = |condition: &Condition| {
            let list = &rows.lists[table.layout.lists[condition.feature]?];
            Some((condition.feature, codes_by_row(list)))
        };
        Self(conditions.into_iter().filter_map(codes).collect())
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

/// Block by block, the branch that `condition` gives each of `rows`, or [`UNPLACED`].
pub fn outcomes_by_block<L: Label>(
    table: &Table,
    rows: &Rows<L>,
    condition: &Condition,
) -> Vec<Vec<u32>> {
    let listed = PresortedCodes::new(rows, table, [condition]);
    let starts =
        rows.blocks.iter().scan(0, |end, block| Some(std::mem::replace(end, *end + block.len())));
    map_each(rows.blocks.len() > 2, rows.blocks.iter().zip(starts), |(block, start)| {
        let source = listed.source(table, block, start);
        condition.outcomes(&source, source.rows(), UNPLACED)
    })
}
