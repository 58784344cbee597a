//! Holds each unit's effective lock to the providers that its code requires.

use std::collections::BTreeSet;

use super::lock_file::{Lock, LockFiles, other, registry, short_name};
use crate::config::Config;
use crate::diagnostic::{Code, Diagnostic, Severity, some_of};
use crate::discover::Discovery;
use crate::model::version;
use crate::model::{Engine, Location, ProviderNeed, RepoPath, Unit, Wrapper};

pub fn faults(discovery: &Discovery, locks: &LockFiles, config: &Config) -> Vec<Diagnostic> {
    let units = &discovery.units;
    if units.iter().all(|unit| unit.locks.effective.is_none()) {
        return no_locks_at_all(units).into_iter().collect();
    }
    // Such an `init` chooses versions anew, whatever the lock holds.
    let upgrades =
        config.plan.init_args.iter().any(|arg| matches!(&**arg, "-upgrade" | "-upgrade=true"));
    let of_unit = |unit: &Unit| {
        let mut found = Vec::new();
        if let Some((path, lock)) = locks.effective(unit) {
            found.extend(missing_entries(unit, path, lock));
            let pinned = unit.providers.iter().filter(|_| !upgrades);
            found.extend(pinned.filter_map(|need| outside_constraint(unit, need, path, lock)));
            found.extend(for_other_engine(unit, path, lock));
        } else if unit.locks.effective.is_none() {
            found.extend(no_lock(unit));
        }
        found.into_iter().map(|finding| finding.about(&unit.id)).collect::<Vec<_>>()
    };
    units.iter().flat_map(of_unit).collect()
}

/// The bare name of a provider that a remote root module may declare under another namespace.
fn guessed_name<'a>(unit: &Unit, need: &'a ProviderNeed) -> Option<&'a str> {
    need.source.strip_prefix("hashicorp/").filter(|_| unit.module.is_none())
}

fn names<'a>(units: impl IntoIterator<Item = &'a Unit>) -> String {
    let names = units.into_iter().flat_map(|unit| {
        let needs = unit.providers.iter();
        needs.map(|need| guessed_name(unit, need).unwrap_or(short_name(&need.source)))
    });
    some_of(names.collect::<BTreeSet<_>>())
}

/// A repository that commits no locks has made one decision, so it gets one finding.
fn no_locks_at_all(units: &[Unit]) -> Option<Diagnostic> {
    let floating: Vec<_> = units.iter().filter(|unit| !unit.providers.is_empty()).collect();
    let first = floating.first()?.providers.first()?;
    let providers = names(floating.iter().copied());
    let message = format!("no unit has a lock file, so nothing locks {providers}");
    let finding = Diagnostic::warning(Code::UnlockedProvider, message)
        .at(&first.at)
        .remedy("run `init` in each unit and commit .terraform.lock.hcl; git must not ignore it");
    Some(floating.iter().fold(finding, |finding, unit| finding.about(&unit.id)))
}

fn no_lock(unit: &Unit) -> Option<Diagnostic> {
    let first = unit.providers.first()?;
    let message = format!("there is no lock file, so nothing locks {}", names([unit]));
    let remedy = match &unit.module {
        Some(module) if *module != unit.dir && !unit.locks.copied_back => {
            format!("run `init` in {module} and commit its .terraform.lock.hcl")
        }
        _ => format!("run `{} init` in the unit and commit its .terraform.lock.hcl", unit.tool()),
    };
    Some(Diagnostic::warning(Code::UnlockedProvider, message).at(&first.at).remedy(remedy))
}

fn missing_entries(unit: &Unit, path: &RepoPath, lock: &Lock) -> Vec<Diagnostic> {
    let has_namesake =
        |name: &str| lock.pins.keys().any(|address| address.rsplit('/').next() == Some(name));
    let is_locked = |need: &ProviderNeed| {
        guessed_name(unit, need).is_some_and(has_namesake)
            || lock.pin_for(&need.source, unit.engine).is_some()
    };
    let mut missing: Vec<_> = unit.providers.iter().filter(|need| !is_locked(need)).collect();
    missing.sort_by_key(|need| (&need.source, need.generated));
    missing.dedup_by_key(|need| &need.source);
    let finding = |need: &ProviderNeed| {
        let source = &need.source;
        let remedy = if need.generated && path.dir() != unit.dir {
            "a `generate` block brings it in: add it to the module's `required_providers` and lock \
             it there, or keep a lock file with each unit"
                .to_owned()
        } else {
            format!("{}, and commit the lock file", run_at_lock(unit, path, "init"))
        };
        let message = format!("{source} is required and is not in {path}, so it is not locked");
        Diagnostic::warning(Code::UnlockedProvider, message).at(&need.at).remedy(remedy)
    };
    missing.into_iter().map(finding).collect()
}

fn outside_constraint(
    unit: &Unit,
    need: &ProviderNeed,
    path: &RepoPath,
    lock: &Lock,
) -> Option<Diagnostic> {
    let (pin, constraint) = (lock.pin_for(&need.source, unit.engine)?, need.constraint.as_ref()?);
    if version::satisfies(&pin.version, constraint)? {
        return None;
    }
    let message = format!(
        "{} is locked at {}, but {} asks for \"{constraint}\", so `init` fails",
        need.source, pin.version, need.at
    );
    let remedy = format!("{}, or change the constraint", run_at_lock(unit, path, "init -upgrade"));
    let finding = Diagnostic::error(Code::LockOutsideConstraint, message);
    Some(finding.at(&Location::new(path, pin.line)).remedy(remedy))
}

fn for_other_engine(unit: &Unit, path: &RepoPath, lock: &Lock) -> Option<Diagnostic> {
    let engine = unit.engine?;
    let (own, foreign) = (registry(engine), registry(other(engine)));
    let has_own = lock.pins.keys().any(|address| address.starts_with(own));
    // Code may name the other registry on purpose, and unseen code may too.
    let (_, pin) = lock.pins.iter().find(|(address, _)| {
        let name = short_name(address);
        let is_named = |source: &str| unit.providers.iter().any(|need| need.source == source);
        address.starts_with(foreign)
            && !lock.pins.contains_key(&format!("{own}/{name}"))
            && (is_named(name) || !has_own && !is_named(address))
    })?;
    let (severity, cause) = match engine {
        Engine::Terraform => (Severity::Error, "OpenTofu's, so Terraform ignores its versions"),
        Engine::Tofu => (Severity::Warning, "Terraform's, so OpenTofu drops its checksums"),
    };
    let remedy = format!(
        "{} and commit the lock file, or set `engine: {}` in tfripple.yaml",
        run_at_lock(unit, path, "init"),
        other(engine).name()
    );
    let finding =
        Diagnostic::new(severity, Code::LockForOtherEngine, format!("this lock file is {cause}"));
    Some(finding.at(&Location::new(path, pin.line)).remedy(remedy))
}

/// Says how to run `command` so that it rewrites the lock at `path`.
fn run_at_lock(unit: &Unit, path: &RepoPath, command: &str) -> String {
    let program = match unit.wrapper {
        Wrapper::Terragrunt if path.dir() == unit.dir => unit.tool(),
        _ => unit.engine.unwrap_or(Engine::Terraform).name(),
    };
    format!("run `{program} {command}` in {}", path.dir())
}
