//! A directory evaluated as if it were a unit. Whether it is one depends on the others.

use std::sync::Arc;

use super::names::Names;
use super::reading::{Log, Probe};
use super::state::Backend;
use super::terraform::{
    Module, ModuleFile, Origin, OutputUse, Root, StateReader, VariableSources, analyse, find_names,
    read_var_file, values_of_input,
};
use super::terragrunt::DependencyBlock;
use super::variants::Variant;
use super::versions;
use crate::diagnostic::{Code, Diagnostic};
use crate::hcl::Value;
use crate::hcl::syntax::Name;
use crate::model::{
    BackendSetting, Engine, InputRole, Location, MatchRule, RepoPath, StateAddress, Target,
    UNKNOWN_PART, Unit, VersionPin, Wrapper,
};

/// How strongly a directory's own files say that it is a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    #[default]
    None,
    /// A terragrunt.hcl with no code to run.
    Codeless,
    /// A provider block, a lock file or a var file; or code that does not parse.
    Weak,
    /// A backend that has no settings.
    EmptyBackend,
    Certain,
}

/// How a unit runs one root module: enough to evaluate it again.
#[derive(Clone, Debug)]
pub struct RootCall {
    pub dir: RepoPath,
    /// See `Root::overlay`.
    pub overlay: RepoPath,
    pub generated: Vec<ModuleFile>,
    pub variables: VariableSources,
}

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// All but its edges.
    pub unit: Unit,
    pub variant: Variant,
    pub evidence: Evidence,
    pub is_excluded: bool,
    /// Its Terragrunt `exclude` block may take its dependencies with it.
    pub may_exclude_dependencies: bool,
    pub has_resources: bool,
    pub called: Vec<RepoPath>,
    /// The directories that Terragrunt copies for it.
    pub sourced: Vec<RepoPath>,
    pub included: Vec<RepoPath>,
    pub dependencies: Vec<DependencyBlock>,
    pub readers: Vec<StateReader>,
    pub retried_readers: Vec<StateReader>,
    /// See `Analysis::readers_by_variant`.
    pub readers_by_variant: Vec<StateReader>,
    pub names: Names,
    /// Terragrunt's `iam_role`.
    pub role: Option<Value>,
    /// There are several where its source has alternatives.
    pub roots: Vec<RootCall>,
    /// A plain root's variables that neither a passed var file nor `vars` sets.
    pub open_variables: Vec<Name>,
    /// Var files that are inputs only because a wrapper script may pass them.
    pub guessed_var_files: Vec<RepoPath>,
    /// The names in `vars` that its root module does not declare.
    pub undeclared_vars: Vec<String>,
    /// Its outputs that pass on what it reads from other states.
    pub relays: Vec<(Name, OutputUse)>,
    /// The addresses that it writes, or may write.
    pub writes: Vec<(StateAddress, MatchRule)>,
    /// Its addresses in workspaces that no setting lists.
    pub other_workspaces: Vec<StateAddress>,
    /// The version pins that concern it.
    pub pins: Vec<VersionPin>,
    /// See `Generated::fingerprint`.
    pub stack_fingerprint: Option<u64>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Whether the fault leaves some of a unit's code unread.
pub fn breaks_unit(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.code, Code::ParseError | Code::LimitExceeded)
}

impl Candidate {
    pub fn new(dir: &RepoPath, variant: Variant) -> Self {
        let mut unit = variant.unit(dir);
        unit.doubts.assumes_default_workspace = !variant.names_workspace;
        Self { unit, is_excluded: variant.is_excluded, variant, ..Self::default() }
    }

    /// `declared` is what the unit's Terragrunt configuration asks for.
    pub fn choose_engine(&mut self, probe: &Probe, declared: Option<Engine>, module: &Module) {
        let (context, unit) = (probe.context, &mut self.unit);
        let pins = versions::pins(context.tree, &context.pins, &unit.dir);
        let from_lock = || {
            let lock = unit.locks.effective.as_ref()?;
            context.library.lock_engines.get_or_make(&probe.content_id(lock), || {
                let text = context.tree.read_text(lock).ok()?;
                if text.contains("\"registry.opentofu.org/") {
                    return Some(Engine::Tofu);
                }
                text.contains("\"registry.terraform.io/").then_some(Engine::Terraform)
            })
        };
        unit.engine = (self.variant.engine.or(declared).or(context.config.engine))
            .or_else(|| pins.iter().find_map(|pin| Engine::named(pin.tool)))
            .or_else(from_lock)
            .or(module.has_tofu_files().then_some(Engine::Tofu));
        let pin_of =
            |tool: &str| pins.iter().find(|pin| pin.tool == tool).map(|pin| pin.pin.clone());
        unit.engine_version =
            self.variant.engine_version.clone().or_else(|| pin_of(unit.engine?.name()));
        unit.terragrunt_version =
            pin_of("terragrunt").filter(|_| unit.wrapper == Wrapper::Terragrunt);
        let concerns = |tool| match tool {
            "terragrunt" => unit.wrapper == Wrapper::Terragrunt,
            _ => Engine::named(tool) == unit.engine,
        };
        self.pins =
            pins.iter().filter(|pin| concerns(pin.tool)).map(|pin| pin.pin.clone()).collect();
        for pin in &self.pins {
            probe.record(Target::File(pin.at.path.clone()), InputRole::Version, None);
        }
    }

    pub fn root<'a>(&'a self, call: &'a RootCall, module: &'a Arc<Module>) -> Root<'a> {
        Root {
            dir: &call.dir,
            overlay: &call.overlay,
            module,
            variant: self.unit.variant.as_deref(),
            workspace: self.unit.workspace.as_deref(),
            is_tofu: self.unit.engine != Some(Engine::Terraform),
            has_setup: !self.unit.setup.is_empty(),
            role: self.role.as_ref(),
            variables: &call.variables,
        }
    }

    /// Takes in what a root module in `dir` calls and reads; gives the backend that it declares.
    pub fn absorb(
        &mut self,
        probe: &Probe,
        (dir, overlay): (&RepoPath, &RepoPath),
        module: &Arc<Module>,
        mut variables: VariableSources,
    ) -> Option<Backend> {
        let mut passed = VariableSources::default();
        self.unit.var_files.iter().for_each(|path| passed.give(&values_of_input(probe, path)));
        for (name, text) in &self.unit.vars {
            passed.give_text(name, text, module);
        }
        if self.unit.wrapper == Wrapper::None {
            let open = module.variables.keys().filter(|it| !passed.given.contains_key(it.as_str()));
            self.open_variables = open.cloned().collect();
        }
        variables.is_open |= passed.is_open;
        variables.given.extend(passed.given);
        let generated = module.files.iter().filter(|file| file.generated_on.is_some());
        let (dir, overlay, generated) =
            (dir.clone(), overlay.clone(), generated.cloned().collect());
        let call = RootCall { dir, overlay, generated, variables };
        let root = self.root(&call, module);
        let found = analyse(probe, &root);
        if probe.context.config.lookups.0 && (found.has_named_blocks || found.has_unseen_code) {
            self.names = find_names(probe, &root);
        }
        let unit = &mut self.unit;
        let is_whole =
            unit.module.is_some() && !module.files.is_empty() && module.log.diagnostics.is_empty();
        unit.outputs = is_whole.then(|| module.declared_outputs.clone());
        if unit.doubts.assumes_default_workspace {
            unit.doubts.workspace_use = found.workspace_use;
        }
        if is_whole {
            let undeclared =
                unit.vars.keys().filter(|it| !module.variables.contains_key(it.as_str()));
            self.undeclared_vars = undeclared.cloned().collect();
            let has_flags =
                probe.context.config.plan.args.iter().any(|arg| arg.starts_with("-var"));
            if !has_flags && !self.variant.has_unseen_settings() {
                unit.doubts.unset_variables = call.variables.unset(module);
            }
        }
        unit.has_unseen_code |= found.has_unseen_code;
        unit.providers.extend(found.providers);
        unit.required_versions.extend(found.required_versions);
        self.has_resources |= module.files.iter().any(|file| file.code.has_resources);
        self.called.extend(found.called);
        self.readers.extend(found.readers);
        self.retried_readers.extend(found.retried_readers);
        self.readers_by_variant.extend(found.readers_by_variant);
        self.roots.reserve_exact(1);
        self.roots.push(call);
        found.backend
    }

    /// `inputs` says which of Terragrunt's inputs come from which dependency.
    pub fn note_relays(&mut self, module: &Module, inputs: &[(Name, OutputUse)]) {
        for (output, origin) in &module.output_origins {
            match origin {
                Origin::State(used) => self.relays.push((output.clone(), used.clone())),
                Origin::Variable(name) => {
                    let feeds =
                        inputs.iter().filter(|(input, _)| input == name || input.is_empty());
                    self.relays.extend(feeds.map(|(_, used)| (output.clone(), used.clone())));
                }
            }
        }
    }

    /// Completes `backend` with the unit's `-backend-config` settings, and notes where that leads.
    pub fn set_state(&mut self, probe: &Probe, mut backend: Option<Backend>) {
        for setting in &self.unit.backend_config {
            let settings = match setting {
                BackendSetting::Pair(name, text) => {
                    Some(Value::object([(name.as_str(), Value::text(text))]))
                }
                BackendSetting::File(path) => probe
                    .file(path, InputRole::BackendConfig, None)
                    .map(|real| read_var_file(probe, &real)),
            };
            if let (Some(backend), Some(settings)) =
                (&mut backend, settings.as_ref().and_then(Value::as_fields))
            {
                backend.config.extend(settings.clone());
            }
        }
        let Some(backend) = backend else { return };
        let unit = &mut self.unit;
        if backend.has_one_workspace() {
            unit.doubts.assumes_default_workspace = false;
            unit.doubts.workspace_use = None;
        }
        let init_args = &probe.context.config.plan.init_args;
        let may_be_given = self.variant.has_unseen_settings()
            || unit.wrapper == Wrapper::Terragrunt
            || unit.env.contains_key("TF_HTTP_ADDRESS")
            || init_args.iter().any(|arg| arg.starts_with("-backend-config"))
            || !self.variant.diagnostics.is_empty();
        unit.doubts.missing_backend_key = backend.missing_key().filter(|_| !may_be_given);
        let addresses =
            backend.addresses(unit.workspace.as_deref().unwrap_or("default"), &unit.dir);
        unit.state = addresses.iter().cloned().reduce(|one, other| {
            let shared =
                |one: String, other: String| if one == other { one } else { UNKNOWN_PART.into() };
            StateAddress {
                backend: one.backend,
                store: shared(one.store, other.store),
                key: shared(one.key, other.key),
            }
        });
        let rule =
            if self.variant.has_side_backend { MatchRule::SideFile } else { MatchRule::Exact };
        // Workspaces that nothing here lists may still be in use.
        self.other_workspaces.clear();
        if unit.workspace.is_none() {
            self.other_workspaces = backend.addresses(&UNKNOWN_PART.to_string(), &unit.dir);
            self.other_workspaces.retain(|other| !addresses.contains(other));
        }
        self.writes = addresses.into_iter().map(|address| (address, rule)).collect();
    }

    /// Takes what the probe recorded, and says so if the evaluation was cut short.
    pub fn finish(&mut self, log: Log, is_exhausted: bool) {
        self.unit.inputs = log.inputs.into();
        self.diagnostics = log.diagnostics;
        self.diagnostics.extend_from_slice(&self.variant.diagnostics);
        let error = self.variant.diagnostics.iter().find(|diagnostic| diagnostic.is_error());
        self.unit.refusal = error.map(ToString::to_string);
        self.readers.shrink_to_fit();
        self.dependencies.shrink_to_fit();
        if is_exhausted {
            self.diagnostics.push(Self::too_costly(&self.unit.declared_at));
        }
        self.unit.broken = self.diagnostics.iter().any(breaks_unit);
        self.unit.has_unseen_code |= self.unit.broken;
        for diagnostic in &mut self.diagnostics {
            diagnostic.units.push(self.unit.id.clone());
        }
    }

    pub fn too_costly(at: &Location) -> Diagnostic {
        let diagnostic = Diagnostic::error(
            Code::LimitExceeded,
            "evaluating this configuration passes the limit on steps or depth",
        );
        diagnostic.at(at).remedy("look for a huge `range`, nested `for` or `setproduct`, or a very long chain of locals, includes or modules")
    }
}
