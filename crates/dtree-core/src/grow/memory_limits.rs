//! Refuses growth that would need more memory than there is, or than any machine should be asked for.

use std::sync::atomic::Ordering::Relaxed;

use crate::dataset::table::Table;
use crate::grow::Grower;
use crate::model::route::UNPLACED;
use crate::model::{Missing, Split};
use crate::partition::{OpenNode, outcomes_by_block};
use crate::stats::label::Label;
use crate::util::memory::ensure_memory;
use crate::{Error, Result};

/// The most nodes times classes in a tree.
const MAX_CELLS: usize = 1 << 28;
/// The most row fragments that one split may make.
const MAX_FRAGMENTS: usize = 1 << 26;
/// Fewer fragments than this are not worth a pass to count them.
const UNCHECKED_FRAGMENTS: usize = 1 << 22;
/// A node with its split, and its copy when the tree is laid out.
const NODE_BYTES: usize = 256;

impl<L: Label> Grower<'_, L> {
    fn row_bytes(&self) -> usize {
        4 * self.table.planes.len() + size_of::<L>() + 12 * self.table.lists.len()
    }

    /// Asks for about the most memory that growth from `rows` holds at once, the tree aside.
    pub(super) fn check_room_to_grow(&self, rows: usize) -> Result<()> {
        let Table { columns, layout, .. } = self.table;
        let moved = rows * self.row_bytes() * 3 / 2;
        let counted = columns.iter().zip(&layout.lists).filter(|(_, list)| list.is_none());
        let widest = counted.map(|(column, _)| column.slots()).max().unwrap_or(0);
        let search = widest * (self.context.task.class_slots() + 2) * (size_of::<L::Bin>() + 8);
        let threads = rayon::current_num_threads().min(columns.len() + 1);
        ensure_memory(moved + search * threads, "growing the tree")
    }

    pub(super) fn check_room_to_split(&self, open: &OpenNode<L>, split: &Split) -> Result<()> {
        let (branches, classes) = (split.branches(), self.context.task.class_slots());
        let before = self.nodes.fetch_add(branches, Relaxed);
        if before.ilog2() != (before + branches).ilog2() {
            // Each time the tree doubles, make sure that it can do so again.
            ensure_memory(2 * (before + branches) * (NODE_BYTES + 8 * classes), "the tree")?;
        }
        if classes > 2 && (before + branches) * classes > MAX_CELLS {
            return Err(Error::Invalid(format!(
                "the tree's nodes times its {classes} classes pass the limit of {MAX_CELLS}; set max_depth or min_samples_leaf"
            )));
        }
        let blends = split.missing == Missing::Fractional && split.saw_missing;
        if blends && open.rows.len() * branches > UNCHECKED_FRAGMENTS && branches > 2 {
            let outcomes =
                outcomes_by_block(self.table, &open.rows, &split.condition).into_iter().flatten();
            let unknown = outcomes.filter(|&outcome| outcome == UNPLACED).count();
            if unknown * branches > MAX_FRAGMENTS {
                return Err(Error::Invalid(format!(
                    "column '{}' has {branches} levels and {unknown} missing values, and C4.5 would copy each of those rows \
                     into every branch, past the limit of {} copies; fill the gaps or use CART",
                    self.table.columns[split.condition.feature].feature.name, MAX_FRAGMENTS,
                )));
            }
            // Each fragment has its place in the deal and in the lists' moves, besides its own copy.
            let bytes = unknown * branches * (20 + self.row_bytes());
            let name = &self.table.columns[split.condition.feature].feature.name;
            ensure_memory(
                bytes,
                &format!("copying the rows that lack '{name}' into every branch"),
            )?;
        }
        Ok(())
    }
}
