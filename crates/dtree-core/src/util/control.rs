//! Cancelling work, and watching its progress.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// Lets one thread cancel a fit that runs on others, or watch its progress. Use a new one for each
/// fit.
#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicU64,
}

/// Progress is summed as an integer, in which the whole job counts this much.
const WHOLE_JOB: f64 = (1u64 << 48) as f64;

impl Control {
    /// Asks the job to stop. It soon ends with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails with [`Error::Cancelled`] once the job has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// The share of the job that is done, from 0 to 1.
    pub fn progress(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / WHOLE_JOB).min(1.0)
    }

    pub(crate) fn advance(&self, share: f64) {
        self.done.fetch_add((share * WHOLE_JOB) as u64, Relaxed);
    }
}
