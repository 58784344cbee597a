//! The versioned JSON that users and other jobs read.

pub mod detection;
pub mod findings;
pub mod ledger;
pub mod manifest;
pub mod matrix;
pub mod plan;
pub mod result;
pub mod rollout;
pub mod status;
pub mod stored;
