//! Walks a root module and the local modules below it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Declared;
use super::load::load_module;
use super::scope::{Instance, Repetition, Root, RootEvaluation, Trust, Used};
use super::sites::repeat_of;
use super::source::{missing_module, module_dirs};
use super::uses::{UseKind, gather_reads};
use crate::discover::reading::{Probe, record_paths};
use crate::discover::state::{Backend, read_addresses, says_nothing};
use crate::hcl::syntax::Block;
use crate::hcl::{self, Budget};
use crate::model::{
    InputRole, Location, MatchRule, ProviderNeed, Reader, ReaderKind, RepoPath, StateAddress,
    VersionPin,
};

/// One instance of a block that reads state, and where it may look.
#[derive(Clone, Debug)]
pub struct StateReader {
    pub reader: Arc<Reader>,
    /// Its block has `for_each` or `count`.
    pub is_repeated: bool,
    pub addresses: Vec<StateAddress>,
    /// The best that a match of these addresses can claim.
    pub rule: MatchRule,
}

#[derive(Debug, Default)]
pub struct Analysis {
    pub backend: Option<Backend>,
    pub readers: Vec<StateReader>,
    /// The readers again, with no trust in the defaults of root variables.
    pub retried_readers: Vec<StateReader>,
    /// The readers again, with the variant's name for each variable that has no value.
    pub readers_by_variant: Vec<StateReader>,
    pub workspace_use: Option<Location>,
    pub called: Vec<RepoPath>,
    pub providers: Vec<ProviderNeed>,
    pub required_versions: Vec<VersionPin>,
    pub has_unseen_code: bool,
    pub has_named_blocks: bool,
    declares_readers: bool,
    names_paths: bool,
    used: Used,
}

pub fn analyse(probe: &Probe, root: &Root) -> Analysis {
    let mut found = walk(probe, root, Trust::DefaultsAndSideFiles);
    let readers_with = |trust| walk(&probe.fork(), root, trust).readers;
    if found.used.side_file && !found.readers.is_empty() {
        let without = readers_with(Trust::Defaults);
        for reader in &mut found.readers {
            if without.iter().all(|other| other.addresses != reader.addresses) {
                reader.rule = MatchRule::SideFile;
            }
        }
    }
    if found.used.default && found.declares_readers {
        found.retried_readers = readers_with(Trust::SideFiles);
    }
    let mut addresses = found.readers.iter().flat_map(|reader| &reader.addresses);
    if root.variant.is_some() && addresses.any(|address| says_nothing(&address.key)) {
        found.readers_by_variant = readers_with(Trust::VariantName);
    }
    if found.used.placeholder && found.names_paths {
        // Only the paths widen. A state key with an empty prefix stays as exact as it was.
        let budget = Budget::default();
        let widening = Probe::new(probe.context, &budget, probe.mounts);
        walk(&widening, root, Trust::NoPlaceholders);
        probe.replay(&widening.finish());
    }
    found
}

fn walk(probe: &Probe, root: &Root, trust: Trust) -> Analysis {
    let run = RootEvaluation::new(probe, root, trust);
    let instance = run.root_instance();
    let mut walker = Walker::default();
    walker.visit(&instance, true);
    let backend = instance.module.backend.as_ref();
    let backend = backend.map(|it| Backend::declared_by(&it.item, &instance.scope(&it.path)));
    Analysis { backend, used: run.used.get(), ..walker.found }
}

#[derive(Default)]
struct Walker {
    found: Analysis,
    /// For each module seen, whether another instance of it could show anything new.
    varies: FxHashMap<RepoPath, bool>,
    absent_dirs: FxHashSet<RepoPath>,
}

impl Walker {
    /// A module that is not `live` has no instance; its files count, and its readers do not.
    fn visit(&mut self, instance: &Instance, is_live: bool) -> bool {
        let module = &instance.module;
        if !self.varies.contains_key(&instance.dir) {
            instance.run.probe.replay(&module.log);
            self.found.providers.extend_from_slice(&module.providers);
            self.found.required_versions.extend_from_slice(&module.required_versions);
            if self.found.workspace_use.is_none() {
                self.found.workspace_use = module.workspace_use();
            }
        }
        let names_paths = visit_sites(instance);
        let mut varies = names_paths || !module.readers.is_empty();
        self.found.has_named_blocks |= !module.named.is_empty();
        self.found.names_paths |= names_paths;
        self.found.declares_readers |= !module.readers.is_empty();
        for block in module.readers.values().filter(|_| is_live) {
            self.visit_reader(instance, block);
        }
        for call in module.calls.values() {
            varies |= self.visit_call(instance, call, is_live);
        }
        self.varies.insert(instance.dir.clone(), varies);
        varies
    }

    fn visit_reader(&mut self, instance: &Instance, block: &Declared<Block>) {
        let (kind, use_kind) = match block.item.labels[0].as_str() {
            "tfe_outputs" => (ReaderKind::TfeOutputs, UseKind::TfeOutputs),
            _ => (ReaderKind::RemoteState, UseKind::RemoteState),
        };
        let (body, repeat) = (&block.item.body, repeat_of(&block.item));
        let may_lack_outputs = repeat.is_some() || body.attribute("defaults").is_some();
        let reads =
            gather_reads(instance.module.uses(), use_kind, block.item.name(), may_lack_outputs);
        for Repetition { key, bindings } in instance.repetitions(repeat, &block.path) {
            let arguments = hcl::evaluate_body(body, &instance.scope(&block.path), &bindings);
            if instance.run.probe.budget.spend(100).is_err() {
                return;
            }
            let reader = Reader {
                kind: kind.clone(),
                name: block.item.name().to_owned(),
                at: block.at(block.item.line),
                module: instance.dir.clone(),
                calls: instance.steps(),
                key,
                reads: reads.clone(),
            };
            let addresses = read_addresses(&kind, &arguments, instance.run.root.dir);
            self.found.readers.push(StateReader {
                reader: Arc::new(reader),
                is_repeated: repeat.is_some(),
                addresses,
                rule: MatchRule::Exact,
            });
        }
    }

    fn visit_call(&mut self, instance: &Instance, call: &Declared<Block>, is_live: bool) -> bool {
        let probe = instance.run.probe;
        let Some(source) = call.item.body.attribute("source") else { return false };
        let at = call.at(source.line);
        let value = instance.evaluate(&source.value, &call.path, &[]);
        let (dirs, may_be_remote) = module_dirs(probe, &value, &instance.dir, &at, |text| {
            text.starts_with("./") || text.starts_with("../") || text == ".."
        });
        self.found.has_unseen_code |= may_be_remote;
        let mut varies = source.value.as_literal_str().is_none();
        for dir in dirs {
            // Terragrunt copies a unit's own modules along with the file that calls them.
            let beside = dir.below(&instance.dir).map(|rest| call.path.dir().child(rest));
            let exists = |path: &RepoPath| probe.exists(path, Some(&at));
            let dir = beside.filter(|it| *it != dir && !exists(&dir) && exists(it)).unwrap_or(dir);
            if self.varies.get(&dir) == Some(&false) || instance.is_within(&dir) {
                continue;
            }
            let module = load_module(probe, &dir);
            probe.own(&dir, InputRole::Module, Some(&at));
            if module.files.is_empty() {
                self.found.has_unseen_code = true;
                // Several modules below one absent directory have one cause.
                let absent = dir.ancestors().take_while(|it| !probe.context.tree.exists(it)).last();
                if self.absent_dirs.insert(absent.unwrap_or_else(|| dir.clone())) {
                    missing_module(probe, &dir, &at, instance.run.root.has_setup);
                }
            }
            if !self.varies.contains_key(&dir) {
                self.found.called.push(dir.clone());
            }
            let repetitions = instance.repetitions(repeat_of(&call.item), &call.path);
            let is_live = is_live && !repetitions.is_empty();
            for repetition in at_least_one(repetitions) {
                let visit = |child: &Instance| self.visit(child, is_live);
                if !instance.visit_child(call, &repetition, &dir, &module, visit) {
                    break;
                }
                varies = true;
            }
        }
        varies
    }
}

/// A variable from the environment could give a block the instance that it lacks here.
fn at_least_one(mut repetitions: Vec<Repetition>) -> Vec<Repetition> {
    if repetitions.is_empty() {
        repetitions.push(Repetition::default());
    }
    repetitions
}

/// Records the files that the module's expressions name; whether it has any such expression.
fn visit_sites(instance: &Instance) -> bool {
    let mut has_sites = false;
    for file in &instance.module.files {
        for site in &file.code.sites {
            has_sites = true;
            let repetitions = instance.repetitions(site.repeat.as_ref(), &file.path);
            for Repetition { bindings, .. } in at_least_one(repetitions) {
                for read in &site.reads {
                    instance.evaluate(read, &file.path, &bindings);
                }
                for argument in &site.paths {
                    let value = instance.evaluate(&argument.value, &file.path, &bindings);
                    let at = file.at(argument.line);
                    let homes = [instance.run.root.dir, &instance.dir];
                    record_paths(instance.run.probe, &value, &argument.name, &homes, &at);
                }
            }
        }
    }
    has_sites
}
