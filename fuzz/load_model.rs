//! Any bytes are either refused as a model, or give one that is safe to use.
#![no_main]

use dtree_core::input::{Categories, Codes, Column, Number, Numbers, Value};
use dtree_core::predict::{Engine, Predictor};
use dtree_core::{Feature, Kind, Model, Size};

const ROWS: usize = 16;

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let Ok((model, record)) = Model::from_json(json) else { return };
    let saved = model.to_json(&record);
    let (reloaded, record) = Model::from_json(saved.as_bytes()).expect("a saved model loads");
    assert_eq!(reloaded.to_json(&record), saved);

    use_model(&model);
    let path = dtree_core::pruning_path(&model);
    let alpha = path.get(path.len() / 2).map_or(0.01, |step| step.alpha);
    for size in [Size::Alpha(alpha), Size::Leaves(2), Size::Leaves(5)] {
        let pruned = dtree_core::pruned(&model, size);
        assert!(pruned.tree.leaves() <= model.tree.leaves());
        assert!(!matches!(size, Size::Leaves(most) if pruned.tree.leaves() > most));
        use_model(&pruned);
    }
});

fn use_model(model: &Model) {
    assert!(model.tree.depth() < model.tree.nodes.len());
    assert_eq!(model.importances().len(), model.features.len());

    let used = model.used_features();
    let columns: Vec<_> = used.iter().map(|&index| column(&model.features[index], index)).collect();
    let columns = used.into_iter().zip(&columns).collect();
    let Ok(predictor) = Predictor::new(model, columns, ROWS, false) else { return };

    let mut nodes = [usize::MAX; ROWS];
    predictor.write_answers(&mut nodes, |node| node).expect("there is an entry for each row");
    assert!(nodes.iter().all(|&node| node < model.tree.nodes.len()), "every row ends somewhere");
    for only_ends in [true, false] {
        predictor.visits(only_ends).expect("so few rows fit in memory");
    }
    if !model.task.is_regression() {
        predictor
            .write_probabilities(&mut vec![0.0; ROWS * model.classes()])
            .expect("the lengths fit");
        predictor
            .write_classes(&mut [0; ROWS], &Vec::from_iter(0..model.classes()))
            .expect("the lengths fit");
    }
    let mut compiled = [usize::MAX; ROWS];
    if predictor.with_engine(Engine::Compiled).write_answers(&mut compiled, |node| node).is_ok() {
        assert_eq!(compiled, nodes, "both engines give the same nodes");
    }
}

/// Rows that suit `feature`, with gaps and unseen values. `shift` makes columns differ.
fn column(feature: &Feature, shift: usize) -> Column {
    let choices = |count: usize| (0..ROWS).map(move |row| (row + row / 4 * shift) % count);
    let column: Column = match &feature.kind {
        Kind::Categories { levels, aliases, .. } => {
            let aliases = aliases.iter().map(|&(alias, _)| Value::Number(alias));
            let levels: Vec<Value> = aliases.chain(levels.iter().cloned()).collect();
            let unseen = Value::Text("unseen".into());
            // The code after the last level is a gap.
            let codes = choices(levels.len() + 2).map(|code| code as i32).collect();
            let levels = levels.into_iter().chain([unseen]).collect();
            Categories { codes: Codes::I32(codes), levels, ordered: false, declared: false }.into()
        }
        _ => {
            let known = [f64::NEG_INFINITY, -1.0, 0.0, 2.5, 4e4, 1e19, f64::INFINITY];
            let number = |choice| known.get(choice).copied().map(Number::Float);
            Numbers::from_numbers(&Vec::from_iter(choices(known.len() + 1).map(number))).into()
        }
    };
    Column { time: feature.time.clone(), ..column }
}
