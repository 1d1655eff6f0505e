//! What can go wrong, in words for the user.

/// Why a call failed. Each message is written for the end user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A type that cannot be used.
    #[error("{0}")]
    Unsupported(String),
    /// A saved model that cannot be read or trusted.
    #[error("not a valid dtree_rs model: {0}")]
    Damaged(String),
    /// Work that needs more memory than can be had.
    #[error("{0}")]
    OutOfMemory(String),
    /// Work that a [`Control`](crate::Control) stopped.
    #[error("cancelled")]
    Cancelled,
}

/// The result of a call that may fail with an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

#[cfg(feature = "arrow")]
impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Invalid(format!("cannot read the Arrow data: {error}"))
    }
}
