//! What a workflow's plan stage passes to the engine. Its `run` steps are never run.

use std::collections::HashMap;

use super::Project;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{BackendSetting, Location, RepoPath};
use crate::tree::Tree;
use crate::yaml::Node;

const MAX_ARGUMENT_BYTES: usize = 4096;

/// The steps of a plan stage that bear on its arguments. By default, those of Atlantis's own.
#[derive(Default)]
pub struct Steps<'a> {
    /// `None` for a value that a command computes.
    variables: HashMap<&'a str, Option<&'a str>>,
    /// Each flag's name, its value and its line.
    arguments: Vec<(&'a str, &'a str, u32)>,
    /// The stage has steps of its own, and the built-in `plan` is not among them.
    replaces_plan: bool,
}

pub fn plan_steps(workflow: &Node) -> Steps<'_> {
    let Some(list) = workflow.get("plan").and_then(|stage| stage.get("steps")) else {
        return Steps::default();
    };
    let mut steps = Steps { replaces_plan: true, ..Steps::default() };
    for step in list.items() {
        steps.replaces_plan &= step.as_str() != Some("plan") && step.entry("plan").is_none();
        if let Some(env) = step.get("env")
            && let Some(name) = env.get("name").and_then(Node::as_str)
        {
            steps.variables.insert(name, env.get("value").and_then(Node::as_str));
        }
        let builtin = step.get("init").or(step.get("plan"));
        let extra = builtin.and_then(|builtin| builtin.get("extra_args"));
        // Atlantis hands the arguments to a shell, which splits them again.
        let mut words = extra.map(Node::items).unwrap_or_default().iter().flat_map(|node| {
            node.as_str().unwrap_or_default().split_whitespace().map(|word| (word, node.line))
        });
        while let Some((word, line)) = words.next() {
            let word = word.trim_start_matches(['"', '\'', '-']);
            let (flag, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            if matches!(flag, "var-file" | "backend-config")
                && let Some(value) = value.or_else(|| Some(words.next()?.0))
            {
                steps.arguments.push((flag, value, line));
            }
        }
    }
    steps
}

impl Steps<'_> {
    pub fn size(&self) -> usize {
        self.arguments.iter().map(|(_, value, _)| 1 + value.len() / 16).sum()
    }

    /// Gives `project` its var files and backend settings, and warns of those that stay unknown.
    pub fn apply(&self, tree: &Tree, file: &RepoPath, project: &mut Project) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for &(flag, written, line) in &self.arguments {
            let value = self.expand(written, &file.dir(), project);
            let pair = value.as_deref().and_then(|value| value.split_once('='));
            let path = value.as_deref().filter(|path| !path.starts_with('/'));
            match (flag, pair, path.and_then(|path| project.dir.join(path))) {
                ("var-file", _, Some(path)) if project.var_files.last() == Some(&path) => {}
                ("var-file", _, Some(path)) => project.var_files.push(path),
                ("backend-config", Some((key, value)), _) => {
                    project.backend_config.push(BackendSetting::Pair(key.into(), value.into()));
                }
                (_, _, Some(path)) => project.backend_config.push(BackendSetting::File(path)),
                _ => warnings.push(unresolved(flag, written, &Location::new(file, line))),
            }
        }
        let workspace = project.workspace.as_deref().unwrap_or("default");
        let by_convention = project.dir.child(&format!("env/{workspace}.tfvars"));
        if !self.replaces_plan && tree.is_file(&by_convention) {
            project.var_files.retain(|path| *path != by_convention);
            project.var_files.push(by_convention);
        }
        warnings
    }

    /// What the shell makes of `word`; `None` when that depends on the server.
    fn expand(&self, word: &str, root: &RepoPath, project: &Project) -> Option<String> {
        let word = word.replace(['"', '\''], "");
        let mut pieces = word.split('$');
        let mut text = pieces.next()?.to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let (name, rest) = match piece.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => piece.split_at(end.unwrap_or(piece.len())),
            };
            match name {
                "WORKSPACE" => text += project.workspace.as_deref().unwrap_or("default"),
                "PROJECT_NAME" => text += project.name.as_deref().unwrap_or_default(),
                "REPO_REL_DIR" => text += &project.dir.relative_to(root),
                "DIR" if text.is_empty() => text += ".",
                _ => text += (*self.variables.get(name)?)?,
            }
            text += rest;
            if text.len() > MAX_ARGUMENT_BYTES {
                return None;
            }
        }
        Some(text).filter(|text| !text.is_empty() && !text.contains(['`', '$']))
    }
}

fn unresolved(flag: &str, written: &str, at: &Location) -> Diagnostic {
    // A pair's value may be a credential.
    let shown = written.split_once('=').map_or(written, |(key, _)| key);
    let key = if flag == "var-file" { "var_files" } else { "backend_config" };
    let message = format!("`-{flag}` {shown} depends on the Atlantis server, and is left out");
    Diagnostic::warning(Code::UnresolvedPath, message)
        .at(at)
        .remedy(format!("give it as `{key}` in tfripple.yaml"))
}
