//! Plans a dependent against its upstreams' planned outputs, and the objects that it looks up.
//!
//! [`decide`] says whether a unit needs that, and gives a [`Preview`]. Planned outputs then reach
//! the unit in two ways. Data blocks get them by [`rewrite`]. Terragrunt gets them in place of a
//! dependency's real outputs, with a [`stand_in`] for each unknown, which [`rewrite`] turns back
//! into a real unknown where it arrives.

mod decision;
mod draft;
mod failure;
mod inputs;
mod model;
mod modules;
mod objects;
mod readers;
pub mod stand_in;
mod terragrunt;
#[cfg(test)]
mod tests;
mod value;

pub use decision::{Decision, Upstreams, decide};
pub use draft::{Module, Setting};
pub use failure::{Blame, blame, reason};
pub use inputs::{UnknownInput, unknown_input};
pub use model::Preview;
pub use modules::rewrite;
pub use objects::{Fate, fate};
pub use terragrunt::computes_with_outputs;
pub use value::ROOT;
