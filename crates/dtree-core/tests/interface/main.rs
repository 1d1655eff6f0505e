//! The crate as a Rust caller uses it.

mod aligned;
mod dataset;
mod errors;
mod fitting;
mod tables;
