//! The versioned JSON that users and other jobs read.

pub mod detection;
pub mod findings;
mod grouped;
pub mod ledger;
mod ledger_entry;
pub mod locks;
pub mod manifest;
pub mod matrix;
pub mod plan;
pub mod result;
pub mod rollout;
pub mod status;
pub mod stored;
