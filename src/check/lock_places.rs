//! Lock files that hide one another, or lie where `locks` says that they should not.

use std::collections::HashSet;

use super::lock_file::LockFiles;
use crate::config::LockPlace;
use crate::diagnostic::{Code, Diagnostic, Severity, some_of};
use crate::discover::{LOCK_FILE, Side};
use crate::model::{InputRole, Location, RepoPath, Unit};

pub fn faults(side: Side, locks: &LockFiles) -> Vec<Diagnostic> {
    let units = &side.discovery.units;
    let unit_dirs: HashSet<_> = units.iter().map(|unit| &unit.dir).collect();
    let mut found = Vec::new();
    for unit in units {
        let misplaced = match side.config.locks {
            LockPlace::Module => kept_with_unit(unit),
            LockPlace::Unit => kept_with_module(unit, &unit_dirs),
            LockPlace::Any => None,
        };
        let both = shadowed(unit, locks, side.config.locks).into_iter().chain(misplaced);
        found.extend(both.map(|finding| finding.about(&unit.id)));
    }
    if side.config.locks != LockPlace::Any {
        found.extend(unused(side, locks));
    }
    found
}

fn shadowed(unit: &Unit, locks: &LockFiles, place: LockPlace) -> Option<Diagnostic> {
    let (path, own) = locks.effective(unit)?;
    let hidden_path = unit.locks.hidden.as_ref()?;
    let (own, hidden) = (own.by_name(unit.engine), locks.get(hidden_path)?.by_name(unit.engine));
    let differences = hidden.iter().filter_map(|(name, pin)| match own.get(name) {
        Some(mine) if mine.version == pin.version => None,
        Some(mine) => Some((mine.line, format!("{name} is {}, not {}", mine.version, pin.version))),
        None => Some((1, format!("{name} is unlocked, not {}", pin.version))),
    });
    let (lines, differences): (Vec<_>, Vec<_>) = differences.unzip();
    let (severity, line, effect) = match lines.first() {
        Some(line) => (Severity::Warning, *line, some_of(differences)),
        None if own.len() == hidden.len() => return None,
        None => (Severity::Note, 1, "an upgrade there will not reach this unit".into()),
    };
    let remedy = match place {
        LockPlace::Unit => format!("delete {hidden_path}"),
        LockPlace::Module => use_the_modules(unit),
        LockPlace::Any => format!("{}; or delete the module's lock", use_the_modules(unit)),
    };
    let message = format!("this lock file hides {hidden_path}, so {effect}");
    let finding = Diagnostic::new(severity, Code::ShadowedLock, message);
    Some(finding.at(&Location::new(path, line)).remedy(remedy))
}

fn use_the_modules(unit: &Unit) -> String {
    let verb =
        if unit.locks.hidden.is_some() { "delete this file" } else { "move it to the module" };
    if unit.locks.copied_back {
        format!("{verb}, and set `copy_terraform_lock_file = false` in the `terraform` block")
    } else {
        verb.into()
    }
}

/// A unit that is its own module, or whose module is remote, has nowhere else to keep its lock.
fn kept_with_unit(unit: &Unit) -> Option<Diagnostic> {
    let (path, module) = (unit.locks.effective.as_ref()?, unit.module.as_ref()?);
    (path.dir() != *module).then(|| {
        let message = format!("with `locks: module`, this lock file belongs in {module}");
        Diagnostic::error(Code::MisplacedLock, message).in_file(path).remedy(use_the_modules(unit))
    })
}

fn kept_with_module(unit: &Unit, unit_dirs: &HashSet<&RepoPath>) -> Option<Diagnostic> {
    let module = unit.module.as_ref().filter(|module| **module != unit.dir)?;
    let (path, remedy) = match (&unit.locks.effective, &unit.locks.hidden) {
        (Some(path), _) if path.dir() == *module && unit.locks.copied_back => {
            (path, "run `terragrunt init` in each unit, commit the copies, and delete this file")
        }
        (Some(path), _) if path.dir() == *module => {
            (path, "move it into each unit, and remove `copy_terraform_lock_file = false`")
        }
        (_, Some(path)) if !unit_dirs.contains(module) => (path, "delete it"),
        _ => return None,
    };
    let message = "with `locks: unit`, each unit has its own lock file, and a module has none";
    Some(Diagnostic::error(Code::MisplacedLock, message).in_file(path).remedy(remedy))
}

/// Locks in a child module, or in a directory above a unit or module, which `init` never sees.
fn unused(side: Side, locks: &LockFiles) -> Vec<Diagnostic> {
    let mut dirs = HashSet::new();
    for unit in &side.discovery.units {
        let modules = unit.inputs.iter().filter(|input| input.role == InputRole::Module);
        let starts = modules.map(|input| input.target.anchor()).chain([&unit.dir]);
        for start in starts {
            start.ancestors().all(|dir| dirs.insert(dir));
        }
    }
    let is_broken = |path: &RepoPath| locks.faults().iter().any(|f| f.path.as_ref() == Some(path));
    let dirs = dirs.into_iter().filter(|dir| !side.config.ignore.matches(dir.as_str()));
    let paths = dirs.map(|dir| dir.child(LOCK_FILE)).filter(|path| side.tree.is_file(path));
    let linked: HashSet<_> = (side.discovery.units.iter())
        .filter_map(|unit| side.tree.resolve(unit.locks.effective.as_ref()?).path)
        .collect();
    let is_unused =
        |path: &RepoPath| locks.get(path).is_none() && !is_broken(path) && !linked.contains(path);
    let finding = |path| {
        Diagnostic::warning(Code::MisplacedLock, "`init` reads this lock file for no unit")
            .in_file(&path)
            .remedy("delete it: only a lock in a unit, or in its root module, counts")
    };
    paths.filter(is_unused).map(finding).collect()
}
