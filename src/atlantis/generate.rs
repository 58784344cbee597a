//! Projects and workflows for the units that a file lacks.

use std::collections::HashSet;

use super::rewrite::{entries, parse, written_here};
use super::watch::Watcher;
use crate::config::document::Read;
use crate::discover::Side;
use crate::model::{BackendSetting, Engine, RepoPath, Unit, Wrapper};
use crate::yaml::Node;
use crate::yaml::edit::{Editor, New};

pub const EMPTY_FILE: &str = "\
# `tfripple atlantis --write` keeps execution_order_group and when_modified up to date.
version: 3
abort_on_execution_order_fail: true
";

const TERRAGRUNT: &str = "terragrunt";

/// Leaves out the units that Atlantis cannot run.
pub fn add_projects<'a>(
    side: Side,
    text: &str,
    units: &[&'a Unit],
    watcher: &Watcher<'a>,
) -> Read<String> {
    let root = parse(side, text)?;
    let in_use = |key| entries(&root).iter().filter_map(move |entry| entry.get(key)?.as_str());
    let mut names = Names(in_use("name").map(Into::into).collect());
    let defined = root.get("workflows").map(Node::entries).unwrap_or_default();
    let taken = in_use("workflow").chain(defined.iter().map(|entry| &*entry.name));
    let mut workflow_names = Names(taken.map(Into::into).collect());
    let has_terragrunt = workflow_names.0.contains(TERRAGRUNT);

    let (mut projects, mut workflows) = (Vec::new(), Vec::<(String, New)>::new());
    for unit in units {
        let dir = unit.dir.relative_to(&side.config.root);
        let can_be_named =
            unit.stack.is_none() && !dir.contains("..") && !dir.contains(['*', '?', '[']);
        let Some(arguments) = Arguments::of(unit).filter(|_| can_be_named) else { continue };
        let name = names.claim(&name_of(unit, &side.config.root));
        let mut project = vec![("name", New::text(&name)), ("dir", New::text(&dir))];
        project.extend(unit.workspace.iter().map(|workspace| ("workspace", New::text(workspace))));
        if unit.engine == Some(Engine::Tofu) {
            project.push(("terraform_distribution", New::text("opentofu")));
        }
        if let Some(body) = arguments.workflow(unit) {
            let is_common = unit.wrapper == Wrapper::Terragrunt
                && unit.workspace.is_none()
                && arguments.is_empty();
            let workflow = match workflows.iter().find(|(_, other)| *other == body) {
                Some((name, _)) => name.clone(),
                None if is_common && has_terragrunt => TERRAGRUNT.into(),
                None => {
                    let wish = if is_common { TERRAGRUNT } else { &format!("for-{name}") };
                    let claimed = workflow_names.claim(&wish.replace('/', "-"));
                    workflows.push((claimed.clone(), body));
                    claimed
                }
            };
            project.push(("workflow", New::text(&workflow)));
        }
        let patterns = watcher.patterns(&unit.dir, &[unit], None);
        let patterns = New::List(patterns.iter().map(|pattern| New::quoted(pattern)).collect());
        project.push(("autoplan", New::map([("when_modified", patterns)])));
        projects.push(New::map(project));
    }

    let mut editor = Editor::new(text);
    match written_here(&root, "projects").filter(|list| !list.items().is_empty()) {
        _ if projects.is_empty() => {}
        Some(list) => editor.append(list, &projects),
        None => editor.set(&root, "projects", &New::List(projects)),
    }
    let text = editor.finish();
    let root = parse(side, &text)?;
    let mut editor = Editor::new(&text);
    match written_here(&root, "workflows").filter(|map| !map.entries().is_empty()) {
        _ if workflows.is_empty() => {}
        Some(map) => workflows.iter().for_each(|(name, body)| editor.set(map, name, body)),
        None => editor.set(&root, "workflows", &New::Map(workflows)),
    }
    Ok(editor.finish())
}

/// `directory/variant`, in the characters that Atlantis allows.
fn name_of(unit: &Unit, root: &RepoPath) -> String {
    let variant = unit.id.as_str().strip_prefix(&format!("{}:", unit.dir));
    let name = match (unit.dir.below(root).unwrap_or_default(), variant) {
        ("", variant) => variant.unwrap_or("root").to_owned(),
        (dir, Some(variant)) => format!("{dir}/{variant}"),
        (dir, None) => dir.to_owned(),
    };
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_./".contains(c), "-")
}

struct Names(HashSet<String>);

impl Names {
    /// `wish`, with a number after it if it is taken.
    fn claim(&mut self, wish: &str) -> String {
        let mut names = std::iter::once(wish.into()).chain((2..).map(|n| format!("{wish}-{n}")));
        names.find(|name: &String| self.0.insert(name.clone())).unwrap_or_default()
    }
}

/// What a unit's `init` and `plan` must be told.
struct Arguments {
    init: Vec<String>,
    plan: Vec<String>,
}

impl Arguments {
    /// `None` if one would mean something to the shell that Atlantis passes them through, or if
    /// the unit needs more than arguments.
    fn of(unit: &Unit) -> Option<Self> {
        if !unit.env.is_empty() || !unit.setup.is_empty() || unit.refusal.is_some() {
            return None;
        }
        let backend = unit.backend_config.iter().map(|setting| match setting {
            BackendSetting::File(path) => {
                format!("-backend-config={}", path.relative_to(&unit.dir))
            }
            BackendSetting::Pair(key, value) => format!("-backend-config={key}={value}"),
        });
        let files =
            unit.var_files.iter().map(|path| format!("-var-file={}", path.relative_to(&unit.dir)));
        let vars = unit.vars.iter().map(|(name, value)| format!("-var={name}={value}"));
        let arguments = Self { init: backend.collect(), plan: files.chain(vars).collect() };
        let mut chars = arguments.init.iter().chain(&arguments.plan).flat_map(|word| word.chars());
        chars.all(|c| c.is_alphanumeric() || "-_./=:@+,".contains(c)).then_some(arguments)
    }

    fn is_empty(&self) -> bool {
        self.init.is_empty() && self.plan.is_empty()
    }

    /// `None` where the default workflow serves.
    fn workflow(&self, unit: &Unit) -> Option<New> {
        let stage = |steps| New::map([("steps", New::List(steps))]);
        if unit.wrapper == Wrapper::None {
            let step = |name: &str, words: &[String]| {
                let words = New::List(words.iter().map(|word| New::text(word)).collect());
                New::map([(name, New::map([("extra_args", words)]))])
            };
            let steps = [("init", &self.init), ("plan", &self.plan)].map(|(name, words)| {
                if words.is_empty() { New::text(name) } else { step(name, words) }
            });
            return (!self.is_empty()).then(|| New::map([("plan", stage(steps.into()))]));
        }
        let workspace = if unit.workspace.is_some() { "TF_WORKSPACE=$WORKSPACE " } else { "" };
        let run = |command: &str, words: &[String]| {
            // Terragrunt runs the engine in another directory.
            let absolute = |word: &String| match word.split_once('=') {
                Some((flag, path)) if !path.contains('=') => format!(" {flag}=\"$DIR\"/{path}"),
                _ => format!(" {word}"),
            };
            let words: String = words.iter().map(absolute).collect();
            New::map([("run", New::text(&format!("{workspace}terragrunt {command}{words}")))])
        };
        let init = (!self.init.is_empty()).then(|| run("init -input=false", &self.init));
        let plan = run("plan -input=false -out=\"$PLANFILE\"", &self.plan);
        let apply = run("apply -input=false \"$PLANFILE\"", &[]);
        Some(New::map([
            ("plan", stage(init.into_iter().chain([plan]).collect())),
            ("apply", stage(vec![apply])),
        ]))
    }
}
