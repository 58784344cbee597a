//! Finds the secrets of a plan, and keeps them out of all that is shown or stored.

pub(super) mod collect;
mod exemptions;
mod finder;
mod inputs;
pub(super) mod known;
mod marked;
pub(super) mod mask;
pub(super) mod masked;
mod previous;
pub(super) mod redact;
mod remask;
#[cfg(test)]
mod tests;
