//! From a unit's merged configuration to its code, variables, state and lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arguments::{Arguments, chooses_workspace, record_extra_dependencies};
use super::dependencies::dependencies;
use super::generated::{generated_files, generated_values};
use super::layer::{Layer, Section};
use super::scope::Evaluation;
use super::stack_unit::Generated;
use super::{autoinclude, exclusion, programs};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::candidate::{Candidate, Evidence};
use crate::discover::layout::{LOCK_FILE, TERRAGRUNT_FILES};
use crate::discover::reading::{CHECKOUT, Probe, record_paths};
use crate::discover::state::Backend;
use crate::discover::terraform::{
    Module, OutputUse, UseKind, VariableSources, auto_var_files, find_remote_root, load_module,
    load_order, missing_module, module_dirs, read_var_file, values_of_input,
};
use crate::hcl::syntax::Expr;
use crate::hcl::{JsonKind, Value};
use crate::model::{InputRole, Location, RepoPath, Wrapper};

/// Terragrunt takes a source for a path unless it starts like a host.
fn is_local_source(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or_default();
    text.starts_with('.') || !first.contains(['.', ':', '@'])
}

/// As [`module_dirs`]. Terragrunt copies a local source as it is, whatever `?ref=` follows it.
pub fn source_dirs(
    probe: &Probe,
    source: &Value,
    base: &RepoPath,
    at: &Location,
) -> (Vec<RepoPath>, bool) {
    let without_query =
        |source: &Value| match source.to_text().as_deref().and_then(|it| it.split_once('?')) {
            Some((path, _)) if path.starts_with('.') || path.starts_with(CHECKOUT) => {
                Value::text(path)
            }
            _ => source.clone(),
        };
    let source = Value::one_of(source.alternatives().iter().map(without_query));
    module_dirs(probe, &source, base, at, is_local_source)
}

/// The `values` beside a file that no stack generates; `None` when it needs some and has none.
pub fn read_values(probe: &Probe, dir: &RepoPath, file: &RepoPath) -> Option<Value> {
    let real = probe.real(file, None)?;
    let mut needs_values = false;
    let is_values = |expr: &Expr| expr.refers_to("values");
    let binds_values = |expr: &Expr| matches!(expr, Expr::For(each) if each.value_name == "values" || each.key_name.as_deref() == Some("values"));
    let is_guarded = |expr: &Expr| expr.calls("try") || expr.calls("can");
    probe.document(&real, JsonKind::Code).body.each_attribute(&mut |attribute| {
        let value = &attribute.value;
        needs_values |=
            value.any(&is_values) && !value.any(&binds_values) && !value.any(&is_guarded);
    });
    let path = dir.child("terragrunt.values.hcl");
    if probe.context.tree.is_file(&path) {
        return Some(read_var_file(probe, &probe.real(&path, None)?));
    }
    (!needs_values).then_some(Value::Unknown)
}

/// Fills in `candidate` from the configuration in its directory. A stack may have generated it.
pub fn examine(probe: &Probe, candidate: &mut Candidate, from_stack: Option<&Generated>) {
    let dir = candidate.unit.dir.clone();
    candidate.unit.wrapper = Wrapper::Terragrunt;
    candidate.unit.module = None;
    let Some(real_dir) = probe.real(&dir, None) else { return };
    probe.own(&real_dir, InputRole::Own, None);
    let mut paths = TERRAGRUNT_FILES.iter().map(|name| dir.child(name));
    let found = paths.find_map(|path| Some((probe.real_file(&path)?, path)));
    let Some((real, path)) = found else { return };
    let values = from_stack.map(|generated| generated.values.clone());
    let Some(values) = values.or_else(|| read_values(probe, &dir, &path)) else { return };
    let session = Evaluation::new(probe, dir.clone(), &dir, &values);
    let patch = from_stack.and_then(|generated| generated.autoinclude.as_deref());
    let layer =
        autoinclude::merge(&session, session.evaluate(&path, &real), patch, autoinclude::UNIT_FILE);

    if probe.mounts.is_empty() {
        candidate.unit.declared_at = Location::new(&path, 1);
    }
    candidate.included.clone_from(&layer.included);
    candidate.role = layer.attributes.get("iam_role").cloned();
    candidate.dependencies = dependencies(probe, &layer, &dir);
    exclusion::note_own(candidate, &layer, !session.features.borrow().is_empty());
    let engine = programs::note_binary(probe, &layer, &mut candidate.unit);
    candidate.unit.terragrunt.is_read_from_state = is_read_from_state(&layer);

    let own = load_module(probe, &real_dir);
    probe.replay(&own.log);
    let terraform = layer.section("terraform");
    let (sources, may_be_remote) = sources(probe, terraform, &dir);
    let generated = generated_files(probe, &layer);
    let has_code = generated.iter().any(|file| file.code.has_resources)
        || may_be_remote
        || !sources.is_empty()
        || !own.files.is_empty()
        || layer.is_incomplete;
    let is_only_settings = layer.included.is_empty()
        && (layer.section("remote_state").is_some() || layer.section("generate").is_some());
    candidate.evidence = if has_code {
        Evidence::Certain
    } else if is_only_settings {
        Evidence::None
    } else {
        Evidence::Codeless
    };
    candidate.unit.has_unseen_code = may_be_remote || layer.is_incomplete;
    candidate.sourced.clone_from(&sources);

    let roots = if sources.is_empty() { vec![real_dir.clone()] } else { sources };
    candidate.unit.module = Some(roots[0].clone()).filter(|_| !may_be_remote && roots.len() == 1);
    find_locks(probe, candidate, &real_dir, &roots, terraform);
    record_extra_dependencies(probe, &layer, &dir);
    if layer.sections.iter().any(chooses_workspace) {
        candidate.unit.doubts.assumes_default_workspace = false;
    }
    let has_setup = !candidate.unit.setup.is_empty();
    for root in &roots {
        let module = match terraform.filter(|_| *root != real_dir) {
            Some(section) => {
                sourced_module(probe, root, &section.at, has_setup).overlaid(&own.files)
            }
            None => own.clone(),
        };
        let module = module.overlaid(&generated);
        let arguments = Arguments::of(probe, &layer, &[&dir, root]);
        let mut variables = VariableSources::default();
        variables.give(layer.attributes.get("inputs").unwrap_or(&Value::Null));
        // Terragrunt sets no `TF_VAR_` for an input that the environment has already.
        variables.give_environment(&candidate.unit.env, &module);
        variables.is_open |= layer.is_incomplete;
        arguments.give_environment(&mut variables);
        automatic_values(probe, &layer, [root, &real_dir]).for_each(|it| variables.give(&it));
        arguments.give_variables(&mut variables);
        candidate.choose_engine(probe, engine, &module);
        let declared = candidate.absorb(probe, (root, &real_dir), &module, variables);
        candidate.note_relays(&module, &layer.input_origins);
        let mut backend = backend(&layer, declared);
        if let Some(backend) = &mut backend {
            backend.config.extend(arguments.backend_config.clone());
        }
        candidate.set_state(probe, backend);
    }
    programs::note_constraints(&layer, &mut candidate.unit);
    if candidate.unit.has_unseen_code
        && let Some((inputs, at)) =
            layer.attributes.get("inputs").zip(layer.attribute_places.get("inputs"))
    {
        // Code that cannot be seen may read any path that it is given.
        record_paths(probe, inputs, "inputs", &[&dir], at);
        let source = terraform.and_then(|section| section.get("source"));
        if let Some(source) = source.filter(|_| may_be_remote && candidate.sourced.is_empty()) {
            let module = own.overlaid(&generated);
            let root = candidate.root(&candidate.roots[0], &module);
            let remote = find_remote_root(probe, &root, source, (inputs, at));
            candidate.names.made.extend(remote.made);
            candidate.names.unknown.extend(remote.unknown);
        }
    }
}

/// The values of the var files that the engine loads by itself, in its order. A file of the unit
/// replaces the module's of that name. A generated one may, by its `if_exists`.
fn automatic_values(
    probe: &Probe,
    layer: &Layer,
    module_and_unit: [&RepoPath; 2],
) -> impl Iterator<Item = Value> {
    let mut files = BTreeMap::new();
    for path in module_and_unit.into_iter().flat_map(|dir| auto_var_files(probe, dir)) {
        files.insert(load_order(path.file_name()), values_of_input(probe, &path));
    }
    for (name, values) in generated_values(layer) {
        let written = files.remove(&load_order(name));
        files.insert(load_order(name), Value::one_of(written.into_iter().chain([values])));
    }
    files.into_values()
}

/// To read a unit's outputs, Terragrunt runs the whole unit unless it has `remote_state`, and that
/// block and `terraform` do without any dependency's outputs.
fn is_read_from_state(layer: &Layer) -> bool {
    let may_use_outputs = |section: &Section| {
        let mut values = section.fields.values().flat_map(|it| it.children().chain([it]));
        let is_in_its_file = |(path, used): &(RepoPath, OutputUse)| {
            used.kind == UseKind::Dependency && *path == section.at.path
        };
        values.any(Value::is_uncertain) && layer.uses.iter().any(is_in_its_file)
    };
    let mut needed = ["remote_state", "terraform", "extra_arguments"]
        .into_iter()
        .flat_map(|it| layer.sections(it));
    let is_allowed =
        |section: &Section| !section.may_be("disable_dependency_optimization", false, true);
    layer.section("remote_state").is_some_and(is_allowed) && !needed.any(may_use_outputs)
}

/// The local directories that `source` may name, and whether it may name remote code.
fn sources(probe: &Probe, terraform: Option<&Section>, dir: &RepoPath) -> (Vec<RepoPath>, bool) {
    let Some(section @ Section { at, .. }) = terraform else { return (Vec::new(), false) };
    let Some(source) = section.get("source") else { return (Vec::new(), false) };
    let (mut dirs, may_be_remote) = source_dirs(probe, source, dir, at);
    for missing in dirs.iter_mut().filter(|dir| !probe.context.tree.exists(dir)) {
        // If `infra` was once a repository of its own, `/modules/vpc` is at `infra/modules/vpc`.
        let mut moved =
            dir.ancestors().skip(1).filter_map(|root| Some((root.join(missing.as_str())?, root)));
        if let Some((found, root)) = moved.find(|(moved, _)| probe.exists(moved, Some(at))) {
            let message = "sources that start at the repository root are found only from this directory, so they are taken from here";
            let warning = Diagnostic::warning(Code::MissingModule, message).in_file(&root);
            probe.report(warning.remedy(format!("set `root: {root}` in tfripple.yaml")));
            *missing = found;
        }
    }
    (dirs, may_be_remote)
}

fn sourced_module(probe: &Probe, dir: &RepoPath, at: &Location, has_setup: bool) -> Arc<Module> {
    probe.own(dir, InputRole::Module, Some(at));
    if !probe.context.tree.exists(dir) {
        missing_module(probe, dir, at, has_setup);
    }
    load_module(probe, dir)
}

/// The `remote_state` block's settings, over those that the code declares.
fn backend(layer: &Layer, declared: Option<Backend>) -> Option<Backend> {
    let Some(section) = layer.section("remote_state") else { return declared };
    let kind = section.get("backend").unwrap_or(&Value::Unknown).to_text()?.to_string();
    let given = declared
        .filter(|declared| declared.kind == kind)
        .map(|declared| declared.config)
        .unwrap_or_default();
    let mut settings = VariableSources { given, ..VariableSources::default() };
    settings.give(section.get("config").unwrap_or(&Value::Null));
    Some(Backend { kind, config: settings.given })
}

fn find_locks(
    probe: &Probe,
    candidate: &mut Candidate,
    dir: &RepoPath,
    roots: &[RepoPath],
    terraform: Option<&Section>,
) {
    let excluded = terraform
        .and_then(|section| section.get("exclude_from_copy")?.as_items())
        .unwrap_or_default();
    let copies =
        !excluded.iter().any(|glob| glob.as_str().is_some_and(|glob| glob.ends_with(LOCK_FILE)));
    let locks = &mut candidate.unit.locks;
    locks.copied_back =
        terraform.is_none_or(|section| section.may_be("copy_terraform_lock_file", true, true));
    if !copies {
        return;
    }
    let own = probe.file(&dir.child(LOCK_FILE), InputRole::Lock, None);
    for path in roots.iter().filter(|root| *root != dir).map(|root| root.child(LOCK_FILE)) {
        if let Some(own) = &own {
            let tree = probe.context.tree;
            locks.hidden = tree.resolve(&path).path.filter(|real| real != own && tree.exists(real));
        } else {
            locks.effective = probe.file(&path, InputRole::Lock, terraform.map(|it| &it.at));
        }
    }
    locks.effective = own.or(locks.effective.take());
}
