//! The rules of the ledger. Each is about one unit, and none looks at history.
//!
//! A unit is *open* from when a run sets out to apply it, or an output that it reads changes, until
//! a run has seen it done. It is *outstanding* while it is open, or while the diff from its own
//! commit to the head selects it.

mod entries;
mod merges;
mod runs;
mod secrets;
#[cfg(test)]
mod tests;

pub use entries::Newer;
pub use merges::PullReview;
