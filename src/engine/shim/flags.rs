//! Flags that the shim adds to a call of the engine.

use super::call::Call;
use crate::engine::arguments;

/// The flags that make a command take the state lock, whatever the `given` ones say.
pub fn locking(given: &[String]) -> Vec<String> {
    let mut flags = vec!["-lock=true".to_owned()];
    if arguments::values(given, "-lock-timeout").next().is_none() {
        flags.push("-lock-timeout=1m".to_owned());
    }
    flags
}

pub fn variable_flags(call: &Call) -> Vec<String> {
    call.all_flags().into_iter().filter(|flag| arguments::is_variable(flag)).collect()
}
