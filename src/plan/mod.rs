//! Reads a plan's JSON into a form that holds no secret, and compares such forms.

mod address;
mod code;
mod convert;
mod counts;
mod diff;
mod drift;
pub mod guard;
mod json;
mod model;
mod noise;
mod own_edit;
mod pattern;
mod read;
mod run_facts;
mod secrets;
mod sides;
mod unchanged;
mod value;

pub use address::{has_keys, resource_type, without_keys};
pub use code::CodeFacts;
pub use counts::Counts;
pub use diff::{AttributeChange, Hunk, Noise, Remark, attribute_changes, hunks};
pub use model::*;
pub use noise::means_the_same;
pub use read::{
    MAX_PLAN_BYTES, ReadError, Reading, check_size, learn_secrets, learn_state, read, read_outputs,
};
pub use run_facts::RunFacts;
pub use secrets::known::KnownSecrets;
pub use secrets::mask::Masker;
pub use secrets::masked::Masked;
pub use unchanged::unchanged_json;
pub use value::{Redacted, UNKNOWN};
