//! Edges inferred from `terraform_remote_state` and `tfe_outputs`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::linker::Links;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::candidate::Candidate;
use crate::discover::state::{Index, Writer, could_be_same, says_nothing};
use crate::discover::terraform::StateReader;
use crate::discover::terragrunt::unknown_edges;
use crate::model::{EdgeSource, MatchRule, Reader, StateAddress, UNKNOWN_PART};

/// A reader that fits more units than this gets no edges, only a warning.
const MAX_CANDIDATES: usize = 1_000;

/// Who writes which state.
pub struct States<'a> {
    listed: Index<'a>,
    other_workspaces: Index<'a>,
    /// The units whose key nothing in the repository gives, by directory name.
    keyless: FxHashMap<&'a str, Vec<Writer<'a>>>,
}

impl<'a> States<'a> {
    pub fn of(all: &'a [Arc<Candidate>]) -> Self {
        let (mut listed, mut others, mut keyless) =
            (Vec::new(), Vec::new(), FxHashMap::<_, Vec<_>>::default());
        let has_readers = all.iter().any(|candidate| {
            !candidate.readers.is_empty() || !candidate.retried_readers.is_empty()
        });
        for (unit, candidate) in
            all.iter().enumerate().filter(|(_, one)| has_readers && !one.is_excluded)
        {
            for (address, rule) in &candidate.writes {
                let list = if says_nothing(&address.key) {
                    keyless.entry(candidate.unit.dir.file_name()).or_default()
                } else {
                    &mut listed
                };
                list.push(Writer { unit, address, rule: *rule });
            }
            let has_key = candidate.writes.iter().all(|(address, _)| !says_nothing(&address.key));
            others.extend(
                candidate.other_workspaces.iter().filter(|_| has_key).map(|address| Writer {
                    unit,
                    address,
                    rule: MatchRule::Wildcard,
                }),
            );
        }
        Self { listed: Index::new(listed), other_workspaces: Index::new(others), keyless }
    }

    /// The units that may write `address`, by the surest rule that finds any.
    fn writers_of(&self, address: &StateAddress) -> Vec<(&Writer<'a>, MatchRule)> {
        let found = self.listed.writers_of(address);
        if !found.is_empty() {
            return found;
        }
        let found = self.other_workspaces.writers_of(address);
        if !found.is_empty() {
            return found;
        }
        for name in names_in(&address.key) {
            let namesakes = self.keyless.get(name).into_iter().flatten();
            let fitting = namesakes.filter(|writer| could_be_same(writer.address, address));
            let found: Vec<_> = fitting.map(|writer| (writer, MatchRule::Name)).collect();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }
}

/// The directory names that a key suggests: its file stem, its last folder, or either less a suffix.
fn names_in(key: &str) -> Vec<&str> {
    let mut segments = key.rsplit('/').map(|it| it.strip_suffix(".tfstate").unwrap_or(it));
    let is_telling = |segment: &&str| !["terraform", "default", "state", "tofu"].contains(segment);
    let Some(name) = segments.find(is_telling) else { return Vec::new() };
    match name.rsplit_once(['-', '_']) {
        Some((start, _)) => vec![name, start],
        None => vec![name],
    }
}

fn same_block(a: &Reader, b: &Reader) -> bool {
    (&a.at, &a.name) == (&b.at, &b.name)
        && a.calls.iter().map(|call| &call.name).eq(b.calls.iter().map(|call| &call.name))
}

impl Links<'_> {
    pub(super) fn add_readers(&mut self, states: &States) {
        let own = self.own;
        let mut unmatched = Vec::new();
        let mut matched: Vec<&Reader> = Vec::new();
        for reader in &own.readers {
            let writers = self.writers(states, reader);
            if writers.is_empty() || writers.len() > MAX_CANDIDATES {
                unmatched.push(reader);
            } else {
                self.add_reader(reader, &writers);
                matched.push(&reader.reader);
            }
        }
        // A pipeline may override a default such as `env = "dev"`. So a reader that matched nothing is
        // tried with the defaults unknown, and counts if it then fits exactly one directory.
        let is_matched = |block: &Reader| matched.iter().any(|reader| same_block(reader, block));
        for retried in own.retried_readers.iter().filter(|retried| !is_matched(&retried.reader)) {
            let mut writers = self.writers(states, retried);
            writers.iter_mut().for_each(|(_, rule)| *rule = MatchRule::Wildcard.max(*rule));
            if self.is_one_directory(&writers)
                && !retried.addresses.iter().any(|address| says_nothing(&address.key))
            {
                self.add_reader(retried, &writers);
                unmatched.retain(|reader| !same_block(&reader.reader, &retried.reader));
            }
        }
        unmatched.into_iter().for_each(|reader| self.add_foreign(reader));
    }

    fn is_one_directory(&self, writers: &[(usize, MatchRule)]) -> bool {
        let dir = |(unit, _): &(usize, MatchRule)| &self.linker.all[*unit].unit.dir;
        writers.first().is_some_and(|first| writers.iter().all(|writer| dir(writer) == dir(first)))
    }

    fn writers(&self, states: &States, reader: &StateReader) -> Vec<(usize, MatchRule)> {
        let all = self.linker.all;
        let found = reader.addresses.iter().flat_map(|address| states.writers_of(address));
        let mut writers: Vec<_> =
            found.map(|(writer, rule)| (writer.unit, rule.max(reader.rule))).collect();
        writers.sort_unstable();
        writers.dedup_by_key(|(unit, _)| *unit);
        if writers.len() > 1
            && !reader.is_repeated
            && self.is_one_directory(&writers)
            && reader.addresses.iter().any(|address| !address.is_known())
        {
            // Of `vpc:dev` and `vpc:prod`, the reader `app:dev` takes the first. The two share their
            // code, so no change to that code is missed.
            let store = |candidate: &Candidate| {
                let store = &candidate.unit.state.as_ref()?.store;
                (!store.contains(UNKNOWN_PART)).then(|| store.clone())
            };
            let same_store =
                |other: &Candidate| store(other).is_some() && store(other) == store(self.own);
            let same_name = |other: &Candidate| other.unit.variant == self.own.unit.variant;
            let environment = |candidate: &Candidate| {
                Some(candidate.unit.variant.as_ref()?.split('.').next()?.to_owned())
            };
            let same_environment = |other: &Candidate| environment(other) == environment(self.own);
            for is_near in
                [&same_store as &dyn Fn(&Candidate) -> bool, &same_environment, &same_name]
            {
                if writers.iter().any(|(unit, _)| is_near(&all[*unit])) {
                    writers.retain(|(unit, _)| is_near(&all[*unit]));
                }
            }
        }
        writers
    }

    fn add_reader(
        &mut self,
        StateReader { reader, .. }: &StateReader,
        writers: &[(usize, MatchRule)],
    ) {
        let all = self.linker.all;
        let others = writers.iter().filter(|(unit, _)| all[*unit].unit.id != self.own.unit.id);
        let kept: Vec<_> = others.filter(|(unit, _)| !self.is_cut(*unit)).collect();
        for (unit, rule) in &kept {
            if let Some(edge) = self.add(*unit, EdgeSource::RemoteState(*rule), &reader.at) {
                edge.ambiguous = kept.len() > 1;
                edge.reader = Some(reader.clone());
            }
        }
        if kept.is_empty() {
            self.foreign_readers.push(reader.clone());
        } else if kept.len() > 1 {
            let mut names: Vec<_> =
                kept.iter().take(10).map(|(unit, _)| all[*unit].unit.id.to_string()).collect();
            if kept.len() > 10 {
                names.push(format!("and {} more", kept.len() - 10));
            }
            let message = format!(
                "`{}` is ambiguous, so a change to any of these selects it: {}",
                reader.name,
                names.join(", ")
            );
            let remedy =
                "make its address known, or drop the wrong ones with `cut` in tfripple.yaml";
            self.report(
                Diagnostic::warning(Code::AmbiguousState, message).at(&reader.at).remedy(remedy),
            );
        }
    }

    fn add_foreign(&mut self, StateReader { reader, addresses, .. }: &StateReader) {
        self.foreign_readers.push(reader.clone());
        // Such a root takes the address from its own backend file, which a variable names.
        let reads_own_state = |other: &StateReader| {
            let own = self.own.unit.state.as_ref().filter(|state| state.is_known());
            same_block(&other.reader, reader) && other.addresses.iter().all(|it| Some(it) == own)
        };
        if self.own.readers_by_variant.iter().any(reads_own_state) {
            return;
        }
        let (name, at) = (&reader.name, &reader.at);
        let telling = addresses.iter().filter(|address| !says_nothing(&address.key));
        let Some(address) = telling.min_by_key(|it| it.to_string().matches('*').count()) else {
            let message = format!(
                "the state that `{name}` reads is known only at run time, so an edge may be missing"
            );
            return self.report(unknown_edges(message, at));
        };
        let message = format!("no unit here is known to write {address}, which `{name}` reads");
        let remedy = "if one does, name it under `needs` in tfripple.yaml";
        self.report(Diagnostic::note(Code::ExternalState, message).at(at).remedy(remedy));
    }
}
