//! Turns what tfripple would have to guess into findings, each with the rule that ends the doubt.

mod advice;
mod cover;
mod draft;
mod rule;
mod var_files;

pub use advice::{DOUBT_CODES, Doubted, StrayVarFile};
pub use draft::{Draft, draft};
pub use var_files::name_and_pattern;
