//! Each learner fits, predicts and is saved.

use dtree_core::input::Column;
use dtree_core::params::{Cart, Id3, Params};
use dtree_core::{Input, Target, Training};

use crate::tables::*;

#[test]
fn id3_finds_quinlans_weather_tree() {
    let column = |name, letters: &str| Input::new(name, Column::of_text(letters.split(' ')));
    let inputs = vec![
        column("outlook", "s s o r r r o s s r s o o r"),
        column("temperature", "h h h m c c c m c m m m h m"),
        column("humidity", "h h h h n n n h n n n h n h"),
        column("windy", "f t f f f t t f f f t t f t"),
    ];
    let play = [0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1, 0];
    let model = fit(Training::new(inputs.clone(), Target::classes(play)), &checked(Id3::default()));
    assert_eq!((model.tree.leaves(), model.tree.depth()), (5, 2));
    assert_eq!(model.used_features(), [0, 2, 3]);
    assert_eq!(model.predict_classes(&inputs).unwrap(), play);
}

#[test]
fn every_classifier_predicts_new_rows_the_same_once_it_is_loaded() {
    let new_rows = rows(ROWS..2 * ROWS);
    let Target::Classes { ids, .. } = classes(&new_rows) else { unreachable!() };
    for params in classifiers() {
        let model = fit(training(&rows(0..ROWS)), &params);
        let predicted = model.predict_classes(&inputs(&new_rows)).unwrap();
        let right = predicted.iter().zip(&ids).filter(|(class, id)| class == id).count();
        assert!(4 * right > 3 * ROWS, "{:?} has {right} right", params.algorithm);
        assert_eq!(reloaded(&model).predict_classes(&inputs(&new_rows)).unwrap(), predicted);
    }
}

#[test]
fn a_regression_stump_predicts_the_mean_of_each_side() {
    let area = Input::new("area", vec![30, 40, 50, 80, 90, 100]);
    let rent = Target::Numbers(vec![5.0, 6.0, 7.0, 12.0, 13.0, 14.0]);
    let mut params = Params::new(Cart::regressor());
    params.limits.max_depth = Some(1);
    let model = fit(Training::new(vec![area], rent), &params.check().unwrap());
    assert_eq!(model.predict_numbers(&[Input::new("area", vec![45, 120])]).unwrap(), [6.0, 13.0]);
}
