//! The nodes of a tree in a format 2 file.

use serde::{Deserialize, Serialize};

use super::features::Threshold;
use crate::format::ensure;
use crate::format::scalars::{Destination, is_default};
use crate::model::{self, ConditionKind, Cut, NodeStats};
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
    pub fn new(model::Node { stats, split, .. }: &model::Node, classes: usize) -> Self {
        Self {
            rows: stats.rows,
            weight: stats.weight,
            values: stats.values.to_vec(),
            squares: stats.squares,
            prediction: Prediction::of(stats, classes),
            split: split.as_deref().map(Split::new),
        }
    }

    pub fn into_model(
        self,
        id: usize,
        classes: usize,
    ) -> Result<(NodeStats, Option<model::Split>)> {
        let Self { rows, weight, values, squares, prediction, split } = self;
        let stats =
            NodeStats { rows, weight, values: values.into(), squares, ..NodeStats::default() };
        ensure(!stats.values.is_empty() && weight > 0.0, || {
            format!("node {id} has impossible totals")
        })?;
        ensure(prediction == Prediction::of(&stats, classes), || {
            format!("the prediction of node {id} is not its majority or mean")
        })?;
        let unsupported =
            || Error::Damaged(format!("the split of node {id} is of no kind that trees can hold"));
        let split = split.map(|split| split.into_model().ok_or_else(unsupported)).transpose()?;
        Ok((stats, split))
    }
}

impl Prediction {
    fn of(stats: &NodeStats, classes: usize) -> Self {
        if classes == 0 { Self::Value(stats.values[0]) } else { Self::Class(stats.majority()) }
    }
}

impl Split {
    fn new(split: &model::Split) -> Self {
        Self {
            feature: split.condition.feature,
            condition: Condition::new(&split.condition.kind),
            children: split.branches(),
            missing: split.missing.into(),
            unlisted: split.condition.kind.is_multiway().then_some(Destination::Stop),
            saw_missing: split.saw_missing,
            gain: split.gain,
            surrogates: split.surrogates.iter().map(Surrogate::new).collect(),
        }
    }

    /// `None` if the model in memory cannot hold it.
    fn into_model(self) -> Option<model::Split> {
        let surrogates = self.surrogates.into_iter().map(Surrogate::into_model);
        let split = model::Split {
            condition: model::Condition::new(
                self.feature,
                self.condition.into_model(self.unlisted)?,
            ),
            missing: self.missing.into(),
            saw_missing: self.saw_missing,
            gain: self.gain,
            surrogates: surrogates.collect::<Option<_>>()?,
        };
        (split.branches() == self.children).then_some(split)
    }
}

impl Condition {
    fn new(kind: &ConditionKind) -> Self {
        match kind {
            ConditionKind::Cut(cut) => Self::Threshold(cut.value.into()),
            ConditionKind::Known => Self::Present,
            ConditionKind::Subsets(sides) => Self::Groups(sides.to_vec()),
            ConditionKind::Each(levels) => {
                Self::Groups(levels.iter().map(|&level| vec![level]).collect())
            }
        }
    }

    /// The model holds two groups whose unlisted levels count as missing, or groups of one level
    /// each whose unlisted levels stop.
    fn into_model(self, unlisted: Option<Destination>) -> Option<ConditionKind> {
        match (self, unlisted) {
            (Self::Threshold(threshold), None) => {
                Some(ConditionKind::Cut(Cut::loaded(threshold.into())))
            }
            (Self::Present, None) => Some(ConditionKind::Known),
            (Self::Groups(groups), None) => groups.try_into().ok().map(ConditionKind::Subsets),
            (Self::Groups(groups), Some(Destination::Stop)) => groups
                .iter()
                .all(|group| group.len() == 1)
                .then(|| ConditionKind::Each(groups.concat())),
            _ => None,
        }
    }
}

impl Surrogate {
    fn new(surrogate: &model::Surrogate) -> Self {
        Self {
            feature: surrogate.condition.feature,
            condition: Condition::new(&surrogate.condition.kind),
            flipped: surrogate.flipped,
            agreement: surrogate.agreement,
            adjusted_agreement: surrogate.adjusted_agreement,
        }
    }

    fn into_model(self) -> Option<model::Surrogate> {
        let Self { feature, condition, flipped, agreement, adjusted_agreement } = self;
        let condition = model::Condition::new(feature, condition.into_model(None)?);
        Some(model::Surrogate { condition, flipped, agreement, adjusted_agreement })
    }
}
