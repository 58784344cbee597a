//! What names mean in one instance of a module.

use std::cell::Cell;
use std::sync::Arc;

use super::file::Declared;
use super::load::load_module;
use super::module::Module;
use super::sites::repeat_of;
use super::source::local_dir;
use super::variables::{VariableSources, with_optional_fields};
use crate::discover::reading::{Place, Probe, absolute, call_file_function, locate};
use crate::hcl::syntax::{Attribute, Block, Expr, Name, Reference};
use crate::hcl::{self, Bindings, Budget, Memo, Outcome, Scope, Value};
use crate::model::{Location, ModuleStep, RepoPath};

/// A root module, and what it is run with.
pub struct Root<'a> {
    /// The engine's working directory.
    pub dir: &'a RepoPath,
    /// The directory whose files Terragrunt copies over it; else the same.
    pub overlay: &'a RepoPath,
    pub module: &'a Arc<Module>,
    pub variant: Option<&'a str>,
    pub workspace: Option<&'a str>,
    pub is_tofu: bool,
    /// A `setup` program runs first, which may fetch modules.
    pub has_setup: bool,
    /// Terragrunt's `iam_role`.
    pub role: Option<&'a Value>,
    pub variables: &'a VariableSources,
}

/// What an evaluation takes a root variable to be, where no value is sure to be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Defaults,
    DefaultsAndSideFiles,
    SideFiles,
    /// As `DefaultsAndSideFiles`, but a default such as `""` or `[]` may stand for anything.
    NoPlaceholders,
    /// As `Defaults`, and a variable with no default holds the variant's name.
    VariantName,
}

/// One evaluation of a root module.
pub struct RootEvaluation<'a> {
    pub probe: &'a Probe<'a>,
    pub root: &'a Root<'a>,
    pub trust: Trust,
    pub used: Cell<Used>,
    /// References to resources, data sources and remote modules give their names.
    pub sees_names: bool,
}

/// The less certain values that an evaluation has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    pub default: bool,
    pub placeholder: bool,
    pub side_file: bool,
}

impl<'a> RootEvaluation<'a> {
    pub fn new(probe: &'a Probe<'a>, root: &'a Root<'a>, trust: Trust) -> Self {
        Self { probe, root, trust, used: Cell::default(), sees_names: false }
    }

    pub fn root_instance(&self) -> Instance<'_> {
        Instance::new(self, self.root.dir.clone(), self.root.module, None)
    }

    /// The unit's own file that Terragrunt copies to `path`, if there is one.
    fn copied_in(&self, path: &Value, at: &Location) -> Option<RepoPath> {
        let Root { dir, overlay, .. } = self.root;
        let Place::Inside(path) = locate(dir, path.as_str().filter(|_| dir != overlay)?) else {
            return None;
        };
        let own = overlay.child(path.below(dir).filter(|rest| !rest.is_empty())?);
        self.probe.exists(&own, Some(at)).then_some(own)
    }
}

/// The call that makes a module instance.
struct Caller<'a> {
    instance: &'a Instance<'a>,
    call: &'a Declared<Block>,
    repetition: &'a Repetition,
}

pub struct Instance<'a> {
    pub run: &'a RootEvaluation<'a>,
    pub dir: RepoPath,
    pub module: Arc<Module>,
    caller: Option<Caller<'a>>,
    locals: Memo,
    variables: Memo,
    outputs: Memo,
    pub(super) objects: Memo,
}

/// One instance of a block with `for_each` or `count`, or the only one of a block without.
#[derive(Default)]
pub struct Repetition {
    pub key: Option<String>,
    pub bindings: Vec<(Name, Value)>,
}

impl<'a> Instance<'a> {
    fn new(
        run: &'a RootEvaluation<'a>,
        dir: RepoPath,
        module: &Arc<Module>,
        caller: Option<Caller<'a>>,
    ) -> Self {
        let module = module.as_seen_by(run.root.is_tofu);
        Self {
            run,
            dir,
            module,
            caller,
            locals: Memo::default(),
            variables: Memo::default(),
            outputs: Memo::default(),
            objects: Memo::default(),
        }
    }

    /// Runs `visit` on one instance of the module in `dir`, which `call` names. Past the budget,
    /// that gives false.
    pub fn visit_child(
        &self,
        call: &Declared<Block>,
        repetition: &Repetition,
        dir: &RepoPath,
        module: &Arc<Module>,
        visit: impl FnOnce(&Instance) -> bool,
    ) -> bool {
        let caller = Caller { instance: self, call, repetition };
        let child = Instance::new(self.run, dir.clone(), module, Some(caller));
        let budget = self.run.probe.budget;
        budget.spend(20).is_ok() && budget.nested(|| Ok(visit(&child))) == Ok(true)
    }

    /// The calls that lead here, from the nearest up to the root module's.
    fn callers(&self) -> impl Iterator<Item = &Caller<'a>> {
        std::iter::successors(self.caller.as_ref(), |caller| caller.instance.caller.as_ref())
    }

    /// The calls that lead from the root module to this instance.
    pub fn steps(&self) -> Vec<ModuleStep> {
        let step = |caller: &Caller| ModuleStep {
            name: caller.call.item.name().to_owned(),
            key: caller.repetition.key.clone(),
        };
        let mut steps: Vec<_> = self.callers().map(step).collect();
        steps.reverse();
        steps
    }

    /// Whether a call of the module in `dir` from here would close a loop.
    pub fn is_within(&self, dir: &RepoPath) -> bool {
        self.dir == *dir || self.callers().any(|caller| caller.instance.dir == *dir)
    }

    /// The scope of the expressions in one of this module's files.
    pub fn scope<'s>(&'s self, file: &'s RepoPath) -> FileScope<'s> {
        FileScope { instance: self, file }
    }

    pub fn evaluate(&self, expr: &Expr, file: &RepoPath, bindings: &Bindings) -> Value {
        hcl::evaluate(expr, &self.scope(file), bindings)
    }

    pub fn repetitions(&self, repeat: Option<&Attribute>, file: &RepoPath) -> Vec<Repetition> {
        let Some(repeat) = repeat else { return vec![Repetition::default()] };
        let value = self.evaluate(&repeat.value, file, &[]);
        let pairs = value.alternatives().iter().flat_map(|value| match value.to_number() {
            Some(count) if self.run.probe.budget.spend(count as usize).is_ok() => (0..count as u32)
                .map(|index| (Value::Number(index.into()), Value::Unknown))
                .collect(),
            // A list becomes a set through its variable's type.
            _ => match value.as_items() {
                Some(items) => items.iter().map(|item| (item.clone(), item.clone())).collect(),
                None => value.entries().unwrap_or_else(|| vec![(Value::Unknown, Value::Unknown)]),
            },
        });
        let repetition = |(key, value): (Value, Value)| Repetition {
            key: key.to_text().filter(|_| !key.is_uncertain()).map(|key| key.to_string()),
            bindings: vec![match repeat.name.as_str() {
                "count" => ("count".into(), Value::object([("index", key)])),
                _ => ("each".into(), Value::object([("key", key), ("value", value)])),
            }],
        };
        pairs.map(repetition).collect()
    }

    fn local(&self, name: &str) -> Value {
        let Some(local) = self.module.locals.get(name) else { return Value::Unknown };
        self.locals
            .get(name, self.run.probe.budget, || self.evaluate(&local.item.value, &local.path, &[]))
    }

    fn variable(&self, name: &str) -> Value {
        self.variables.get(name, self.run.probe.budget, || {
            let declared = self.module.variables.get(name);
            let attribute = |name| declared.and_then(|variable| variable.item.body.attribute(name));
            let default =
                || Some(self.evaluate(&attribute("default")?.value, &declared?.path, &[]));
            let value = match &self.caller {
                Some(Caller { instance, call, repetition }) => {
                    let argument = call.item.body.attribute(name);
                    let given = argument
                        .map(|it| instance.evaluate(&it.value, &call.path, &repetition.bindings));
                    given.or_else(default).unwrap_or(Value::Unknown)
                }
                None => self.root_variable(name, default),
            };
            let is_optional = |expr: &Expr| expr.calls("optional");
            match (value, attribute("type").filter(|kind| kind.value.any(&is_optional))) {
                (Value::Null, _) if attribute("nullable").is_some() => {
                    Value::one_of(default().into_iter().chain([Value::Null]))
                }
                (value, Some(kind)) => {
                    with_optional_fields(&value, &kind.value, &self.scope(&self.dir))
                }
                (value, None) => value,
            }
        })
    }

    fn root_variable(&self, name: &str, default: impl Fn() -> Option<Value>) -> Value {
        let (run, sources) = (self.run, self.run.root.variables);
        let trusts_side_files = !matches!(run.trust, Trust::Defaults | Trust::VariantName);
        let guess = sources.guessed.get(name).filter(|_| trusts_side_files).cloned();
        let mut used = run.used.get();
        used.side_file |= guess.is_some();
        if let Some(given) = sources.given.get(name) {
            run.used.set(used);
            return Value::one_of(std::iter::once(given.clone()).chain(guess));
        }
        let default = default().filter(|_| run.trust != Trust::SideFiles);
        let is_placeholder = guess.is_none() && default.as_ref().is_some_and(is_placeholder);
        used.default |= default.is_some();
        used.placeholder |= is_placeholder;
        run.used.set(used);
        if run.trust == Trust::VariantName && default.is_none() {
            return run.root.variant.map_or(Value::Unknown, Value::text);
        }
        let is_open = sources.is_open || (is_placeholder && run.trust == Trust::NoPlaceholders);
        Value::one_of(default.into_iter().chain(guess).chain(is_open.then_some(Value::Unknown)))
    }

    pub(super) fn local_module(&self, call: &Block) -> Option<(RepoPath, Arc<Module>)> {
        let dir = local_dir(self.run.probe, &self.dir, call)?;
        let module = load_module(self.run.probe, &dir);
        Some((dir, module))
    }

    /// An output of a local module that is called once.
    fn output(&self, call: &str, name: &str) -> Option<Value> {
        let call = self.module.calls.get(call).filter(|call| repeat_of(&call.item).is_none())?;
        let (dir, module) = self.local_module(&call.item)?;
        let probe = self.run.probe;
        let output = module.outputs.get(name)?;
        let value = &output.item.body.attribute("value")?.value;
        Some(self.outputs.get(&format!("{}.{name}", call.item.name()), probe.budget, || {
            let caller = Caller { instance: self, call, repetition: &Repetition::default() };
            Instance::new(self.run, dir, &module, Some(caller)).evaluate(value, &output.path, &[])
        }))
    }
}

/// Whether a default only fills the place of a value that a pipeline gives.
fn is_placeholder(default: &Value) -> bool {
    *default == Value::Null || default.as_str() == Some("") || default.as_items() == Some(&[])
}

pub struct FileScope<'a> {
    instance: &'a Instance<'a>,
    file: &'a RepoPath,
}

impl Scope for FileScope<'_> {
    fn budget(&self) -> &Budget {
        self.instance.run.probe.budget
    }

    fn lookup(&self, reference: &Reference) -> (Value, usize) {
        let (instance, root) = (self.instance, self.instance.run.root);
        let may_be_named = !matches!(reference.root.as_str(), "local" | "var");
        if instance.run.sees_names
            && may_be_named
            && let Some(found) = instance.named(reference)
        {
            return found;
        }
        let value = match (reference.root.as_str(), reference.field(0)) {
            ("local", Some(name)) => instance.local(name),
            ("var", Some(name)) => instance.variable(name),
            ("path", Some("module")) => absolute(&instance.dir),
            ("path", Some("root" | "cwd")) => absolute(root.dir),
            ("terraform" | "tofu", Some("workspace")) => {
                root.workspace.map_or(Value::Unknown, Value::text)
            }
            ("module", Some(call)) => {
                let output = reference.field(1).and_then(|name| instance.output(call, name));
                return (output.unwrap_or(Value::Unknown), 2);
            }
            _ => Value::Unknown,
        };
        (value, 1)
    }

    fn call(&self, name: &str, args: &[Value], line: u32) -> Option<Outcome> {
        let run = self.instance.run;
        let at = Location::new(self.file, line);
        let path = args.first().filter(|_| name.contains("file"));
        let copied = path.and_then(|path| run.copied_in(path, &at));
        let copied = copied.map(|path| [&[absolute(&path)], &args[1..]].concat());
        let args = copied.as_deref().unwrap_or(args);
        call_file_function(run.probe, self, run.root.dir, &at, name, args)
    }
}
