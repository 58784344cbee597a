//! Terragrunt configuration: includes, dependencies, sources and stacks.

mod arguments;
mod dependencies;
mod functions;
mod generated;
mod layer;
mod scope;
mod stack;
mod unit;

pub use dependencies::DependencyBlock;
pub use layer::SharedConfig;
pub use stack::{Generated, expand_stack, unknown_edges};
pub use unit::examine;
