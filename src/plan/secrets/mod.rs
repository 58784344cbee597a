//! Finds the secrets of a plan, and keeps them out of all that is shown or stored.

pub(super) mod collect;
mod finder;
mod inputs;
pub(super) mod known;
pub(super) mod mask;
pub(super) mod redact;
mod remask;
