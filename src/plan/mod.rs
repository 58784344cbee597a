//! Reads a plan's JSON into a form that holds no secret, and compares such forms.

mod convert;
mod diff;
pub mod guard;
mod json;
mod model;
mod read;
mod secrets;

pub use diff::{AttributeChange, attribute_changes};
pub use model::*;
pub use read::{MAX_PLAN_BYTES, ReadError, check_size, learn_secrets, read, read_outputs};
pub use secrets::known::KnownSecrets;
pub use secrets::mask::{MASK, Masker};
