//! The nodes of a tree in a format 2 file.

use serde::{Deserialize, Serialize};

use super::features::Threshold;
use crate::format::ensure;
use crate::format::scalars::{Destination, is_default};
use crate::tree::{self, Cut, Rule, Summary};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    rows: f64,
    weight: f64,
    values: Vec<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    squares: f64,
    prediction: Prediction,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    split: Option<Split>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Prediction {
    Class(usize),
    Value(f64),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Split {
    feature: usize,
    condition: Condition,
    children: usize,
    missing: Destination,
    /// Where a level goes that is in none of the groups. Without one, it counts as missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unlisted: Option<Destination>,
    saw_missing: bool,
    gain: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    surrogates: Vec<Surrogate>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Condition {
    Threshold(Threshold),
    /// The levels of each child.
    Groups(Vec<Vec<u32>>),
    Present,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Surrogate {
    feature: usize,
    condition: Condition,
    flipped: bool,
    agreement: f64,
    adjusted_agreement: f64,
}

impl Node {
    pub fn new(tree::Node { summary, split, .. }: &tree::Node, classes: usize) -> Self {
        Self {
            rows: summary.rows,
            weight: summary.weight,
            values: summary.values.to_vec(),
            squares: summary.squares,
            prediction: Prediction::of(summary, classes),
            split: split.as_deref().map(Split::new),
        }
    }

    pub fn into_model(self, id: usize, classes: usize) -> Result<(Summary, Option<tree::Split>)> {
        let Self { rows, weight, values, squares, prediction, split } = self;
        let summary =
            Summary { rows, weight, values: values.into(), squares, ..Summary::default() };
        ensure(!summary.values.is_empty() && weight > 0.0, || {
            format!("node {id} has impossible totals")
        })?;
        ensure(prediction == Prediction::of(&summary, classes), || {
            format!("the prediction of node {id} is not its majority or mean")
        })?;
        let unsupported =
            || Error::Damaged(format!("the split of node {id} is of no kind that trees can hold"));
        let split = split.map(|split| split.into_model().ok_or_else(unsupported)).transpose()?;
        Ok((summary, split))
    }
}

impl Prediction {
    fn of(summary: &Summary, classes: usize) -> Self {
        if classes == 0 { Self::Value(summary.values[0]) } else { Self::Class(summary.majority()) }
    }
}

impl Split {
    fn new(split: &tree::Split) -> Self {
        Self {
            feature: split.test.feature,
            condition: Condition::new(&split.test.rule),
            children: split.branches(),
            missing: split.missing.into(),
            unlisted: split.test.rule.is_multiway().then_some(Destination::Stop),
            saw_missing: split.saw_missing,
            gain: split.gain,
            surrogates: split.surrogates.iter().map(Surrogate::new).collect(),
        }
    }

    /// `None` if the model in memory cannot hold it.
    fn into_model(self) -> Option<tree::Split> {
        let surrogates = self.surrogates.into_iter().map(Surrogate::into_model);
        let split = tree::Split {
            test: tree::Test::new(self.feature, self.condition.into_model(self.unlisted)?),
            missing: self.missing.into(),
            saw_missing: self.saw_missing,
            gain: self.gain,
            surrogates: surrogates.collect::<Option<_>>()?,
        };
        (split.branches() == self.children).then_some(split)
    }
}

impl Condition {
    fn new(rule: &Rule) -> Self {
        match rule {
            Rule::Cut(cut) => Self::Threshold(cut.value.into()),
            Rule::Known => Self::Present,
            Rule::Subsets(sides) => Self::Groups(sides.to_vec()),
            Rule::Each(levels) => Self::Groups(levels.iter().map(|&level| vec![level]).collect()),
        }
    }

    /// The model holds two groups whose unlisted levels count as missing, or groups of one level
    /// each whose unlisted levels stop.
    fn into_model(self, unlisted: Option<Destination>) -> Option<Rule> {
        match (self, unlisted) {
            (Self::Threshold(threshold), None) => Some(Rule::Cut(Cut::loaded(threshold.into()))),
            (Self::Present, None) => Some(Rule::Known),
            (Self::Groups(groups), None) => groups.try_into().ok().map(Rule::Subsets),
            (Self::Groups(groups), Some(Destination::Stop)) => {
                groups.iter().all(|group| group.len() == 1).then(|| Rule::Each(groups.concat()))
            }
            _ => None,
        }
    }
}

impl Surrogate {
    fn new(surrogate: &tree::Surrogate) -> Self {
        Self {
            feature: surrogate.test.feature,
            condition: Condition::new(&surrogate.test.rule),
            flipped: surrogate.flipped,
            agreement: surrogate.agreement,
            adjusted_agreement: surrogate.adjusted_agreement,
        }
    }

    fn into_model(self) -> Option<tree::Surrogate> {
        let Self { feature, condition, flipped, agreement, adjusted_agreement } = self;
        let test = tree::Test::new(feature, condition.into_model(None)?);
        Some(tree::Surrogate { test, flipped, agreement, adjusted_agreement })
    }
}
