//! The saved form of a model: versioned JSON, checked in full before any of it is trusted.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Missing, Model, Node, Rule, Split, Summary, Test, Tree, children_under};
use crate::data::training::MAX_CLASSES;
use crate::params::Impurity;
use crate::prune::cost_complexity::Cost;
use crate::{Error, Feature, Kind, PathStep, Result};

const FORMAT: &str = "dtree_rs";
const VERSION: u64 = 1;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<'a> {
    format: Cow<'a, str>,
    version: u64,
    /// Of the document as it is written with this field empty.
    checksum: String,
    /// The caller's own record: the estimator's name, parameters and labels.
    estimator: Cow<'a, serde_json::Value>,
    features: Cow<'a, [Feature]>,
    classes: usize,
    impurity: Impurity,
    pruning_cost: Cost,
    pruning_path: Cow<'a, [PathStep]>,
    nodes: Vec<SavedNode<'a>>,
}

/// Nodes are breadth first, so children need no links, and no file can hold a cycle.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedNode<'a> {
    rows: f64,
    weight: f64,
    values: Cow<'a, [f64]>,
    #[serde(default, skip_serializing_if = "is_zero")]
    squares: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    split: Option<Cow<'a, Split>>,
}

fn is_zero(number: &f64) -> bool {
    *number == 0.0
}

impl Document<'_> {
    fn text(&self) -> String {
        serde_json::to_string(self).expect("a document has only text keys")
    }

    fn checksum(&self) -> String {
        format!("{:08x}", crc32fast::hash(self.text().as_bytes()))
    }
}

impl Model {
    pub fn to_json(&self, estimator: &serde_json::Value) -> String {
        let nodes = self.tree.nodes.iter().map(|Node { summary, split, .. }| SavedNode {
            rows: summary.rows,
            weight: summary.weight,
            values: summary.values.as_slice().into(),
            squares: summary.squares,
            split: split.as_deref().map(Cow::Borrowed),
        });
        let mut document = Document {
            format: FORMAT.into(),
            version: VERSION,
            checksum: String::new(),
            estimator: Cow::Borrowed(estimator),
            features: self.features.as_slice().into(),
            classes: self.classes,
            impurity: self.impurity,
            pruning_cost: self.cost,
            pruning_path: self.path.as_slice().into(),
            nodes: nodes.collect(),
        };
        document.checksum = document.checksum();
        document.text()
    }

    /// The model, and the record that was saved with it.
    pub fn from_json(json: &[u8]) -> Result<(Self, serde_json::Value)> {
        let damaged = |error: serde_json::Error| Error::Damaged(error.to_string());
        let Header { format, version } = serde_json::from_slice(json).map_err(damaged)?;
        ensure(format == FORMAT && version > 0, || {
            format!("its format is '{format}', version {version}")
        })?;
        if version > VERSION {
            return Err(Error::Invalid(format!(
                "the model has format version {version}, newer than this release's {VERSION}; upgrade dtree_rs"
            )));
        }
        let mut document: Document = serde_json::from_slice(json).map_err(damaged)?;
        // A fuzzer cannot forge checksums, and the checks behind this one must hold without it.
        let is_intact =
            std::mem::take(&mut document.checksum) == document.checksum() || cfg!(fuzzing);
        let model = Self {
            features: document.features.into_owned(),
            classes: document.classes,
            impurity: document.impurity,
            tree: link(document.nodes)?,
            weighting: None,
            cost: document.pruning_cost,
            path: document.pruning_path.into_owned(),
            gates: Default::default(),
        };
        model.check()?;
        ensure(is_intact, || {
            "its checksum does not match, so it was changed after it was saved".into()
        })?;
        Ok((model, document.estimator.into_owned()))
    }

    fn check(&self) -> Result<()> {
        let is_regression = self.impurity == Impurity::SquaredError;
        ensure(self.classes <= MAX_CLASSES && is_regression == (self.classes == 0), || {
            "its classes do not suit its impurity".into()
        })?;
        for feature in &self.features {
            ensure(is_sound(&feature.kind), || {
                format!("the levels of column '{}' are out of order", feature.name)
            })?;
        }
        let blends = |node: &Node| node.split.as_ref().map(|split| split.missing == Missing::Blend);
        for (id, node) in self.tree.nodes.iter().enumerate() {
            let Summary { rows, weight, values, squares, .. } = &node.summary;
            let has_totals = *rows >= 0.0
                && *weight > 0.0
                && *squares >= 0.0
                && values.len() == self.classes.max(1);
            ensure(
                has_totals && (is_regression || values.iter().all(|&value| value >= 0.0)),
                || format!("node {id} has impossible totals"),
            )?;
            let Some(split) = &node.split else { continue };
            let is_sound = self.suits(&split.test)
                && split.branches() >= 2
                && (split.branches() == 2 || matches!(self.cost, Cost::Impurity))
                && blends(node) == blends(&self.tree.nodes[0])
                && !matches!(split.missing, Missing::Child(child) if child as usize >= split.branches())
                && split
                    .surrogates
                    .iter()
                    .all(|other| self.suits(&other.test) && !other.test.rule.is_multiway());
            ensure(is_sound, || {
                format!("the split of node {id} does not fit the model's columns")
            })?;
        }
        Ok(())
    }

    fn suits(&self, test: &Test) -> bool {
        let Some(feature) = self.features.get(test.feature) else { return false };
        let are_levels = |codes: &Vec<u32>| {
            codes.is_sorted_by(|a, b| a < b)
                && codes.last().is_none_or(|&last| (last as usize) < feature.levels())
        };
        match (&test.rule, &feature.kind) {
            (Rule::Cut(_) | Rule::Known, Kind::Numbers { .. })
            | (Rule::Known, Kind::Categories { ordered: true, .. }) => true,
            (Rule::Cut(cut), Kind::Categories { ordered: true, levels }) => {
                (0..levels.len() as i128).contains(&cut.value.floor())
            }
            (Rule::Subsets(sides), Kind::Categories { .. }) => {
                sides.iter().all(are_levels)
                    && sides[0].iter().all(|code| sides[1].binary_search(code).is_err())
            }
            (Rule::Each(codes), Kind::Categories { .. } | Kind::Intervals { .. }) => {
                are_levels(codes)
            }
            _ => false,
        }
    }
}

fn is_sound(kind: &Kind) -> bool {
    match kind {
        Kind::Numbers { .. } | Kind::Categories { ordered: true, .. } => true,
        Kind::Categories { levels, .. } => levels.is_sorted_by(|a, b| a < b),
        Kind::Intervals { edges, nearest, .. } => {
            edges.is_sorted() && (nearest.is_empty() || nearest.len() == edges.len() + 1)
        }
    }
}

fn link(saved: Vec<SavedNode>) -> Result<Tree> {
    let (mut nodes, mut next) = (Vec::with_capacity(saved.len()), 1);
    for SavedNode { rows, weight, values, squares, split } in saved {
        ensure(nodes.len() < next, || format!("node {} has no parent", nodes.len()))?;
        let split = split.map(|split| Box::new(split.into_owned()));
        let children = next..next + children_under(&split);
        next = children.end;
        let summary =
            Summary { rows, weight, values: values.as_ref().into(), squares, remainder: 0.0 };
        nodes.push(Node { summary, split, children });
    }
    ensure(nodes.len() == next, || {
        format!("its splits need {next} nodes, but it has {}", nodes.len())
    })?;
    Ok(Tree { nodes })
}

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Damaged(problem())) }
}
