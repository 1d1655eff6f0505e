//! Spreads work over the current thread pool.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

/// Maps `items` in order. If `parallel`, each is a task on the current pool.
pub(crate) fn map_each<T: Send, U: Send>(
    parallel: bool,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    if !parallel {
        return items.into_iter().map(work).collect();
    }
    // Each slot holds an item and then its result. Only one task ever locks it.
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    run_tasks(slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        *result = item.take().map(&work);
    });
    let result = |slot: Mutex<(_, Option<U>)>| slot.into_inner().ok().and_then(|slot| slot.1);
    slots.into_iter().map(|slot| result(slot).expect("every task has run")).collect()
}

/// Runs `task` for each index below `count`, in parallel. It is not generic, so that rayon's code
/// is compiled once and not for every caller of [`map_each`].
fn run_tasks(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(task);
}

/// The rows in a chunk: few enough to stay in the cache, and enough to pay for a task.
const CHUNK_ROWS: usize = 1 << 14;

/// A value for each of `rows`. `write` is handed the first row of each chunk, and its values to
/// fill.
pub(crate) fn by_chunks<T: Clone + Default + Send>(
    parallel: bool,
    rows: usize,
    write: impl Fn(usize, &mut [T]) + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); rows];
    map_each(parallel, values.chunks_mut(CHUNK_ROWS).enumerate(), |(chunk, values)| {
        write(chunk * CHUNK_ROWS, values)
    });
    values
}

/// The `value` of each of `rows`, worked out on the current rayon pool if `parallel`.
pub fn by_row<T: Send>(
    parallel: bool,
    rows: usize,
    value: impl Fn(usize) -> T + Sync + Send,
) -> Vec<T> {
    if parallel {
        (0..rows).into_par_iter().with_min_len(CHUNK_ROWS).map(value).collect()
    } else {
        (0..rows).map(value).collect()
    }
}

/// Cuts `0..len` into consecutive ranges of at most `step`.
pub(crate) fn ranges(len: usize, step: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
