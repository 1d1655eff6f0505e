//! Moves a node's rows into its children.

mod open_node;
mod presorted;
mod source;

use std::mem::replace;

pub use open_node::OpenNode;
pub use source::{BlockSource, PresortedCodes, outcomes_by_block};

use crate::dataset::table::Table;
use crate::histogram::rows::{Block, Rows};
use crate::model::row_partition::{ChildRows, RowPartition};
use crate::partition::presorted::RowRemap;
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::stats::task::Task;
use crate::util::kernel::Kernel;
use crate::util::parallel::map_each;

/// With more children than this, a piece of every block for each would outweigh the rows.
const MANY_CHILDREN: usize = 512;

pub struct Partitioner<'a> {
    pub table: &'a Table,
    pub task: &'a Task,
    pub kernel: Kernel,
    pub children: usize,
    /// The children's.
    pub depth: usize,
    /// Whether the child with these totals needs its rows. With none, no child does.
    pub needs_rows: Option<&'a (dyn Fn(&NodeStats) -> bool + Sync)>,
}

impl Partitioner<'_> {
    /// The children that share `rows`. `partition` divides the rows of a block.
    pub fn run<'t, L: Label>(
        &self,
        rows: Rows<'t, L>,
        listed: &PresortedCodes,
        partition: impl Fn(&BlockSource<L>) -> RowPartition + Sync,
    ) -> Vec<OpenNode<'t, L>> {
        let (kernel, len) = (self.kernel, rows.len());
        let parallel = kernel.is_parallel(len, self.table.columns.len());
        let Rows { mut blocks, lists } = rows;
        if self.children > MANY_CHILDREN && blocks.len() > 1 {
            blocks = vec![Rows::joined(&blocks, self.table.planes.len())];
        }

        let partition = |block: &Block<L>, offset| {
            (offset, partition(&listed.source(self.table, block, offset)))
        };

        let is_wide = kernel.is_wide(len, self.table.planes.len());
        let (mut children, mut partitioned): (Vec<OpenNode<L>>, _);
        if blocks.len() == 1 {
            let mut whole = [partition(&blocks[0], 0)];
            let is_wanted = |stats: &NodeStats| self.needs_rows.is_some_and(|needs| needs(stats));
            children = self.divide(blocks, &mut whole, is_wide, is_wanted);
            partitioned = if lists.is_empty() { Vec::new() } else { whole.into() };
        } else {
            let runs = map_each(parallel, runs(blocks, kernel.block_rows()), |(start, run)| {
                let offsets =
                    run.iter().scan(start, |end, block| Some(replace(end, *end + block.len())));
                let mut partitioned: Vec<_> = run
                    .iter()
                    .zip(offsets)
                    .map(|(block, offset)| partition(block, offset))
                    .collect();
                let pieces =
                    self.divide(run, &mut partitioned, is_wide, |_| self.needs_rows.is_some());
                partitioned.retain(|_| !lists.is_empty());
                (pieces, partitioned)
            });
            children = (0..self.children)
                .map(|_| OpenNode::new(Rows::empty(), NodeStats::default(), self.depth))
                .collect();
            partitioned = Vec::new();
            for (pieces, partitions) in runs {
                partitioned.extend(partitions);
                for (child, piece) in children.iter_mut().zip(pieces) {
                    child.rows.blocks.extend(piece.rows.blocks);
                    child.stats.merge::<L>(&piece.stats);
                }
            }
        }

        if !lists.is_empty() && children.iter().any(|child| !child.rows.blocks.is_empty()) {
            let is_ascending = |partition: &RowPartition| {
                (0..self.children).all(|child| partition.child_rows(child).positions.is_sorted())
            };
            let is_ranked = kernel.is_ranked(len)
                && (!is_wide || partitioned.iter().all(|(_, partition)| is_ascending(partition)));
            let moves = RowRemap::new(&partitioned, len, self.children, is_ranked);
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

    /// Each child's piece of `blocks`. `partitions` has each block's offset and its deal.
    #[inline]
    fn divide<'t, L: Label>(
        &self,
        blocks: Vec<Block<'t, L>>,
        partitions: &mut [(usize, RowPartition)],
        is_wide: bool,
        is_wanted: impl Fn(&NodeStats) -> bool,
    ) -> Vec<OpenNode<'t, L>> {
        let in_place = if is_wide { self.child_kept_in_place(&blocks, partitions) } else { None };
        let mut labels = Vec::new();
        let piece = |child| {
            if in_place == Some(child) {
                return OpenNode::new(Rows::empty(), NodeStats::default(), self.depth);
            }
            let ranges = partitions.iter().map(move |(_, partition)| partition.child_rows(child));
            self.gather(blocks.iter().zip(ranges), &is_wanted, &mut labels)
        };
        let mut pieces: Vec<_> = (0..self.children).map(piece).collect();
        if let Some(child) = in_place {
            let OpenNode { rows, stats, .. } = &mut pieces[child];
            for (mut block, (_, partition)) in blocks.into_iter().zip(partitions) {
                block.shrink(
                    &partition.fill_gaps(child),
                    partition.child_rows(child).positions.len(),
                );
                stats.merge::<L>(&L::node_stats(&block.labels, self.task));
                rows.blocks.extend((block.len() > 0).then_some(block));
            }
            if !is_wanted(stats) {
                rows.blocks.clear();
            }
        }
        pieces
    }

    /// The child that gets nearly all the rows of `blocks`, if it can take over their memory.
    fn child_kept_in_place<L: Label>(
        &self,
        blocks: &[Block<L>],
        partitions: &[(usize, RowPartition)],
    ) -> Option<usize> {
        if partitions.iter().any(|(_, partition)| partition.is_blended()) {
            return None;
        }
        let rows = blocks.iter().map(Block::len).sum();
        let capacity = blocks.iter().map(Block::capacity).sum::<Option<usize>>()?;
        (0..self.children).find(|&child| {
            let kept = partitions
                .iter()
                .map(|(_, partition)| partition.child_rows(child).positions.len())
                .sum();
            self.kernel.is_kept_in_place(kept, rows, capacity)
        })
    }

    /// The totals of a child's hands of some blocks, and their rows as one block if they are wanted.
    /// Otherwise the room in `labels` is left for the next child.
    #[inline]
    fn gather<'a, 't, L: Label>(
        &self,
        parts: impl Iterator<Item = (&'a Block<'a, L>, ChildRows<'a>)> + Clone,
        is_wanted: impl Fn(&NodeStats) -> bool,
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
        let (mut rows, stats) = (Rows::empty(), L::node_stats(labels, self.task));
        if len > 0 && is_wanted(&stats) {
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
