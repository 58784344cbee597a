//! Finds the Terraform, OpenTofu and Terragrunt units that a change affects, plans them with
//! previews, and applies them in order.
//!
//! The product is the command line; [`run`] is all that this library offers.

#![warn(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]
#![cfg_attr(not(feature = "network"), allow(dead_code))]
#![cfg_attr(test, allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::unwrap_used))]

// Only these reach the file system, the environment, the clock, the network or a process.
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod ci;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod cli;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod engine;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod forge;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod git;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod store;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod system;

mod app;
mod atlantis;
mod check;
mod command;
mod config;
mod diagnostic;
mod discover;
mod fault;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod graph;
mod hcl;
mod ledger;
mod model;
mod plan;
mod preview;
mod report;
mod rollout;
mod schedule;
mod select;
mod text;
mod tree;
mod wire;
mod workflows;
mod yaml;

/// Runs the command that this process's arguments name.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
