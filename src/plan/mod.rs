//! Reads a plan's JSON into a form that holds no secret, and compares such forms.

mod convert;
mod diff;
pub mod guard;
mod json;
mod model;
mod noise;
mod pattern;
mod read;
mod secrets;
mod value;

pub use diff::{AttributeChange, attribute_changes};
pub use model::*;
pub use read::{MAX_PLAN_BYTES, ReadError, check_size, learn_secrets, read, read_outputs};
pub use secrets::known::KnownSecrets;
pub use secrets::mask::Masker;
pub use value::{MASK, Redacted, UNKNOWN, path_to_key};
