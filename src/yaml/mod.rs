//! The crate's one YAML reader: a tree that keeps each node's place and each scalar's spelling.

pub mod edit;
mod node;
mod parse;

pub use node::{Entry, Kind, Node};
pub use parse::{Rules, parse};
