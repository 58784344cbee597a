//! `plan`, `apply` and `demo`, with real engines.

pub mod apply;
mod conduct;
mod demo;
mod differential;
pub mod engines;
mod environments;
mod plan;
mod walkthrough;
