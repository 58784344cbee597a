//! Traces one unit at one commit.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::code::Code;
use super::term::{Digest, Form, Term};
use super::terraform::{Root, SharedCall, trace_root};
use super::terragrunt::{Configuration, Session};
use super::tracer::{Program, Trace, Tracer};
use super::types::is_any;
use crate::discover::candidate::{Candidate, RootCall};
use crate::discover::layout::is_var_file;
use crate::discover::reading::{Cache, Probe, TreeContext};
use crate::discover::terraform::{load_module, read_var_file};
use crate::discover::terragrunt::AUTOINCLUDE_FILE;
use crate::hcl::syntax::Block;
use crate::hcl::{Budget, Fields, JsonKind, Value};
use crate::model::{Engine, RepoPath, UNKNOWN_PART, Wrapper};

/// The changed files among a unit's inputs.
#[derive(Default)]
pub struct ChangedFiles<'a> {
    /// Those that a function may read.
    pub read: Vec<&'a RepoPath>,
    /// Those that a provider or a program may be given by their path.
    pub packed: Vec<&'a RepoPath>,
    pub var_files: Vec<&'a RepoPath>,
}

/// One tree, and what the traces of its units share.
pub struct Tracing<'a> {
    pub context: TreeContext<'a>,
    pub modules: Cache<(RepoPath, bool), Arc<Code>>,
    pub calls: Cache<Digest, Arc<SharedCall>>,
    pub known: Cache<Digest, Term>,
}

impl Tracing<'_> {
    /// `None` where some of what the unit runs with cannot be followed.
    pub fn trace(&self, candidate: &Candidate, files: &ChangedFiles) -> Option<Trace> {
        let unit = &candidate.unit;
        if unit.broken || unit.stack.is_some() || candidate.roots.is_empty() {
            return None;
        }
        let budget = Budget::default();
        let probe = Probe::new(&self.context, &budget, &[]).with_env(&unit.env);
        if files.var_files.iter().any(|path| !is_followed(&probe, candidate, path)) {
            return None;
        }
        let contents = |paths: &[&RepoPath]| {
            let each = paths.iter().map(|path| Term::atom(path.as_str(), probe.content_id(path)));
            Term::opaque("files", &each.collect::<Vec<_>>())
        };
        let tracer = Tracer {
            probe: &probe,
            known: &self.known,
            any_read: contents(&files.read),
            any_packed: (!files.packed.is_empty()).then(|| contents(&files.packed)),
            trace: RefCell::default(),
            is_guarded: Cell::new(false),
        };
        if !unit.setup.is_empty() {
            tracer.note_program(Program::Command);
        }
        let configuration = match unit.wrapper {
            Wrapper::Terragrunt => Some(configure(&tracer, candidate)?),
            Wrapper::None => None,
        };
        for call in &candidate.roots {
            let variables = Variables {
                tracer: &tracer,
                candidate,
                call,
                configuration: configuration.as_ref(),
            };
            self.trace_call(&variables);
        }
        let trace = tracer.trace.into_inner();
        // Terraform would load other files in the place of OpenTofu's.
        let rests_on_engine = trace.code.iter().any(|path| path.file_name().contains(".tofu"));
        (!budget.is_exhausted() && (unit.engine.is_some() || !rests_on_engine)).then_some(trace)
    }

    fn trace_call(&self, variables: &Variables) {
        let Variables { tracer, candidate, call, configuration } = *variables;
        let (probe, unit) = (tracer.probe, &candidate.unit);
        let mut module = load_module(probe, &call.dir);
        if call.overlay != call.dir {
            module = module.overlaid(&load_module(probe, &call.overlay).files);
        }
        let is_tofu = unit.engine != Some(Engine::Terraform);
        // By its `if_exists`, a generated file may give way to one of the same name.
        let is_generated = |name| call.generated.iter().any(|file| file.name == name);
        let as_written =
            module.files.iter().any(|file| is_generated(&file.name)).then(|| module.clone());
        let texts = call.generated.iter().filter_map(|file| file.generated_text.as_deref());
        if texts.clone().any(has_unknown_code) {
            tracer.note_program(Program::Generated);
        }
        let texts: Vec<_> = texts.map(Term::text).collect();
        let root = Root {
            tracer,
            modules: &self.modules,
            calls: &self.calls,
            dir: &call.dir,
            overlay: &call.overlay,
            is_tofu,
            workspace: unit.workspace.as_deref(),
            generated: configuration
                .map(|it| Term::opaque("generated", texts.iter().chain([&it.settings])).sealed()),
            variable: &|block, default| variables.term(block, default),
        };
        for module in as_written.into_iter().chain([module.overlaid(&call.generated)]) {
            trace_root(&root, Code::new(probe, module.as_seen_by(is_tofu)));
        }
        if let Some(configuration) = configuration.filter(|_| unit.module.is_none()) {
            // A remote module may declare any variable, and may use any local.
            let given = Value::Object(Arc::new(call.variables.given.clone()));
            let given = Term::of(&given, &Term::null());
            let packed = tracer.any_packed.iter();
            let all =
                Term::opaque("inputs", [&configuration.inputs, &given].into_iter().chain(packed));
            tracer.add_effect("the inputs of its remote module".into(), all);
            tracer.trace.borrow_mut().code.clear();
        }
    }
}

/// Whether a changed var file reaches the unit only through values that are all known.
fn is_followed(probe: &Probe, candidate: &Candidate, path: &RepoPath) -> bool {
    let mut of_projects = candidate.variant.projects.iter().flat_map(|it| &it.var_files);
    let is_unpassed = of_projects.any(|it| it == path) && !candidate.unit.var_files.contains(path);
    let is_unsure = candidate.roots.iter().any(|call| call.variables.is_unsure);
    if is_unpassed || is_unsure || !is_var_file(path.as_str()) {
        return false;
    }
    let values = read_var_file(probe, path);
    // The engine refuses a name that comes twice.
    let written = probe.document(path, JsonKind::Values).body.attributes.len();
    is_exact(&values) && values.children().count() == written
}

/// Whether an unknown part of a generated text stands for code, and not just for part of a string.
fn has_unknown_code(text: &str) -> bool {
    text.match_indices(UNKNOWN_PART).any(|(at, _)| {
        let before = text[..at].rsplit('\n').next().unwrap_or_default();
        before.matches('"').count().is_multiple_of(2) || before.rfind("${") > before.rfind('}')
    })
}

fn is_exact(value: &Value) -> bool {
    !value.is_uncertain() && value.children().all(is_exact)
}

fn configure(tracer: &Tracer, candidate: &Candidate) -> Option<Configuration> {
    let unit = &candidate.unit;
    if tracer.probe.context.tree.entry(&unit.dir.child(AUTOINCLUDE_FILE)).is_some() {
        return None;
    }
    let sees_code = unit.module.is_some();
    let session = Session { tracer, unit_dir: &unit.dir, dir: &unit.dir, sees_code, depth: 0 };
    let configuration = session.trace(&unit.declared_at.path, false)?;
    tracer.add_effect("its Terragrunt settings".into(), configuration.settings.clone());
    let mut layers = vec![&configuration.inputs];
    while let Some(layer) = layers.pop() {
        if let Form::Layers { layers: inner, .. } = layer.form() {
            layers.extend(inner);
        }
        for (name, term) in layer.fields().into_iter().flatten() {
            tracer.add_value(format!("the input {name}"), term);
        }
    }
    Some(configuration)
}

/// Where the variables of a root module get their terms.
#[derive(Clone, Copy)]
struct Variables<'a> {
    tracer: &'a Tracer<'a>,
    candidate: &'a Candidate,
    call: &'a RootCall,
    configuration: Option<&'a Configuration>,
}

impl Variables<'_> {
    /// Only a value that the engine is sure to be given is looked into. A default is not, since
    /// `TF_VAR_` in the workflow may override it.
    fn term(&self, block: &Block, default: Option<&Term>) -> Term {
        let (name, sources) = (block.name(), &self.call.variables);
        let of = |values: &Fields| values.get(name).map(|value| Term::of(value, &Term::null()));
        let (given, guessed) = (of(&sources.given), of(&sources.guessed));
        let input = self.configuration.map(|it| it.inputs.at(&Term::text(name)));
        let input = input.filter(|input| !input.is_invalid());
        let exact = given.as_ref().and_then(Term::value).filter(|value| **value != Value::Null);
        // Terragrunt passes a text. With no type it stays one, and with `any` it is parsed as HCL.
        let kind = block.body.attribute("type").map(|kind| &kind.value);
        let arrives_as_it_is = |value: &Value| {
            let keeps_type =
                if value.as_str().is_some() { !kind.is_some_and(is_any) } else { kind.is_some() };
            input.as_ref().is_none_or(|input| input.value() == Some(value) && keeps_type)
        };
        if let Some(given) = given.as_ref().filter(|_| exact.is_some_and(arrives_as_it_is))
            && guessed.is_none()
            && !self.may_be_overridden()
        {
            return given.clone();
        }
        let from_dependency = input.as_ref().is_some_and(|it| it.sources().next().is_some());
        let dependencies =
            self.configuration.filter(|_| from_dependency).map(|it| &it.dependencies);
        let is_from_unknown_file =
            input.is_none() && sources.given.get(name).is_some_and(|it| !is_exact(it));
        let is_parsed = Term::flag(kind.is_some());
        let parts = [
            Some(&is_parsed),
            given.as_ref(),
            guessed.as_ref(),
            input.as_ref(),
            dependencies,
            default.filter(|_| exact.is_none()),
            is_from_unknown_file.then_some(&self.tracer.any_read),
        ];
        let parts = parts.map(|part| Term::opaque("source", part));
        let term = Term::opaque(&format!("variable {name}"), &parts);
        if default.is_none() && exact.is_none() {
            self.tracer.undeclared(&format!("a value for var.{name}"));
        }
        term
    }

    fn may_be_overridden(&self) -> bool {
        self.call.variables.is_open
            || self.call.variables.is_unsure
            || self.candidate.variant.has_unseen_settings()
            || self.tracer.probe.context.config.plan.args.iter().any(|arg| arg.starts_with("-var"))
    }
}
