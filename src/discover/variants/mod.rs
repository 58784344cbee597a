//! The states that one directory stands for, and what tfripple.yaml and atlantis.yaml say of each.

mod files;
mod rules;
mod variant;

use super::atlantis::Project;
use super::reading::Probe;
use super::side_files::{self, Environment, SideFiles};
use super::state::Backend;
use crate::config::{UnitRule, Variants};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{BackendSetting, RepoPath, VariantSource};

pub use variant::{Filled, Variant};

/// A plain root's backend block, and the files beside the root that may complete it.
pub struct DeclaredBackend<'a> {
    pub backend: &'a Backend,
    pub side_files: &'a SideFiles<'a>,
}

pub fn variants(
    probe: &Probe,
    dir: &RepoPath,
    projects: &[Project],
    backend: Option<DeclaredBackend>,
) -> Vec<Variant> {
    let (tree, config) = (probe.context.tree, probe.context.config);
    let mut environments = None;
    let mut variants = Vec::new();
    for variant in declared(probe, dir, projects, backend.as_ref().map(|it| it.side_files)) {
        let sets_backend = |rule: &UnitRule| {
            !rule.backend_config.is_empty() && rule.matches.matches_unit(&variant.bare_unit(dir))
        };
        let is_open = variant.backend_config.is_empty() && !config.units.iter().any(sets_backend);
        let Some(DeclaredBackend { backend, side_files }) = backend.as_ref().filter(|_| is_open)
        else {
            variants.push(variant);
            continue;
        };
        let environments =
            environments.get_or_insert_with(|| side_files.environments(backend.is_partial()));
        if !environments.is_empty() {
            variants.extend(split_by_backend(variant, environments));
        } else if backend.is_partial() {
            let mut inherited = side_files::inherited_files(probe, dir).into_iter();
            let file = inherited.find(side_files::is_inherited_backend);
            variants.push(file.into_iter().fold(variant, with_backend_file));
        } else {
            variants.push(variant);
        }
    }
    for variant in &mut variants {
        rules::apply_rules(tree, config, dir, variant);
    }
    variants.sort_by(|a, b| a.name.cmp(&b.name));
    variants.dedup_by(|a, b| a.name == b.name);
    variants
}

/// The variants of the last rule that lists any, or else those of atlantis.yaml.
fn declared(
    probe: &Probe,
    dir: &RepoPath,
    projects: &[Project],
    side_files: Option<&SideFiles>,
) -> Vec<Variant> {
    let lists_them = |rule: &&UnitRule| {
        (rule.variants.is_some() || !rule.workspaces.is_empty())
            && rule.matches.matches(dir.as_str())
    };
    let Some(rule) = probe.context.config.units.iter().rfind(lists_them) else {
        return from_projects(projects);
    };
    match &rule.variants {
        None => rule.workspaces.iter().map(|name| in_workspace(name, projects)).collect(),
        Some(Variants::Listed(names)) if names.is_empty() => from_projects(projects),
        Some(Variants::Listed(names)) => {
            names.iter().map(|name| named(name, VariantSource::Listed, projects)).collect()
        }
        Some(Variants::Files(pattern)) => {
            let source = VariantSource::Files(pattern.files.text.clone());
            let mut found = files::fitting_files(probe.context.tree, dir, &pattern.files);
            found.retain(|(name, path)| !files::fits_by_chance(name, path, dir, side_files));
            if found.is_empty() {
                let message = format!("no file fits `{}`", pattern.files.text);
                let warning = Diagnostic::warning(Code::MissingFile, message)
                    .at(&pattern.files.at)
                    .remedy("add such a file, or narrow the rule's `match`");
                return vec![Variant {
                    diagnostics: vec![warning],
                    ..named("default", source, projects)
                }];
            }
            let variant = |(name, path): (String, RepoPath)| Variant {
                looked_for: vec![path.clone()],
                defining_file: Some(path),
                ..named(&name, source.clone(), projects)
            };
            found.into_iter().map(variant).collect()
        }
    }
}

/// A variant that is no workspace. The name `default` keeps the directory's plain id.
fn named(name: &str, source: VariantSource, projects: &[Project]) -> Variant {
    let name = Some(name.to_owned()).filter(|name| name != "default");
    let is_forced = !projects.is_empty();
    let projects = name.as_ref().map_or(projects.to_vec(), |name| projects_named(projects, name));
    // A project's arguments are for its own state, which may be another variant's.
    let (engine, engine_version) =
        projects.first().map_or((None, None), |first| (first.engine, first.engine_version.clone()));
    Variant { name, source, engine, engine_version, is_forced, projects, ..Variant::default() }
}

fn in_workspace(workspace: &str, projects: &[Project]) -> Variant {
    let workspace = (workspace != "default").then(|| workspace.to_owned());
    let has_own = projects.iter().any(|project| project.workspace == workspace);
    let projects = projects.iter().filter(|project| {
        project.workspace == workspace || (!has_own && project.workspace.is_none())
    });
    let variant = Variant {
        name: workspace.clone(),
        source: VariantSource::Workspaces,
        workspace: workspace.clone(),
        names_workspace: true,
        ..Variant::default()
    };
    with_projects(variant, projects.cloned().collect())
}

/// Projects of one directory and workspace are one unit, unless their backends differ.
fn from_projects(projects: &[Project]) -> Vec<Variant> {
    if projects.is_empty() {
        return vec![Variant::default()];
    }
    let mut groups: Vec<Vec<Project>> = Vec::new();
    for project in projects {
        let is_same = |group: &&mut Vec<Project>| {
            (&group[0].workspace, &group[0].backend_config)
                == (&project.workspace, &project.backend_config)
        };
        match groups.iter_mut().find(is_same) {
            Some(group) => group.push(project.clone()),
            None => groups.push(vec![project.clone()]),
        }
    }
    let variants = groups.iter().map(|group| {
        let first = &group[0];
        let shares_workspace =
            groups.iter().filter(|other| other[0].workspace == first.workspace).count() > 1;
        let short = |name: &String| {
            name.strip_prefix(&format!("{}/", first.dir)).unwrap_or(name).to_owned()
        };
        let name =
            first.name.as_ref().filter(|_| shares_workspace).map(short).or(first.workspace.clone());
        let variant = Variant { name, workspace: first.workspace.clone(), ..Variant::default() };
        with_projects(variant, group.clone())
    });
    variants.collect()
}

fn with_projects(variant: Variant, projects: Vec<Project>) -> Variant {
    let Some(first) = projects.first().cloned() else { return variant };
    let Project { var_files, backend_config, engine, engine_version, .. } = first;
    let backend_file = backend_config.iter().find_map(BackendSetting::as_file).cloned();
    Variant {
        defining_file: backend_file
            .filter(|_| variant.name.is_some() && variant.workspace.is_none()),
        var_files,
        backend_config,
        engine,
        engine_version,
        names_workspace: true,
        is_forced: true,
        projects,
        ..variant
    }
}

/// The projects that have `variant` as their workspace or as a word of their name; else all.
fn projects_named(projects: &[Project], variant: &str) -> Vec<Project> {
    let is_named = |project: &&Project| {
        let name = project.name.as_deref().unwrap_or_default();
        project.workspace.as_deref() == Some(variant)
            || name == variant
            || name.split(['-', '_', '/', '.']).any(|word| word == variant)
    };
    let named: Vec<_> = projects.iter().filter(is_named).cloned().collect();
    if named.is_empty() { projects.to_vec() } else { named }
}

/// Gives `variant` its backend file, or makes a variant of each file where nothing names any.
fn split_by_backend(variant: Variant, environments: &[Environment]) -> Vec<Variant> {
    let Some(name) = variant.name.clone() else {
        if let [only] = environments {
            let sole_name = Some(only.name.clone()).filter(|name| !name.is_empty());
            // The var files that atlantis.yaml names are all that it passes.
            let complete =
                if variant.var_files.is_empty() { in_environment } else { with_its_backend };
            return vec![Variant { sole_name, ..complete(variant, only) }];
        }
        let split = |environment: &Environment| Variant {
            name: Some(environment.id.clone()),
            defining_file: Some(environment.backend_file.clone()),
            projects: projects_named(&variant.projects, &environment.id),
            ..in_environment(variant.clone(), environment)
        };
        return environments.iter().map(split).collect();
    };
    let own = environments.iter().find(|other| other.id == name || other.name == name);
    // Workspaces share one backend. Other variants must not share a file that has another's name.
    let is_workspace = variant.workspace.is_some();
    vec![match (own, environments) {
        (Some(own), _) if !is_workspace => in_environment(variant, own),
        (Some(own), _) => with_its_backend(variant, own),
        (None, [only]) if is_workspace || only.name.is_empty() => with_its_backend(variant, only),
        (None, _) => variant,
    }]
}

fn in_environment(mut variant: Variant, environment: &Environment) -> Variant {
    variant.var_files.extend_from_slice(&environment.var_files);
    with_its_backend(variant, environment)
}

fn with_its_backend(variant: Variant, environment: &Environment) -> Variant {
    with_backend_file(variant, environment.backend_file.clone())
}

fn with_backend_file(variant: Variant, path: RepoPath) -> Variant {
    Variant { backend_config: vec![BackendSetting::File(path)], has_side_backend: true, ..variant }
}
