//! What can go wrong, in words for the user.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A type that cannot be used.
    #[error("{0}")]
    Unsupported(String),
    #[error("not a valid dtree_rs model: {0}")]
    Damaged(String),
    #[error("{0}")]
    OutOfMemory(String),
    #[error("cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

#[cfg(feature = "arrow")]
impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Invalid(format!("cannot read the Arrow data: {error}"))
    }
}
