//! Cancelling work, watching its progress, and spreading it over threads.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::{Error, Result};

/// Shared between a running job and the thread that waits for it.
#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicU64,
}

const WHOLE_JOB: f64 = (1u64 << 48) as f64;

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// The share of the job that is done.
    pub fn progress(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / WHOLE_JOB).min(1.0)
    }

    pub(crate) fn advance(&self, share: f64) {
        self.done.fetch_add((share * WHOLE_JOB) as u64, Relaxed);
    }
}

/// Fails if `bytes` cannot be had now. A failed allocation would abort the process, so large work
/// asks here first.
pub(crate) fn ensure_memory(bytes: usize, purpose: &str) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    if bytes >= 1 << 24 && std::hint::black_box(&mut probe).try_reserve_exact(bytes).is_err() {
        let megabytes = bytes / 1_000_000;
        return Err(Error::OutOfMemory(format!(
            "{purpose} needs about {megabytes} MB of memory, which is not available"
        )));
    }
    Ok(())
}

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

/// Cuts `0..len` into consecutive ranges of at most `step`.
pub(crate) fn ranges(len: usize, step: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
