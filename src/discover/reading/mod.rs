//! Reads the tree on a unit's behalf, and records all that it looks at.

mod cache;
mod context;
mod functions;
mod log;
mod mentions;
mod patterns;
mod place;
mod probe;

pub use cache::Cache;
pub use context::{Library, TreeContext};
pub use functions::{MAX_TEXT_BYTES, call_file_function};
pub use log::Log;
pub use mentions::record_paths;
pub use patterns::{GlobMatcher, fits, split_glob};
pub use place::{CHECKOUT, Place, absolute, locate, without_checkout};
pub use probe::{Mount, Probe};
