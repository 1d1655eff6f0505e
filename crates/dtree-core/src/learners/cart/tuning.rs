//! Grows CART's trees for cross-validation: each candidate setting on every fold, and on all rows.

use crate::Result;
use crate::dataset::encode::Encoding;
use crate::learners::FittedTree;
use crate::learners::backend::{Backend, GrowOptions};
use crate::learners::cart::Candidate;
use crate::model::Tree;
use crate::model::path::{Cost, PathStep};
use crate::prune::cost_complexity::CriticalAlphas;
use crate::prune::cross_validation::{self, Curve, Selection};
use crate::stats::criterion::Impurity;
use crate::util::parallel::map_each;

/// From this many rows, one fold is evidence enough to choose the candidate, and to spare the other
/// trees the splits that pruning would surely remove.
const PILOT_ROWS: usize = 100_000;

pub struct Tuning<'a> {
    pub backend: &'a dyn Backend,
    pub impurity: Impurity,
    pub candidates: &'a [Candidate],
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
    pub fn run(&self) -> Result<FittedTree> {
        let Trial { tree, path, selection } = self.best_trial()?;
        let Some(selection) = selection else { return Ok(tree.into()) };
        let step = match self.one_standard_error {
            true => cross_validation::one_standard_error(&path),
            false => selection.step,
        };
        let tree = self.alphas(&tree).prune(path[step].alpha);
        Ok(FittedTree { tree, cost: Cost::Impurity, path })
    }

    /// The parameters as they are, and then each candidate that could give other trees.
    fn settings(&self) -> Vec<Option<usize>> {
        let has_subsets = self.backend.outline().table.columns.iter().any(Encoding::has_subsets);
        let differs =
            |&index: &usize| has_subsets || self.candidates[index].leaf_observations > 0.0;
        std::iter::once(None).chain((0..self.candidates.len()).filter(differs).map(Some)).collect()
    }

    fn best_trial(&self) -> Result<Trial> {
        let folds = self.backend.outline().folds.count();
        if folds == 0 {
            return self.trial(GrowOptions::default(), None);
        }
        let settings = self.settings();
        let options_for = |trees: usize| {
            let progress_share = 1.0 / trees as f64;
            let options = GrowOptions { progress_share, ..GrowOptions::default() };
            settings.iter().map(move |&candidate| GrowOptions { candidate, ..options })
        };
        // Under a limit on leaves, sparing one node would change which others are split.
        if self.backend.rows() >= PILOT_ROWS
            && self.backend.params().limits.max_leaf_nodes.is_none()
        {
            let unit = self.backend.outline().effective_size.observation_weight;
            let pilots = map_each(true, options_for(folds + settings.len()), |options| {
                Ok(self.curve(options, 0)?.map(|curve| (curve.select(unit), options, curve)))
            });
            let pilots = pilots.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten();
            if let Some((_, options, pilot)) =
                pilots.reduce(|a, b| if b.0.beats(&a.0) { b } else { a })
            {
                let options = GrowOptions { min_alpha: pilot.alpha_floor(unit), ..options };
                return self.trial(options, Some(pilot));
            }
        }
        let trials =
            map_each(true, options_for(settings.len() * (folds + 1)), |it| self.trial(it, None));
        let better = |best: Trial, next: Trial| match (&best.selection, &next.selection) {
            (Some(incumbent), Some(selection)) if selection.beats(incumbent) => next,
            _ => best,
        };
        let trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(trials.into_iter().reduce(better).expect("the parameters as they are make one trial"))
    }

    /// `pilot` is the first fold's curve, if it has been grown.
    fn trial(&self, options: GrowOptions, pilot: Option<Curve>) -> Result<Trial> {
        let other_folds = usize::from(pilot.is_some())..self.backend.outline().folds.count();
        let (tree, others) = rayon::join(
            || self.backend.grow_whole(options, &|_| ()).map(Tree::from),
            || map_each(true, other_folds, |fold| self.curve(options, fold)),
        );
        let others = others.into_iter().filter_map(Result::transpose);
        let curves = pilot.map(Ok).into_iter().chain(others).collect::<Result<Vec<_>>>()?;
        let tree = tree?;
        if curves.is_empty() {
            return Ok(Trial { tree, path: Vec::new(), selection: None });
        }
        let mut path = self.alphas(&tree).path(options.min_alpha);
        let unit = self.backend.outline().effective_size.observation_weight;
        let selection = Some(cross_validation::select(&mut path, &curves, unit));
        Ok(Trial { tree, path, selection })
    }

    /// `None` unless the fold has rows on both sides.
    fn curve(&self, options: GrowOptions, fold: usize) -> Result<Option<Curve>> {
        let options = GrowOptions { fold: Some(fold), ..options };
        let Some(tree) = self.backend.grow(options, &|_| ())?.map(Tree::from) else {
            return Ok(None);
        };
        Ok(Curve::new(&tree, &self.alphas(&tree), &self.backend.held_out_losses(&tree, fold)?))
    }

    fn alphas<'t>(&self, tree: &'t Tree) -> CriticalAlphas<'t> {
        CriticalAlphas::new(tree, Cost::Impurity, self.impurity, &self.backend.outline().task, 0.0)
    }
}
