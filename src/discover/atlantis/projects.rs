//! Validates the file and reads its projects.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::workflow::{self, Steps};
use super::{Atlantis, Project, WhenModified};
use crate::config::Globs;
use crate::config::document::{Read, Section, YamlFile};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Engine, RepoPath, VersionPin};
use crate::tree::Tree;
use crate::yaml::Node;

const FILE_KEYS: &str = "version projects workflows policies autodiscover automerge parallel_plan \
    parallel_apply delete_source_branch_on_merge emoji_reaction allowed_regexp_prefixes \
    abort_on_execution_order_fail repo_locks silence_pr_comments";

const PROJECT_KEYS: &str = "name branch dir workspace workflow terraform_distribution \
    terraform_version autoplan plan_requirements apply_requirements import_requirements depends_on \
    delete_source_branch_on_merge repo_locking repo_locks execution_order_group policy_check \
    custom_policy_check silence_pr_comments";

/// The most that the projects may weigh, with a glob counted once for each of its directories.
const MAX_SIZE: usize = 2_000_000;

pub fn read(tree: &Tree, file: &YamlFile, node: &Node) -> Read<Atlantis> {
    let top = file.section(node, "the file", &FILE_KEYS.split(' ').collect::<Vec<_>>())?;
    let version = |node: &Node| node.as_integer().filter(|version| matches!(version, 2 | 3));
    if top.typed("version", "2 or 3", version)?.is_none() {
        return Err(file.fault(node, "the file has no `version`", "add `version: 3`"));
    }
    let keys: Vec<_> = PROJECT_KEYS.split(' ').collect();
    let workflows = node.get("workflows").map(Node::entries).unwrap_or_default();
    let workflows = workflows.iter().map(|one| (&*one.name, workflow::plan_steps(&one.value)));
    let (workflows, on_server) = (workflows.collect::<HashMap<_, _>>(), Steps::default());
    let entries = top.typed("projects", "a list", Node::as_list)?.unwrap_or_default();
    let mut atlantis = Atlantis { projects: vec![], diagnostics: vec![] };
    let (mut identities, mut size) = (Identities::default(), 0);
    let mut spend = |node: &Node, cost: usize| {
        size += cost;
        if size <= MAX_SIZE {
            return Ok(());
        }
        let message = format!("the projects expand to over {MAX_SIZE} settings");
        let error = Diagnostic::error(Code::LimitExceeded, message).at(&file.place(node));
        Err(Box::new(error.remedy("use fewer patterns, or fewer and narrower glob directories")))
    };
    let glob_cost = 100 + tree.directories().count() / 100;
    for (index, node) in entries.iter().enumerate() {
        let entry = file.section(node, "a project", &keys)?;
        let (dirs, is_glob) = directories(tree, &entry)?;
        let workflow = entry.text("workflow")?.and_then(|name| workflows.get(&*name.text));
        let steps = workflow.unwrap_or(&on_server);
        spend(node, if is_glob { glob_cost } else { 0 })?;
        spend(node, dirs.len().saturating_mul(node.weight() + steps.size()))?;
        for dir in dirs {
            let mut project = project(&entry, index, dir)?;
            project.name = project.name.filter(|_| !is_glob);
            identities.admit(&entry, &project)?;
            atlantis.diagnostics.extend(steps.apply(tree, &file.path, &mut project));
            project.workspace = real_workspace(tree, &file.path.dir(), &project);
            atlantis.projects.push(project);
        }
    }
    Ok(atlantis)
}

/// The directories that `dir` names, and whether it is a glob.
fn directories(tree: &Tree, entry: &Section) -> Read<(Vec<RepoPath>, bool)> {
    let (file, node) = (entry.document, entry.require("dir")?);
    let (root, dir) = (file.path.dir(), file.written(node, "dir")?);
    if dir.text.contains("..") {
        return Err(file.fault(node, "`dir` cannot hold `..`", "give a path from this file down"));
    }
    if !dir.text.contains(['*', '?', '[']) {
        return Ok((vec![root.child(&dir.text)], false));
    }
    let glob = Globs::parse([format!("./{}", dir.text)], &dir.at)
        .map_err(|error| Box::new(Diagnostic { code: file.code, ..*error }))?;
    let is_code = |path: &RepoPath| {
        let name = path.file_name().strip_suffix(".json").unwrap_or(path.file_name());
        name.ends_with(".tf") || name.ends_with(".tofu") || path.file_name() == "terragrunt.hcl"
    };
    let matching = tree.directories().filter(|(path, directory)| {
        directory.files.iter().any(is_code)
            && path.below(&root).is_some_and(|below| {
                glob.matches(below) && (!below.is_empty() || dir.text.ends_with("**"))
            })
    });
    let mut dirs: Vec<_> = matching.map(|(path, _)| path.clone()).collect();
    dirs.sort();
    Ok((dirs, true))
}

fn project(entry: &Section, index: usize, dir: RepoPath) -> Read<Project> {
    let name = entry.typed("name", "text without spaces or wildcards", |node| {
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "*?[".contains(c);
        node.as_str().filter(|name| !name.is_empty() && !name.contains(is_odd))
    })?;
    let workspace = entry.typed("workspace", "a plain name", |node| {
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "/\\$".contains(c);
        let is_path =
            |name: &str| name == "." || name.contains("..") || name.starts_with(['-', '~']);
        node.as_str().filter(|name| !name.contains(is_odd) && !is_path(name))
    })?;
    let version = entry.typed("terraform_version", "one exact version", |node| {
        let version = node.as_str()?.trim_start_matches('v');
        let is_exact = version.starts_with(|c: char| c.is_ascii_digit())
            && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        is_exact.then(|| VersionPin { version: version.into(), at: entry.document.place(node) })
    })?;
    let engines = [("terraform", Engine::Terraform), ("opentofu", Engine::Tofu)];
    Ok(Project {
        at: entry.document.place(entry.node),
        entry: index,
        name: name.map(Into::into),
        workspace: workspace.filter(|name| !matches!(*name, "" | "default")).map(Into::into),
        when_modified: when_modified(entry, &dir)?.map(Arc::new),
        depends_on: entry.texts("depends_on")?,
        order_group: entry.typed("execution_order_group", "a whole number", Node::as_integer)?,
        engine: entry.choice("terraform_distribution", &engines)?,
        engine_version: version,
        var_files: Vec::new(),
        backend_config: Vec::new(),
        dir,
    })
}

fn when_modified(entry: &Section, dir: &RepoPath) -> Read<Option<WhenModified>> {
    let Some(node) = entry.node.get("autoplan") else { return Ok(None) };
    let autoplan = entry.document.section(node, "`autoplan`", &["enabled", "when_modified"])?;
    if autoplan.typed("when_modified", "a list", Node::as_list)?.is_none() {
        return Ok(None);
    }
    let written = autoplan.texts("when_modified")?;
    WhenModified::new(dir, &written).map(Some).map_err(|pattern| {
        let error = Diagnostic::error(entry.document.code, "this pattern is malformed or too long");
        Box::new(error.at(&pattern.at).remedy("close each `[`, or put `\\` before it"))
    })
}

/// Leaves out the workspace that a generator makes from a Terragrunt project's directory, only so
/// that Atlantis runs projects side by side.
fn real_workspace(tree: &Tree, root: &RepoPath, project: &Project) -> Option<String> {
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || "_-".contains(*c);
    let dir = project.dir.relative_to(root);
    let words: Vec<_> = dir.split(|c| !is_kept(&c)).collect();
    let squeezed: Vec<_> = words.iter().copied().filter(|word| !word.is_empty()).collect();
    project.workspace.clone().filter(|name| {
        *name != words.join("_") && *name != squeezed.join("_")
            || !tree.is_file(&project.dir.child("terragrunt.hcl"))
    })
}

/// The names and places taken so far. Projects for different branches never meet.
#[derive(Default)]
struct Identities {
    names: HashSet<(Option<String>, String)>,
    places: HashSet<(Option<String>, RepoPath, Option<String>)>,
}

impl Identities {
    fn admit(&mut self, entry: &Section, project: &Project) -> Read<()> {
        let branch = entry.text("branch")?.map(|branch| branch.text);
        let place = (branch.clone(), project.dir.clone(), project.workspace.clone());
        let is_first = self.places.insert(place);
        let message = match &project.name {
            Some(name) if !self.names.insert((branch, name.clone())) => {
                format!("two projects are named `{name}`")
            }
            None if !is_first => format!("a second project has {} and its workspace", project.dir),
            _ => return Ok(()),
        };
        Err(entry.document.fault(entry.node, message, "give each project a name of its own"))
    }
}
