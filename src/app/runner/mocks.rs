//! Tells whether Terragrunt used `mock_outputs`, which neither its log nor the plan shows reliably.

use std::collections::BTreeSet;

use serde_json::Value;

use super::target::RunTarget;
use crate::app::ports::Dependency;
use crate::model::{ANY_KEY, Reader, ReaderKind, Reads, Unit, UnitId};

/// `previewed` are the upstreams whose planned outputs were given in the place of the real ones.
pub fn used(target: &RunTarget, read: &[Dependency], previewed: &BTreeSet<UnitId>) -> Vec<String> {
    let unit = target.unit;
    let readers =
        unit.edges.iter().filter_map(|edge| Some((Some(&edge.upstream), edge.reader.as_ref()?)));
    let readers = readers.chain(unit.foreign_readers.iter().map(|reader| (None, reader)));
    let mocked = readers.filter(|(upstream, reader)| {
        let from = |id: Option<&UnitId>| {
            read.iter().filter(|state| state.unit.as_ref() == id).collect::<Vec<_>>()
        };
        let states = Some(from(*upstream)).filter(|states| !states.is_empty());
        let is_previewed = upstream.is_some_and(|id| previewed.contains(id));
        let upstream = upstream.and_then(|id| target.discovery.unit(id.as_str()));
        is_mocked(reader, upstream, states.as_deref(), &from(None), is_previewed)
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
    states: Option<&[&Dependency]>,
    unnamed: &[&Dependency],
    is_previewed: bool,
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
    let is_filled_in = |state: &&Dependency| {
        let mut deep = mocks.deep_paths.iter().filter(|_| !mocks.is_of_stack && !is_previewed);
        mocks.merged_with_state
            && (names.iter().any(|name| !state.given.contains(*name))
                || deep.any(|path| {
                    let outputs = state.real.iter().filter(|(name, _)| reader.reads.may_read(name));
                    let mut mocked =
                        outputs.filter(|(name, _)| path[0] == ANY_KEY || path[0] == **name);
                    mocked.any(|(_, output)| lacks(&output.value, path))
                }))
    };
    if let Some(states) = states {
        return states.iter().any(|state| state.given.is_empty() || is_filled_in(state));
    }
    // Of the unnamed states, the upstream's may be any that has only outputs which it declares.
    let declared = upstream.and_then(|upstream| upstream.outputs.as_ref());
    let may_be_its = |state: &&&Dependency| {
        declared.is_none_or(|declared| state.given.iter().all(|name| declared.contains_key(name)))
    };

    mocks.skip_outputs
        || unnamed.iter().any(|state| state.given.is_empty())
        || unnamed.iter().filter(may_be_its).any(is_filled_in)
}

/// Whether a map within an output lacks a key of `path`, which starts at the output's name.
fn lacks(output: &Value, path: &[String]) -> bool {
    if path == [ANY_KEY] {
        return output.is_object();
    }
    let mut value = output;
    for key in &path[1..] {
        match value.as_object().map(|map| map.get(key)) {
            Some(Some(inner)) => value = inner,
            Some(None) => return true,
            None => return false,
        }
    }
    false
}
