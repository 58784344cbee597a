//! Faults in how units write and read state.

use std::collections::BTreeMap;

use crate::config::document::nearest;
use crate::diagnostic::{Code, Diagnostic, Severity, some_of};
use crate::discover::Discovery;
use crate::model::{Edge, EdgeSource, MatchRule, Reader, ReaderKind, Reads, Unit};

pub fn faults(discovery: &Discovery) -> Vec<Diagnostic> {
    let mut found = shared_states(&discovery.units);
    for unit in &discovery.units {
        let readers = unit.edges.iter().flat_map(|edge| &edge.reader).chain(&unit.foreign_readers);
        let outputs = unit.edges.iter().filter_map(|edge| missing_outputs(discovery, edge));
        let own = readers.filter_map(|reader| mocks_at_apply(reader)).chain(outputs.flatten());
        found.extend(own.map(|finding| finding.about(&unit.id)));
    }
    found
}

fn shared_states(units: &[Unit]) -> Vec<Diagnostic> {
    let mut writers = BTreeMap::<_, Vec<&Unit>>::new();
    for unit in units {
        if let Some(state) = unit.known_state() {
            writers.entry(state).or_default().push(unit);
        }
    }
    let shared = writers.into_iter().filter_map(|(state, units)| {
        let names = some_of(units.iter().map(|unit| &unit.id));
        let message = format!("{names} write one state, {state}, so each would undo the other");
        let finding = Diagnostic::error(Code::SharedState, message)
            .at(&units.get(1)?.declared_at)
            .remedy("give each its own key, or `exclude` the one that is no longer applied");
        Some(units.iter().fold(finding, |finding, unit| finding.about(&unit.id)))
    });
    shared.collect()
}

fn missing_outputs(discovery: &Discovery, edge: &Edge) -> Option<Vec<Diagnostic>> {
    let upstream = discovery.unit(edge.upstream.as_str()).filter(|unit| !unit.broken)?;
    let (outputs, reader) = (upstream.outputs.as_ref()?, edge.reader.as_ref()?);
    let Reads::Named { required, .. } = &reader.reads else { return None };
    let mocks = match &reader.kind {
        ReaderKind::Dependency(mocks) => Some(mocks),
        _ => None,
    };
    if edge.ambiguous || mocks.is_some_and(|mocks| mocks.skip_outputs) {
        return None;
    }
    let is_mocked = |name| {
        let merged = mocks.filter(|mocks| mocks.declared && mocks.merged_with_state);
        merged.is_some_and(|mocks| mocks.keys.as_ref().is_none_or(|keys| keys.contains(name)))
    };
    let is_guess = matches!(edge.source, EdgeSource::RemoteState(rule) if rule != MatchRule::Exact);
    let missing = required.iter().filter(|(name, _)| !outputs.contains_key(*name));
    let findings = missing.map(|(name, at)| {
        let stand_in = if is_mocked(name) { ", so its mock stands in" } else { "" };
        let message = format!("{} has no output `{name}`{stand_in}", upstream.id);
        let remedy = match nearest(name, outputs.keys().map(String::as_str)) {
            Some(near) => format!("declare it there, or read `{near}` if that is what is meant"),
            None => "declare it there, or stop reading it".into(),
        };
        let severity =
            if is_guess || is_mocked(name) { Severity::Warning } else { Severity::Error };
        Diagnostic::new(severity, Code::MissingOutput, message).at(at).remedy(remedy)
    });
    Some(findings.collect())
}

/// With `skip_outputs`, the mocks are meant as the values.
fn mocks_at_apply(reader: &Reader) -> Option<Diagnostic> {
    let ReaderKind::Dependency(mocks) = &reader.kind else { return None };
    (mocks.declared && mocks.allowed_at_apply && !mocks.skip_outputs).then(|| {
        let message = format!("the mock outputs of `{}` are allowed at apply", reader.name);
        Diagnostic::warning(Code::MocksAtApply, message).at(&reader.at).remedy(
            "set `mock_outputs_allowed_terraform_commands = [\"init\", \"validate\", \"plan\", \"show\"]`",
        )
    })
}
