//! Reads the tree on a unit's behalf, and records all that it looks at.

mod cache;
mod context;
mod functions;
mod mentions;
mod patterns;
mod place;
mod probe;

pub use context::{Context, Library};
pub use functions::call_file_function;
pub use mentions::record_paths;
pub use patterns::{GlobMatcher, fits};
pub use place::{CHECKOUT, Place, absolute, locate, without_checkout};
pub use probe::{Log, Mount, Probe};
