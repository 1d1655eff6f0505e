//! Training from end to end: encode, grow, prune.

use crate::data::dataset::Dataset;
use crate::data::labels::with_labels;
use crate::grow::Finish;
use crate::local::Local;
use crate::observations::EffectiveSize;
use crate::params::{Algorithm, CostPruning, Growth, Params};
use crate::plan::Plan;
use crate::prune::cost_complexity::{Cost, Prices};
use crate::prune::error_based::trim;
use crate::prune::estimate::Estimator;
use crate::prune::folds::Folds;
use crate::prune::loss::Loss;
use crate::prune::tuning::Tuning;
use crate::tree::branch::Branch;
use crate::tree::{Model, Tree};
use crate::{Control, PathStep, Result, Training};

pub fn fit(training: Training, params: &Params, control: &Control) -> Result<Model> {
    training.check()?;
    let Training { inputs, target, weights, groups, folds } = training.without_absent_rows();
    let dataset = Dataset::encode(inputs, target, weights, groups, params, control)?;
    let plan = Plan::new(&dataset, &dataset, dataset.table.rows, params, control)?;
    let mut rows = plan.apply(dataset)?;
    if let Some(folds) = folds {
        rows.folds = Folds::Given(folds);
    }
    let (tree, path) = with_labels!(&rows.labels, labels => learn(&Local::new(&rows, labels, control), &rows.params)?);
    let features = rows.table.columns.into_iter().map(|column| column.feature).collect();
    Ok(Model::new(features, plan.weighting(), params, tree, path))
}

/// The training rows, wherever they lie.
pub trait Ground: Sync {
    fn rows(&self) -> usize;
    fn effective_size(&self) -> &EffectiveSize;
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
            pruning: CostPruning::CrossValidation { one_standard_error, .. },
            ..
        } => Tuning { ground, params, one_standard_error }.run(),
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
            let mut tree = Tree::from(root);
            tree.divide_weights(params.algorithm.weight_scale(ground.effective_size()));
            Ok((tree, Vec::new()))
        }
        Algorithm::Id3 { .. } | Algorithm::Cart { .. } => Ok((whole()?, Vec::new())),
    }
}

pub fn grow_whole(ground: &dyn Ground, growth: Growth) -> Result<Tree> {
    Ok(ground.grow(growth, &|_| ())?.expect("the table has rows").into())
}
