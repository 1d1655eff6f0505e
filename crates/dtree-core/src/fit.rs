//! Training from end to end: encode, grow, prune.

use crate::data::labels::{Labelled, are_counts, with_labels};
use crate::data::table::Table;
use crate::grow::Finish;
use crate::local::Local;
use crate::parallel::map_each;
use crate::params::{Algorithm, CostPruning, Growth, Params};
use crate::prune::cost_complexity::{Cost, Prices};
use crate::prune::cross_validation::{self, Curve, Loss};
use crate::prune::error_based::trim;
use crate::prune::estimate::Estimator;
use crate::prune::folds::Folds;
use crate::tree::branch::Branch;
use crate::tree::{Model, Tree, Weighting};
use crate::{Control, PathStep, Result, Training};

/// From this many rows, one fold is evidence enough to spare the other trees hopeless growth.
const SCOUTED_ROWS: usize = 100_000;

pub fn fit(training: Training, params: &Params, control: &Control) -> Result<Model> {
    training.check()?;
    let Training { inputs, target, weights, folds } = training.without_absent_rows();
    let table = Table::encode(inputs, &target, weights.as_deref(), params, control)?;
    let has_sampling_weights = weights.as_deref().is_some_and(|weights| !are_counts(weights));
    let Labelled { labels, outputs, rows_per_observation } =
        Labelled::new(target, weights, &table, params);
    let folds =
        &folds.map_or_else(|| Folds::dealt(params, 0..table.rows, table.rows), Folds::Given);
    let (tree, path) = with_labels!(&labels, labels => {
        let (table, outputs) = (&table, &outputs);
        learn(&Local { table, labels, outputs, params, control, folds, rows_per_observation }, params)?
    });
    let features = table.columns.into_iter().map(|column| column.feature).collect();
    let weighting = Weighting { class_weights: outputs.class_weights, has_sampling_weights };
    Ok(Model::new(features, weighting, params, tree, path))
}

/// The training rows, wherever they lie.
pub trait Ground: Sync {
    fn rows(&self) -> usize;
    fn rows_per_observation(&self) -> f64;
    /// The number of folds to cross-validate on.
    fn folds(&self) -> usize;
    /// `None` for a fold that has no rows to train on.
    fn grow(&self, growth: Growth, finish: Finish) -> Result<Option<Branch>>;
    fn held_out_losses(&self, tree: &Tree, fold: usize) -> Result<Vec<[Loss; 2]>>;
    fn prune_by_error(&self, root: Branch, estimator: &Estimator) -> Result<Branch>;
}

/// The pruned tree, and the path that its pruning went along.
pub fn learn(ground: &dyn Ground, params: &Params) -> Result<(Tree, Vec<PathStep>)> {
    let alone = Growth { effort: 1.0, ..Growth::default() };
    let whole = || grow_whole(ground, alone);
    let impurity = params.algorithm.impurity();
    let prune_at = |cost, price| {
        let tree = whole()?;
        let prices = Prices::new(&tree, cost, impurity, price);
        Ok((prices.prune(price), prices.path(price)))
    };
    match params.algorithm {
        Algorithm::Cart {
            pruning: CostPruning::CrossValidation { one_standard_error, coarse_penalty, .. },
            ..
        } => {
            let trees = (ground.folds() + 1) * (1 + usize::from(coarse_penalty.is_some()));
            let growth = Growth { effort: 1.0 / trees as f64, ..Growth::default() };
            let fine = cross_validate(ground, params, growth, one_standard_error)?;
            if coarse_penalty.is_none() || fine.1.is_empty() {
                return Ok(fine);
            }
            let coarse = cross_validate(
                ground,
                params,
                Growth { coarse_penalty, ..growth },
                one_standard_error,
            )?;
            Ok(if cross_validation::is_clearly_better(&fine.1, &coarse.1) { fine } else { coarse })
        }
        Algorithm::Cart { pruning: CostPruning::Alpha(alpha), .. } if alpha > 0.0 => {
            prune_at(Cost::Impurity, alpha)
        }
        Algorithm::Cart { pruning: CostPruning::Cp(cp), .. } => prune_at(Cost::Risk, cp),
        Algorithm::C45 { pruning, .. } => {
            let estimator = pruning.map(Estimator::new);
            let trim = |branch: &mut Branch| trim(branch, estimator.as_ref());
            let mut root = ground.grow(alone, &trim)?.expect("the table has rows");
            trim(&mut root);
            if let Some(estimator) = &estimator {
                root = ground.prune_by_error(root, estimator)?;
            }
            Ok((root.into(), Vec::new()))
        }
        Algorithm::Id3 { .. } | Algorithm::Cart { .. } => Ok((whole()?, Vec::new())),
    }
}

fn grow_whole(ground: &dyn Ground, growth: Growth) -> Result<Tree> {
    Ok(ground.grow(growth, &|_| ())?.expect("the table has rows").into())
}

/// Without a fold to test on, the tree is left whole and the path empty.
fn cross_validate(
    ground: &dyn Ground,
    params: &Params,
    growth: Growth,
    one_standard_error: bool,
) -> Result<(Tree, Vec<PathStep>)> {
    // Under a limit on leaves, sparing one node would change which others are split.
    let scouts = ground.rows() >= SCOUTED_ROWS
        && ground.folds() > 0
        && params.limits.max_leaf_nodes.is_none();
    let scout = if scouts { fold_curve(ground, params, growth, 0)? } else { None };
    let least_price =
        scout.as_ref().map_or(0.0, |scout| scout.hopeless_price(ground.rows_per_observation()));
    let growth = Growth { least_price, ..growth };
    let other_folds = usize::from(scouts)..ground.folds();
    let (tree, others) = rayon::join(
        || grow_whole(ground, growth),
        || map_each(true, other_folds, |fold| fold_curve(ground, params, growth, fold)),
    );
    let curves = scout.map(Ok).into_iter().chain(others.into_iter().filter_map(Result::transpose));
    let (tree, curves) = (tree?, curves.collect::<Result<Vec<_>>>()?);
    if curves.is_empty() {
        return Ok((tree, Vec::new()));
    }
    let impurity = params.algorithm.impurity();
    let prices = Prices::new(&tree, Cost::Impurity, impurity, 0.0);
    let mut path = prices.path(least_price);
    let (unit, root) = (ground.rows_per_observation(), &tree.nodes[0].summary);
    let step =
        cross_validation::select(&mut path, &curves, unit, one_standard_error, impurity, root);
    Ok((prices.prune(path[step].alpha), path))
}

/// `None` unless the fold has rows on both sides.
fn fold_curve(
    ground: &dyn Ground,
    params: &Params,
    growth: Growth,
    fold: usize,
) -> Result<Option<Curve>> {
    let growth = Growth { fold: Some(fold), ..growth };
    let Some(tree) = ground.grow(growth, &|_| ())?.map(Tree::from) else { return Ok(None) };
    let prices = Prices::new(&tree, Cost::Impurity, params.algorithm.impurity(), 0.0);
    Ok(Curve::new(&tree, &prices, &ground.held_out_losses(&tree, fold)?))
}
