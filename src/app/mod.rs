//! The use cases. They reach the world only through the traits in [`ports`].

pub mod apply;
mod behind;
pub mod command;
pub mod context;
pub mod detect;
mod ledger;
pub mod locks;
pub mod manifest;
pub mod matrix;
pub mod plan;
pub mod ports;
pub mod report;
pub mod results;
pub mod runner;
pub mod status;
#[cfg(test)]
mod tests;
mod unfinished;
mod unmerged;
