//! Grows CART's trees for cross-validation: each candidate setting on every fold, and on all rows.

use super::cost_complexity::{Cost, PathStep, Prices};
use super::cross_validation::{self, Curve, Selection};
use crate::Result;
use crate::fit::{Ground, grow_whole};
use crate::parallel::map_each;
use crate::params::{Growth, Params};
use crate::tree::Tree;

/// From this many rows, one fold is evidence enough to choose the candidate, and to spare the other
/// trees the splits that pruning would surely remove.
const PILOT_ROWS: usize = 100_000;

pub struct Tuning<'a> {
    pub ground: &'a dyn Ground,
    pub params: &'a Params,
    pub one_standard_error: bool,
}

/// A candidate's tree of all rows, and its cross-validated path.
struct Trial {
    tree: Tree,
    path: Vec<PathStep>,
    /// `None` if no fold had rows on both sides.
    selection: Option<Selection>,
}

impl Tuning<'_> {
    /// Without a fold to test on, the tree is left whole and the path empty.
    pub fn run(&self) -> Result<(Tree, Vec<PathStep>)> {
        let Trial { tree, path, selection } = self.best_trial()?;
        let Some(selection) = selection else { return Ok((tree, path)) };
        let step = match self.one_standard_error {
            true => cross_validation::one_standard_error(&path),
            false => selection.step,
        };
        Ok((self.prices(&tree).prune(path[step].alpha), path))
    }

    fn best_trial(&self) -> Result<Trial> {
        let folds = self.ground.folds();
        if folds == 0 {
            return self.trial(Growth { effort: 1.0, ..Growth::default() }, None);
        }
        let settings = self.params.candidates.len() + 1;
        let growths = |trees: usize| {
            let candidates = self.params.candidates.iter().copied().map(Some);
            let growth = Growth { effort: 1.0 / trees as f64, ..Growth::default() };
            std::iter::once(None)
                .chain(candidates)
                .map(move |candidate| Growth { candidate, ..growth })
        };
        // Under a limit on leaves, sparing one node would change which others are split.
        if self.ground.rows() >= PILOT_ROWS && self.params.limits.max_leaf_nodes.is_none() {
            let unit = self.ground.effective_size().observation_weight;
            let pilots = map_each(true, growths(folds + settings), |growth| {
                Ok(self.curve(growth, 0)?.map(|curve| (curve.select(unit), growth, curve)))
            });
            let pilots = pilots.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten();
            if let Some((_, growth, pilot)) =
                pilots.reduce(|a, b| if b.0.beats(&a.0) { b } else { a })
            {
                let growth = Growth { least_price: pilot.price_floor(unit), ..growth };
                return self.trial(growth, Some(pilot));
            }
        }
        let trials = map_each(true, growths(settings * (folds + 1)), |it| self.trial(it, None));
        let better = |best: Trial, next: Trial| match (&best.selection, &next.selection) {
            (Some(record), Some(selection)) if selection.beats(record) => next,
            _ => best,
        };
        let trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(trials.into_iter().reduce(better).expect("the parameters as they are make one trial"))
    }

    /// `pilot` is the first fold's curve, if it has been grown.
    fn trial(&self, growth: Growth, pilot: Option<Curve>) -> Result<Trial> {
        let other_folds = usize::from(pilot.is_some())..self.ground.folds();
        let (tree, others) = rayon::join(
            || grow_whole(self.ground, growth),
            || map_each(true, other_folds, |fold| self.curve(growth, fold)),
        );
        let others = others.into_iter().filter_map(Result::transpose);
        let curves = pilot.map(Ok).into_iter().chain(others).collect::<Result<Vec<_>>>()?;
        let tree = tree?;
        if curves.is_empty() {
            return Ok(Trial { tree, path: Vec::new(), selection: None });
        }
        let mut path = self.prices(&tree).path(growth.least_price);
        let unit = self.ground.effective_size().observation_weight;
        let selection = Some(cross_validation::select(&mut path, &curves, unit));
        Ok(Trial { tree, path, selection })
    }

    /// `None` unless the fold has rows on both sides.
    fn curve(&self, growth: Growth, fold: usize) -> Result<Option<Curve>> {
        let growth = Growth { fold: Some(fold), ..growth };
        let Some(tree) = self.ground.grow(growth, &|_| ())?.map(Tree::from) else {
            return Ok(None);
        };
        Ok(Curve::new(&tree, &self.prices(&tree), &self.ground.held_out_losses(&tree, fold)?))
    }

    fn prices<'t>(&self, tree: &'t Tree) -> Prices<'t> {
        Prices::new(tree, Cost::Impurity, self.params.algorithm.impurity(), 0.0)
    }
}
