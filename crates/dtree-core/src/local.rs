//! Training rows that lie in this process.

use crate::count::label::{Cell, Label};
use crate::count::rows::Rows;
use crate::count::summary::{Outputs, Summary};
use crate::data::table::Table;
use crate::fit::{Ground, Growth};
use crate::grow::Grower;
use crate::grow::partition::{ListedCodes, Partition};
use crate::input::Consumer;
use crate::params::{Algorithm, ErrorPruning, Params};
use crate::prune::branch::Branch;
use crate::prune::cross_validation::{Loss, node_losses};
use crate::prune::error_based::Pruner;
use crate::prune::flow::LocalFlow;
use crate::prune::folds::Folds;
use crate::split::Rules;
use crate::tree::Tree;
use crate::tree::portion::{Bisect, Portion};
use crate::{Control, Result};

/// A mean of fewer rows than this follows their noise.
const COARSE_LEAF_ROWS: f64 = 10.0;

pub struct Local<'a, L> {
    pub table: &'a Table,
    pub labels: &'a [L],
    pub outputs: &'a Outputs,
    pub params: &'a Params,
    pub control: &'a Control,
    pub folds: &'a Folds,
    pub rows_per_observation: f64,
}

impl<'a, L: Label> Local<'a, L> {
    pub fn rules(&self, root: Summary, table_rows: f64, growth: Growth) -> Rules {
        let mut rules = Rules::new(self.params, self.table, self.outputs, root, table_rows);
        rules.rows_per_observation = self.rows_per_observation;
        rules.least_impurity = growth.least_price * rules.root.weight;
        if let (Some(penalty), Algorithm::Cart { category_penalty, .. }) =
            (growth.coarse_penalty, &mut rules.params.algorithm)
        {
            (rules.leaf_rows, *category_penalty) =
                (COARSE_LEAF_ROWS * self.rows_per_observation, penalty);
        }
        rules
    }

    pub fn flow(&self) -> LocalFlow<'a, L> {
        let Self { table, labels, outputs, control, .. } = *self;
        LocalFlow { table, labels, outputs, control, kernel: self.params.kernel, is_partial: false }
    }

    /// The rows that a tree starts from, their totals, and the number of blank rows left out.
    pub fn root(&self, fold: Option<usize>) -> (Rows<'a, L>, Summary, f64) {
        let rows = Rows::of_table(self.table, self.labels, self.params.kernel.block_rows());
        let summary = rows.summarise(self.outputs);
        let is_chosen = |row| fold.is_none_or(|fold| self.folds.trains_on(fold, row));
        let all = || 0..self.table.rows;
        // Like rpart, surrogates leave out the rows about which nothing is known.
        let drops_blanks = self.params.algorithm.has_surrogates()
            && self.table.columns.iter().all(|column| column.has_missing)
            && all().any(|row| is_chosen(row) && !self.table.is_missing_everywhere(row));
        if fold.is_none() && !drops_blanks {
            return (rows, summary, 0.0);
        }
        let is_blank = |row| drops_blanks && self.table.is_missing_everywhere(row);
        let rules = &self.rules(summary, 0.0, Growth::default());
        let partition =
            Partition { table: self.table, rules, children: 2, depth: 0, keeps_all_rows: true };
        let mut parts = partition.run(rows, &ListedCodes::default(), |block| {
            let is_left_out = |row| !is_chosen(row) || is_blank(row);
            Bisect(block.rows().rows).run(|row| is_left_out(block.offset + row).into())
        });
        let (rows, summary) = parts.swap_remove(0);
        let blanks = all().filter(|&row| is_blank(row) && is_chosen(row));
        (rows, summary, blanks.map(|row| self.labels[row].cell(0.0).rows()).sum())
    }
}

impl<L: Label> Ground for Local<'_, L> {
    fn rows(&self) -> usize {
        self.table.rows
    }

    fn rows_per_observation(&self) -> f64 {
        self.rows_per_observation
    }

    fn folds(&self) -> usize {
        self.folds.count()
    }

    fn grow(&self, growth: Growth) -> Result<Option<Tree>> {
        let (rows, summary, blank_rows) = self.root(growth.fold);
        if summary.rows == 0.0 {
            return Ok(None);
        }
        let rules = self.rules(summary.clone(), summary.rows + blank_rows, growth);
        Grower::new(self.table, &rules, self.control, growth.effort)
            .grow(rows, summary, 0)
            .map(Some)
    }

    fn held_out_losses(&self, tree: &Tree, fold: usize) -> Result<Vec<[Loss; 2]>> {
        let held_out = (0..self.table.rows).filter(|&row| self.folds.tests_on(fold, row));
        Ok(node_losses(tree, self.table, self.labels, self.outputs, Portion::whole(held_out)))
    }

    fn prune_by_error(&self, root: Branch, settings: ErrorPruning) -> Result<Branch> {
        let pruner =
            Pruner { flow: &self.flow(), settings, params: self.params, control: self.control };
        pruner.prune(root, Portion::whole(0..self.table.rows))
    }
}
