//! Walks a root module for the names that it makes and looks up.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::file::Declared;
use super::places::Places;
use super::scope::{Instance, Repetition, Root, RootEvaluation, Trust};
use super::sites::repeat_of;
use crate::discover::names::{Arguments, Names, Place, as_reference, guessed_type};
use crate::discover::reading::Probe;
use crate::hcl::syntax::{Block, Reference};
use crate::hcl::{Bindings, Budget, Value};
use crate::model::{Location, Lookup, Maker, RepoPath};

/// It has a budget of its own, since an unknown name is no fault: past the limit, it gives fewer.
pub fn find_names(probe: &Probe, root: &Root) -> Names {
    with_instance(probe, root, |instance, places| {
        let mut walker = Walker::default();
        walker.visit(instance, places);
        walker.names
    })
}

/// What the remote module at `source` makes of the `inputs` of a Terragrunt unit. `root` has the
/// unit's own and generated code, and so its providers.
pub fn find_remote_root(
    probe: &Probe,
    root: &Root,
    source: &Value,
    (inputs, at): (&Value, &Location),
) -> Names {
    let mut names = Names::default();
    if let Some(block_type) = source.to_text().and_then(|source| guessed_type(&source)) {
        let places =
            with_instance(probe, root, |instance, places| places.with_providers_of(instance));
        let arguments =
            Arguments::of_inputs(&block_type, inputs.as_fields().cloned().unwrap_or_default());
        let maker = Maker { is_guess: true, ..Maker::new(String::new(), at.clone(), Vec::new()) };
        names.add_maker(&maker, &arguments, places.of_type(&block_type));
    }
    names
}

fn with_instance<T>(probe: &Probe, root: &Root, work: impl FnOnce(&Instance, Places) -> T) -> T {
    let budget = Budget::default();
    let probe = Probe::new(probe.context, &budget, probe.mounts).with_env(probe.env);
    let mut run = RootEvaluation::new(&probe, root, Trust::DefaultsAndSideFiles);
    run.sees_names = true;
    work(&run.root_instance(), Places::of_environment(probe.env, root.role))
}

#[derive(Default)]
struct Walker {
    names: Names,
    /// The modules in and below which nothing has a name.
    barren: FxHashSet<RepoPath>,
}

impl Walker {
    /// Returns whether any block in or below the module could have a name.
    fn visit(&mut self, instance: &Instance, inherited: Places) -> bool {
        let places = inherited.with_providers_of(instance);
        for (address, block) in &instance.module.named {
            let place = places.of_block(&block.item);
            for repetition in instance.repetitions(repeat_of(&block.item), &block.path) {
                if instance.run.probe.budget.spend(50).is_err() {
                    return true;
                }
                let scope = instance.scope(&block.path);
                let arguments = Arguments::of_block(&block.item, &scope, &repetition.bindings);
                if block.item.kind == "data" {
                    self.add_lookup(instance, block, repetition.key, &arguments, place);
                } else {
                    let maker = maker(instance, address, block, repetition.key);
                    self.names.add_maker(&maker, &arguments, place);
                }
            }
        }
        let mut has_names = !instance.module.named.is_empty();
        for call in instance.module.calls.values() {
            has_names |= self.visit_call(instance, call, &places);
        }
        has_names
    }

    fn visit_call(&mut self, instance: &Instance, call: &Declared<Block>, places: &Places) -> bool {
        let repetitions = || instance.repetitions(repeat_of(&call.item), &call.path);
        let places = places.passed_by(&call.item);
        if let Some(block_type) = remote_type(&call.item) {
            let address = format!("module.{}", call.item.name());
            for Repetition { key, bindings } in repetitions() {
                let scope = instance.scope(&call.path);
                let arguments = Arguments::of_call(&block_type, &call.item.body, &scope, &bindings);
                let maker = Maker { is_guess: true, ..maker(instance, &address, call, key) };
                self.names.add_maker(&maker, &arguments, places.of_type(&block_type));
            }
            return true;
        }
        let Some((dir, module)) = instance.local_module(&call.item) else { return false };
        if self.barren.contains(&dir) || instance.is_within(&dir) {
            return false;
        }
        for repetition in repetitions() {
            let visit = |child: &Instance| self.visit(child, places.clone());
            if !instance.visit_child(call, &repetition, &dir, &module, visit) {
                self.barren.insert(dir);
                return false;
            }
        }
        true
    }

    fn add_lookup(
        &mut self,
        instance: &Instance,
        block: &Declared<Block>,
        key: Option<String>,
        arguments: &Arguments,
        place: &Place,
    ) {
        // The provider's default tags are on what it makes, and do not narrow what it finds.
        let place =
            place.iter().filter(|(setting, _)| !setting.starts_with("tag:")).cloned().collect();
        let Some(Some(mut spelling)) = arguments.spellings(&place).into_iter().next() else {
            return;
        };
        if spelling.path[0] == "tags" {
            spelling.path.truncate(1);
        }
        let lookup = Lookup {
            data_type: block.item.labels[0].to_string(),
            label: block.item.name().to_owned(),
            at: block.at(block.item.line),
            calls: instance.steps(),
            key,
            name: spelling.identity.key.name.clone(),
            argument: spelling.path,
        };
        self.names.looked_up.push((spelling.identity, Arc::new(lookup)));
    }
}

/// The instance `key` of the block at `address` in the module `instance`.
fn maker(
    instance: &Instance,
    address: &str,
    block: &Declared<Block>,
    key: Option<String>,
) -> Maker {
    let steps = instance.steps();
    let calls = steps.iter().flat_map(|call| ["module.", &call.name, "."]);
    let keys = steps.iter().filter_map(|call| call.key.clone()).chain(key);
    Maker::new(calls.chain([address]).collect(), block.at(block.item.line), keys.collect())
}

impl Names {
    fn add_maker(&mut self, block: &Maker, arguments: &Arguments, place: &Place) {
        let spellings = arguments.spellings(place);
        if spellings.iter().any(Option::is_none) && self.unknown.last() != Some(&block.address) {
            self.unknown.push(block.address.clone());
        }
        for spelling in spellings.into_iter().flatten() {
            let attribute = if spelling.is_by_id { Vec::new() } else { spelling.path };
            let maker = Maker { attribute, plain_value: arguments.plain_value(), ..block.clone() };
            self.made.push((spelling.identity, Arc::new(maker)));
        }
    }
}

/// The type that a call's source names, if its code is fetched.
fn remote_type(call: &Block) -> Option<String> {
    let source = call.body.literal("source")?;
    let is_fetched = !source.starts_with('.') || source.contains(".terraform/modules/");
    is_fetched.then(|| guessed_type(source))?
}

impl Instance<'_> {
    /// What is known of the resource, data source or remote module that `reference` starts with,
    /// and how many of its steps that covers.
    pub(super) fn named(&self, reference: &Reference) -> Option<(Value, usize)> {
        let (root, first) = (reference.root.as_str(), reference.field(0)?);
        let (address, covered) = match root {
            "data" => (format!("data.{first}.{}", reference.field(1)?), 2),
            _ => (format!("{root}.{first}"), 1),
        };
        let (block, guessed) = if root == "module" {
            let call = self.module.calls.get(first)?;
            (call, Some(remote_type(&call.item)?))
        } else {
            (self.module.named.get(address.as_str())?, None)
        };
        let one = |bindings: &Bindings| {
            let scope = self.scope(&block.path);
            as_reference(match &guessed {
                Some(guessed) => Arguments::of_call(guessed, &block.item.body, &scope, bindings),
                None => Arguments::of_block(&block.item, &scope, bindings),
            })
        };
        let all = || {
            let Some(repeat) = repeat_of(&block.item) else { return one(&[]) };
            let repetitions = self.repetitions(Some(repeat), &block.path).into_iter();
            if repeat.name == "count" {
                return Value::list(repetitions.map(|it| one(&it.bindings)));
            }
            let keyed = repetitions.filter_map(|it| Some((it.key?.into(), one(&it.bindings))));
            Value::Open(Arc::new(keyed.collect::<BTreeMap<_, _>>()))
        };
        Some((self.objects.get(&address, self.run.probe.budget, all), covered))
    }
}
