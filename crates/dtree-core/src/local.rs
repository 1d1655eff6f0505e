//! Training rows that lie in this process.

use std::borrow::Cow;

use crate::count::label::{Cell, Label};
use crate::count::rows::Rows;
use crate::count::summary::{Outputs, Summary};
use crate::data::table::Table;
use crate::fit::Ground;
use crate::grow::partition::{ListedCodes, Partition};
use crate::grow::{Bud, Finish, Grower};
use crate::observations::EffectiveSize;
use crate::params::{Growth, Params};
use crate::plan::TrainingRows;
use crate::prune::error_based::Pruner;
use crate::prune::estimate::Estimator;
use crate::prune::flow::LocalFlow;
use crate::prune::folds::Folds;
use crate::prune::loss::{Loss, node_losses};
use crate::split::{Origin, Rules};
use crate::tree::Tree;
use crate::tree::branch::Branch;
use crate::tree::deal::Deal;
use crate::tree::portion::Portion;
use crate::{Control, Result};

pub struct Local<'a, L> {
    pub table: &'a Table,
    pub labels: &'a [L],
    pub outputs: &'a Outputs,
    pub params: &'a Params,
    pub control: &'a Control,
    pub folds: &'a Folds,
    pub effective_size: &'a EffectiveSize,
}

impl<'a, L: Label> Local<'a, L> {
    /// `labels` are those of `rows`, in their own type.
    pub fn new(rows: &'a TrainingRows, labels: &'a [L], control: &'a Control) -> Self {
        let TrainingRows { table, outputs, folds, effective_size, params, .. } = rows;
        Self { table, labels, outputs, params, control, folds, effective_size }
    }

    pub fn rules(&self, origin: Origin, growth: Growth) -> Rules {
        Rules::new(self.params, self.table, self.outputs, self.effective_size, origin, growth)
    }

    pub fn flow(&self) -> LocalFlow<'a, L> {
        let Self { table, labels, outputs, control, .. } = *self;
        let (kernel, may_blend) = (self.params.kernel, table.has_missing());
        LocalFlow { table, labels, outputs, control, kernel, is_partial: false, may_blend }
    }

    /// The labels, with the part of each weight that `fold` trains on, or else that it tests on.
    fn labels_in(&self, fold: Option<usize>, is_held_out: bool) -> Cow<'a, [L]> {
        let Some(parts) = fold.and_then(|fold| self.folds.divided_weights(fold)) else {
            return self.labels.into();
        };
        let part =
            |(row, label): (usize, &L)| label.with_frequency(parts(row)[usize::from(is_held_out)]);
        self.labels.iter().enumerate().map(part).collect()
    }

    /// The rows that a tree starts from, their totals, and the number of blank rows left out.
    pub fn root(&self, fold: Option<usize>) -> (Rows<'a, L>, Summary, f64) {
        let block_rows = self.params.kernel.block_rows();
        let mut rows = Rows::of_table(self.table, self.labels, block_rows);
        let labels = self.labels_in(fold, false);
        if let Cow::Owned(labels) = &labels {
            for (block, labels) in rows.blocks.iter_mut().zip(labels.chunks(block_rows)) {
                block.labels = labels.to_vec().into();
            }
        }
        let is_chosen = |row| fold.is_none_or(|fold| self.folds.trains_on(fold, row));
        let all = || 0..self.table.rows;
        // Like rpart, surrogates leave out the rows about which nothing is known.
        let drops_blanks = self.params.algorithm.has_surrogates()
            && self.table.columns.iter().all(|column| column.has_missing)
            && all().any(|row| is_chosen(row) && !self.table.is_missing_everywhere(row));
        if fold.is_none() && !drops_blanks {
            let summary = rows.summarise(self.outputs);
            return (rows, summary, 0.0);
        }
        let is_blank = |row| drops_blanks && self.table.is_missing_everywhere(row);
        let Self { table, outputs, params, .. } = *self;
        let partition = Partition {
            table,
            outputs,
            kernel: params.kernel,
            children: 2,
            depth: 0,
            needs_rows: Some(&|_| true),
        };
        let mut parts = partition.run(rows, &ListedCodes::default(), |block| {
            let is_left_out = |row| !is_chosen(row) || is_blank(row);
            let sides: Vec<u32> =
                block.rows().map(|row| is_left_out(block.offset + row).into()).collect();
            Deal::new(&sides, 2, Vec::new)
        });
        let Bud { rows, summary, .. } = parts.swap_remove(0);
        let blanks = all().filter(|&row| is_blank(row) && is_chosen(row));
        (rows, summary, blanks.map(|row| labels[row].cell(0.0).rows()).sum())
    }
}

impl<L: Label> Ground for Local<'_, L> {
    fn rows(&self) -> usize {
        self.table.rows
    }

    fn effective_size(&self) -> &EffectiveSize {
        self.effective_size
    }

    fn folds(&self) -> usize {
        self.folds.count()
    }

    fn grow(&self, growth: Growth, finish: Finish) -> Result<Option<Branch>> {
        let (rows, summary, blank_rows) = self.root(growth.fold);
        if summary.rows == 0.0 {
            return Ok(None);
        }
        let table_rows = summary.rows + blank_rows;
        let origin = Origin { table_rows, ..Origin::plain(summary.clone()) };
        let rules = self.rules(origin, growth);
        Grower::new(self.table, &rules, self.control, growth.effort)
            .grow(rows, summary, 0, finish)
            .map(Some)
    }

    fn held_out_losses(&self, tree: &Tree, fold: usize) -> Result<Vec<[Loss; 2]>> {
        let held_out = (0..self.table.rows).filter(|&row| self.folds.tests_on(fold, row));
        let labels = self.labels_in(Some(fold), true);
        Ok(node_losses(tree, self.table, &labels, self.outputs, Portion::whole(held_out)))
    }

    fn prune_by_error(&self, root: Branch, estimator: &Estimator) -> Result<Branch> {
        let pruner =
            Pruner { flow: &self.flow(), estimator, params: self.params, control: self.control };
        pruner.prune(root, Portion::whole(0..self.table.rows))
    }
}
