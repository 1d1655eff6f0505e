//! The training set as callers give it, and its limits.

use serde::{Deserialize, Serialize};

use crate::input::Column;
use crate::stats::task::Task;
use crate::util::check::{require, require_all, require_not_negative};
use crate::{Error, Result};

const MAX_ROWS: usize = i32::MAX as usize;
pub const MAX_CLASSES: usize = 10_000;
/// Fourth powers of responses up to this, times weights, stay within a float.
const MAX_RESPONSE: f64 = 1e60;
/// The most levels times classes in one column: what a node may have to count.
const MAX_COLUMN_CELLS: usize = 1 << 26;

#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub column: Column,
    /// Whether numbers are to be taken as categories.
    pub categorical: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Target {
    /// Each row's class, and each class's weight.
    Classes { ids: Vec<u16>, weights: Vec<f64> },
    /// Finite responses.
    Numbers(Vec<f64>),
}

#[derive(Clone)]
pub struct Training {
    pub inputs: Vec<Input>,
    pub target: Target,
    /// Finite and not negative.
    pub weights: Option<Vec<f64>>,
    /// Each row's group, as categories. Cross-validation keeps a group in one fold.
    pub groups: Option<Input>,
    /// For each fold, which rows it trains on and which it tests on. Otherwise folds are dealt.
    pub folds: Option<Vec<[Vec<bool>; 2]>>,
}

impl Target {
    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Classes { ids, weights } => {
                let classes = weights.len();
                if classes > MAX_CLASSES {
                    let problem =
                        format!("y has {classes} classes, and the limit is {MAX_CLASSES}");
                    return Err(Error::Invalid(problem));
                }
                weights.iter().try_for_each(|&it| require_not_negative("a class weight", it))?;
                let last = ids.iter().fold(0, |last, &id| id.max(last));
                let allowed = format!("below the number of class weights, {classes}");
                require(ids.is_empty() || usize::from(last) < classes, "a class id", &allowed, last)
            }
            Self::Numbers(responses) => require_all(
                responses,
                |response| response.abs() <= MAX_RESPONSE,
                "y",
                &format!("finite and at most {MAX_RESPONSE:e} in size"),
            ),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Classes { ids, .. } => ids.len(),
            Self::Numbers(responses) => responses.len(),
        }
    }

    /// A row's class; 0 in regression.
    #[inline]
    pub(crate) fn class(&self, row: usize) -> usize {
        match self {
            Self::Classes { ids, .. } => ids[row].into(),
            Self::Numbers(_) => 0,
        }
    }

    pub(crate) fn task(&self) -> Task {
        Task { class_weights: self.class_weights().to_vec() }
    }

    /// Empty in regression.
    pub(crate) fn class_weights(&self) -> &[f64] {
        match self {
            Self::Classes { weights, .. } => weights,
            Self::Numbers(_) => &[],
        }
    }
}

impl Training {
    pub(crate) fn check(&self) -> Result<()> {
        let (rows, classes) = (self.target.rows(), self.target.class_weights().len());
        let message = if let Some(input) = self.inputs.iter().find(|x| x.column.rows() != rows) {
            format!("column '{}' has {} rows, but y has {rows}", input.name, input.column.rows())
        } else if let Some(weights) = self.weights.as_ref().filter(|all| all.len() != rows) {
            format!("sample_weight has {} values, but y has {rows}", weights.len())
        } else if let Some(groups) = self.groups.as_ref().filter(|it| it.column.rows() != rows) {
            format!("groups has {} values, but y has {rows}", groups.column.rows())
        } else if rows > MAX_ROWS {
            format!("X has {rows} rows, and the limit is {MAX_ROWS}")
        } else if classes > MAX_CLASSES {
            format!("y has {classes} classes, and the limit is {MAX_CLASSES}")
        } else {
            return Ok(());
        };
        Err(Error::Invalid(message))
    }

    /// Drops the rows of weight 0, so that they leave no trace in levels, bins or folds.
    pub(crate) fn without_absent_rows(mut self) -> Self {
        let class_weights = self.target.class_weights();
        if !(class_weights.contains(&0.0)
            || self.weights.as_ref().is_some_and(|w| w.contains(&0.0)))
        {
            return self;
        }
        let is_present = |&row: &u32| {
            self.weights.as_ref().is_none_or(|weights| weights[row as usize] > 0.0)
                && match &self.target {
                    Target::Classes { ids, weights } => {
                        weights[usize::from(ids[row as usize])] > 0.0
                    }
                    Target::Numbers(_) => true,
                }
        };
        let rows: Vec<u32> = (0..self.target.rows() as u32).filter(is_present).collect();
        fn keep<T: Copy>(values: &mut Vec<T>, rows: &[u32]) {
            *values = rows.iter().map(|&row| values[row as usize]).collect();
        }
        crate::util::parallel::map_each(
            true,
            self.inputs.iter_mut().chain(&mut self.groups),
            |input| input.column = input.column.take(&rows),
        );
        match &mut self.target {
            Target::Classes { ids, .. } => keep(ids, &rows),
            Target::Numbers(responses) => keep(responses, &rows),
        }
        self.weights.iter_mut().for_each(|weights| keep(weights, &rows));
        self.folds.iter_mut().flatten().flatten().for_each(|mask| keep(mask, &rows));
        self
    }
}

pub fn check_cells(column: &str, levels: usize, classes: usize) -> Result<()> {
    if levels * classes.max(2) > MAX_COLUMN_CELLS {
        return Err(Error::Invalid(format!(
            "column '{column}' has {levels} levels and y has {classes} classes; the limit on their \
             product is {MAX_COLUMN_CELLS}. Leave the column out, or set max_bins if it is numeric"
        )));
    }
    Ok(())
}
