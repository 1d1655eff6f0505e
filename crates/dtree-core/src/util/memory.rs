//! Asks for memory before large work, since a failed allocation would abort the process.

use crate::{Error, Result};

/// Fails if `bytes` cannot be had now.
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
