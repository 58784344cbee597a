//! Traces a Terragrunt configuration, with the files that it includes and reads.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::expression::{Scope, trace, trace_body};
use super::functions::{call_file_function, files_at};
use super::term::Term;
use super::tracer::{Memo, Program, Tracer};
use crate::discover::layout::{TERRAGRUNT_FILES, is_code};
use crate::discover::terraform::read_var_file;
use crate::discover::terragrunt::{Evaluation, call_in_file};
use crate::hcl::syntax::{Attribute, Block, Name, Reference};
use crate::hcl::{self, JsonKind, Value};
use crate::model::RepoPath;

/// How deeply files may include and read one another.
const MAX_DEPTH: usize = 32;

/// One file, with what it includes.
#[derive(Clone)]
pub struct Configuration {
    pub inputs: Term,
    /// All but its locals and inputs.
    pub settings: Term,
    pub dependencies: Term,
    locals: Term,
}

impl Configuration {
    /// What `read_terragrunt_config` or an exposed include gives.
    fn as_term(&self) -> Term {
        // A stack file gives its locals as `local`.
        let known = [("local", &self.locals), ("locals", &self.locals), ("inputs", &self.inputs)];
        let known = known.map(|(name, term)| (name.into(), term.clone()));
        Term::merged(vec![self.settings.clone(), Term::object(known.into())], false)
    }
}

/// What the files of one evaluation share.
#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub tracer: &'a Tracer<'a>,
    pub unit_dir: &'a RepoPath,
    /// What `get_terragrunt_dir()` gives.
    pub dir: &'a RepoPath,
    /// Generated code is traced with the module, so the text that it has does not count.
    pub sees_code: bool,
    pub depth: usize,
}

impl Session<'_> {
    /// `None` when a file does not parse, or an include is not known.
    pub fn trace(self, path: &RepoPath, is_included: bool) -> Option<Configuration> {
        let probe = self.tracer.probe;
        let real = probe.real(path, None).filter(|_| self.depth < MAX_DEPTH)?;
        let document =
            Some(probe.document(&real, JsonKind::Code)).filter(|it| it.error.is_none())?;
        probe.budget.spend(100).ok()?;
        let body = &document.body;
        let scope = FileScope {
            session: Session { depth: self.depth + 1, ..self },
            path,
            real: &real,
            is_included,
            definitions: body.locals(),
            memo: Memo::default(),
            includes: RefCell::default(),
        };
        let (mut settings, mut dependencies) = (Vec::new(), Vec::new());
        let mut inherited = Vec::new();
        for block in body.blocks_of("include") {
            let (parent, strategy) = scope.include(block)?;
            settings.push(parent.settings);
            dependencies.push(parent.dependencies);
            if strategy.as_str() != Some("no_merge") {
                inherited.push((parent.inputs, strategy.as_str() != Some("shallow")));
            }
        }
        for block in body.blocks.iter().filter(|block| block.kind != "locals") {
            let term = scope.block(block);
            dependencies.extend(Some(term.clone()).filter(|_| block.kind == "dependency"));
            settings.push(term);
        }
        let is_setting = |name: &str| name != "inputs" && body.attribute(name).is_some();
        settings.push(trace_body(body, &scope, &is_setting));
        let own = body.attribute("inputs").map(|inputs| trace(&inputs.value, &scope));
        let mut inputs = own.unwrap_or_else(|| Term::object(BTreeMap::new()));
        for (parent, is_deep) in inherited.into_iter().rev() {
            inputs = Term::merged(vec![parent, inputs], is_deep);
        }
        Some(Configuration {
            inputs,
            settings: Term::opaque("settings", &settings),
            dependencies: Term::opaque("dependencies", &dependencies).sealed(),
            locals: scope.locals(),
        })
    }
}

struct FileScope<'a> {
    session: Session<'a>,
    path: &'a RepoPath,
    real: &'a RepoPath,
    is_included: bool,
    definitions: BTreeMap<&'a str, &'a Attribute>,
    memo: Memo,
    /// Each include's label, directory and configuration.
    includes: RefCell<Vec<(Name, RepoPath, Configuration)>>,
}

impl FileScope<'_> {
    fn local(&self, name: &str) -> Term {
        let tracer = self.session.tracer;
        let Some(local) = self.definitions.get(name) else { return tracer.undeclared(name) };
        self.memo.get(tracer, name, || trace(&local.value, self))
    }

    fn locals(&self) -> Term {
        let locals = self.definitions.keys().map(|name| {
            let term = self.local(name);
            self.session.tracer.add_value(format!("local.{name} in {}", self.real), &term);
            ((*name).into(), term)
        });
        Term::object(locals.collect())
    }

    /// The included configuration, and its `merge_strategy`.
    fn include(&self, block: &Block) -> Option<(Configuration, Term)> {
        let argument = |name| block.body.attribute(name).map(|it| trace(&it.value, self));
        let found = files_at(self.session.tracer, &argument("path")?, &[self.session.dir])?;
        let parent = self.session.trace(found.first()?, true)?;
        self.includes.borrow_mut().push((block.name().into(), found[0].dir(), parent.clone()));
        Some((parent, argument("merge_strategy").unwrap_or_else(|| Term::text("shallow"))))
    }

    fn block(&self, block: &Block) -> Term {
        let tracer = self.session.tracer;
        let is_hook = |name: &str| name.ends_with("_hook");
        if block.body.blocks.iter().any(|it| is_hook(&it.kind))
            || block.body.attributes.iter().any(|it| is_hook(&it.name))
        {
            tracer.note_program(Program::Hook);
        }
        let text = |name| {
            let term = trace(&block.body.attribute(name)?.value, self);
            term.as_str().filter(|_| !term.is_approximate()).map(str::to_owned)
        };
        let mut is_traced_as_code = false;
        if block.kind == "generate" {
            match text("path") {
                Some(path) => {
                    let path = path.trim_start_matches("./");
                    let is_seen = is_code(path) && !path.contains('/');
                    is_traced_as_code = is_seen && text("contents").is_some();
                    if is_code(path.rsplit('/').next().unwrap_or(path)) && !is_seen {
                        tracer.note_program(Program::Generated);
                    }
                }
                None => tracer.note_program(Program::Generated),
            }
        }
        let is_traced_as_code = is_traced_as_code && self.session.sees_code;
        let body = trace_body(&block.body, self, &|name| !is_traced_as_code || name != "contents");
        let term = Term::opaque(&format!("block {} {}", block.kind, block.name()), [&body]);
        if block.kind == "dependency" { term.drawing_on(block.name()) } else { term }
    }

    fn read_config(&self, args: &[Term]) -> Option<Term> {
        let (tracer, path) = (self.session.tracer, args.first()?);
        let within = Term::text(&format!("{}/{}", path.as_str()?, TERRAGRUNT_FILES[0]));
        let find = |path| files_at(tracer, path, &[self.session.dir])?.pop();
        let Some(path) = find(path).or_else(|| find(&within)) else {
            return Some(Term::opaque("absent", args));
        };
        let session = Session { dir: &path.dir(), sees_code: false, ..self.session };
        match tracer.guarding(false, || session.trace(&path, false)) {
            Some(configuration) => Some(configuration.as_term()),
            None => Some(tracer.doubt(Term::opaque("unread", [&tracer.any_read]))),
        }
    }

    fn read_tfvars(&self, path: &Term) -> Option<Term> {
        let (tracer, probe) = (self.session.tracer, self.session.tracer.probe);
        let real = probe.real(&files_at(tracer, path, &[self.session.unit_dir])?.pop()?, None)?;
        let text = hcl::functions::call("jsonencode", &[read_var_file(probe, &real)], probe.budget);
        Some(Term::text(text?.ok()?.as_str()?))
    }

    /// What detection makes of a function that gives a path.
    fn path_function(&self, name: &str, args: &[Term]) -> Option<Term> {
        let Session { tracer, dir, unit_dir, .. } = self.session;
        let args: Vec<_> = args.iter().map(|arg| arg.value().cloned()).collect::<Option<_>>()?;
        let includes = self.includes.borrow();
        let includes = includes.iter().map(|(label, dir, _)| (label.clone(), dir.clone()));
        let session = Evaluation::new(tracer.probe, dir.clone(), unit_dir, &Value::Unknown);
        let file = (self.path, self.is_included, includes.collect());
        Some(Term::text(call_in_file(&session, file, name, &args)?.as_str()?))
    }
}

impl Scope for FileScope<'_> {
    fn tracer(&self) -> &Tracer<'_> {
        self.session.tracer
    }

    fn origin(&self) -> Term {
        self.session.tracer.content(self.real)
    }

    fn lookup(&self, reference: &Reference) -> (Term, usize) {
        let tracer = self.session.tracer;
        let term = match (reference.root.as_str(), reference.field(0)) {
            ("local", Some(name)) => return (self.local(name), 1),
            ("local", None) => self.locals(),
            ("include", _) => {
                let includes = self.includes.borrow();
                let all =
                    includes.iter().map(|(label, _, it)| (label.as_str().into(), it.as_term()));
                let all: BTreeMap<_, _> = all.collect();
                all.get("").cloned().unwrap_or_else(|| Term::object(all))
            }
            ("dependency", Some(_)) if reference.field(1) == Some("inputs") => {
                Term::opaque("inputs of a dependency", [&tracer.any_read])
            }
            // Their blocks are among the settings.
            ("dependency", label) => Term::atom("dependency", "").drawing_on(label.unwrap_or("")),
            ("feature", _) => Term::atom("feature", ""),
            ("values", _) => Term::opaque("values", [&tracer.any_read]),
            (word, _) => tracer.undeclared(word),
        };
        (term, 0)
    }

    fn call(&self, name: &str, args: &[Term]) -> Option<Term> {
        let Session { tracer, dir, unit_dir, .. } = self.session;
        let as_written = || Term::call(name, args);
        let any_file = || Term::call(name, args.iter().chain([&tracer.any_read]));
        let own_dir = self.path.dir();
        let find = |path: &Term| {
            let mut found = files_at(tracer, path, &[&own_dir, dir, unit_dir])?;
            found.sort();
            found.dedup();
            Some(found)
        };
        Some(match name {
            "read_terragrunt_config" => self.read_config(args).unwrap_or_else(any_file),
            "read_tfvars_file" => {
                args.first().and_then(|it| self.read_tfvars(it)).unwrap_or_else(any_file)
            }
            "run_cmd" => {
                tracer.note_program(Program::Command);
                let command = any_file();
                tracer.add_effect("a run_cmd".into(), command.clone());
                command
            }
            "mark_as_read" => {
                let content = call_file_function(tracer, "filemd5", args, &find)?;
                tracer.add_effect("a file that is marked as read".into(), content);
                args.first()?.clone()
            }
            "get_env" => {
                let given = args.first().and_then(|name| tracer.probe.env.get(name.as_str()?));
                given.map_or_else(as_written, |text| Term::text(text))
            }
            "get_working_dir" => as_written(),
            _ if ["get_", "path_relative_", "find_in_"].iter().any(|it| name.starts_with(it)) => {
                let unknown =
                    || Term::opaque(name, args.iter().chain([&Term::text(self.path.as_str())]));
                self.path_function(name, args).unwrap_or_else(unknown)
            }
            _ => return call_file_function(tracer, name, args, &find),
        })
    }
}
