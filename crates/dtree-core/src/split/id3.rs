//! ID3: a branch for each level, missing values included, on the column that scores best.

use super::{Choice, Search, Workspace, first_best};
use crate::count::label::Label;
use crate::count::levels::Levels;
use crate::criterion::{Criterion, Sums, WEIGHT, entropy};
use crate::tree::{Missing, Rule, Split, Test};

/// A ratio magnifies the rounding of its gain.
const RATIO_TIE: f64 = 1e-9;

impl<L: Label, C: Criterion, S: Sums> Search<'_, L, C, S> {
    pub(super) fn id3(&self, gain_ratio: bool, workspace: &mut Workspace<L>) -> Option<Choice> {
        let perfect = self.impurity() - 0.01 * self.tolerance;
        let scores = self.each_run(&self.rules.in_order, workspace, |columns, workspace| {
            let mut scores = Vec::with_capacity(columns.len());
            for &column in columns {
                let Some(score) = self.id3_score(self.count(column, workspace), gain_ratio) else {
                    continue;
                };
                scores.push((column, score));
                if !gain_ratio && score >= perfect {
                    break;
                }
            }
            scores
        });
        let tolerance = if gain_ratio { RATIO_TIE } else { self.tolerance };
        let (column, _) = first_best(scores, tolerance, |&score| score)?;

        let levels = self.count(column, workspace);
        let gain = Self::multiway_gain(levels, &self.total);
        let saw_missing = levels.take_missing::<S>(self.table.columns[column].levels).rows() > 0.0;
        let known = levels.codes();
        let missing = if saw_missing { Missing::Child(known.len() as u32) } else { Missing::Stop };
        let test = Test::new(column, Rule::Each(known.to_vec()));
        Some(Choice { split: Split::new(test, missing, saw_missing, gain), blend: Vec::new() })
    }

    fn id3_score(&self, levels: &Levels, gain_ratio: bool) -> Option<f64> {
        levels.iter::<S>().filter(|level| self.is_big_enough(level)).nth(1)?;
        if self.least_weight > 0.0
            && levels.iter::<S>().any(|level| level[WEIGHT] < self.least_weight)
        {
            return None;
        }
        let gain = Self::multiway_gain(levels, &self.total);
        Some(match gain_ratio {
            false => gain,
            true if gain <= self.tolerance => 0.0,
            true => gain / entropy(levels.iter::<S>().map(|level| level[WEIGHT])),
        })
    }
}
