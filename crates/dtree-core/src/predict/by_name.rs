//! Prediction in one call, from named columns. A [`Predictor`] gives more control.

use crate::predict::Predictor;
use crate::{Error, Input, Model, Result};

/// From this many rows, prediction is worth several threads.
const PARALLEL_ROWS: usize = 1 << 15;

impl Model {
    /// Each row's class.
    ///
    /// `inputs` are matched to the model's features by name, and only those that the tree tests are
    /// needed. The first gives the number of rows.
    ///
    /// # Errors
    /// If the model predicts numbers, or a tested column is absent, of another type or of another
    /// length.
    pub fn predict_classes(&self, inputs: &[Input]) -> Result<Vec<u16>> {
        let classes = self.require_classes()?;
        let (predictor, rows) = self.predictor(inputs)?;
        let mut out = vec![0; rows];
        predictor
            .write_classes(&mut out, &Vec::from_iter((0..classes).map(|class| class as u16)))?;
        Ok(out)
    }

    /// Each row's probability of each class, row after row.
    ///
    /// # Errors
    /// As [`Self::predict_classes`].
    pub fn predict_probabilities(&self, inputs: &[Input]) -> Result<Vec<f64>> {
        let classes = self.require_classes()?;
        let (predictor, rows) = self.predictor(inputs)?;
        let mut out = vec![0.0; rows * classes];
        predictor.write_probabilities(&mut out)?;
        Ok(out)
    }

    /// Each row's predicted number.
    ///
    /// # Errors
    /// If the model predicts classes, or `inputs` are not as [`Self::predict_classes`] needs them.
    pub fn predict_numbers(&self, inputs: &[Input]) -> Result<Vec<f64>> {
        let (predictor, rows) = self.predictor(inputs)?;
        let mut out = vec![0.0; rows];
        predictor.write_values(&mut out)?;
        Ok(out)
    }

    fn require_classes(&self) -> Result<usize> {
        match self.classes() {
            0 => Err(Error::Invalid("the model predicts numbers, not classes".into())),
            classes => Ok(classes),
        }
    }

    /// A predictor for `inputs`, and their number of rows.
    fn predictor(&self, inputs: &[Input]) -> Result<(Predictor<'_>, usize)> {
        let find = |feature: usize| {
            Ok((feature, &Input::find(inputs, &self.features[feature].name)?.column))
        };
        let columns = self.used_features().into_iter().map(find).collect::<Result<_>>()?;
        let rows = inputs.first().map_or(0, |input| input.column.rows());
        Ok((Predictor::new(self, columns, rows, rows >= PARALLEL_ROWS)?, rows))
    }
}
