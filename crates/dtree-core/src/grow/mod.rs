//! The one grower. ID3, C4.5 and CART differ only in the [`Rules`] that it is given.

mod lists;
pub mod partition;
pub mod rounds;
mod tasks;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partition::{ListedCodes, Partition};
use rounds::{Here, grow_in_rounds};

use crate::count::histogram::{self, Histogram};
use crate::count::label::Label;
use crate::count::levels::Counts;
use crate::count::rows::Rows;
use crate::count::summary::Summary;
use crate::data::table::Table;
use crate::memory::ensure_memory;
use crate::parallel::map_each;

use crate::split::surrogate::add_surrogates;
use crate::split::{self, Choice, Rules, Workspace};
use crate::tree::route::UNPLACED;
use crate::tree::{Missing, Split, Tree};
use crate::{Control, Error, Result};

/// The most nodes times classes in a tree.
const MAX_CELLS: usize = 1 << 28;
/// The most row fragments that one split may make.
const MAX_FRAGMENTS: usize = 1 << 26;
/// A node with its split, and its copy when the tree is laid out.
const NODE_BYTES: usize = 256;
/// Subtraction costs a whole histogram for each sibling, so it pays only for a few.
const MOST_SIBLINGS: usize = 8;

pub struct Grower<'a> {
    table: &'a Table,
    rules: &'a Rules,
    control: &'a Control,
    /// This tree's share of the whole job.
    effort: f64,
    nodes: AtomicUsize,
}

/// A node whose fate is not settled.
pub struct Bud<'t, L: Label> {
    pub rows: Rows<'t, L>,
    pub summary: Summary,
    histogram: Option<Histogram<L::Cell>>,
    depth: usize,
    /// What its subtree must save, beyond the price of its own splits, for its ancestors' to pay.
    debt: f64,
}

impl<'t, L: Label> Bud<'t, L> {
    pub fn new(rows: Rows<'t, L>, summary: Summary, depth: usize) -> Self {
        Self { rows, summary, histogram: None, depth, debt: 0.0 }
    }

    /// The bud with a copy of whatever it borrows from `table`.
    pub fn into_owned(self, table: &Table) -> Bud<'static, L> {
        let Self { rows, summary, histogram, depth, debt } = self;
        Bud { rows: rows.into_owned(table.planes.len()), summary, histogram, depth, debt }
    }
}

impl<'a> Grower<'a> {
    pub fn new(table: &'a Table, rules: &'a Rules, control: &'a Control, effort: f64) -> Self {
        Self { table, rules, control, effort, nodes: AtomicUsize::new(1) }
    }

    /// Grows from `rows`, which have `summary` and lie at `depth`.
    pub fn grow<L: Label>(&self, rows: Rows<L>, summary: Summary, depth: usize) -> Result<Tree> {
        ensure_memory(self.working_bytes::<L>(rows.len()), "growing the tree")?;
        let root = Bud::new(rows, summary, depth);
        match self.rules.params.limits.max_leaf_nodes {
            Some(most_leaves) => {
                let mut site = Here { grower: self, workspace: Workspace::default(), most_leaves };
                grow_in_rounds(&mut site, root, Some(most_leaves)).map(Tree::of_arena)
            }
            None => self.grow_depth_first(root),
        }
    }

    fn count<L: Label>(&self, bud: &Bud<L>, cells: usize, centre: f64) -> Histogram<L::Cell> {
        Histogram::new(
            histogram::count(&bud.rows, self.table, &self.rules.shape, cells, centre),
            centre,
            &bud.summary,
        )
    }

    /// The first `cells` of a bud's histogram, which is counted unless it inherited them.
    fn histogram<L: Label>(&self, bud: &mut Bud<L>, cells: usize) -> Histogram<L::Cell> {
        let mut histogram = match bud.histogram.take() {
            Some(inherited)
                if inherited.cells.len() >= cells && inherited.suits::<L>(&bud.summary) =>
            {
                inherited
            }
            _ => self.count(bud, cells, bud.summary.values[0]),
        };
        histogram.cells.truncate(cells);
        histogram
    }

    /// The counts of every column, however many levels it has.
    pub fn count_in_full<'b, L: Label>(&self, bud: &'b mut Bud<L>) -> &'b Histogram<L::Cell> {
        let histogram = self.histogram(bud, self.rules.shape.all_cells());
        bud.histogram.insert(histogram)
    }

    fn choose<L: Label>(&self, bud: &mut Bud<L>, workspace: &mut Workspace<L>) -> Option<Choice> {
        if !self.rules.may_split(&bud.summary, bud.depth)
            || (bud.debt > 0.0 && self.surplus(bud) <= bud.debt)
        {
            return None;
        }
        let histogram = self.histogram(bud, self.rules.shape.cells_for(bud.rows.len()));
        let context = (self.table, &self.rules.shape, &self.rules.outputs);
        let counts = Counts::new(context, &bud.rows, &histogram, &bud.summary);
        let choice = split::choose(self.table, self.rules, &counts, workspace);
        drop(counts);
        bud.histogram = Some(histogram);
        choice
    }

    /// The most that splitting `bud` could save beyond the least price of a split.
    fn surplus<L: Label>(&self, bud: &Bud<L>) -> f64 {
        (bud.summary.impurity(self.rules.params.algorithm.impurity()) - self.rules.least_impurity)
            .max(0.0)
    }

    /// Makes the children of `bud`.
    pub fn divide<'t, L: Label>(
        &self,
        bud: Bud<'t, L>,
        choice: Choice,
    ) -> Result<(Split, Vec<Bud<'t, L>>)> {
        let Choice { mut split, blend } = choice;
        let has_surrogates = self.rules.params.algorithm.has_surrogates();
        let blends = split.missing == Missing::Blend && split.saw_missing;
        self.check_room(&bud, &split, blends)?;
        if has_surrogates {
            let sides = self.test_alone(&bud.rows, &split);
            add_surrogates(&mut split, &sides, &bud.rows, &bud.summary, self.table, self.rules);
        }

        let depth = bud.depth + 1;
        let shares_rows_exactly =
            !(split.saw_missing && matches!(split.missing, Missing::Blend | Missing::Stop));
        let may_subtract = shares_rows_exactly
            && split.branches() <= MOST_SIBLINGS
            && self.rules.params.limits.max_depth != Some(depth)
            && self.rules.params.kernel.is_subtracted(bud.rows.len());
        let partition = Partition {
            table: self.table,
            rules: self.rules,
            children: split.branches(),
            depth,
            keeps_all_rows: may_subtract,
        };
        let stand_ins =
            split.surrogates.iter().map(|surrogate| &surrogate.test).filter(|_| split.saw_missing);
        let listed = ListedCodes::new(&bud.rows, self.table, stand_ins.chain([&split.test]));
        let parts = partition
            .run(bud.rows, &listed, |block| split.divide(block, block.rows(), || blend.clone()));
        let mut children: Vec<_> =
            parts.into_iter().map(|(rows, summary)| Bud::new(rows, summary, depth)).collect();

        if let [first, second] = children.as_mut_slice()
            && self.rules.least_impurity > 0.0
        {
            let impurity = |node: &Summary| node.impurity(self.rules.params.algorithm.impurity());
            let saved =
                impurity(&bud.summary) - impurity(&first.summary) - impurity(&second.summary);
            let owed = bud.debt + self.rules.least_impurity - saved;
            (first.debt, second.debt) =
                ((owed - self.surplus(second)).max(0.0), (owed - self.surplus(first)).max(0.0));
        }
        if let Some(histogram) = bud.histogram.filter(|_| may_subtract) {
            self.bequeath(histogram, &mut children);
        }
        if has_surrogates {
            // Like rpart, predict by the side that ended up with more rows.
            split.missing = match children[0].summary.rows.total_cmp(&children[1].summary.rows) {
                std::cmp::Ordering::Equal => Missing::Stop,
                order => Missing::Child(order.is_lt().into()),
            };
        }
        Ok((split, children))
    }

    /// Block by block, where the split's own test sends each row.
    fn test_alone<L: Label>(&self, rows: &Rows<L>, split: &Split) -> Vec<Vec<u32>> {
        let listed = ListedCodes::new(rows, self.table, [&split.test]);
        let starts = rows
            .blocks
            .iter()
            .scan(0, |end, block| Some(std::mem::replace(end, *end + block.len())));
        map_each(rows.blocks.len() > 2, rows.blocks.iter().zip(starts), |(block, start)| {
            let source = listed.source(self.table, block, start);
            split.test.outcomes(&source, &source.rows(), UNPLACED)
        })
    }

    /// Counts the smaller children, and leaves what remains of `histogram` to the largest.
    fn bequeath<L: Label>(&self, mut histogram: Histogram<L::Cell>, children: &mut [Bud<L>]) {
        let all: usize = children.iter().map(|child| child.rows.len()).sum();
        let Some(heir) = (0..children.len()).max_by_key(|&child| children[child].rows.len()) else {
            return;
        };
        let Bud { rows, summary, depth, .. } = &children[heir];
        let pays = 3 * rows.len() >= all;
        if !(pays && self.rules.may_split(summary, *depth) && histogram.suits::<L>(summary)) {
            return;
        }
        histogram.cells.truncate(self.rules.shape.cells_for(rows.len()));
        for (_, sibling) in children.iter_mut().enumerate().filter(|&(child, _)| child != heir) {
            let mut counted = self.count(sibling, histogram.cells.len(), histogram.centre);
            histogram.subtract(&mut counted);
            sibling.histogram = Some(counted);
        }
        children[heir].histogram = Some(histogram);
    }

    /// About the most memory that growth from `rows` holds at once, the tree aside.
    fn working_bytes<L: Label>(&self, rows: usize) -> usize {
        let Table { planes, lists, columns, layout, .. } = self.table;
        let moved = rows * (4 * planes.len() + size_of::<L>() + 12 * lists.len()) * 3 / 2;
        let counted = columns.iter().zip(&layout.lists).filter(|(_, list)| list.is_none());
        let widest = counted.map(|(column, _)| column.slots()).max().unwrap_or(0);
        let search = widest * (self.rules.outputs.lanes() + 2) * (size_of::<L::Cell>() + 8);
        moved + search * rayon::current_num_threads().min(columns.len() + 1)
    }

    /// Refuses a split that would need more memory than any machine should be asked for.
    fn check_room<L: Label>(&self, bud: &Bud<L>, split: &Split, blends: bool) -> Result<()> {
        self.control.check()?;
        let (branches, classes) = (split.branches(), self.rules.outputs.lanes());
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
        if blends && bud.rows.len() * branches > MAX_FRAGMENTS {
            let unknown = self
                .test_alone(&bud.rows, split)
                .iter()
                .flatten()
                .filter(|&&outcome| outcome == UNPLACED)
                .count();
            if unknown * branches > MAX_FRAGMENTS {
                return Err(Error::Invalid(format!(
                    "column '{}' has {branches} levels and {unknown} missing values, and C4.5 would copy each of those rows \
                     into every branch, past the limit of {} copies; fill the gaps or use CART",
                    self.table.columns[split.test.feature].feature.name, MAX_FRAGMENTS,
                )));
            }
        }
        Ok(())
    }

    /// Reports that rows of `weight` have reached their leaves.
    fn settle(&self, weight: f64) {
        self.control.advance(self.effort * weight / self.rules.root.weight);
    }
}
