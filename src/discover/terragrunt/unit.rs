//! From a unit's merged configuration to its code, variables, state and lock.

use std::sync::Arc;

use super::arguments::{Arguments, chooses_workspace, record_extra_dependencies};
use super::dependencies::dependencies;
use super::generated::{generated_files, generated_values};
use super::layer::{Layer, Section};
use super::scope::Evaluation;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::candidate::{Candidate, Evidence};
use crate::discover::layout::{LOCK_FILE, TERRAGRUNT_FILES};
use crate::discover::reading::{Probe, record_paths};
use crate::discover::state::Backend;
use crate::discover::terraform::{
    Module, VariableSources, auto_var_files, load_module, missing_module, module_dirs,
    read_var_file,
};
use crate::hcl::syntax::Expr;
use crate::hcl::{JsonKind, Value};
use crate::model::{Engine, InputRole, Location, RepoPath, Wrapper};

/// Terragrunt takes a source for a path unless it starts like a host.
pub fn is_local_source(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or_default();
    text.starts_with('.') || !first.contains(['.', ':', '@'])
}

/// The `values` beside a file that no stack generates; `None` when it needs some and has none.
pub fn read_values(probe: &Probe, dir: &RepoPath, file: &RepoPath) -> Option<Value> {
    let real = probe.real(file, None)?;
    let mut needs_values = false;
    let is_values =
        |expr: &Expr| matches!(expr, Expr::Reference(reference) if reference.root == "values");
    let binds_values = |expr: &Expr| matches!(expr, Expr::For(each) if each.value_name == "values" || each.key_name.as_deref() == Some("values"));
    let is_guarded =
        |expr: &Expr| matches!(expr, Expr::Call(call) if call.name == "try" || call.name == "can");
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

/// Fills in `candidate` from the configuration in its directory. `values` come from its stack.
pub fn examine(probe: &Probe, candidate: &mut Candidate, values: Option<&Value>) {
    let dir = candidate.unit.dir.clone();
    candidate.unit.wrapper = Wrapper::Terragrunt;
    candidate.unit.module = None;
    let Some(real_dir) = probe.real(&dir, None) else { return };
    probe.own(&real_dir, InputRole::Own, None);
    let mut paths = TERRAGRUNT_FILES.iter().map(|name| dir.child(name));
    let found = paths.find_map(|path| {
        Some((
            probe.real(&path, None).filter(|real| probe.context.tree.entry(real).is_some())?,
            path,
        ))
    });
    let Some((real, path)) = found else { return };
    let Some(values) = values.cloned().or_else(|| read_values(probe, &dir, &path)) else { return };
    let layer = Evaluation::new(probe, dir.clone(), &dir, &values).evaluate(&path, &real);

    if probe.mounts.is_empty() {
        candidate.unit.declared_at = Location::new(&path, 1);
    }
    candidate.included.clone_from(&layer.included);
    candidate.dependencies = dependencies(probe, &layer, &dir);
    candidate.is_excluded |= is_excluded(&layer);
    let binary = layer
        .attributes
        .get("terraform_binary")
        .and_then(Value::as_str)
        .and_then(|path| path.rsplit('/').next());
    let engine =
        [Engine::Terraform, Engine::Tofu].into_iter().find(|engine| binary == Some(engine.name()));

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
        candidate.give_var_files(
            probe,
            &mut variables,
            [auto_var_files(probe, root), auto_var_files(probe, &real_dir)].concat(),
        );
        generated_values(&layer).iter().for_each(|values| variables.give(values));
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
    if candidate.unit.has_unseen_code
        && let Some((inputs, at)) = layer.attributes.get("inputs").zip(layer.inputs_at.as_ref())
    {
        // Code that cannot be seen may read any path that it is given.
        record_paths(probe, inputs, "inputs", &[&dir], at);
    }
}

fn is_excluded(layer: &Layer) -> bool {
    let covers_plan =
        |action: &Value| matches!(action.as_str(), Some("all" | "all_except_output" | "plan"));
    let excludes = |section: &Section| {
        !section.may_be("if", false, false)
            && section
                .get("actions")
                .and_then(Value::as_items)
                .is_some_and(|actions| actions.iter().any(covers_plan))
    };
    layer.attributes.get("skip") == Some(&Value::Bool(true))
        || layer.section("exclude").is_some_and(excludes)
}

/// The local directories that `source` may name, and whether it may name remote code.
fn sources(probe: &Probe, terraform: Option<&Section>, dir: &RepoPath) -> (Vec<RepoPath>, bool) {
    let Some((source, at)) =
        terraform.and_then(|section| Some((section.get("source")?, &section.at)))
    else {
        return (Vec::new(), false);
    };
    let (mut dirs, may_be_remote) = module_dirs(probe, source, dir, at, is_local_source);
    for missing in dirs.iter_mut().filter(|dir| !probe.context.tree.exists(dir)) {
        // If `infra` was once a repository of its own, `/modules/vpc` is at `infra/modules/vpc`.
        let mut moved =
            dir.ancestors().skip(1).filter_map(|root| Some((root.join(missing.as_str())?, root)));
        if let Some((found, root)) = moved.find(|(moved, _)| probe.exists(moved, Some(at))) {
            let message = "sources that start at the repository root are found only from this directory, so they are taken from here";
            probe.report(
                Diagnostic::warning(Code::MissingModule, message)
                    .in_file(&root)
                    .remedy(format!("set `root: {root}` in tfripple.yaml")),
            );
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
        match &own {
            Some(own) => {
                locks.hidden = probe
                    .context
                    .tree
                    .resolve(&path)
                    .path
                    .filter(|real| real != own && probe.context.tree.exists(real))
            }
            None => {
                locks.effective =
                    probe.file(&path, InputRole::Lock, terraform.map(|section| &section.at))
            }
        }
    }
    locks.effective = own.or(locks.effective.take());
}
