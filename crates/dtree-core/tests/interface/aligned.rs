//! Rows that are encoded against a model go where prediction sends them.

use dtree_core::input::Column;
use dtree_core::{AlignedDataset, Control, Input, Model, Training};

use crate::tables::*;

fn aligned(training: Training, model: &Model) -> AlignedDataset {
    AlignedDataset::new(training, model, &Control::default()).unwrap()
}

/// Each row's probability of class 1, worked out from the nodes at which its shares end.
fn probabilities(aligned: &AlignedDataset, model: &Model) -> Vec<f64> {
    let mut sums = vec![0.0; aligned.dataset().rows()];
    for (id, node) in model.tree.nodes.iter().enumerate() {
        let rate = node.stats.values[1] / node.stats.weight;
        let mut ending = aligned.shares_at(id).unwrap();
        for child in node.children.clone() {
            let passed = aligned.shares_at(child).unwrap();
            ending.iter_mut().zip(passed).for_each(|(share, passed)| *share -= passed);
        }
        sums.iter_mut().zip(ending).for_each(|(sum, share)| *sum += share * rate);
    }
    sums
}

#[test]
fn new_rows_take_the_branches_that_prediction_takes() {
    let new_rows = rows(ROWS..2 * ROWS);
    let with_column = |index: usize, column: Column| {
        let mut training = training(&new_rows);
        training.inputs[index].column = column;
        training
    };
    let tables = [
        training(&new_rows),
        training(&new_rows[..3]),
        // Each of these lies above the lowest threshold: sorted, counted, and beyond its type's range.
        with_column(0, Vec::from_iter((0..ROWS).map(|row| 70.0 + row as f64 / 8.0)).into()),
        with_column(1, vec![7.5; ROWS].into()),
        with_column(1, Vec::from_iter((0..ROWS as u64).map(|row| row % 9)).into()),
        with_column(0, vec![f64::NAN; ROWS].into()),
        with_column(2, Column::of_text((0..ROWS).map(|row| ["pink", "red"][row % 2]))),
    ];
    for params in classifiers() {
        let fitted = fit(training(&rows(0..ROWS)), &params);
        for model in [&fitted, &reloaded(&fitted)] {
            for (index, table) in tables.iter().enumerate() {
                let predicted = model.predict_probabilities(&table.inputs).unwrap();
                let routed = probabilities(&aligned(table.clone(), model), model);
                let agree = |(row, rate): (&[f64], f64)| (row[1] - rate).abs() < 1e-9;
                assert!(predicted.chunks(2).zip(routed).all(agree), "table {index}, {params:?}");
            }
        }
    }
}

#[test]
fn a_subtree_is_grown_again_from_a_loaded_model() {
    let mut training = training(&rows(0..ROWS));
    let params = checked(dtree_core::params::Cart { category_penalty: 0.0, ..unpruned_cart() });
    let model = reloaded(&fit(training.clone(), &params));
    training.inputs.reverse();
    let aligned = aligned(training, &model);
    let leaves_below = |node| {
        let mask = Vec::from_iter(aligned.shares_at(node).unwrap().into_iter().map(|it| it > 0.0));
        refit(&aligned.dataset().select_rows(&mask).unwrap(), &params).tree.leaves()
    };
    assert_eq!(leaves_below(1) + leaves_below(2), model.tree.leaves());
}

#[test]
fn a_column_that_is_absent_or_of_another_type_is_refused() {
    let model = fit(training(&rows(0..ROWS)), &checked(unpruned_cart()));
    for input in [Input::new("other", vec![1, 2]), Input::new("size", Column::of_text(["a", "b"]))]
    {
        let mut training = training(&[1, 2]);
        training.inputs[0] = input;
        let error = AlignedDataset::new(training, &model, &Control::default()).err().unwrap();
        assert!(error.to_string().contains("'size'"), "{error}");
    }
    assert!(aligned(training(&[1, 2]), &model).shares_at(model.tree.nodes.len()).is_err());
}
