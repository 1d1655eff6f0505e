//! Sets that are held as sorted vectors.

/// The distinct items of `values` and `others`, in order.
pub fn sorted_union<T: Ord>(mut values: Vec<T>, others: impl IntoIterator<Item = T>) -> Vec<T> {
    values.extend(others);
    values.sort();
    values.dedup();
    values
}
