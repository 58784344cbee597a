//! Finds the Terraform, OpenTofu and Terragrunt units that a change affects, plans them with
//! previews, and applies them in order.
//!
//! The product is the command line; [`run`] is all that this library offers.

mod actions;
mod atlantis;
mod check;
mod commands;
mod config;
mod diagnostic;
mod discover;
mod engine;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod git;
mod github;
mod graph;
mod hcl;
mod model;
mod plan;
mod preview;
mod report;
mod rollout;
mod schedule;
mod select;
mod tree;
mod wire;
mod workflows;
mod yaml;

/// Runs the command that this process's arguments name.
pub fn run() -> std::process::ExitCode {
    commands::run()
}
