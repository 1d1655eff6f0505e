//! Joins targets and weights into the narrowest label that holds them.

use super::table::Table;
use crate::Target;
use crate::count::label::{Class, Response, WeightedClass, WeightedResponse};
use crate::count::summary::Outputs;
use crate::parallel::by_row;
use crate::params::{Algorithm, Params};

#[derive(serde::Serialize, serde::Deserialize)]
pub enum Labels {
    Classes(Vec<Class>),
    WeightedClasses(Vec<WeightedClass>),
    Responses(Vec<Response>),
    WeightedResponses(Vec<WeightedResponse>),
}

/// Runs `$body` with `$slice` bound to the labels in their own type.
macro_rules! with_labels {
    ($labels:expr, $slice:ident => $body:expr) => {
        match $labels {
            $crate::data::labels::Labels::Classes($slice) => $body,
            $crate::data::labels::Labels::WeightedClasses($slice) => $body,
            $crate::data::labels::Labels::Responses($slice) => $body,
            $crate::data::labels::Labels::WeightedResponses($slice) => $body,
        }
    };
}
pub(crate) use with_labels;

pub struct Labelled {
    pub labels: Labels,
    pub outputs: Outputs,
    /// The common factor of whole weights, which says nothing about how much evidence there is.
    pub rows_per_observation: f64,
}

/// Whole weights are counts of rows, as long as every sum of them is exact.
pub fn are_counts(weights: &[f64]) -> bool {
    weights.iter().all(|&weight| weight as u64 as f64 == weight)
        && weights.iter().sum::<f64>() <= (1u64 << 52) as f64
}

fn greatest_common_divisor(counts: &[f64]) -> u64 {
    let euclid = |mut a: u64, mut b: u64| {
        while b > 0 && a != 1 {
            (a, b) = (b, a % b);
        }
        a
    };
    counts.iter().fold(0, |divisor, &count| euclid(divisor, count as u64))
}

fn is_c45(params: &Params) -> bool {
    matches!(params.algorithm, Algorithm::C45 { .. })
}

/// C4.5's rules depend on scale, so its class weights must leave the total of `class_totals` as it is.
pub fn keep_total_weight(
    class_weights: &mut [f64],
    class_totals: impl FnOnce() -> Vec<f64>,
    params: &Params,
) {
    if is_c45(params) && class_weights.iter().any(|&weight| weight != 1.0) {
        let totals = class_totals();
        let present = || totals.iter().zip(&*class_weights).filter(|&(_, &weight)| weight > 0.0);
        let weighted: f64 = present().map(|(total, weight)| total * weight).sum();
        let scale = present().map(|(total, _)| total).sum::<f64>() / weighted;
        class_weights.iter_mut().for_each(|weight| *weight *= scale);
    }
}

impl Labelled {
    pub fn new(
        target: Target,
        mut weights: Option<Vec<f64>>,
        table: &Table,
        params: &Params,
    ) -> Self {
        let counts = weights.as_deref().filter(|weights| are_counts(weights));
        let (are_counts, common_factor) =
            (counts.is_some(), counts.map_or(1, greatest_common_divisor));
        // For C4.5, a unit of weight has to stay about one row.
        if let Some(weights) = weights.as_mut().filter(|_| is_c45(params) && !are_counts) {
            let mean = weights.iter().sum::<f64>() / weights.len() as f64;
            weights.iter_mut().for_each(|weight| *weight /= mean);
        }
        let mut class_weights = target.class_weights().to_vec();
        if let Target::Classes { ids, weights: classes } = &target {
            let class_totals = || {
                let mut totals = vec![0.0; classes.len()];
                for (row, &class) in ids.iter().enumerate() {
                    totals[usize::from(class)] += weights.as_ref().map_or(1.0, |all| all[row]);
                }
                totals
            };
            keep_total_weight(&mut class_weights, class_totals, params);
        }
        let labels = Labels::new(target, weights, are_counts, table, params);
        Self {
            labels,
            outputs: Outputs { class_weights },
            rows_per_observation: common_factor as f64,
        }
    }
}

impl Labels {
    pub fn new(
        target: Target,
        weights: Option<Vec<f64>>,
        are_counts: bool,
        table: &Table,
        params: &Params,
    ) -> Self {
        // C4.5 divides a row that lacks a value among branches, so it needs a weight.
        let divides_rows = is_c45(params) && table.has_missing();
        let rows = |weight: f64| if are_counts { weight as f32 } else { 1.0 };
        match (target, weights.or_else(|| divides_rows.then(|| vec![1.0; table.rows]))) {
            (Target::Classes { ids, .. }, None) => {
                Self::Classes(ids.into_iter().map(Class).collect())
            }
            (Target::Numbers(responses), None) => {
                Self::Responses(responses.into_iter().map(Response).collect())
            }
            (Target::Classes { ids, .. }, Some(weights)) => {
                Self::WeightedClasses(by_row(true, ids.len(), |row| {
                    let (class, weight) = (ids[row], weights[row]);
                    WeightedClass { class, rows: rows(weight), weight }
                }))
            }
            (Target::Numbers(responses), Some(weights)) => {
                Self::WeightedResponses(by_row(true, responses.len(), |row| {
                    let (response, weight) = (responses[row], weights[row]);
                    WeightedResponse { response, rows: rows(weight), weight }
                }))
            }
        }
    }
}
