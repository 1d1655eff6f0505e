//! A dataset that is encoded once gives the trees that encoding afresh would.

use dtree_core::params::{C45, Cart, Params};
use dtree_core::{Control, Dataset, Training};

use crate::tables::*;

#[test]
fn one_dataset_serves_every_learner() {
    let training = training(&rows(0..ROWS));
    let dataset = dataset(training.clone());
    for params in classifiers() {
        assert_eq!(saved(&refit(&dataset, &params)), saved(&fit(training.clone(), &params)));
    }
}

#[test]
fn a_dataset_keeps_its_bins() {
    let training = training(&rows(0..ROWS));
    let dataset = Dataset::new(training.clone(), Some(8), &Control::default()).unwrap();
    let params = Params { max_bins: Some(8), ..Params::new(C45::default()) }.check().unwrap();
    assert_eq!(saved(&refit(&dataset, &params)), saved(&fit(training, &params)));
    assert!(dataset.fit(&checked(C45::default()), &Control::default()).is_err());
}

#[test]
fn the_target_and_the_weights_can_change() {
    let rows = rows(0..ROWS);
    let weights = Vec::from_iter(rows.iter().map(|row| 0.5 + (row % 3) as f64));
    let changed = dataset(training(&rows)).with_target(responses(&rows)).unwrap();
    let changed = changed.with_weights(weights.clone()).unwrap();
    let afresh = Training { target: responses(&rows), weights: Some(weights), ..training(&rows) };
    let params = checked(Cart::regressor());
    assert_eq!(saved(&refit(&changed, &params)), saved(&fit(afresh, &params)));
}

#[test]
fn rows_are_left_out_by_a_mask_or_by_a_weight_of_zero() {
    let whole = dataset(training(&rows(0..ROWS)));
    let mask = Vec::from_iter((0..ROWS).map(|row| row % 3 > 0));
    let kept = Vec::from_iter((0..ROWS).filter(|&row| mask[row]));
    let weights = mask.iter().map(|&is_kept| f64::from(u8::from(is_kept))).collect();
    let params = checked(unpruned_cart());
    let predict = |model: dtree_core::Model| model.predict_probabilities(&inputs(&rows(0..ROWS)));
    let expected = predict(fit(training(&kept), &params)).unwrap();
    for part in [whole.select_rows(&mask).unwrap(), whole.with_weights(weights).unwrap()] {
        assert_eq!(part.rows(), kept.len());
        assert_eq!(predict(refit(&part, &params)).unwrap(), expected);
    }
}

#[test]
fn rows_that_lack_most_levels_give_a_valid_model() {
    let whole = dataset(training(&rows(0..ROWS)));
    // Every 17th row has no size.
    for step in [17, 50, ROWS] {
        let part =
            whole.select_rows(&Vec::from_iter((0..ROWS).map(|row| row % step == 0))).unwrap();
        for params in classifiers() {
            let model = reloaded(&refit(&part, &params));
            assert!(model.tree.leaves() <= part.rows());
        }
    }
}

#[test]
fn columns_are_left_out_by_a_mask() {
    let mut training = training(&rows(0..ROWS));
    let narrow = dataset(training.clone()).select_columns(&[true, false, true]).unwrap();
    training.inputs.remove(1);
    for params in classifiers() {
        assert_eq!(saved(&refit(&narrow, &params)), saved(&fit(training.clone(), &params)));
    }
}
