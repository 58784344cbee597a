//! A directory of Terraform code, evaluated as a root.

use std::sync::Arc;

use super::candidate::{Candidate, Evidence};
use super::layout::LOCK_FILE;
use super::reading::Probe;
use super::side_files::{self, SideFiles};
use super::state::Backend;
use super::terraform::{Module, VariableSources, auto_var_files, read_var_file, values_of_input};
use crate::model::{InputRole, Location};

pub fn examine(probe: &Probe, candidate: &mut Candidate, module: &Arc<Module>) {
    let dir = candidate.unit.dir.clone();
    probe.own(&dir, InputRole::Own, None);
    candidate.unit.locks.effective = probe.file(&dir.child(LOCK_FILE), InputRole::Lock, None);
    let backend_at = module.backend.as_ref().map(|backend| backend.at(backend.item.line));
    let first_file = module.files.first().map(|file| Location::new(&file.path, 1));
    candidate.unit.declared_at =
        backend_at.or(first_file).unwrap_or_else(|| Location::new(&dir, 1));
    candidate.choose_engine(probe, None, module);

    let automatic = auto_var_files(probe, &dir);
    let configures_provider = module.files.iter().any(|file| !file.code.provider_blocks.is_empty());
    let has_weak_sign =
        configures_provider || candidate.unit.locks.effective.is_some() || !automatic.is_empty();
    let mut variables = VariableSources::default();
    variables.give_environment(&candidate.unit.env, module);
    automatic.iter().for_each(|path| variables.give(&values_of_input(probe, path)));
    if candidate.unit.var_files.is_empty() {
        guess_variables(probe, candidate, module, &mut variables);
    }
    let backend = candidate.absorb(probe, (&dir, &dir), module, variables);
    candidate.note_relays(module, &[]);
    candidate.evidence = match &backend {
        Some(backend) if backend.config.is_empty() && !candidate.variant.has_side_backend => {
            Evidence::EmptyBackend
        }
        Some(_) => Evidence::Certain,
        None if has_weak_sign && candidate.has_resources => Evidence::Weak,
        // Its backend may be in the part that does not parse.
        None if !module.log.diagnostics.is_empty() => Evidence::Weak,
        None => Evidence::None,
    };
    candidate.set_state(probe, Some(backend.unwrap_or_else(Backend::local)));
}

/// Takes values from the var files that a wrapper script would pass.
fn guess_variables(
    probe: &Probe,
    candidate: &mut Candidate,
    module: &Module,
    variables: &mut VariableSources,
) {
    let dir = &candidate.unit.dir;
    let beside =
        SideFiles::of(probe, dir, module).likely_var_files(candidate.unit.variant.as_deref());
    let inherited = side_files::inherited_files(probe, dir);
    for path in beside.into_iter().chain(&inherited) {
        let values = probe.real(path, None).map(|real| read_var_file(probe, &real));
        let Some(fields) = values.as_ref().and_then(|values| values.as_fields()) else { continue };
        if fields.keys().any(|name| module.variables.contains_key(&**name)) {
            variables.guess(fields);
            // A root owns the files below it, but the top of the repository does not.
            if inherited.contains(path) || dir.is_root() {
                candidate.guessed_var_files.extend(probe.file(path, InputRole::VarFile, None));
            }
        }
    }
}
