//! Terragrunt configuration: includes, dependencies, sources and stacks.

mod arguments;
mod autoinclude;
mod contents;
mod dependencies;
mod exclusion;
mod filters;
mod functions;
mod generated;
mod layer;
mod programs;
mod scope;
mod stack;
mod stack_unit;
mod unit;
mod vocabulary;

pub use autoinclude::UNIT_FILE as AUTOINCLUDE_FILE;
pub use dependencies::{DependencyBlock, of_unseen_template};
pub use exclusion::note_from_outside;
pub use filters::FILTER_FILES;
pub use layer::SharedConfig;
pub use scope::{Evaluation, call_in_file};
pub use stack::{expand_stack, unknown_edges};
pub use stack_unit::Generated;
pub use unit::examine;
