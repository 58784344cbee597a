//! Evaluates one configuration file with its includes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::contents::contents;
use super::layer::{Autoinclude, Layer, Merge, Section, generated_dir};
use super::vocabulary;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::reading::{Place, Probe, absolute};
use crate::discover::terraform::{input_origins, output_uses};
use crate::hcl::syntax::{Attribute, Block, Body, Expr, Name};
use crate::hcl::{self, Fields, JsonKind, Memo, Value};
use crate::model::{InputRole, Location, RepoPath};

/// How deeply configuration files may include and read one another.
const MAX_FILE_DEPTH: usize = 32;

/// What the files of one evaluation share.
pub struct Evaluation<'a> {
    pub probe: &'a Probe<'a>,
    /// What `get_terragrunt_dir()` gives.
    pub dir: RepoPath,
    /// The directory of the unit for which all this is evaluated.
    pub unit_dir: &'a RepoPath,
    pub values: &'a Value,
    /// The files being evaluated, outermost first.
    pub open_files: RefCell<Vec<RepoPath>>,
    /// The result holds for this unit only.
    pub used_unit: Cell<bool>,
    pub features: RefCell<Fields>,
    pub borrowed: RefCell<Vec<Section>>,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        probe: &'a Probe<'a>,
        dir: RepoPath,
        unit_dir: &'a RepoPath,
        values: &'a Value,
    ) -> Self {
        Self {
            probe,
            dir,
            unit_dir,
            values,
            open_files: RefCell::default(),
            used_unit: Cell::new(false),
            features: RefCell::default(),
            borrowed: RefCell::default(),
        }
    }

    /// Evaluates the file that the unit sees at `path` and that is really at `real`.
    pub fn evaluate(&self, path: &RepoPath, real: &RepoPath) -> Layer {
        let mut layer = self.evaluate_file(path, real, false);
        layer.borrowed.append(&mut self.borrowed.borrow_mut());
        layer
    }

    fn evaluate_file(&self, path: &RepoPath, real: &RepoPath, is_included: bool) -> Layer {
        if self.open_files.borrow().len() >= MAX_FILE_DEPTH {
            self.probe.budget.exhaust();
        }
        if self.open_files.borrow().contains(path) || self.probe.budget.spend(100).is_err() {
            self.used_unit.set(true);
            return Layer { is_incomplete: true, ..Layer::default() };
        }
        let document = self.probe.document(real, JsonKind::Code);
        self.probe.report_syntax(real, document.error.as_ref());
        let scope = FileScope::new(self, path, real, &document.body, is_included);
        self.open_files.borrow_mut().push(path.clone());
        let layer = scope.layer();
        self.open_files.borrow_mut().pop();
        layer
    }
}

/// Calls a function as a file would, given its path, whether it is included, and its `include_dirs`.
pub fn call_in_file(
    session: &Evaluation,
    (path, is_included, include_dirs): (&RepoPath, bool, Vec<(Name, RepoPath)>),
    name: &str,
    args: &[Value],
) -> Option<Value> {
    let body = Body::default();
    let scope = FileScope::new(session, path, path, &body, is_included);
    scope.include_dirs.replace(include_dirs);
    hcl::Scope::call(&scope, name, args, 1)?.ok()
}

pub struct FileScope<'a> {
    pub session: &'a Evaluation<'a>,
    /// The directory of this file, as the unit sees it.
    pub dir: RepoPath,
    pub real: &'a RepoPath,
    body: &'a Body,
    pub is_included: bool,
    pub definitions: BTreeMap<&'a str, &'a Attribute>,
    locals: Memo,
    /// Each include's label, and the directory of the file that it names.
    pub include_dirs: RefCell<Vec<(Name, RepoPath)>>,
    pub exposed: RefCell<Fields>,
}

impl<'a> FileScope<'a> {
    fn new(
        session: &'a Evaluation<'a>,
        path: &RepoPath,
        real: &'a RepoPath,
        body: &'a Body,
        is_included: bool,
    ) -> Self {
        Self {
            session,
            dir: path.dir(),
            real,
            body,
            is_included,
            definitions: body.locals(),
            locals: Memo::default(),
            include_dirs: RefCell::default(),
            exposed: RefCell::default(),
        }
    }

    fn at(&self, line: u32) -> Location {
        Location::new(self.real, line)
    }

    fn value(&self, expr: &Expr) -> Value {
        hcl::evaluate(expr, self, &[])
    }

    pub fn local(&self, name: &str) -> Value {
        let Some(local) = self.definitions.get(name) else { return Value::Unknown };
        self.locals.get(name, self.session.probe.budget, || self.value(&local.value))
    }

    fn layer(&self) -> Layer {
        for feature in self.body.blocks_of("feature") {
            if let Some(default) = feature.body.attribute("default") {
                let value = Value::object([("value", self.value(&default.value))]);
                self.session.features.borrow_mut().entry(feature.name().into()).or_insert(value);
            }
        }
        let parents: Vec<_> =
            self.body.blocks_of("include").map(|include| self.include(include)).collect();
        let locals = self.definitions.keys().map(|name| ((*name).into(), self.local(name)));
        let mut layer = Layer { locals: locals.collect(), ..self.layer_of(self.body) };
        layer.is_incomplete |= self.has_unknown_names("", self.body);
        if let Some(local) = self.definitions.get("extra_atlantis_dependencies") {
            layer.extra_dependencies.push((self.local(&local.name), self.at(local.line)));
        }
        if !self.session.borrowed.borrow().is_empty() {
            self.body.each_attribute(&mut |attribute| {
                layer.reads_through |= attribute.value.any(&reaches_outputs)
            });
        }
        // Of several includes, the later wins.
        for (parent, merge) in parents.into_iter().rev() {
            layer.inherit(parent, merge);
        }
        layer
    }

    /// The attributes and sections of the file's own body, or of an `autoinclude` in it.
    fn layer_of(&self, body: &Body) -> Layer {
        let uses = output_uses(body).into_iter().map(|used| (self.real.clone(), used));
        let mut layer = Layer { uses: uses.collect(), ..Layer::default() };
        if let Some(inputs) = body.attribute("inputs") {
            layer.input_origins = input_origins(&inputs.value);
        }
        for Attribute { name, line, value } in &body.attributes {
            let value = self.value(value);
            let section = |label: &str, value: &Value| {
                Some(self.section(name, label, value.as_fields()?.clone(), *line))
            };
            match name.as_str() {
                "remote_state" => layer.sections.extend(section("", &value)),
                "generate" => {
                    let labelled = value.as_fields().into_iter().flatten();
                    layer.sections.extend(labelled.filter_map(|(label, it)| section(label, it)));
                }
                name => {
                    layer.attributes.insert(name.into(), value);
                    layer.attribute_places.insert(name.into(), self.at(*line));
                }
            }
        }
        let is_section =
            |it: &&Block| !matches!(it.kind.as_str(), "locals" | "include" | "feature");
        for block in body.blocks.iter().filter(is_section) {
            layer.sections.push(self.section_of(block));
            if block.kind == "terraform" {
                layer.sections.extend(block.body.blocks.iter().map(|it| self.section_of(it)));
            }
        }
        layer
    }

    /// Widens for each unknown name in `body`, which is that of a block of this `kind`.
    fn has_unknown_names(&self, kind: &str, body: &Body) -> bool {
        let Some(known) = vocabulary::names_in(kind) else { return false };
        let mut has_unknown = false;
        let mut widen = |what: String, value: Value, line| {
            vocabulary::widen(self.session.probe, &what, &value, &self.session.dir, &self.at(line));
            has_unknown = true;
        };
        for unknown in body.attributes.iter().filter(|it| !vocabulary::has(known, &it.name)) {
            let value = self.value(&unknown.value);
            widen(format!("the attribute `{}`", unknown.name), value, unknown.line);
        }
        for unknown in body.blocks.iter().filter(|it| !vocabulary::has(known, &it.kind)) {
            let mut values = Vec::new();
            unknown.body.each_attribute(&mut |attribute| values.push(self.value(&attribute.value)));
            widen(format!("the block `{}`", unknown.kind), Value::list(values), unknown.line);
        }
        for block in &body.blocks {
            has_unknown |= self.has_unknown_names(&block.kind, &block.body);
        }
        has_unknown
    }

    /// `unit.NAME` or `stack.NAME`, for a block of this stack file.
    pub fn component(&self, kind: &str, name: &str) -> Value {
        let Some(block) = self.body.blocks_of(kind).find(|block| block.name() == name) else {
            return Value::Unknown;
        };
        // A path may refer to another, or to itself.
        self.locals.get(&format!("{kind}.{name}"), self.session.probe.budget, || {
            let placing = ["path", "no_dot_terragrunt_stack"].iter();
            let field = |name: &&str| {
                Some(((*name).into(), self.value(&block.body.attribute(name)?.value)))
            };
            let section = self.section(kind, name, placing.filter_map(field).collect(), block.line);
            let dir = generated_dir(&section, &self.session.dir);
            Value::object([("path", dir.map_or(Value::Unknown, |dir| absolute(&dir)))])
        })
    }

    fn section_of(&self, block: &Block) -> Section {
        let key =
            ["source", "config_path", "paths"].iter().find_map(|name| block.body.attribute(name));
        let fields = hcl::evaluate_attributes(&block.body, |_| true, self, &[]);
        let autoinclude =
            block.body.blocks_of("autoinclude").next().map(|Block { body, .. }| {
                let contents = contents(body, self);
                Arc::new(Autoinclude { layer: self.layer_of(body), contents })
            });
        let line = key.map_or(block.line, |key| key.line);
        Section { autoinclude, ..self.section(&block.kind, block.name(), fields, line) }
    }

    fn section(&self, kind: &str, label: &str, fields: Fields, line: u32) -> Section {
        let (at, base) = (self.at(line), self.session.dir.clone());
        Section { kind: kind.into(), label: label.into(), fields, at, base, autoinclude: None }
    }

    fn include(&self, block: &Block) -> (Layer, Merge) {
        let (session, probe) = (self.session, self.session.probe);
        let setting = |name| block.body.attribute(name).map(|setting| self.value(&setting.value));
        let at = self.at(block.body.attribute("path").map_or(block.line, |path| path.line));
        let mut alternatives = Vec::new();
        for place in probe.places(&setting("path").unwrap_or(Value::Unknown), &session.dir, &at) {
            for path in probe.candidates(&place) {
                if let Some(real) = probe.file(&path, InputRole::Include, Some(&at)) {
                    self.include_dirs.borrow_mut().push((block.name().into(), path.dir()));
                    let mut layer = session.evaluate_file(&path, &real, true);
                    if matches!(place, Place::Inside(_)) {
                        layer.included.push(real);
                    }
                    alternatives.push(layer);
                }
            }
        }
        let parent = alternatives.into_iter().reduce(|mut either, other| {
            either.inherit(other, Merge::Either);
            either
        });
        let Some(mut parent) = parent else {
            let diagnostic = Diagnostic::error(
                Code::MissingInclude,
                "the included file is not found in the repository, so its inputs and edges are not seen",
            );
            probe.report(diagnostic.at(&at).remedy("correct the path, commit the file, or set `root` in tfripple.yaml if `get_repo_root()` points too high"));
            return (Layer { is_incomplete: true, ..Layer::default() }, Merge::Shallow);
        };
        // `skip` is not inherited: it leaves out only the file that says it.
        parent.attributes.remove("skip");
        let is_exposed = setting("expose").is_some_and(|expose| expose.truth() != Ok(Some(false)));
        if is_exposed {
            self.exposed.borrow_mut().insert(block.name().into(), parent.to_value());
        }
        match setting("merge_strategy").as_ref().and_then(Value::as_str) {
            Some("no_merge") => {
                parent.attributes.clear();
                parent.sections.retain(|section| is_exposed && section.kind == "dependency");
                (parent, Merge::Shallow)
            }
            Some("deep") => (parent, Merge::Deep),
            _ => (parent, Merge::Shallow),
        }
    }
}

/// Whether `expr` steps into the parts of a read configuration that may hold outputs.
fn reaches_outputs(expr: &Expr) -> bool {
    let steps = match expr {
        Expr::Reference(reference) => &reference.steps,
        Expr::Traversal(_, steps) => steps,
        _ => return false,
    };
    steps.iter().any(|step| matches!(step.as_field(), Some("dependency" | "inputs")))
}
