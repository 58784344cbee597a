//! `plan`, `apply` and `demo`, with real engines.

mod apply;
mod demo;
mod differential;
pub mod engines;
mod environments;
mod plan;
