//! Backend and var files that only convention ties to a root.

use super::layout::{is_auto_var_file, is_sample_dir, is_var_file};
use super::reading::Probe;
use super::terraform::{Module, read_var_file};
use crate::model::RepoPath;

/// The folders of a root in which a backend file counts by its name alone.
const SETTINGS_DIRS: [&str; 10] = [
    "backend",
    "backends",
    "backend-config",
    "config",
    "configs",
    "env",
    "envs",
    "environments",
    "tfvars",
    "vars",
];

/// The settings by which backends say where a state is.
const STATE_SETTINGS: [&str; 10] = [
    "address",
    "bucket",
    "conn_str",
    "container_name",
    "key",
    "organization",
    "path",
    "prefix",
    "storage_account_name",
    "workspaces",
];

/// One backend file, and the var files of its environment.
pub struct Environment {
    /// What follows the colon in a unit's id: the file's path, where it has no name of its own.
    pub id: String,
    /// Empty for a file such as `backend.hcl`.
    pub name: String,
    pub backend_file: RepoPath,
    pub var_files: Vec<RepoPath>,
}

impl Environment {
    /// The backend file's path without the environment's name, which files of one kind share.
    fn pattern(&self) -> String {
        self.backend_file.as_str().replace(&self.name, "")
    }
}

/// The files in a root's directory and, at any depth, in its folders that hold no code.
pub struct SideFiles<'a> {
    probe: &'a Probe<'a>,
    dir: &'a RepoPath,
    module: &'a Module,
    /// Those in the directory itself and in [`SETTINGS_DIRS`].
    usual: Vec<&'a RepoPath>,
    /// Those in folders of any other name.
    other: Vec<&'a RepoPath>,
}

impl<'a> SideFiles<'a> {
    pub fn of(probe: &'a Probe, dir: &'a RepoPath, module: &'a Module) -> Self {
        let (tree, layout) = (probe.context.tree, &probe.context.layout);
        let mut usual: Vec<_> = tree.files_in(dir).iter().filter(may_hold_settings).collect();
        let mut other = Vec::new();
        let folders = tree.directory(dir).into_iter().flat_map(|listing| &listing.dirs);
        for folder in folders.filter(|folder| !layout.has_code_below(folder)) {
            let files = tree.files_below(folder).filter(may_hold_settings);
            if SETTINGS_DIRS.contains(&folder.file_name()) {
                usual.extend(files);
            } else if !is_sample_dir(folder.file_name()) && !folder.file_name().starts_with('.') {
                other.extend(files);
            }
        }
        usual.sort();
        other.sort();
        Self { probe, dir, module, usual, other }
    }

    /// `is_partial` says that the root's backend block leaves something to `init`.
    pub fn environments(&self, is_partial: bool) -> Vec<Environment> {
        let by_name = self.usual.iter().filter(|path| self.is_backend_by_name(path));
        let files: Vec<_> = by_name.copied().collect();
        if !files.is_empty() || !is_partial {
            return self.pair(&files);
        }
        // Elsewhere a file must read like a backend's, and have a var file or a telling suffix.
        let all = self.usual.iter().chain(&self.other).copied();
        let files: Vec<_> = all.filter(|path| self.is_backend_by_content(path)).collect();
        let mut environments = self.pair(&files);
        let is_sure =
            |one: &Environment| !one.var_files.is_empty() || has_backend_suffix(&one.backend_file);
        let sure = environments.iter().filter(|one| is_sure(one));
        let patterns: Vec<_> = sure.map(Environment::pattern).collect();
        environments.retain(|one| patterns.contains(&one.pattern()));
        for environment in environments.iter_mut().filter(|one| !one.name.is_empty()) {
            environment.id.clone_from(&environment.name);
        }
        environments
    }

    fn pair(&self, backend_files: &[&RepoPath]) -> Vec<Environment> {
        let labels: Vec<_> = backend_files.iter().map(|path| self.label(path)).collect();
        let stems: Vec<_> = backend_files.iter().map(|path| stem_of(path)).collect();
        let is_unique = |all: &[&str], name: &str| {
            !name.is_empty() && all.iter().filter(|other| **other == name).count() == 1
        };
        let environment = |((path, label), stem): ((&&RepoPath, &&str), &&str)| {
            let has_label = is_unique(&labels, label);
            let is_generic = SETTINGS_DIRS.contains(label) && path.dir().file_name() == *label;
            let mut names = Vec::new();
            if has_label && !is_generic {
                names.push(*label);
            }
            if is_unique(&stems, stem) && !names.contains(stem) {
                names.push(*stem);
            }
            // `deploy/state/prod.hcl` is named by its stem if only that finds it a var file.
            let mut paired =
                names.iter().map(|it| (*it, self.var_files_named(it, backend_files, &labels)));
            let unpaired = (names.first().copied().unwrap_or_default(), Vec::new());
            let (name, var_files) = paired.find(|(_, files)| !files.is_empty()).unwrap_or(unpaired);
            Environment {
                id: if has_label { (*label).to_owned() } else { path.relative_to(self.dir) },
                name: name.to_owned(),
                backend_file: (*path).clone(),
                var_files,
            }
        };
        backend_files.iter().zip(&labels).zip(&stems).map(environment).collect()
    }

    /// The var files of the environment `name`. `labels` are those of all `backend_files`.
    fn var_files_named(
        &self,
        name: &str,
        backend_files: &[&RepoPath],
        labels: &[&str],
    ) -> Vec<RepoPath> {
        let is_free = |path: &&&RepoPath| self.is_manual(path) && !backend_files.contains(path);
        let usual = self.usual.iter().filter(|path| self.label(path) == name).filter(is_free);
        let usual: Vec<_> = usual.map(|path| (*path).clone()).collect();
        if !usual.is_empty() {
            return usual;
        }
        let is_named = |path: &&&RepoPath| {
            let label = self.label(path);
            label == name || (stem_of(path) == name && !labels.contains(&label))
        };
        let named = self.usual.iter().chain(&self.other).filter(is_named).filter(is_free);
        let named: Vec<_> = named.filter(|path| self.sets_a_variable(path)).collect();
        // With `eu/prod.tfvars` and `us/prod.tfvars`, either may be meant.
        if named.windows(2).any(|pair| pair[0].dir() != pair[1].dir()) {
            return Vec::new();
        }
        named.into_iter().map(|path| (*path).clone()).collect()
    }

    /// The var files that a wrapper script may pass: those named `variant`, or else all.
    pub fn likely_var_files(&self, variant: Option<&str>) -> Vec<&'a RepoPath> {
        let all = self.usual.iter().copied().filter(|path| self.is_manual(path));
        let named: Vec<_> = all.clone().filter(|path| Some(self.label(path)) == variant).collect();
        if named.is_empty() { all.collect() } else { named }
    }

    /// `dev` for `dev.s3.tfbackend`, `backend-dev.hcl`, `env/dev.tfvars` or `envs/dev/main.conf`.
    fn label<'p>(&self, path: &'p RepoPath) -> &'p str {
        let mut folders = path.below(self.dir).unwrap_or_default().rsplit('/').skip(1);
        match (folders.next(), folders.next()) {
            (Some(own_folder), Some(_)) => own_folder,
            _ => stem_of(path),
        }
    }

    /// Whether it is a var file that the engine does not load by itself.
    fn is_manual(&self, path: &RepoPath) -> bool {
        let is_automatic = path.dir() == *self.dir && is_auto_var_file(path.file_name());
        is_var_file(path.file_name()) && !is_automatic && !self.is_backend_by_name(path)
    }

    /// A name such as `api-backend.tfvars` may as well be an application's, so its keys count too.
    pub fn is_backend_by_name(&self, path: &RepoPath) -> bool {
        let Some((stem, _)) = path.file_name().rsplit_once('.') else { return false };
        let first_folder = path.below(self.dir).and_then(|rest| rest.split_once('/'));
        let is_named = stem.starts_with("backend")
            || stem.ends_with("backend")
            || first_folder.is_some_and(|(folder, _)| folder.starts_with("backend"));
        has_backend_suffix(path) || (is_named && !self.state_settings_in(path).is_empty())
    }

    fn is_backend_by_content(&self, path: &RepoPath) -> bool {
        let settings = self.state_settings_in(path);
        let is_variable = |name: &&str| self.module.variables.contains_key(*name);
        self.is_backend_by_name(path) || (!settings.is_empty() && !settings.iter().any(is_variable))
    }

    fn state_settings_in(&self, path: &RepoPath) -> Vec<&'static str> {
        let is_json = path.as_str().ends_with(".json");
        let is_automatic = path.as_str().ends_with(".auto.tfvars");
        let Some(real) = self.probe.real(path, None).filter(|_| !is_json && !is_automatic) else {
            return Vec::new();
        };
        let values = read_var_file(self.probe, &real);
        STATE_SETTINGS.into_iter().filter(|name| values.field(name).is_some()).collect()
    }

    fn sets_a_variable(&self, path: &RepoPath) -> bool {
        let Some(real) = self.probe.real(path, None) else { return false };
        let values = read_var_file(self.probe, &real);
        self.module.variables.keys().any(|name| values.field(name).is_some())
    }
}

fn may_hold_settings(path: &&RepoPath) -> bool {
    let name = path.file_name();
    let is_plain_config = [".hcl", ".conf", ".config"].iter().any(|end| name.ends_with(end))
        && !name.ends_with(".lock.hcl")
        && !name.ends_with(".tm.hcl");
    is_var_file(name) || has_backend_suffix(path) || is_plain_config
}

fn has_backend_suffix(path: &RepoPath) -> bool {
    path.as_str().ends_with(".tfbackend") || path.as_str().ends_with(".backend")
}

/// A file's name without its suffixes, and without the word `backend`.
fn stem_of(path: &RepoPath) -> &str {
    let name = path.file_name().strip_suffix(".json").unwrap_or(path.file_name());
    let mut stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    for end in
        [".s3", ".gcs", ".azurerm", ".local", ".http", ".consul", ".pg", ".remote", "backend"]
    {
        stem = stem.strip_suffix(end).unwrap_or(stem);
    }
    stem.strip_prefix("backend").unwrap_or(stem).trim_matches(['-', '_', '.'])
}

/// The `config/*.tfvars` of the directories above a root, nearest first.
pub fn inherited_files(probe: &Probe, dir: &RepoPath) -> Vec<RepoPath> {
    let configs = dir.ancestors().skip(1).map(|above| above.child("config"));
    let outside = configs.filter(|config| !dir.starts_with(config));
    let files = outside.flat_map(|config| probe.context.tree.files_in(&config));
    files.filter(|path| path.as_str().ends_with(".tfvars")).cloned().collect()
}

pub fn is_inherited_backend(path: &RepoPath) -> bool {
    path.file_name().starts_with("backend")
}

/// Whether a file of this name can change which side files a root has.
pub fn may_be_side_file(path: &RepoPath) -> bool {
    path.dir().file_name() == "config" && path.as_str().ends_with(".tfvars")
}
