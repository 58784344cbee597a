//! What names and Terragrunt's own functions mean in a configuration file.

use std::sync::Arc;

use super::layer::SharedConfig;
use super::scope::{Evaluation, FileScope};
use super::vocabulary;
use crate::discover::layout::TERRAGRUNT_FILES;
use crate::discover::reading::{
    Place, absolute, call_file_function, locate, record_paths, split_glob,
};
use crate::discover::terraform::read_var_file;
use crate::hcl::syntax::Reference;
use crate::hcl::{self, Budget, Fault, Outcome, Scope, Value};
use crate::model::{InputRole, Location, RepoPath};

impl Scope for FileScope<'_> {
    fn budget(&self) -> &Budget {
        self.session.probe.budget
    }

    fn lookup(&self, reference: &Reference) -> (Value, usize) {
        let whole = match (reference.root.as_str(), reference.field(0)) {
            ("local", Some(name)) => return (self.local(name), 1),
            (kind @ ("unit" | "stack"), Some(name)) => return (self.component(kind, name), 1),
            ("local", None) => {
                Value::object(self.definitions.keys().map(|name| (*name, self.local(name))))
            }
            ("include", _) => {
                let exposed = self.exposed.borrow();
                exposed.get("").cloned().unwrap_or_else(|| Value::Open(Arc::new(exposed.clone())))
            }
            ("feature", _) => Value::Open(Arc::new(self.session.features.borrow().clone())),
            ("values", _) => {
                self.session.used_unit.set(true);
                self.session.values.clone()
            }
            _ => Value::Unknown,
        };
        (whole, 0)
    }

    fn call(&self, name: &str, args: &[Value], line: u32) -> Option<Outcome> {
        call(self, name, args, &Location::new(self.real, line))
    }
}

fn call(scope: &FileScope, name: &str, args: &[Value], at: &Location) -> Option<Outcome> {
    let session = scope.session;
    let (probe, dir) = (session.probe, &session.dir);
    let repo_root = &probe.context.config.root;
    let with_include = |shape: &dyn Fn(&RepoPath) -> Value| {
        Value::one_of(include_dirs(scope, args.first()).iter().map(shape))
    };
    let commands = |names: &[&str]| Value::list(names.iter().map(Value::text));
    Some(Ok(match (name, args) {
        ("get_terragrunt_dir", _) => absolute(dir),
        ("get_original_terragrunt_dir" | "get_working_dir", _) => {
            session.used_unit.set(true);
            absolute(session.unit_dir)
        }
        ("get_repo_root", _) => absolute(repo_root),
        ("get_path_to_repo_root", _) => Value::text(repo_root.relative_to(dir)),
        ("get_path_from_repo_root", _) => Value::text(dir.relative_to(repo_root)),
        ("get_parent_terragrunt_dir", _) => with_include(&absolute),
        ("path_relative_to_include", _) => {
            with_include(&|include| Value::text(dir.relative_to(include)))
        }
        ("path_relative_from_include", _) => {
            with_include(&|include| Value::text(include.relative_to(dir)))
        }
        ("find_in_parent_folders", _) => return Some(find_in_parent_folders(session, args, at)),
        ("read_terragrunt_config", [path, default @ ..]) => {
            return Some(read_config(session, path, default.first(), at));
        }
        ("read_tfvars_file", [path]) => return Some(read_tfvars(session, path, at)),
        ("sops_decrypt_file", [path]) => {
            if !path.to_text().is_some_and(|path| path.starts_with('/')) {
                session.used_unit.set(true);
            }
            for base in [dir, session.unit_dir] {
                call_file_function(probe, scope, base, at, "filemd5", args);
            }
            Value::Unknown
        }
        ("mark_as_read", [path]) => {
            call_file_function(probe, scope, dir, at, "filemd5", args);
            path.clone()
        }
        ("mark_glob_as_read", [glob]) => mark_glob(scope, glob, at),
        ("run_cmd", _) => {
            args.iter().for_each(|arg| record_paths(probe, arg, "command", &[dir], at));
            Value::Unknown
        }
        ("get_env", [name, default @ ..]) => get_env(session, name, default.first()),
        ("get_terraform_commands_that_need_vars", _) => {
            commands(&["apply", "console", "destroy", "import", "plan", "push", "refresh"])
        }
        ("get_terraform_commands_that_need_input", _) => {
            commands(&["apply", "import", "init", "plan", "refresh"])
        }
        ("get_terraform_commands_that_need_locking", _) => {
            commands(&["apply", "destroy", "import", "plan", "refresh", "taint", "untaint"])
        }
        ("get_terraform_commands_that_need_parallelism", _) => {
            commands(&["apply", "plan", "destroy"])
        }
        _ => {
            let outcome = call_file_function(probe, scope, &scope.dir, at, name, args);
            if outcome.is_none() && !vocabulary::is_plain_function(name) {
                let what = format!("this call of `{name}`");
                vocabulary::widen(probe, &what, &Value::list(args.iter().cloned()), dir, at);
            }
            return outcome;
        }
    }))
}

/// Records the files that `glob` matches, and gives their absolute paths.
fn mark_glob(scope: &FileScope, glob: &Value, at: &Location) -> Value {
    let (probe, dir) = (scope.session.probe, &scope.session.dir);
    let text = glob.to_text().unwrap_or_default();
    let (start, rest) = split_glob(&text);
    // Here `**` spans directories wherever it stands, as in `**.yaml`.
    let is_exact = !rest.contains("**");
    let end = rest.rsplit('*').next().filter(|end| !end.contains(['/', '}', ']']));
    let widest = format!("**/*{}", end.unwrap_or_default());
    let args = [Value::text(start), Value::text(if is_exact { rest } else { &widest })];
    let names = call_file_function(probe, scope, dir, at, "fileset", &args).and_then(Result::ok);
    match (locate(dir, start), names.as_ref().and_then(Value::as_items)) {
        (Place::Inside(base), Some(names)) if is_exact => {
            Value::list(names.iter().filter_map(|name| Some(absolute(&base.join(name.as_str()?)?))))
        }
        _ => Value::Unknown,
    }
}

/// What the unit's `env` gives is certain. Any other variable may be set or not.
fn get_env(session: &Evaluation, name: &Value, default: Option<&Value>) -> Value {
    if let Some(name) = name.as_str() {
        let rules = &session.probe.context.config.units;
        if rules.iter().any(|rule| rule.env.contains_key(name)) {
            session.used_unit.set(true);
        }
        if let Some(text) = session.probe.env.get(name) {
            return Value::text(text);
        }
    }
    Value::one_of(default.cloned().into_iter().chain([Value::Unknown]))
}

/// The directories that "the include" may mean in this file.
fn include_dirs(scope: &FileScope, label: Option<&Value>) -> Vec<RepoPath> {
    if scope.is_included {
        return vec![scope.dir.clone()];
    }
    let includes = scope.include_dirs.borrow();
    let named = includes
        .iter()
        .filter(|(name, _)| label.and_then(Value::as_str).is_none_or(|label| name == label));
    let dirs: Vec<_> = named.map(|(_, dir)| dir.clone()).collect();
    if includes.is_empty() { vec![scope.session.dir.clone()] } else { dirs }
}

fn find_in_parent_folders(session: &Evaluation, args: &[Value], at: &Location) -> Outcome {
    let parents = || session.dir.ancestors().skip(1);
    let names = match args.first() {
        None => &TERRAGRUNT_FILES[..],
        Some(Value::String(name)) => &[&**name][..],
        Some(name) => {
            let name = name.to_text().ok_or(Fault::Invalid)?;
            let paths = parents()
                .filter_map(|dir| absolute(&dir).to_text())
                .map(|dir| Value::text(format!("{dir}/{name}")));
            return Ok(Value::one_of(paths.chain(args.get(1).cloned())));
        }
    };
    let mut paths = parents().flat_map(|dir| names.iter().filter_map(move |name| dir.join(name)));
    match paths.find(|path| session.probe.exists(path, Some(at))) {
        Some(found) => Ok(absolute(&found)),
        None => args.get(1).cloned().ok_or(Fault::Invalid),
    }
}

fn read_tfvars(session: &Evaluation, path: &Value, at: &Location) -> Outcome {
    let probe = session.probe;
    session.used_unit.set(true);
    let Some(path) = probe.known_path(path, session.unit_dir, at) else {
        return Ok(Value::Unknown);
    };
    let real = probe.file(&path, InputRole::Read, Some(at)).ok_or(Fault::Invalid)?;
    hcl::functions::call("jsonencode", &[read_var_file(probe, &real)], probe.budget)
        .unwrap_or(Ok(Value::Unknown))
}

fn read_config(
    session: &Evaluation,
    path: &Value,
    default: Option<&Value>,
    at: &Location,
) -> Outcome {
    let probe = session.probe;
    let Some(place) = probe.places(path, &session.dir, at).pop() else {
        return Err(Fault::Invalid);
    };
    let mut values = Vec::new();
    for mut path in probe.candidates(&place) {
        let real = probe.real(&path, Some(at));
        if real.is_some_and(|real| probe.context.tree.directory(&real).is_some()) {
            path = path.child(TERRAGRUNT_FILES[0]);
        }
        let is_config = matches!(place, Place::Inside(_)) || path.as_str().ends_with(".hcl");
        if let Some(real) = probe.file(&path, InputRole::Read, Some(at)).filter(|_| is_config) {
            let config = shared_config(session, &path, &real);
            probe.replay(&config.log);
            probe.budget.spend(config.log.inputs.len() + config.dependencies.len() * 10)?;
            session.borrowed.borrow_mut().extend_from_slice(&config.dependencies);
            values.push(config.value.clone());
        }
    }
    match place {
        Place::Inside(_) => values.pop().or(default.cloned()).ok_or(Fault::Invalid),
        _ if values.is_empty() => Ok(Value::Unknown),
        _ => Ok(Value::one_of(values.into_iter().chain(default.cloned()))),
    }
}

fn shared_config(outer: &Evaluation, path: &RepoPath, real: &RepoPath) -> Arc<SharedConfig> {
    let (cache, may_share) = (&outer.probe.context.shared_configs, outer.probe.mounts.is_empty());
    if let Some(config) = cache.get(path).filter(|_| may_share) {
        return config;
    }
    let probe = outer.probe.fork();
    let session = Evaluation::new(&probe, path.dir(), outer.unit_dir, outer.values);
    session.open_files.replace(outer.open_files.borrow().clone());
    let layer = session.evaluate(path, real);
    let used_unit = session.used_unit.get();
    let dependencies = layer.sections("dependency").chain(&layer.borrowed).cloned().collect();
    let config =
        Arc::new(SharedConfig { value: layer.to_value(), dependencies, log: probe.finish() });
    outer.used_unit.set(outer.used_unit.get() || used_unit);
    if may_share && !used_unit && !outer.probe.budget.is_exhausted() {
        cache.insert(path, config)
    } else {
        config
    }
}
