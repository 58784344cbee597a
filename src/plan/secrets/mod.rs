//! Finds the secrets of a plan, and keeps them out of all that is shown or stored.

pub(super) mod collect;
mod exemptions;
mod finder;
mod inputs;
pub(super) mod known;
mod marked;
pub(super) mod mask;
mod previous;
pub(super) mod redact;
mod remask;
