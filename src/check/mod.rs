//! Finds the faults of a repository, and renders them.

mod changes;
mod globs;
mod lock_file;
mod lock_places;
mod lock_versions;
pub mod render;
mod skew;
mod wiring;

use crate::config::Config;
use crate::diagnostic::{self, Diagnostic};
use crate::discover::Discovery;
use crate::tree::Tree;
use crate::{schedule, workflows};

pub use changes::{new_findings, provider_changes};
pub use lock_file::{Lock, LockFiles};

/// One tree, and what is known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub discovery: &'a Discovery,
}

/// Every finding that the configuration does not silence, in order.
pub fn findings(subject: Subject, locks: &LockFiles) -> Vec<Diagnostic> {
    let Subject { tree, config, discovery } = subject;
    let mut all = discovery.diagnostics.clone();
    all.extend(schedule::faults(discovery, config));
    all.extend(workflows::findings(tree, config, discovery));
    all.extend(globs::unmatched(subject));
    all.extend(wiring::faults(discovery));
    all.extend(locks.faults().iter().cloned());
    all.extend(lock_places::faults(subject, locks));
    all.extend(lock_versions::faults(discovery, locks));
    all.extend(skew::find(discovery, locks).iter().map(skew::Skew::finding));
    all.retain(|finding| !is_silenced(config, finding));
    diagnostic::merge(all)
}

/// Whether a `silence` entry has its code, and covers its file or all of its units.
pub fn is_silenced(config: &Config, diagnostic: &Diagnostic) -> bool {
    let entries = || config.silence.iter().filter(|entry| entry.code == diagnostic.code);
    let covers = |text: &str| {
        entries().any(|entry| entry.matches.as_ref().is_some_and(|globs| globs.matches(text)))
    };
    let covers_unit =
        |id: &str| covers(id) || id.rsplit_once(':').is_some_and(|(dir, _)| covers(dir));
    let units = &diagnostic.units;
    entries().any(|entry| entry.matches.is_none())
        || diagnostic.path.as_ref().is_some_and(|path| covers(path.as_str()))
        || !units.is_empty() && units.iter().all(|id| covers_unit(id.as_str()))
}

/// `a, b, c and 4 more`.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 4;
    let mut items = items.into_iter();
    let mut names: Vec<_> = items.by_ref().take(SHOWN + 1).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        names[SHOWN] = format!("{} more", more + 1);
    }
    match names.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}
