//! A model that keeps its compiled tree from one prediction to the next.

use crate::input::Column;
use crate::predict::Predictor;
use crate::predict::compiled::Cache;
use crate::{Model, Result};

/// A model that is compiled once, at its first prediction of many rows, and not at each.
#[derive(Debug)]
pub struct CachedModel {
    model: Model,
    compiled: Cache,
}

impl CachedModel {
    /// Takes `model`, so that it cannot change under its compiled tree.
    pub fn new(model: Model) -> Self {
        Self { model, compiled: Cache::new() }
    }

    /// The model itself.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// As [`Predictor::new`], for a predictor that shares the compiled tree.
    pub fn predictor(
        &self,
        columns: Vec<(usize, &Column)>,
        rows: usize,
        parallel: bool,
    ) -> Result<Predictor<'_>> {
        let mut predictor = Predictor::new(&self.model, columns, rows, parallel)?;
        predictor.cache = Some(&self.compiled);
        Ok(predictor)
    }
}
