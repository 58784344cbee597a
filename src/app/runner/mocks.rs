//! Tells whether Terragrunt used `mock_outputs`, which neither its log nor the plan shows reliably.

use std::collections::BTreeSet;

use super::target::RunTarget;
use crate::app::ports::Dependency;
use crate::model::{Reader, ReaderKind, Reads, Unit, UnitId};

pub fn used(target: &RunTarget, read: &[Dependency]) -> Vec<String> {
    let unit = target.unit;
    let readers =
        unit.edges.iter().filter_map(|edge| Some((Some(&edge.upstream), edge.reader.as_ref()?)));
    let readers = readers.chain(unit.foreign_readers.iter().map(|reader| (None, reader)));
    let mocked = readers.filter(|(upstream, reader)| {
        let from = |id: Option<&UnitId>| {
            let found = read.iter().filter(|state| state.unit.as_ref() == id);
            found.map(|state| &state.given).collect::<Vec<_>>()
        };
        let states = Some(from(*upstream)).filter(|states| !states.is_empty());
        let upstream = upstream.and_then(|id| target.discovery.unit(id.as_str()));
        is_mocked(reader, upstream, states.as_deref(), &from(None))
    });
    let mut names: Vec<_> =
        mocked.map(|(id, reader)| id.map_or(reader.name.clone(), UnitId::to_string)).collect();
    names.sort();
    names.dedup();
    names
}

/// With no `states` of its own, the dependency was skipped, or is one of the `unnamed`.
fn is_mocked(
    reader: &Reader,
    upstream: Option<&Unit>,
    states: Option<&[&BTreeSet<String>]>,
    unnamed: &[&BTreeSet<String>],
) -> bool {
    let ReaderKind::Dependency(mocks) = &reader.kind else { return false };
    let mut keys = mocks.keys.as_ref();
    if let Some(labels) = upstream.filter(|_| mocks.is_of_stack).map(|it| &it.terragrunt.labels) {
        if keys.is_some_and(|keys| !labels.iter().any(|label| keys.contains(label))) {
            return false;
        }
        // Below a nested stack's label are its units' names, and not outputs.
        keys = labels.last().and_then(|label| mocks.nested_keys.get(label));
    }
    let names: Vec<_> = match (keys, &reader.reads) {
        (Some(keys), reads) => keys.iter().filter(|key| reads.may_read(key)).collect(),
        (None, Reads::Named { required, optional }) => {
            required.keys().chain(optional.keys()).collect()
        }
        (None, Reads::Unknown) => Vec::new(),
    };
    let names_are_known = keys.is_some() || reader.reads != Reads::Unknown;
    if !mocks.declared || (names_are_known && names.is_empty()) {
        return false;
    }
    match states {
        Some(states) => states.iter().any(|state| {
            state.is_empty()
                || (mocks.merged_with_state && names.iter().any(|name| !state.contains(*name)))
        }),
        None => mocks.skip_outputs || unnamed.iter().any(|state| state.is_empty()),
    }
}
