//! From results to Markdown.
//!
//! [`Facts`] holds all that a run has to say, and is what `--format json` prints. A page is as much
//! of that as fits, laid out for the templates.

mod alerts;
pub mod answer;
mod attributes;
mod blocks;
pub mod comment;
#[cfg(test)]
mod diff_tests;
mod drift;
mod excerpt;
mod facts;
mod fit;
mod gather;
mod graph;
mod in_use;
mod layout;
mod markdown;
mod page;
mod run;
pub mod status;
mod templates;
#[cfg(test)]
mod tests;
mod unit;

pub use facts::Facts;
pub use fit::render;
pub use gather::gather;
pub use run::{Kind, Run};
pub use templates::Templates;
