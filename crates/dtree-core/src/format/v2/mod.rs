//! Format 2, which is read and written.

mod checksum;
mod features;
mod nodes;

use serde::{Deserialize, Serialize};

use self::checksum::checksum;
use self::features::Feature;
use self::nodes::Node;
use super::scalars::{Impurity, PathStep, PruningCost, converted};
use super::{Contents, FORMAT, link, parse, task_of};
use crate::{Model, Result};

pub const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: String,
    version: u64,
    checksum: String,
    estimator: serde_json::Value,
    features: Vec<Feature>,
    classes: usize,
    class_weights: Vec<f64>,
    sampling_weights: bool,
    model: ModelKind,
}

/// The tag leaves room for rule sets and ensembles.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ModelKind {
    Tree(Tree),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tree {
    impurity: Impurity,
    pruning_cost: PruningCost,
    pruning_path: Vec<PathStep>,
    nodes: Vec<Node>,
}

pub fn write(model: &Model, estimator: &serde_json::Value) -> String {
    let tested = model.used_features();
    let feature = |(index, feature)| Feature::new(feature, tested.binary_search(&index).is_ok());
    let document = Document {
        format: FORMAT.into(),
        version: VERSION,
        checksum: String::new(),
        estimator: estimator.clone(),
        features: model.features.iter().enumerate().map(feature).collect(),
        classes: model.classes(),
        class_weights: model.task.class_weights.clone(),
        sampling_weights: model.has_sampling_weights,
        model: ModelKind::Tree(Tree {
            impurity: model.impurity.into(),
            pruning_cost: model.cost.into(),
            pruning_path: converted(&model.path),
            nodes: model.tree.nodes.iter().map(|node| Node::new(node, &model.task)).collect(),
        }),
    };
    let text = serde_json::to_string(&document).expect("a document has only text keys");
    // Only a record that is nested too deeply to be read back has no checksum.
    let checksum = checksum(text.as_bytes()).unwrap_or_default();
    text.replacen(r#""checksum":"""#, &format!(r#""checksum":"{checksum}""#), 1)
}

pub fn read(json: &[u8]) -> Result<Contents> {
    let document: Document = parse(json)?;
    let matches_checksum = document.checksum == checksum(json)?;
    let ModelKind::Tree(tree) = document.model;
    let nodes = tree.nodes.into_iter().enumerate();
    let task = task_of(document.classes, document.class_weights)?;
    let model = Model {
        features: converted(document.features),
        impurity: tree.impurity.into(),
        tree: link(nodes.map(|(id, node)| node.into_model(id, &task)))?,
        task,
        has_sampling_weights: document.sampling_weights,
        cost: tree.pruning_cost.into(),
        path: converted(tree.pruning_path),
    };
    Ok(Contents { model, estimator: document.estimator, matches_checksum })
}
