//! Chooses a tree's size by how the trees of other folds do on rows that they have not seen.

use super::cost_complexity::{PathStep, Prices};
use crate::count::label::{Cell, Label};
use crate::count::summary::{Outputs, Summary, TIE};
use crate::data::table::Table;
use crate::params::Impurity;
use crate::tree::Tree;
use crate::tree::portion::Portion;
use crate::tree::route::Event;

/// Error rates within this many standard errors of the least are told apart by Brier loss.
const NEAR_TIE: f64 = 0.5;
/// An error rate this many standard errors below the root's training error is not luck.
const BEYOND_LUCK: f64 = 3.0;
/// A tree this many of one fold's standard errors worse than its best will not be chosen.
const HOPELESS: f64 = 2.0;

/// Weighted sums over held-out rows.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Loss {
    rows: f64,
    weight: f64,
    /// Of the errors, or squared errors.
    error: f64,
    error_squared: f64,
    /// Of the squared errors of the class probabilities.
    brier: f64,
}

impl Loss {
    pub fn add(&mut self, other: &Self, sign: f64) {
        self.rows += sign * other.rows;
        self.weight += sign * other.weight;
        self.error += sign * other.error;
        self.error_squared += sign * other.error_squared;
        self.brier += sign * other.brier;
    }

    fn mean(&self) -> f64 {
        (self.error / self.weight).max(0.0)
    }

    fn standard_error(&self, rows_per_observation: f64) -> f64 {
        let variance = (self.error_squared / self.weight - self.mean().powi(2)).max(0.0);
        (variance * rows_per_observation / self.rows).sqrt()
    }

    /// The loss from giving `rows` the answer of `node`.
    fn of<L: Label>(node: &Summary, rows: &Portion, labels: &[L], outputs: &Outputs) -> Self {
        if !L::REGRESSION {
            return Self::of_classes(
                node,
                &L::summarise(&rows.indices().map(|row| labels[row]).collect::<Vec<_>>(), outputs),
            );
        }
        let mut loss = Self::default();
        for label in rows.indices().map(|row| labels[row]) {
            let weight = outputs.weight(label);
            let error = (label.response() - node.values[0] - node.remainder).powi(2);
            loss.rows += label.cell(0.0).rows();
            loss.weight += weight;
            loss.error += weight * error;
            loss.error_squared += weight * error * error;
        }
        loss
    }

    fn of_classes(node: &Summary, held_out: &Summary) -> Self {
        let Summary { rows, weight, ref values, .. } = *held_out;
        let error = weight - values[node.majority()];
        let shares = node.values.iter().map(|value| value / node.weight);
        let brier = weight
            + shares
                .zip(values)
                .map(|(share, class)| share * (share * weight - 2.0 * class))
                .sum::<f64>();
        Self { rows, weight, error, error_squared: error, brier }
    }
}

/// By node: the loss of the held-out rows that arrive, were it a leaf; and of those that end there.
pub fn node_losses<L: Label>(
    tree: &Tree,
    table: &Table,
    labels: &[L],
    outputs: &Outputs,
    held_out: Portion,
) -> Vec<[Loss; 2]> {
    let mut losses = vec![[Loss::default(); 2]; tree.nodes.len()];
    tree.walk(table, held_out, |id, event, rows| {
        let node = &tree.nodes[id];
        if event == Event::Arrive || node.split.is_some() {
            losses[id][usize::from(event == Event::End)] =
                Loss::of(&node.summary, rows, labels, outputs);
        }
    });
    losses
}

/// One fold's held-out loss as its tree grows back, split by split.
pub struct Curve {
    root: Loss,
    /// Each split's price, falling, and what it changes.
    steps: Vec<(f64, Loss)>,
}

impl Curve {
    /// `None` if no row was held out.
    pub fn new(tree: &Tree, prices: &Prices, losses: &[[Loss; 2]]) -> Option<Self> {
        let step = |id: usize| {
            let [as_leaf, mut change] = losses[id];
            tree.nodes[id].children.clone().for_each(|child| change.add(&losses[child][0], 1.0));
            change.add(&as_leaf, -1.0);
            (prices.of_node[id] - prices.tolerance, change)
        };
        let steps = prices.splits().into_iter().map(step).collect();
        (losses[0][0].rows > 0.0).then_some(Self { root: losses[0][0], steps })
    }

    /// The price below which every tree is hopeless: far worse than the best. 0 if there is none.
    pub fn hopeless_price(&self, rows_per_observation: f64) -> f64 {
        let (mut loss, mut best, mut price) = (self.root, self.root, None);
        for (step_price, change) in &self.steps {
            loss.add(change, 1.0);
            if loss.error < best.error {
                best = loss;
            }
            let is_hopeless =
                loss.mean() > best.mean() + HOPELESS * best.standard_error(rows_per_observation);
            price = if is_hopeless { price.or(Some(*step_price)) } else { None };
        }
        price.map_or(0.0, |price| price.max(0.0))
    }
}

/// Writes the cross-validated losses into `path`, and returns the step to keep.
pub fn select(
    path: &mut [PathStep],
    curves: &[Curve],
    rows_per_observation: f64,
    one_standard_error: bool,
    impurity: Impurity,
    root: &Summary,
) -> usize {
    let mut totals = vec![Loss::default(); path.len()];
    for curve in curves {
        let (mut loss, mut steps) = (curve.root, curve.steps.iter().peekable());
        totals[0].add(&loss, 1.0);
        for (total, pair) in totals[1..].iter_mut().zip(path.windows(2)) {
            // The middle of the range of prices that give this step's tree.
            let price = pair[0].alpha.sqrt() * pair[1].alpha.sqrt();
            while let Some((_, change)) = steps.next_if(|step| step.0 > price) {
                loss.add(change, 1.0);
            }
            total.add(&loss, 1.0);
        }
    }
    let weight = totals[0].weight;
    let error = |step: usize| totals[step].mean();
    let spread = |step: usize| totals[step].standard_error(rows_per_observation);
    for (index, step) in path.iter_mut().enumerate() {
        (step.cv_loss, step.standard_error) = (Some(error(index)), Some(spread(index)));
    }
    let tolerance = TIE * error(0).max(totals[0].brier / weight);
    let first_least = |score: &dyn Fn(usize) -> Option<f64>| {
        let least = (0..totals.len()).filter_map(score).fold(f64::INFINITY, f64::min);
        (0..totals.len())
            .find(|&step| score(step).is_some_and(|score| score <= least + tolerance))
            .unwrap_or(0)
    };
    let is_within =
        |step, best, spreads: f64| error(step) <= error(best) + spreads * spread(best) + tolerance;
    if one_standard_error || impurity == Impurity::SquaredError {
        let best = first_least(&|step| Some(error(step)));
        return (0..best)
            .find(|&step| one_standard_error && is_within(step, best, 1.0))
            .unwrap_or(best);
    }
    // On noise some tree errs least by luck, but its probabilities are worse than the root's.
    let brier = |step: usize| totals[step].brier / weight;
    let is_credible = |step| {
        brier(step) <= brier(0) + tolerance
            || error(step) < root.risk(false) / root.weight - BEYOND_LUCK * spread(0)
    };
    let best = first_least(&|step| is_credible(step).then(|| error(step)));
    // Errors cannot see a split that moves probabilities but no label, as a rare class needs.
    first_least(&|step| is_within(step, best, NEAR_TIE).then(|| brier(step)))
}

/// Whether the least loss on `path` is below that on `rival` by more than its standard error.
pub fn is_clearly_better(path: &[PathStep], rival: &[PathStep]) -> bool {
    let least = |path: &[PathStep], margins: f64| {
        let losses = path.iter().filter_map(|step| step.cv_loss.zip(step.standard_error));
        let (loss, error) = losses.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        loss - margins * error
    };
    least(path, 0.0) < least(rival, 1.0) - 1e-9 * rival[0].cv_loss.unwrap_or(0.0)
}
