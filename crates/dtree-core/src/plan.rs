//! From an encoded table to the rows that trees grow on.
//!
//! A [`Plan`] holds what has to be decided on the whole table. Applying it needs only the rows at
//! hand, so a partition is prepared just as a whole table is.

use serde::{Deserialize, Serialize};

use crate::count::summary::Outputs;
use crate::data::dataset::Dataset;
use crate::data::discretise::{Intervals, discretise_all};
use crate::data::encode::Encoding;
use crate::data::labels::Labels;
use crate::data::table::Table;
use crate::observations::census::Census;
use crate::observations::{EffectiveSize, Observations};
use crate::params::{Algorithm, Params};
use crate::prune::folds::{Dealer, Folds};
use crate::tree::Weighting;
use crate::{Control, Result};

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub params: Params,
    has_frequencies: bool,
    has_sampling_weights: bool,
    /// What every sample weight is divided by.
    mean_weight: f64,
    class_weights: Vec<f64>,
    effective_size: EffectiveSize,
    dealer: Option<Dealer>,
    intervals: Vec<Intervals>,
}

#[derive(Serialize, Deserialize)]
pub struct TrainingRows {
    pub table: Table,
    pub labels: Labels,
    pub outputs: Outputs,
    pub folds: Folds,
    pub effective_size: EffectiveSize,
    pub params: Params,
}

impl Plan {
    /// `outline` has the columns of a table of `rows`, which `census` can count.
    pub fn new(
        outline: &Dataset,
        census: &dyn Census,
        rows: usize,
        params: &Params,
        control: &Control,
    ) -> Result<Self> {
        let mut class_weights = outline.target.class_weights().to_vec();
        let is_id3 = matches!(params.algorithm, Algorithm::Id3 { .. });
        outline.table.check_cells(class_weights.len(), is_id3)?;
        let observations = Observations::of(outline, census, rows, params)?;
        control.check()?;
        let dealer = Dealer::new(outline, &observations, params)?;
        let intervals = match is_id3 {
            true => discretise_all(outline, census, &observations, control)?,
            false => Vec::new(),
        };

        let Observations { has_frequencies, effective_size, totals, .. } = observations;
        let has_sampling_weights = outline.weights.is_some() && !has_frequencies;
        let mut mean_weight = 1.0;
        // C4.5's rules depend on scale, so its weights must add up to the number of rows.
        if let (Algorithm::C45 { .. }, Some(totals)) = (params.algorithm, totals) {
            if has_sampling_weights {
                mean_weight = totals.weight() / totals.rows();
            }
            let classes = totals.by_class.iter().zip(&class_weights);
            let weighted: f64 = classes.map(|(class, factor)| class.weight * factor).sum();
            class_weights.iter_mut().for_each(|factor| *factor *= totals.weight() / weighted);
        }
        let mut params = params.clone();
        if !outline.table.columns.iter().any(Encoding::has_subsets) {
            // A candidate that changes only the category penalty would grow the same trees again.
            params.candidates.retain(|candidate| candidate.leaf_observations > 0.0);
        }
        Ok(Self {
            params,
            has_frequencies,
            has_sampling_weights,
            mean_weight,
            class_weights,
            effective_size,
            dealer,
            intervals,
        })
    }

    pub fn weighting(&self) -> Weighting {
        let (class_weights, has_sampling_weights) =
            (self.class_weights.clone(), self.has_sampling_weights);
        Weighting { class_weights, has_sampling_weights }
    }

    pub fn apply(&self, dataset: Dataset) -> Result<TrainingRows> {
        let folds = self.dealer.as_ref().map_or(Ok(Folds::none()), |it| it.deal(&dataset))?;
        let Dataset { mut table, target, mut weights, .. } = dataset;
        if !self.intervals.is_empty() {
            table = table.discretised(&self.intervals)?;
        }
        if self.mean_weight != 1.0 {
            weights.iter_mut().flatten().for_each(|weight| *weight /= self.mean_weight);
        }
        let params = self.params.clone();
        let labels = Labels::new(target, weights, self.has_frequencies, &table, &params);
        let scale = params.algorithm.weight_scale(&self.effective_size);
        let class_weights = self.class_weights.iter().map(|factor| factor * scale).collect();
        let effective_size = self.effective_size.clone();
        Ok(TrainingRows {
            table,
            labels,
            outputs: Outputs { class_weights },
            folds,
            effective_size,
            params,
        })
    }
}
