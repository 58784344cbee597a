use std::collections::BTreeMap;

use crate::diagnostic::Diagnostic;
use crate::discover::atlantis::Project;
use crate::model::{
    BackendSetting, Engine, JobSettings, Location, RepoPath, Unit, VariantSource, VersionPin,
};

/// One state of a directory, and all that tfripple.yaml, atlantis.yaml and convention say of it.
#[derive(Clone, Debug, Default)]
pub struct Variant {
    /// What follows the colon in the unit's id.
    pub name: Option<String>,
    /// The environment of a directory's only backend file. The id leaves it out.
    pub sole_name: Option<String>,
    pub source: VariantSource,
    /// The backend file, or the file of `variants.files`, without which it would not exist.
    pub defining_file: Option<RepoPath>,
    pub workspace: Option<String>,
    /// A setting gives the workspace, if only as `default`.
    pub names_workspace: bool,
    pub var_files: Vec<RepoPath>,
    /// A rule has `var_files`, if only an empty list.
    pub names_var_files: bool,
    pub backend_config: Vec<BackendSetting>,
    pub has_side_backend: bool,
    pub vars: BTreeMap<String, Filled>,
    pub env: BTreeMap<String, String>,
    pub setup: Vec<String>,
    pub job: JobSettings,
    /// From tfripple.yaml, or else from atlantis.yaml.
    pub engine: Option<Engine>,
    pub engine_version: Option<VersionPin>,
    pub is_forced: bool,
    pub is_excluded: bool,
    pub needs: Vec<Filled>,
    pub after: Vec<Filled>,
    pub cut: Vec<Filled>,
    pub watch: Vec<Filled>,
    pub projects: Vec<Project>,
    /// The paths whose presence decided these settings.
    pub looked_for: Vec<RepoPath>,
    /// A digest of the rules' effect, which two trees can compare.
    pub rules_digest: u64,
    /// An error means that the unit must not run.
    pub diagnostics: Vec<Diagnostic>,
}

/// A text of tfripple.yaml with one unit's placeholders filled in.
#[derive(Clone, Debug)]
pub struct Filled {
    pub text: String,
    pub is_glob: bool,
    pub at: Location,
}

impl Variant {
    /// The unit in `dir`, as far as these settings describe it.
    pub fn unit(&self, dir: &RepoPath) -> Unit {
        let vars = self.vars.iter().map(|(name, value)| (name.clone(), value.text.clone()));
        Unit {
            variant_source: self.source.clone(),
            variant_file: self.defining_file.clone(),
            workspace: self.workspace.clone(),
            var_files: self.var_files.clone(),
            backend_config: self.backend_config.clone(),
            vars: vars.collect(),
            env: self.env.clone(),
            setup: self.setup.clone(),
            job: self.job.clone(),
            ..self.bare_unit(dir)
        }
    }

    /// Just enough of the unit for a glob to match.
    pub fn bare_unit(&self, dir: &RepoPath) -> Unit {
        let mut unit = Unit::new(dir.clone(), self.name.as_deref());
        if let Some(name) = &self.sole_name {
            unit.variant = Some(name.clone());
        }
        unit
    }

    /// Whether `setup` or `TF_CLI_ARGS` may give the engine settings that detection cannot see.
    pub fn has_unseen_settings(&self) -> bool {
        !self.setup.is_empty() || self.env.keys().any(|name| name.starts_with("TF_CLI_ARGS"))
    }
}

impl Filled {
    /// Where the path starts: at the unit after `./` or `../`, and else at the top.
    pub fn base(&self, unit_dir: &RepoPath) -> RepoPath {
        if matches!(self.text.split('/').next(), Some("." | "..")) {
            unit_dir.clone()
        } else {
            RepoPath::root()
        }
    }
}
