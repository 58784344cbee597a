//! What a function gives: a value, a doubt or a fault.

use crate::hcl::{Budget, Fault, Value};

/// The deepest value that a function walks.
const MAX_DEPTH: usize = 128;

/// Why a function ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The result is unknown.
    Doubt,
    Fault(Fault),
}

pub const INVALID: Stop = Stop::Fault(Fault::Invalid);

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub type Answer<T = Value> = Result<T, Stop>;

/// Pays for a step into a collection, and gives the depth inside it.
pub fn descend(depth: usize, budget: &Budget) -> Answer<usize> {
    budget.spend(1)?;
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(budget.exhaust().into()) }
}
