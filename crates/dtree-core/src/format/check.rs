//! What must hold of a model that was read from a file, so that using it cannot panic.

use super::ensure;
use crate::dataset::training::MAX_CLASSES;
use crate::input::Threshold;
use crate::model::path::Cost;
use crate::model::{Condition, ConditionKind, Missing, NodeStats, Split};
use crate::stats::criterion::Impurity;
use crate::{Kind, Model, Result};

pub fn check(model: &Model) -> Result<()> {
    let is_regression = model.impurity == Impurity::SquaredError;
    ensure(model.classes <= MAX_CLASSES && is_regression == (model.classes == 0), || {
        "its classes do not suit its impurity".into()
    })?;
    let class_weights = &model.weighting.class_weights;
    ensure(class_weights.len() == model.classes && are_not_negative(class_weights), || {
        "its class weights do not suit its classes".into()
    })?;
    for feature in &model.features {
        ensure(has_sound_levels(&feature.kind), || {
            format!("the levels of column '{}' are out of order", feature.name)
        })?;
    }
    for (id, node) in model.tree.nodes.iter().enumerate() {
        ensure(has_sound_totals(&node.stats, model.classes), || {
            format!("node {id} has impossible totals")
        })?;
        ensure(node.split.as_ref().is_none_or(|split| is_sound_split(split, model)), || {
            format!("the split of node {id} does not fit the model's columns")
        })?;
    }
    Ok(())
}

fn are_not_negative(numbers: &[f64]) -> bool {
    numbers.iter().all(|&number| number >= 0.0)
}

fn has_sound_totals(stats: &NodeStats, classes: usize) -> bool {
    stats.rows >= 0.0
        && stats.weight > 0.0
        && stats.squares >= 0.0
        && stats.values.len() == classes.max(1)
        && (classes == 0 || are_not_negative(&stats.values))
}

fn has_sound_levels(kind: &Kind) -> bool {
    match kind {
        Kind::Numbers { .. } | Kind::Withheld { .. } => true,
        Kind::Categories { ordered, levels, aliases } => {
            (*ordered || levels.is_sorted_by(|a, b| a < b))
                && aliases.is_sorted_by(|a, b| a.0 < b.0)
                && aliases.iter().all(|&(_, level)| (level as usize) < levels.len())
        }
        Kind::Intervals { edges, nearest, .. } => {
            edges.iter().all(is_sound_threshold)
                && edges.is_sorted_by_key(|edge| edge.last_low())
                && (nearest.is_empty() || nearest.len() == edges.len() + 1)
        }
    }
}

fn is_sound_threshold(threshold: &Threshold) -> bool {
    match *threshold {
        Threshold::Exact(_) => true,
        Threshold::Float32(number) => Threshold::fits_float32(number),
    }
}

fn is_sound_split(split: &Split, model: &Model) -> bool {
    let blends = |split: &Split| split.missing == Missing::Fractional;
    let root_blends = model.tree.nodes[0].split.as_deref().is_some_and(blends);
    let is_sound_surrogate =
        |condition: &Condition| is_sound_test(condition, model) && !condition.kind.is_multiway();
    is_sound_test(&split.condition, model)
        && split.branches() >= 2
        && (split.branches() == 2 || matches!(model.cost, Cost::Impurity))
        && blends(split) == root_blends
        && !matches!(split.missing, Missing::Child(child) if child as usize >= split.branches())
        && split.surrogates.iter().all(|surrogate| is_sound_surrogate(&surrogate.condition))
}

fn is_sound_test(condition: &Condition, model: &Model) -> bool {
    let Some(feature) = model.features.get(condition.feature) else { return false };
    let are_levels = |codes: &Vec<u32>| {
        codes.is_sorted_by(|a, b| a < b)
            && codes.last().is_none_or(|&last| (last as usize) < feature.levels())
    };
    match (&condition.kind, &feature.kind) {
        (ConditionKind::Known, Kind::Numbers { .. } | Kind::Categories { ordered: true, .. }) => {
            true
        }
        (ConditionKind::Cut(cut), Kind::Numbers { .. }) => is_sound_threshold(&cut.value),
        (ConditionKind::Cut(cut), Kind::Categories { ordered: true, levels, .. }) => {
            (0..levels.len() as i128).contains(&cut.value.number().floor())
        }
        (ConditionKind::Subsets(sides), Kind::Categories { .. }) => {
            sides.iter().all(are_levels)
                && sides[0].iter().all(|code| sides[1].binary_search(code).is_err())
        }
        (ConditionKind::Each(codes), Kind::Categories { .. } | Kind::Intervals { .. }) => {
            are_levels(codes)
        }
        _ => false,
    }
}
