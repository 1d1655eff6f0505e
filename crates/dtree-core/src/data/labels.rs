//! Joins targets and weights into the narrowest label that holds them.

use super::table::Table;
use crate::Target;
use crate::count::label::{Class, Response, WeightedClass, WeightedResponse};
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

impl Labels {
    pub fn new(
        target: Target,
        weights: Option<Vec<f64>>,
        has_frequencies: bool,
        table: &Table,
        params: &Params,
    ) -> Self {
        // C4.5 divides a row that lacks a value among branches, so it needs a weight.
        let divides_rows = matches!(params.algorithm, Algorithm::C45 { .. }) && table.has_missing();
        let rows = |weight: f64| if has_frequencies { weight } else { 1.0 };
        match (target, weights.or_else(|| divides_rows.then(|| vec![1.0; table.rows]))) {
            (Target::Classes { ids, .. }, None) => {
                Self::Classes(ids.into_iter().map(Class).collect())
            }
            (Target::Numbers(responses), None) => {
                Self::Responses(responses.into_iter().map(Response).collect())
            }
            (Target::Classes { ids, .. }, Some(weights)) => {
                Self::WeightedClasses(by_row(true, ids.len(), |row| {
                    WeightedClass::new(ids[row].into(), rows(weights[row]), weights[row])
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
