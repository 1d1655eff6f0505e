//! Lets a category that is a float match itself at the other float width.

use std::collections::{BTreeMap, BTreeSet};

use crate::input::{Number, Value};

/// The numbers that count as one of `levels` without being equal to it, ascending, each with the
/// index of its level. A number that could stand for two levels stands for neither.
pub fn aliases(levels: &[Value]) -> Vec<(Number, u32)> {
    let numbers = || {
        levels.iter().zip(0..).filter_map(|(level, code)| match level {
            Value::Number(number) => Some((*number, code)),
            _ => None,
        })
    };
    let mut owners = BTreeMap::new();
    for (number, code) in numbers() {
        if let Some(alias) = at_other_width(number.to_f64()) {
            let owner = owners.entry(Number::Float(alias));
            owner.and_modify(|owner| *owner = None).or_insert(Some(code));
        }
    }
    if owners.is_empty() {
        return Vec::new();
    }
    let taken: BTreeSet<Number> = numbers().map(|(number, _)| number).collect();
    let free = owners.into_iter().filter(|(alias, _)| !taken.contains(alias));
    free.filter_map(|(alias, owner)| Some((alias, owner?))).collect()
}

/// `number` at the other float width: 0.1 gives 0.10000000149011612, and the reverse. Whole numbers
/// are codes, which must match exactly, so they neither have an alias nor are one.
fn at_other_width(number: f64) -> Option<f64> {
    let has_fraction = |number: f64| number.fract().abs() > 0.0;
    if !has_fraction(number) {
        return None;
    }
    let single = number as f32;
    let is_single = f64::from(single) == number;
    let alias = if is_single { single.to_string().parse().ok()? } else { single.into() };
    has_fraction(alias).then_some(alias)
}
