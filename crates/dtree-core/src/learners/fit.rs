//! Training from end to end: encode, plan, grow and prune.

use crate::dataset::encoded_rows::Dataset;
use crate::dataset::folds::Folds;
use crate::dataset::labels::with_labels;
use crate::dataset::plan::Plan;
use crate::learners::backend::Backend;
use crate::learners::local::Local;
use crate::learners::params::CheckedParams;
use crate::learners::{FittedTree, Learner};
use crate::model::Model;
use crate::{Control, Result, Training};

/// Learns a model from `training`.
pub fn fit(training: Training, params: &CheckedParams, control: &Control) -> Result<Model> {
    training.check()?;
    params.algorithm.check_task(&training.target.task())?;
    let Training { inputs, target, weights, groups, folds } = training.without_absent_rows();
    let dataset = Dataset::encode(inputs, target, weights, groups, params.encoding(), control)?;
    let preparation = params.algorithm.preparation(&dataset.table);
    let plan = Plan::new(
        &dataset,
        &dataset,
        dataset.table.rows,
        params.weight_kind,
        preparation,
        control,
    )?;
    let mut rows = plan.apply(dataset)?;
    if let Some(folds) = folds {
        rows.folds = Folds::Given(folds);
    }
    with_labels!(&rows.labels, labels => fit_on(&Local::new(&rows, labels, params, control), &plan))
}

/// Runs the learner on rows that were prepared by `plan`.
pub(crate) fn fit_on(backend: &dyn Backend, plan: &Plan) -> Result<Model> {
    let learner = &backend.params().algorithm;
    let FittedTree { mut tree, cost, path } = learner.fit_tree(backend)?;
    let rows = backend.outline();
    tree.divide_weights(rows.weight_scale);
    let features = rows.table.columns.iter().map(|column| column.feature.clone()).collect();
    Ok(Model::new(features, plan.weighting(), learner.impurity(), tree, cost, path))
}
