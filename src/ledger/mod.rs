//! The rules of the ledger. Each is about one unit, and none looks at history.
//!
//! A unit is *open* from when a run sets out to apply it, or an output that it reads changes, until
//! a run has seen it done. It is *outstanding* while it is open, or while the diff from its own
//! commit to the head selects it.

mod entries;
mod locks;
mod merges;
mod runs;
mod secrets;
#[cfg(test)]
mod tests;
mod unmerged;

pub use entries::Newer;
pub use locks::{Conflicts, Wanted};
pub use merges::PullReview;
pub use unmerged::Claim;
