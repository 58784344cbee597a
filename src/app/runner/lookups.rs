//! Checks the outputs that Terragrunt really read against the edges that detection found.
//!
//! A dependency that detection missed was given no place in the order, and may have been mocked.

use std::collections::BTreeSet;

use super::target::RunTarget;
use crate::app::ports::Dependency;
use crate::model::{Reader, ReaderKind, Unit};

/// Why the plan must not be applied, if Terragrunt read a state that nothing accounts for.
pub fn unexplained(target: &RunTarget, read: &[Dependency]) -> Option<String> {
    let unnamed: Vec<_> = read.iter().filter(|it| it.unit.is_none()).collect();
    if unnamed.is_empty() {
        return None;
    }
    let readers = [vec![target.unit], target.read_by_terragrunt()].concat();
    let reads_state = |reader: &Reader| matches!(&reader.kind, ReaderKind::Dependency(_));
    let has_foreign = readers.iter().flat_map(|it| &it.foreign_readers).any(|it| reads_state(it));
    // A `download_dir` of the user's hides which known dependency a look-up was for.
    let has_unmatched_edge = target.unit.edges.iter().any(|edge| {
        edge.reader.as_deref().is_some_and(reads_state)
            && read.iter().all(|it| it.unit.as_ref() != Some(&edge.upstream))
    });
    let ordered = all_upstreams(target);
    unnamed.into_iter().find_map(|lookup| {
        let is_there = |unit: &&Unit| Some(&unit.dir) == lookup.dir.as_ref();
        let name = lookup
            .dir
            .as_ref()
            .map_or("a state outside the repository".into(), ToString::to_string);
        let is_unit = target.discovery.units.iter().any(|unit| is_there(&unit));
        if !is_unit && (has_foreign || has_unmatched_edge) {
            return None;
        }
        if !ordered.iter().any(is_there) {
            return Some(format!(
                "Terragrunt read the outputs of {name}, which detection does not know it to depend \
                 on; write the `dependency` so that `tfripple graph` shows it, or declare it with \
                 `needs` in tfripple.yaml"
            ));
        }
        // Terragrunt fails on a state with no outputs, unless it has mocks.
        lookup.given.is_empty().then(|| {
            format!("its inputs would come from the mock_outputs of {name}; apply that unit first")
        })
    })
}

/// The units that come before the target, by edges of any kind.
fn all_upstreams<'a>(target: &RunTarget<'a>) -> Vec<&'a Unit> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![target.unit];
    while let Some(unit) = pending.pop() {
        let new = unit.edges.iter().filter(|edge| seen.insert(&edge.upstream));
        for upstream in new.filter_map(|edge| target.discovery.unit(edge.upstream.as_str())) {
            found.push(upstream);
            pending.push(upstream);
        }
    }
    found
}
