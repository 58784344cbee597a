//! Finds the faults of a repository, and renders them.

mod changes;
mod globs;
mod lock_file;
mod lock_places;
mod lock_versions;
pub mod render;
mod skew;
mod wiring;

use crate::diagnostic::{self, Diagnostic};
use crate::discover::Side;
use crate::{schedule, workflows};

pub use changes::{lost_outputs, new_findings, provider_changes};
pub use lock_file::{Lock, LockFiles};

/// Every finding that the configuration does not silence, in order.
pub fn findings(side: Side, locks: &LockFiles) -> Vec<Diagnostic> {
    let Side { tree, config, discovery } = side;
    let mut all = discovery.diagnostics.clone();
    all.extend(discovery.doubted.findings(&discovery.units));
    all.extend(schedule::faults(discovery, config));
    all.extend(workflows::findings(tree, config, discovery));
    all.extend(globs::unmatched(side));
    all.extend(wiring::faults(discovery));
    all.extend(locks.faults().iter().cloned());
    all.extend(lock_places::faults(side, locks));
    all.extend(lock_versions::faults(discovery, locks, config));
    all.extend(skew::find(discovery, locks).iter().map(skew::Skew::finding));
    all.retain(|finding| !config.silences(finding));
    diagnostic::merge(all)
}
