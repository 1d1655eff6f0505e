//! Tables and learners that the tests share.

use std::ops::Range;

use dtree_core::input::Column;
use dtree_core::params::{Algorithm, C45, Cart, CheckedParams, CostPruning, Id3, Params};
use dtree_core::{Control, Dataset, Input, Model, Target, Training};

pub const ROWS: usize = 400;

/// A number below `limit` that looks random, and is fixed by `row` and `salt`.
fn draw(row: usize, salt: u64, limit: u64) -> usize {
    let mixed = (row as u64 + (salt << 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) % limit) as usize
}

/// Numbers that are kept sorted, numbers that are counted, and text. The first and last have gaps.
pub fn inputs(rows: &[usize]) -> Vec<Input> {
    let size =
        |&row: &usize| if row % 17 == 0 { f64::NAN } else { draw(row, 1, 1000) as f64 / 8.0 };
    let count = |&row: &usize| draw(row, 2, 12) as i32 - 3;
    let colour = |&row: &usize| ["red", "green", "blue", "grey"].get(draw(row, 3, 5)).copied();
    vec![
        Input::new("size", Vec::from_iter(rows.iter().map(size))),
        Input::new("count", Vec::from_iter(rows.iter().map(count))),
        Input::new("colour", Column::of_text(rows.iter().map(colour))),
    ]
}

/// A response that depends on every column, and on noise.
fn response(row: usize) -> usize {
    draw(row, 1, 1000) / 100 + draw(row, 2, 12) + 5 * (draw(row, 3, 5) % 2) + draw(row, 4, 3)
}

pub fn responses(rows: &[usize]) -> Target {
    Target::Numbers(rows.iter().map(|&row| response(row) as f64).collect())
}

pub fn classes(rows: &[usize]) -> Target {
    Target::classes(Vec::from_iter(rows.iter().map(|&row| u16::from(response(row) > 12))))
}

pub fn rows(range: Range<usize>) -> Vec<usize> {
    range.collect()
}

pub fn training(rows: &[usize]) -> Training {
    Training::new(inputs(rows), classes(rows))
}

pub fn dataset(training: Training) -> Dataset {
    Dataset::new(training, None, &Control::default()).unwrap()
}

pub fn checked(learner: impl Into<Algorithm>) -> CheckedParams {
    Params::new(learner).check().unwrap()
}

pub fn unpruned_cart() -> Cart {
    Cart { pruning: CostPruning::None, ..Cart::classifier() }
}

/// Every way of treating a missing value, with and without pruning.
pub fn classifiers() -> [CheckedParams; 4] {
    [
        checked(Id3::default()),
        checked(C45::default()),
        checked(Cart::classifier()),
        checked(Cart { surrogates: true, ..unpruned_cart() }),
    ]
}

pub fn fit(training: Training, params: &CheckedParams) -> Model {
    dtree_core::fit(training, params, &Control::default()).unwrap()
}

pub fn refit(dataset: &Dataset, params: &CheckedParams) -> Model {
    dataset.fit(params, &Control::default()).unwrap()
}

pub fn saved(model: &Model) -> String {
    model.to_json(&serde_json::json!({}))
}

pub fn reloaded(model: &Model) -> Model {
    Model::from_json(saved(model).as_bytes()).unwrap().0
}
