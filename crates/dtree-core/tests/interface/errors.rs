//! Bad parameters and bad tables give errors that say what is wrong.

use dtree_core::input::Numbers;
use dtree_core::params::{
    C45, Cart, CostPruning, ErrorPruning, Id3, Impurity, Limits, Params, RowLimit,
};
use dtree_core::{Control, Error, Input, Result, Target, Training, rank_features};

use crate::tables::*;

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

fn with_folds(folds: usize) -> Cart {
    let pruning = CostPruning::CrossValidation {
        folds,
        seed: 0,
        one_standard_error: false,
        candidates: Vec::new(),
    };
    Cart { pruning, ..Cart::classifier() }
}

#[test]
fn settings_out_of_range_are_named() {
    let confident = |confidence| {
        let pruning = Some(ErrorPruning { confidence, subtree_raising: true });
        Params::new(C45 { pruning, ..C45::default() })
    };
    let limited = |limits| Params { limits, ..Params::new(Id3::default()) };
    let limits = Limits::default();
    for (params, name) in [
        (Params::new(Id3 { impurity: Impurity::SquaredError, gain_ratio: false }), "impurity"),
        (confident(0.0), "confidence"),
        (confident(f64::NAN), "confidence"),
        (Params::new(C45 { min_gap: -1.0, pruning: None }), "min_gap"),
        (Params::new(with_folds(1)), "folds"),
        (Params::new(Cart { pruning: CostPruning::Cp(f64::NAN), ..Cart::classifier() }), "cp"),
        (Params::new(Cart { category_penalty: -1.0, ..Cart::classifier() }), "category_penalty"),
        (Params { max_bins: Some(0), ..Params::new(Id3::default()) }, "max_bins"),
        (limited(Limits { max_depth: Some(0), ..limits }), "max_depth"),
        (limited(Limits { max_leaf_nodes: Some(1), ..limits }), "max_leaf_nodes"),
        (limited(Limits { min_samples_leaf: RowLimit::Count(0), ..limits }), "min_samples_leaf"),
        (
            limited(Limits { min_samples_split: RowLimit::Fraction(2.0), ..limits }),
            "min_samples_split",
        ),
    ] {
        assert_refused(params.check(), name);
    }
}

#[test]
fn a_learner_refuses_a_target_of_the_wrong_kind() {
    let rows = rows(0..20);
    let control = &Control::default();
    let numbers = Training::new(inputs(&rows), responses(&rows));
    for params in classifiers() {
        assert_refused(
            dtree_core::fit(numbers.clone(), &params, control),
            "the target has numbers",
        );
    }
    assert_refused(rank_features(numbers, control), "classes");
    assert_refused(
        dtree_core::fit(training(&rows), &checked(Cart::regressor()), control),
        "has classes",
    );
    assert_refused(dtree_core::fit(training(&rows), &checked(with_folds(0)), control), "folds");
}

#[test]
fn a_bad_table_is_refused() {
    let good = || Training::new(vec![Input::new("x", vec![1, 2])], Target::classes([0, 1]));
    let with_inputs = |inputs| Training { inputs, ..good() };
    let with_weights = |weights: &[f64]| Training { weights: Some(weights.into()), ..good() };
    let with_classes = |weights: &[f64]| Training {
        target: Target::Classes { ids: vec![0, 1], weights: weights.into() },
        ..good()
    };
    let overlong = Numbers { len: 2, ..Numbers::new::<f64>(vec![1.0]) };
    for (training, words) in [
        (Training::new(vec![Input::new("x", vec![0.0; 0])], Target::classes([])), "no rows"),
        (with_inputs(Vec::new()), "no columns"),
        (with_inputs(vec![Input::new("x", vec![1])]), "column 'x' has 1 rows"),
        (with_inputs(vec![Input::new("x", vec![1, 2]); 2]), "more than one column"),
        (with_inputs(vec![Input::new("x", overlong)]), "buffer"),
        (with_classes(&[1.0]), "class id"),
        (with_classes(&[]), "class id"),
        (with_classes(&[1.0, f64::NAN]), "class weight"),
        (with_classes(&[0.0, 0.0]), "weight above 0"),
        (Training { target: Target::Numbers(vec![0.0, f64::NAN]), ..good() }, "y at row 1"),
        (with_weights(&[1.0]), "sample_weight has 1 values"),
        (with_weights(&[1.0, -1.0]), "sample_weight at row 1"),
        (with_weights(&[f64::INFINITY, 1.0]), "sample_weight at row 0"),
        (with_weights(&[1e300, 1.0]), "at most 1e30"),
        (with_weights(&[1e-300, 1e-300]), "at least 1e-30"),
        (with_weights(&[0.0, 0.0]), "weight above 0"),
        (Training { groups: Some(Input::new("g", vec![1])), ..good() }, "groups has 1 values"),
        (
            Training { folds: Some(vec![[vec![true; 2], vec![true]]]), ..good() },
            "mask has 1 values",
        ),
    ] {
        let control = &Control::default();
        assert_refused(rank_features(training.clone(), control), words);
        assert_refused(dtree_core::fit(training, &checked(Cart::classifier()), control), words);
    }
}

#[test]
fn a_dataset_refuses_changes_that_do_not_fit_it() {
    let dataset = dataset(training(&[1, 2]));
    assert_refused(dataset.with_target(Target::classes([0])), "y has 1 values");
    assert_refused(dataset.with_weights(vec![0.0, 0.0]), "weight above 0");
    assert_refused(dataset.select_rows(&[true]), "mask has 1 values");
    assert_refused(dataset.select_rows(&[false, false]), "no rows");
    assert_refused(dataset.select_columns(&[false; 3]), "at least one");
}

#[test]
fn prediction_refuses_the_wrong_columns_and_the_wrong_kind_of_answer() {
    let model = fit(training(&rows(0..ROWS)), &checked(unpruned_cart()));
    let mut inputs = inputs(&[1, 2]);
    assert_refused(model.predict_numbers(&inputs), "predicts classes");
    assert_refused(model.predict_classes(&inputs[1..]), "'size'");
    inputs[1] = Input::new("count", vec![1]);
    assert_refused(model.predict_classes(&inputs), "'count' has 1 rows");
}

#[test]
fn a_cancelled_fit_stops() {
    let control = Control::default();
    control.cancel();
    let result = dtree_core::fit(training(&rows(0..ROWS)), &checked(C45::default()), &control);
    assert!(matches!(result, Err(Error::Cancelled)));
}
