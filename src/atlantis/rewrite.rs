//! Edits the projects of a file until each reads back as wanted.

use crate::config::document::Read;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::Side;
use crate::discover::atlantis::{self, DEFAULT_PATTERNS, Project};
use crate::model::Location;
use crate::yaml::edit::{Editor, New, copy};
use crate::yaml::{self, Node};

const GROUP: &str = "execution_order_group";

/// An edit to an anchor reaches those that inherit from it, which the next pass puts right.
const MAX_PASSES: usize = 32;

#[derive(PartialEq)]
pub struct Wanted {
    pub group: i64,
    pub additions: Vec<String>,
}

/// `wanted` gives `None` for a project that is no unit.
pub fn apply(
    side: Side,
    text: String,
    wanted: &dyn Fn(&Project) -> Option<Wanted>,
) -> Read<String> {
    let read = |text: &str| {
        let file = atlantis::read(side.tree, &side.config.root, text);
        Ok::<_, Box<Diagnostic>>((
            file.map_err(|_| uneditable(side, 1))?.projects,
            parse(side, text)?,
        ))
    };
    let (projects, root) = read(&text)?;
    let mut text = split_globs(side, &text, &root, &projects, wanted);
    let (projects, root) = read(&text)?;
    let goals = projects.chunk_by(|a, b| a.entry == b.entry).filter_map(|alike| {
        let Wanted { group, additions } = alike.iter().find_map(wanted)?;
        let mut patterns = patterns_of(&entries(&root)[alike[0].entry]);
        // The last match wins, so what the user excludes must stay last.
        let has_negation = patterns.iter().any(|pattern| pattern.trim_start().starts_with('!'));
        let at = if has_negation { 0 } else { patterns.len() };
        patterns.splice(at..at, additions);
        Some((alike[0].entry, group, patterns))
    });
    let goals: Vec<_> = goals.collect();

    let mut line = 1;
    for _ in 0..MAX_PASSES {
        let root = parse(side, &text)?;
        let (mut editor, mut is_done) = (Editor::new(&text), true);
        for (entry, group, patterns) in &goals {
            let node = entries(&root).get(*entry).ok_or_else(|| uneditable(side, line))?;
            let has_patterns = patterns_of(node) == *patterns;
            let has_group = node.get(GROUP).and_then(Node::as_integer) == Some(*group);
            if !has_patterns {
                set_patterns(&mut editor, node, patterns);
            }
            if !has_group {
                editor.set(node, GROUP, &New::Raw(group.to_string()));
            }
            if !has_patterns || !has_group {
                (is_done, line) = (false, node.line);
            }
        }
        if is_done {
            let (after, _) = read(&text)?;
            let identity = |project: &Project| (project.dir.clone(), project.name.clone());
            if after.iter().map(identity).eq(projects.iter().map(identity)) {
                return Ok(text);
            }
            break;
        }
        text = editor.finish();
    }
    Err(uneditable(side, line))
}

/// Lists the directories of a glob one by one where they need different settings.
fn split_globs(
    side: Side,
    text: &str,
    root: &Node,
    projects: &[Project],
    wanted: &dyn Fn(&Project) -> Option<Wanted>,
) -> String {
    let mut editor = Editor::new(text);
    for alike in projects.chunk_by(|a, b| a.entry == b.entry).filter(|alike| alike.len() > 1) {
        let wishes: Vec<_> = alike.iter().filter_map(wanted).collect();
        if let Some(list) = root.get("projects").filter(|_| !wishes.is_sorted_by(|a, b| a == b)) {
            let dir = |project: &Project| New::text(&project.dir.relative_to(&side.config.root));
            let (node, dirs) = (&list.items()[alike[0].entry], alike.iter().map(dir));
            let dirs: Vec<_> = dirs.collect();
            editor.set(node, "dir", &dirs[0]);
            editor.repeat(list, node, ("dir", &dirs[1..]), "name");
        }
    }
    editor.finish()
}

fn set_patterns(editor: &mut Editor, project: &Node, patterns: &[String]) {
    let items: Vec<_> = patterns.iter().map(|pattern| New::quoted(pattern)).collect();
    let whole = ("when_modified".to_owned(), New::List(items.clone()));
    let Some(autoplan) = written_here(project, "autoplan") else {
        let inherited = project.get("autoplan").map(Node::entries).unwrap_or_default().iter();
        let others = inherited.filter(|entry| *entry.name != whole.0);
        let others = others.map(|entry| (entry.name.to_string(), copy(&entry.value)));
        return editor.set(project, "autoplan", &New::map(others.chain([whole.clone()])));
    };
    let old = patterns_of(project);
    match written_here(autoplan, "when_modified") {
        Some(list) if patterns.starts_with(&old) => editor.append(list, &items[old.len()..]),
        Some(list) if patterns.ends_with(&old) => {
            editor.prepend(list, &items[..items.len() - old.len()]);
        }
        _ => editor.set(autoplan, &whole.0, &whole.1),
    }
}

/// The value of `key`, unless it comes from an anchor.
pub fn written_here<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    let value = &map.entry(key).filter(|entry| !entry.is_merged)?.value;
    (!value.is_alias && !value.is_null()).then_some(value)
}

fn patterns_of(project: &Node) -> Vec<String> {
    match project.get("autoplan").and_then(|autoplan| autoplan.get("when_modified")) {
        Some(list) => list.items().iter().filter_map(Node::as_str).map(Into::into).collect(),
        None => DEFAULT_PATTERNS.map(Into::into).into(),
    }
}

pub fn entries(root: &Node) -> &[Node] {
    root.get("projects").map(Node::items).unwrap_or_default()
}

pub fn parse(side: Side, text: &str) -> Read<Node> {
    yaml::parse(text, atlantis::RULES).map_err(|_| uneditable(side, 1))
}

fn uneditable(side: Side, line: u32) -> Box<Diagnostic> {
    let at = Location::new(&side.config.root.child(atlantis::FILE_NAME), line);
    let error = Diagnostic::error(Code::InvalidAtlantis, "this layout cannot be edited safely");
    Box::new(error.at(&at).remedy("write each project as an indented map of its own"))
}
