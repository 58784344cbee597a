//! Tells whether Terragrunt used `mock_outputs`, which neither its log nor the plan shows reliably.

use std::collections::BTreeSet;

use serde_json::Value;

use super::target::RunTarget;
use crate::app::ports::Dependency;
use crate::model::{ANY_KEY, Reader, ReaderKind, Reads, Unit, UnitId};

#[derive(Default)]
pub struct Mocked {
    /// The dependencies for which `mock_outputs` stood in.
    pub dependencies: Vec<String>,
    /// Why that cannot be told of another, and what would end the doubt.
    pub doubt: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    No,
    Unsure(&'static str),
    Yes,
}

const UNEVALUATED: Use = Use::Unsure("they cannot be evaluated; write their keys out");
const UNNAMED: Use = Use::Unsure(
    "a download directory hides which state is that unit's; remove `download_dir` and TG_DOWNLOAD_DIR",
);

/// `previewed` are the upstreams whose planned outputs were given in the place of the real ones.
pub fn used(target: &RunTarget, read: &[Dependency], previewed: &BTreeSet<UnitId>) -> Mocked {
    let unit = target.unit;
    let readers =
        unit.edges.iter().filter_map(|edge| Some((Some(&edge.upstream), edge.reader.as_ref()?)));
    let readers = readers.chain(unit.foreign_readers.iter().map(|reader| (None, reader)));
    let mut mocked = Mocked::default();
    for (id, reader) in readers {
        let states: Vec<_> = read.iter().filter(|it| it.unit.as_ref() == id).collect();
        let upstream = id.and_then(|id| target.discovery.unit(id.as_str()));
        let origin = match id {
            Some(id) if states.is_empty() => States::Among(possible_states(target, id, read)),
            _ if states.is_empty() => States::Among(Vec::new()),
            _ => States::Own(states),
        };
        let name = id.map_or(reader.name.clone(), UnitId::to_string);
        match use_of(reader, upstream, origin, id.is_some_and(|id| previewed.contains(id))) {
            Use::No => {}
            Use::Unsure(why) => {
                mocked.doubt = Some(format!(
                    "its inputs may come from the mock_outputs of {name}, since {why}"
                ));
            }
            Use::Yes => mocked.dependencies.push(name),
        }
    }
    mocked.dependencies.sort();
    mocked.dependencies.dedup();
    mocked
}

/// What Terragrunt read for one dependency.
enum States<'a> {
    Own(Vec<&'a Dependency>),
    /// It was skipped, or is one of these, for which Terragrunt named no unit.
    Among(Vec<&'a Dependency>),
}

/// The unnamed states that have only outputs which the upstream `id` declares, but for any that is
/// all that another dependency can be. One that fits no dependency may be of any.
fn possible_states<'a>(
    target: &RunTarget,
    id: &UnitId,
    read: &'a [Dependency],
) -> Vec<&'a Dependency> {
    let upstreams = target.read_by_terragrunt();
    let fitting = |id: &UnitId| -> Vec<_> {
        let may_be = |state: &Dependency| {
            let fits = |unit: &Unit| {
                let declared = unit.outputs.as_ref();
                declared.is_none_or(|it| state.given.iter().all(|name| it.contains_key(name)))
            };
            target.discovery.unit(id.as_str()).is_none_or(fits)
                || !upstreams.iter().any(|unit| fits(unit))
        };
        (0..read.len()).filter(|at| read[*at].unit.is_none() && may_be(&read[*at])).collect()
    };
    let mut possible = fitting(id);
    for edge in target.unit.edges.iter().filter(|edge| edge.upstream != *id) {
        let kind = edge.reader.as_ref().map(|reader| &reader.kind);
        let is_unnamed = matches!(kind, Some(ReaderKind::Dependency(mocks)) if mocks.is_always_read)
            && !edge.ambiguous
            && read.iter().all(|state| state.unit.as_ref() != Some(&edge.upstream));
        if is_unnamed
            && possible.len() > 1
            && let [taken] = fitting(&edge.upstream)[..]
        {
            possible.retain(|at| *at != taken);
        }
    }
    possible.into_iter().map(|at| &read[at]).collect()
}

fn use_of(reader: &Reader, upstream: Option<&Unit>, states: States, is_previewed: bool) -> Use {
    let ReaderKind::Dependency(mocks) = &reader.kind else { return Use::No };
    let mut keys = mocks.keys.as_ref();
    if let Some(labels) = upstream.filter(|_| mocks.is_of_stack).map(|it| &it.terragrunt.labels) {
        if keys.is_some_and(|keys| !labels.iter().any(|label| keys.contains(label))) {
            return Use::No;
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
        return Use::No;
    }
    let use_in = |state: &&Dependency| {
        let is_merged = mocks.merged_with_state && mocks.allowed_at_plan;
        let lacks_output = names.iter().any(|name| !state.given.contains(*name));
        if state.given.is_empty() || (is_merged && lacks_output) {
            return Use::Yes;
        }
        if is_merged && !names_are_known {
            return UNEVALUATED;
        }
        let is_deep = is_merged && !mocks.is_of_stack && !is_previewed;
        let outputs = state.real.iter().filter(|(name, _)| is_deep && reader.reads.may_read(name));
        let uses = outputs.flat_map(|(name, output)| {
            mocks.deep_paths.iter().map(|path| deep_use(name, &output.value, path))
        });
        uses.max().unwrap_or(Use::No)
    };
    match states {
        States::Own(states) => states.iter().map(use_in).max().unwrap_or(Use::No),
        States::Among(_) if mocks.skip_outputs => Use::Yes,
        States::Among(states) => {
            let uses: BTreeSet<_> = states.iter().map(use_in).collect();
            if uses.len() > 1 { UNNAMED } else { uses.first().copied().unwrap_or(Use::No) }
        }
    }
}

/// Whether a map within the output `name` lacks a key of the mocked `path`.
fn deep_use(name: &str, output: &Value, path: &[String]) -> Use {
    let keys = match path {
        [only] if only == ANY_KEY => path,
        [first, keys @ ..] if first == name => keys,
        _ => return Use::No,
    };
    let mut value = output;
    for key in keys {
        match value.as_object().map(|map| map.get(key)) {
            Some(_) if key == ANY_KEY => return UNEVALUATED,
            Some(Some(inner)) => value = inner,
            Some(None) => return Use::Yes,
            None => break,
        }
    }
    Use::No
}
