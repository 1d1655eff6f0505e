//! Training from end to end: encode, grow, prune.

use crate::control::map_each;
use crate::count::label::{Cell, Label};
use crate::count::rows::Rows;
use crate::count::summary::Outputs;
use crate::data::labels::{Labelled, with_labels};
use crate::data::table::Table;
use crate::grow::Grower;
use crate::grow::partition::{ListedCodes, Partition};
use crate::input::Consumer;
use crate::params::{Algorithm, CostPruning, Params};
use crate::prune::cost_complexity::{Cost, Prices};
use crate::prune::cross_validation::{self, Curve, fold_of, node_losses};
use crate::prune::error_based::{Pruner, collapse};
use crate::split::Rules;
use crate::tree::portion::{Bisect, Portion};
use crate::tree::{Model, Tree};
use crate::{Control, PathStep, Result, Training};

pub fn fit(training: Training, params: &Params, control: &Control) -> Result<Model> {
    training.check()?;
    let Training { inputs, target, weights, folds } = training.without_absent_rows();
    let table = Table::encode(inputs, &target, weights.as_deref(), params, control)?;
    let Labelled { labels, outputs, rows_per_observation } =
        Labelled::new(target, weights, &table, params);
    let (tree, path) = with_labels!(&labels, labels => {
        Fit { table: &table, labels, outputs: &outputs, rows_per_observation, params, control }.run(folds)?
    });
    let features = table.columns.into_iter().map(|column| column.feature).collect();
    Ok(Model::new(features, outputs.class_weights.len(), params, tree, path))
}

struct Fit<'a, L> {
    table: &'a Table,
    labels: &'a [L],
    outputs: &'a Outputs,
    rows_per_observation: f64,
    params: &'a Params,
    control: &'a Control,
}

type GivenFolds = Option<Vec<[Vec<bool>; 2]>>;

impl<L: Label> Fit<'_, L> {
    fn run(&self, folds: GivenFolds) -> Result<(Tree, Vec<PathStep>)> {
        let tree = match self.params.algorithm {
            Algorithm::Cart {
                pruning: CostPruning::CrossValidation { folds: count, seed, one_standard_error },
                ..
            } => {
                return self.cross_validate(folds, count, seed, one_standard_error);
            }
            Algorithm::Cart { pruning: CostPruning::Alpha(alpha), .. } if alpha > 0.0 => {
                return self.prune_at(Cost::Impurity, alpha);
            }
            Algorithm::Cart { pruning: CostPruning::Cp(cp), .. } => {
                return self.prune_at(Cost::Risk, cp);
            }
            Algorithm::C45 { pruning, .. } => {
                let tree = collapse(&self.grow(None, 1.0)?);
                let Self { table, labels, outputs, params, control, .. } = *self;
                match pruning {
                    Some(settings) => {
                        Pruner { table, labels, outputs, params, settings, control }.prune(tree)?
                    }
                    None => tree,
                }
            }
            Algorithm::Id3 { .. } | Algorithm::Cart { .. } => self.grow(None, 1.0)?,
        };
        Ok((tree, Vec::new()))
    }

    fn prune_at(&self, cost: Cost, price: f64) -> Result<(Tree, Vec<PathStep>)> {
        let tree = self.grow(None, 1.0)?;
        let prices = Prices::new(&tree, cost, self.params.algorithm.impurity(), price);
        Ok((prices.prune(price), prices.path(price)))
    }

    /// Grows a tree on the rows that are `chosen`, or on all. `effort` is its share of the job.
    fn grow(&self, chosen: Option<&(dyn Fn(usize) -> bool + Sync)>, effort: f64) -> Result<Tree> {
        let mut rows = Rows::of_table(self.table, self.labels, self.params.kernel.block_rows());
        let summary = rows.summarise(self.outputs);
        let rules_for = |root: &crate::tree::Summary, table_rows| {
            let mut rules =
                Rules::new(self.params, self.table, self.outputs, root.clone(), table_rows);
            rules.rows_per_observation = self.rows_per_observation;
            rules
        };
        let mut rules = rules_for(&summary, summary.rows);
        let is_chosen = |row| chosen.is_none_or(|chosen| chosen(row));
        // Like rpart, surrogates leave out the rows about which nothing is known.
        let drops_blanks =
            matches!(self.params.algorithm, Algorithm::Cart { surrogates: true, .. })
                && self.table.columns.iter().all(|column| column.has_missing)
                && (0..self.table.rows)
                    .any(|row| is_chosen(row) && !self.table.is_missing_everywhere(row));
        if chosen.is_some() || drops_blanks {
            let is_blank = |row| drops_blanks && self.table.is_missing_everywhere(row);
            let partition = Partition {
                table: self.table,
                rules: &rules,
                children: 2,
                depth: 0,
                keeps_all_rows: true,
            };
            let (kept, root) = partition
                .run(rows, &ListedCodes::default(), |block| {
                    let is_left_out = |row| !is_chosen(row) || is_blank(row);
                    Bisect(block.rows().rows).run(|row| is_left_out(block.offset + row).into())
                })
                .swap_remove(0);
            let blanks = (0..self.table.rows).filter(|&row| is_blank(row) && is_chosen(row));
            let blank_rows: f64 = blanks.map(|row| self.labels[row].cell(0.0).rows()).sum();
            (rows, rules) = (kept, rules_for(&root, root.rows + blank_rows));
        }
        Grower::new(self.table, &rules, self.control, effort).grow(rows, rules.root.clone(), 0)
    }

    fn cross_validate(
        &self,
        given: GivenFolds,
        count: usize,
        seed: u64,
        one_standard_error: bool,
    ) -> Result<(Tree, Vec<PathStep>)> {
        let dealt: Vec<u32> = match given {
            Some(_) => Vec::new(),
            None => (0..self.table.rows).map(|row| fold_of(row, count, seed) as u32).collect(),
        };
        let has_role = |fold: usize, role: usize, row: usize| match &given {
            Some(folds) => folds[fold][role][row],
            None => (dealt[row] as usize == fold) == (role == 1),
        };
        let count = match &given {
            Some(folds) => folds.len(),
            None if self.table.rows / 2 < count => 0,
            None => count,
        };
        let (impurity, effort) = (self.params.algorithm.impurity(), 1.0 / (count + 1) as f64);
        let curve = |fold| {
            let held_out =
                Portion::whole((0..self.table.rows).filter(|&row| has_role(fold, 1, row)));
            if held_out.rows.is_empty() || !(0..self.table.rows).any(|row| has_role(fold, 0, row)) {
                return Ok(None);
            }
            let tree = self.grow(Some(&|row| has_role(fold, 0, row)), effort)?;
            let losses = node_losses(&tree, self.table, self.labels, self.outputs, held_out);
            Ok(Some(Curve::new(&tree, &Prices::new(&tree, Cost::Impurity, impurity, 0.0), &losses)))
        };
        let (tree, curves) =
            rayon::join(|| self.grow(None, effort), || map_each(true, 0..count, curve));
        let tree = tree?;
        let curves: Vec<Curve> =
            curves.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        if curves.is_empty() {
            return Ok((tree, Vec::new()));
        }
        let prices = Prices::new(&tree, Cost::Impurity, impurity, 0.0);
        let mut path = prices.path(0.0);
        let step = cross_validation::select(
            &mut path,
            &curves,
            self.rows_per_observation,
            one_standard_error,
            L::REGRESSION,
        );
        Ok((prices.prune(path[step].alpha), path))
    }
}
