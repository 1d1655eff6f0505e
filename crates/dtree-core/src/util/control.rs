//! Cancelling work, and watching its progress.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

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
