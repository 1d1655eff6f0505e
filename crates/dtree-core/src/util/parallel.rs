//! Spreads work over the current thread pool.

use rayon::prelude::*;

/// Maps `items` in order, on several threads only where the work is worth their cost.
pub(crate) fn map_each<T: Send, U: Send>(
    parallel: bool,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    if parallel {
        let items: Vec<T> = items.into_iter().collect();
        items.into_par_iter().with_max_len(1).map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

/// Few enough rows to stay in the cache, and enough to pay for a task.
const STRETCH_ROWS: usize = 1 << 14;

/// A value for each of `rows`. `write` is handed each stretch of them, and its first row.
pub(crate) fn by_stretches<T: Clone + Default + Send>(
    parallel: bool,
    rows: usize,
    write: impl Fn(usize, &mut [T]) + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); rows];
    map_each(parallel, values.chunks_mut(STRETCH_ROWS).enumerate(), |(stretch, values)| {
        write(stretch * STRETCH_ROWS, values)
    });
    values
}

/// The `value` of each of `rows`. Unlike [`by_stretches`], it does not clear their memory first.
pub fn by_row<T: Send>(
    parallel: bool,
    rows: usize,
    value: impl Fn(usize) -> T + Sync + Send,
) -> Vec<T> {
    if parallel {
        (0..rows).into_par_iter().with_min_len(STRETCH_ROWS).map(value).collect()
    } else {
        (0..rows).map(value).collect()
    }
}

/// Cuts `0..len` into consecutive ranges of at most `step`.
pub(crate) fn ranges(len: usize, step: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
