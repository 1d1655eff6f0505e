//! Moves a node's rows into its children.
//!
//! Each block of rows is routed and divided on its own, and a child's totals are merged in block
//! order, so no result depends on the threads. A child's rows are copied together, which keeps
//! later passes in order in memory. There are two savings: a child that will stay a leaf gets its
//! totals and no rows, and a child that gets nearly all the rows takes over its parent's memory.

mod open_node;
mod presorted;
mod source;

use std::borrow::Cow;
use std::mem::replace;

pub use open_node::OpenNode;
pub use source::{BlockSource, PresortedCodes, outcomes_by_block};

use crate::dataset::rank::Entry;
use crate::dataset::table::Table;
use crate::histogram::rows::{Block, Rows};
use crate::model::row_partition::{ChildRows, RowPartition};
use crate::partition::presorted::RowRemap;
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::stats::task::Task;
use crate::util::kernel::Kernel;
use crate::util::parallel::map_each;

/// With more children than this, the blocks are joined first. Otherwise a piece of every block for
/// every child would take more memory than the rows do.
const MANY_CHILDREN: usize = 512;

/// Moves the rows of one node into its children.
pub struct Partitioner<'a> {
    pub table: &'a Table,
    pub task: &'a Task,
    pub kernel: Kernel,
    /// The number of children.
    pub children: usize,
    /// The depth of the children.
    pub depth: usize,
    /// Whether the child with these totals needs its rows. With `None`, no child does.
    pub needs_rows: Option<&'a (dyn Fn(&NodeStats) -> bool + Sync)>,
}

/// A block's offset in its node, and where each of its rows goes.
type RoutedBlock = (usize, RowPartition);

impl Partitioner<'_> {
    /// Divides `rows` among the children. `route` says where the rows of a block go.
    pub fn run<'t, L: Label>(
        &self,
        rows: Rows<'t, L>,
        presorted: &PresortedCodes,
        route: impl Fn(&BlockSource<L>) -> RowPartition + Sync,
    ) -> Vec<OpenNode<'t, L>> {
        let len = rows.len();
        let Rows { mut blocks, lists } = rows;
        if self.children > MANY_CHILDREN && blocks.len() > 1 {
            blocks = vec![Rows::joined(&blocks, self.table.planes.len())];
        }
        let route_block = |block: &Block<L>, offset| {
            (offset, route(&presorted.source(self.table, block, offset)))
        };
        let is_wide = self.kernel.is_wide(len, self.table.planes.len());

        // Only the sorted lists need the routes once the blocks are divided.
        let mut all_routed = Vec::new();
        let mut children: Vec<OpenNode<L>>;
        if blocks.len() == 1 {
            let mut routed = [route_block(&blocks[0], 0)];
            let wants_rows = |stats: &NodeStats| self.needs_rows.is_some_and(|needs| needs(stats));
            children = self.divide_blocks(blocks, &mut routed, is_wide, wants_rows);
            if !lists.is_empty() {
                all_routed = routed.into();
            }
        } else {
            let parallel = self.kernel.is_parallel(len, self.table.columns.len());
            let groups = group_blocks(blocks, self.kernel.block_rows());
            let divided = map_each(parallel, groups, |(start, group)| {
                let offsets =
                    group.iter().scan(start, |end, block| Some(replace(end, *end + block.len())));
                let mut routed: Vec<_> =
                    group.iter().zip(offsets).map(|(block, at)| route_block(block, at)).collect();
                // A group sees only part of a child, so it cannot tell which will stay a leaf.
                let wants_rows = |_: &NodeStats| self.needs_rows.is_some();
                let pieces = self.divide_blocks(group, &mut routed, is_wide, wants_rows);
                routed.retain(|_| !lists.is_empty());
                (pieces, routed)
            });
            children = (0..self.children).map(|_| self.empty_child()).collect();
            for (pieces, routed) in divided {
                all_routed.extend(routed);
                for (child, piece) in children.iter_mut().zip(pieces) {
                    child.rows.blocks.extend(piece.rows.blocks);
                    child.stats.merge::<L>(&piece.stats);
                }
            }
        }

        if !lists.is_empty() && children.iter().any(|child| !child.rows.blocks.is_empty()) {
            self.divide_lists(lists, &all_routed, len, &mut children);
        }
        children
    }

    fn empty_child<'t, L: Label>(&self) -> OpenNode<'t, L> {
        OpenNode::new(Rows::empty(), NodeStats::default(), self.depth)
    }

    /// Gives each of the `children` that has rows its part of the sorted `lists` of `len` rows.
    #[inline]
    fn divide_lists<L: Label>(
        &self,
        lists: Vec<Cow<[Entry]>>,
        routed: &[RoutedBlock],
        len: usize,
        children: &mut [OpenNode<L>],
    ) {
        let remap = RowRemap::new(routed, len, self.children);
        let parallel = self.kernel.is_parallel(len, 8 * lists.len());
        for parts in map_each(parallel, lists, |list| remap.apply(list)) {
            for (child, part) in children.iter_mut().zip(parts) {
                if !child.rows.blocks.is_empty() {
                    child.rows.lists.push(part.into());
                }
            }
        }
    }
    /// Each child's piece of `blocks`. `is_wide` allows one child to take over their memory.
    #[inline]
    fn divide_blocks<'t, L: Label>(
        &self,
        blocks: Vec<Block<'t, L>>,
        routed: &mut [RoutedBlock],
        is_wide: bool,
        wants_rows: impl Fn(&NodeStats) -> bool,
    ) -> Vec<OpenNode<'t, L>> {
        let in_place = if is_wide { self.child_kept_in_place(&blocks, routed) } else { None };
        let mut labels = Vec::new();
        let piece = |child| {
            if in_place == Some(child) {
                return self.empty_child();
            }
            let child_rows = routed.iter().map(move |(_, partition)| partition.child_rows(child));
            self.gather(blocks.iter().zip(child_rows), &wants_rows, &mut labels)
        };
        let mut pieces: Vec<_> = (0..self.children).map(piece).collect();
        if let Some(child) = in_place {
            let OpenNode { rows, stats, .. } = &mut pieces[child];
            for (mut block, (_, partition)) in blocks.into_iter().zip(routed) {
                block.shrink(
                    &partition.fill_gaps(child),
                    partition.child_rows(child).positions.len(),
                );
                stats.merge::<L>(&L::node_stats(&block.labels, self.task));
                rows.blocks.extend((block.len() > 0).then_some(block));
            }
            if !wants_rows(stats) {
                rows.blocks.clear();
            }
        }
        pieces
    }

    /// The child that gets nearly all the rows of `blocks`, if it can take over their memory.
    fn child_kept_in_place<L: Label>(
        &self,
        blocks: &[Block<L>],
        routed: &[RoutedBlock],
    ) -> Option<usize> {
        if routed.iter().any(|(_, partition)| partition.is_fractional()) {
            return None;
        }
        let rows = blocks.iter().map(Block::len).sum();
        let capacity = blocks.iter().map(Block::capacity).sum::<Option<usize>>()?;
        (0..self.children).find(|&child| {
            let kept = routed
                .iter()
                .map(|(_, partition)| partition.child_rows(child).positions.len())
                .sum();
            self.kernel.is_kept_in_place(kept, rows, capacity)
        })
    }

    /// A child's piece of some blocks: its totals, and its rows as one block if it `wants_rows`.
    /// `labels` is a buffer, which the next child reuses unless this one keeps it.
    #[inline]
    fn gather<'a, 't, L: Label>(
        &self,
        parts: impl Iterator<Item = (&'a Block<'a, L>, ChildRows<'a>)> + Clone,
        wants_rows: impl Fn(&NodeStats) -> bool,
        labels: &mut Vec<L>,
    ) -> OpenNode<'t, L> {
        let len = parts.clone().map(|(_, child_rows)| child_rows.positions.len()).sum();
        labels.clear();
        labels.reserve_exact(len);
        for (block, child_rows) in parts.clone() {
            let from = &*block.labels;
            if child_rows.shares.is_empty() {
                labels.extend(child_rows.indices().map(move |row| from[row]));
            } else {
                let shared = child_rows.indices().zip(child_rows.shares);
                labels.extend(shared.map(move |(row, &share)| from[row].fragment(share)));
            }
        }
        let mut rows = Rows::empty();
        let stats = L::node_stats(labels, self.task);
        if len > 0 && wants_rows(&stats) {
            let planes = self.table.planes.len();
            let mut words = Vec::with_capacity(len * planes);
            for plane in 0..planes {
                for (block, child_rows) in parts.clone() {
                    let from = block.plane(plane);
                    words.extend(child_rows.indices().map(move |row| from[row]));
                }
            }
            rows.blocks.push(Block::new(words, std::mem::take(labels)));
        }
        OpenNode::new(rows, stats, self.depth)
    }
}

/// Groups consecutive blocks until each group has `min_rows`, and gives each group's offset. A group
/// leaves one block in each child that is copied, so blocks do not shrink as the tree deepens.
fn group_blocks<L: Label>(blocks: Vec<Block<L>>, min_rows: usize) -> Vec<(usize, Vec<Block<L>>)> {
    let mut groups: Vec<(usize, Vec<_>)> = Vec::new();
    let mut offset = 0;
    for block in blocks {
        let len = block.len();
        match groups.last_mut() {
            Some((start, group)) if offset - *start < min_rows => group.push(block),
            _ => groups.push((offset, vec![block])),
        }
        offset += len;
    }
    groups
}
