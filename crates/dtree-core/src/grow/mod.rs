//! The one grower. ID3, C4.5 and CART differ only in the [`Rules`] that it is given.

mod lists;
pub mod partition;
mod room;
pub mod rounds;
mod tasks;

use std::sync::atomic::AtomicUsize;

use partition::{ListedCodes, Partition};
use rounds::{Here, grow_in_rounds};
pub use tasks::Finish;
use tasks::grow_depth_first;

use crate::count::counts::Counts;
use crate::count::histogram::{self, Histogram};
use crate::count::label::Label;
use crate::count::rows::Rows;
use crate::count::summary::Summary;
use crate::data::table::Table;
use crate::parallel::map_each;
use crate::split::surrogate::add_surrogates;
use crate::split::{self, Choice, Rules, Workspace};
use crate::tree::branch::Branch;
use crate::tree::route::UNPLACED;
use crate::tree::{Missing, Split};
use crate::{Control, Result};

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

    /// Grows from `rows`, which have `summary` and lie at `depth`. `finish` may see some subtrees.
    pub fn grow<L: Label>(
        &self,
        rows: Rows<L>,
        summary: Summary,
        depth: usize,
        finish: Finish,
    ) -> Result<Branch> {
        self.check_room_to_grow::<L>(rows.len())?;
        let root = Bud::new(rows, summary, depth);
        match self.rules.params.limits.max_leaf_nodes {
            Some(most_leaves) => {
                let mut site = Here { grower: self, workspace: Workspace::default(), most_leaves };
                grow_in_rounds(&mut site, root, Some(most_leaves))
                    .map(|nodes| Branch::of_arena(nodes, []))
            }
            None => grow_depth_first(self, root, finish),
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
        self.control.check()?;
        self.check_room_to_split(&bud, &split)?;
        if has_surrogates {
            let sides = self.test_alone(&bud.rows, &split);
            add_surrogates(&mut split, &sides, &bud.rows, &bud.summary, self.table, self.rules);
        }

        let depth = bud.depth + 1;
        let shares_rows_exactly =
            !(split.saw_missing && matches!(split.missing, Missing::Blend | Missing::Stop));
        let is_last = self.rules.params.limits.max_depth == Some(depth);
        let may_subtract = shares_rows_exactly
            && split.branches() <= MOST_SIBLINGS
            && !is_last
            && self.rules.params.kernel.is_subtracted(bud.rows.len());
        let needs_rows = |child: &Summary| may_subtract || self.rules.may_split(child, depth);
        let partition = Partition {
            table: self.table,
            outputs: &self.rules.outputs,
            kernel: self.rules.params.kernel,
            children: split.branches(),
            depth,
            needs_rows: if is_last { None } else { Some(&needs_rows) },
        };
        let stand_ins =
            split.surrogates.iter().map(|surrogate| &surrogate.test).filter(|_| split.saw_missing);
        let listed = ListedCodes::new(&bud.rows, self.table, stand_ins.chain([&split.test]));
        let mut children = partition
            .run(bud.rows, &listed, |block| split.deal(block, block.rows(), || blend.clone()));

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
            split.test.outcomes(&source, source.rows(), UNPLACED)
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

    /// Reports that rows of `weight` have reached their leaves.
    fn settle(&self, weight: f64) {
        self.control.advance(self.effort * weight / self.rules.root.weight);
    }
}
