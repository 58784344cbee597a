//! Faults of tfripple.yaml that show only when units are compared.

use rustc_hash::{FxHashMap, FxHashSet};

use super::linker::Linker;
use crate::diagnostic::{Code, Diagnostic, some_of};
use crate::model::{Unit, VariantSource};

/// The engine refuses a `-var` that the code does not declare. So a rule's variable goes only to
/// the units that declare it; where none does, it is likely a slip, and is left for the engine.
pub fn drop_undeclared_vars(linker: &Linker, units: &mut [Unit]) -> Vec<Diagnostic> {
    let mut declared = FxHashSet::default();
    for candidate in linker.all {
        let vars = candidate.variant.vars.iter();
        let taken = vars.filter(|(name, _)| !candidate.undeclared_vars.contains(name));
        declared.extend(taken.map(|(name, _)| name));
    }
    let mut diagnostics = Vec::new();
    for (candidate, unit) in linker.all.iter().zip(units).filter(|(it, _)| !it.is_excluded) {
        for name in &candidate.undeclared_vars {
            if declared.contains(name) {
                unit.vars.remove(name);
            } else if let Some(value) = candidate.variant.vars.get(name) {
                let message = format!("`vars` sets `{name}`, which none of these units declares");
                let error = Diagnostic::error(Code::UndeclaredVariable, message).at(&value.at);
                diagnostics.push(error.remedy("correct the name, or delete it").about(&unit.id));
            }
        }
    }
    diagnostics
}

/// Declared variants that write one state would each undo the other, so none runs. They may be of
/// two directories, as when a rule for both says `key={variant}.tfstate`.
pub fn refuse_variants_of_one_state(linker: &Linker, units: &mut [Unit]) -> Vec<Diagnostic> {
    let init_args = &linker.context.config.plan.init_args;
    if init_args.iter().any(|arg| arg.starts_with("-backend-config")) {
        return Vec::new();
    }
    let mut writers = FxHashMap::<_, Vec<usize>>::default();
    for (position, candidate) in linker.all.iter().enumerate() {
        let unit = &candidate.unit;
        let is_declared =
            matches!(unit.variant_source, VariantSource::Listed | VariantSource::Files(_));
        // Most `setup` programs only log in, so one is no reason to let this pass.
        let has_flags = unit.env.keys().any(|name| name.starts_with("TF_CLI_ARGS"));
        if is_declared
            && !has_flags
            && !candidate.is_excluded
            && unit.refusal.is_none()
            && let Some(state) = unit.state.as_ref().filter(|state| state.is_known())
        {
            writers.entry(state).or_default().push(position);
        }
    }
    let mut diagnostics = Vec::new();
    for (state, sharers) in writers.into_iter().filter(|(_, sharers)| sharers.len() > 1) {
        let ids = some_of(sharers.iter().map(|unit| &linker.unit(*unit).id));
        let message = format!("{ids} write one state, {state}, so none of them is run");
        let first = linker.unit(sharers[0]);
        let remedy = if sharers.iter().all(|unit| linker.unit(*unit).dir == first.dir) {
            "give their rule `workspace: \"{variant}\"`, or a `backend_config` with `{variant}` in it"
        } else {
            "put both `{dir}` and `{variant}` in the key that their `backend_config` gives"
        };
        let error =
            Diagnostic::error(Code::SharedState, message).at(&first.declared_at).remedy(remedy);
        for unit in sharers {
            units[unit].refusal = Some(error.to_string());
            diagnostics.push(error.clone().about(&units[unit].id));
        }
    }
    diagnostics
}
