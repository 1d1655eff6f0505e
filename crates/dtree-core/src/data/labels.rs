//! Joins targets and weights into the narrowest label that holds them.

use super::table::Table;
use crate::Target;
use crate::count::label::{Class, Response, WeightedClass, WeightedResponse};
use crate::count::summary::Outputs;
use crate::params::{Algorithm, Params};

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

/// Whole weights are counts of rows.
pub fn are_counts(weights: &[f64]) -> bool {
    weights.iter().all(|&weight| weight as u64 as f64 == weight)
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

impl Labelled {
    pub fn new(target: Target, weights: Option<Vec<f64>>, table: &Table, params: &Params) -> Self {
        let is_c45 = matches!(params.algorithm, Algorithm::C45 { .. });
        // C4.5 divides a row that lacks a value among branches, so it needs a weight.
        let divides_rows = is_c45 && table.columns.iter().any(|column| column.has_missing);
        let mut weights = weights.or_else(|| divides_rows.then(|| vec![1.0; table.rows]));
        let counts = weights.as_deref().filter(|weights| are_counts(weights));
        let (are_counts, rows_per_observation) =
            (counts.is_some(), counts.map_or(1, greatest_common_divisor) as f64);
        let rows = |weight: f64| if are_counts { weight as f32 } else { 1.0 };
        let mut class_weights = target.class_weights().to_vec();

        // C4.5's rules depend on scale, so a unit of weight has to stay about one row.
        if let Target::Classes { ids, .. } = &target
            && is_c45
        {
            if let Some(weights) = weights.as_mut().filter(|_| !are_counts) {
                let mean = weights.iter().sum::<f64>() / weights.len() as f64;
                weights.iter_mut().for_each(|weight| *weight /= mean);
            }
            if class_weights.iter().any(|&weight| weight != 1.0) {
                let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
                let weighted = |row: usize| weight(row) * class_weights[usize::from(ids[row])];
                let scale = (0..ids.len()).map(weight).sum::<f64>()
                    / (0..ids.len()).map(weighted).sum::<f64>();
                class_weights.iter_mut().for_each(|weight| *weight *= scale);
            }
        }

        let labels = match (target, weights) {
            (Target::Classes { ids, .. }, None) => {
                Labels::Classes(ids.into_iter().map(Class).collect())
            }
            (Target::Numbers(responses), None) => {
                Labels::Responses(responses.into_iter().map(Response).collect())
            }
            (Target::Classes { ids, .. }, Some(weights)) => {
                let label = |(class, weight)| WeightedClass { class, rows: rows(weight), weight };
                Labels::WeightedClasses(ids.into_iter().zip(weights).map(label).collect())
            }
            (Target::Numbers(responses), Some(weights)) => {
                let label =
                    |(response, weight)| WeightedResponse { response, rows: rows(weight), weight };
                Labels::WeightedResponses(responses.into_iter().zip(weights).map(label).collect())
            }
        };
        Self { labels, outputs: Outputs { class_weights }, rows_per_observation }
    }
}
