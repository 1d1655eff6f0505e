//! Core errors as Python exceptions.

use dtree_core::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyTypeError, PyValueError};

pub fn to_python(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::Invalid(_) | Error::Damaged(_) => PyValueError::new_err(message),
        Error::Unsupported(_) => PyTypeError::new_err(message),
        Error::OutOfMemory(_) => PyMemoryError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(message),
    }
}

pub fn from_json(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}
