//! Terramate's `stack` blocks: the order that they give, and the files that they watch.

use rustc_hash::FxHashMap;

use super::reading::Probe;
use crate::config::Written;
use crate::diagnostic::{Code, Diagnostic};
use crate::hcl::{self, EmptyScope, JsonKind};
use crate::model::{InputRole, Location, RepoPath};

struct StackBlock {
    at: Location,
    tags: Vec<Written>,
    after: Vec<Written>,
    before: Vec<Written>,
    watch: Vec<Written>,
}

/// For each stack's directory, the stacks that run before it and the line that says so.
pub type Order = FxHashMap<RepoPath, Vec<(RepoPath, Location)>>;

/// Records the files that the stack in `dir` watches, and reports what cannot be read of it.
pub fn record_watched(probe: &Probe, dir: &RepoPath) {
    if !probe.context.layout.terramate_dirs.contains(dir) {
        return;
    }
    for item in read_stack(probe, dir).into_iter().flat_map(|stack| stack.watch) {
        if let Some(path) = path_of(probe, dir, &item.text) {
            probe.file(&path, InputRole::Watch, Some(&item.at));
        }
    }
}

/// The order of `after` and `before`, and of each stack after the one that it is nested in.
pub fn order(probe: &Probe) -> Order {
    let dirs = probe.context.layout.terramate_dirs.iter();
    let stacks: FxHashMap<_, _> =
        dirs.filter_map(|dir| Some((dir.clone(), read_stack(probe, dir)?))).collect();
    let mut order = Order::default();
    let mut add = |later: &RepoPath, earlier: &RepoPath, at: &Location| {
        if later != earlier {
            order.entry(later.clone()).or_default().push((earlier.clone(), at.clone()));
        }
    };
    for (dir, stack) in &stacks {
        for item in &stack.after {
            // A stack cannot wait for those inside it, since they wait for it.
            for earlier in named(probe, &stacks, dir, item).filter(|it| !it.starts_with(dir)) {
                add(dir, earlier, &item.at);
            }
        }
        for item in &stack.before {
            for later in named(probe, &stacks, dir, item).filter(|it| !dir.starts_with(it)) {
                add(later, dir, &item.at);
            }
        }
        if let Some(parent) = dir.ancestors().skip(1).find(|above| stacks.contains_key(above)) {
            add(dir, &parent, &stack.at);
        }
    }
    order
}

/// The stacks at or below a path, or those that fit `tag:a:b,c`, which means "a and b, or c".
fn named<'a>(
    probe: &Probe,
    stacks: &'a FxHashMap<RepoPath, StackBlock>,
    dir: &RepoPath,
    item: &'a Written,
) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
    let path = path_of(probe, dir, &item.text);
    let fits = move |(other_dir, other): &(&RepoPath, &StackBlock)| {
        let has_tag = |tag: &str| other.tags.iter().any(|own| own.text == tag);
        match item.text.strip_prefix("tag:") {
            Some(query) => query.split(',').any(|tags| tags.split(':').all(has_tag)),
            None => path.as_ref().is_some_and(|path| other_dir.starts_with(path)),
        }
    };
    stacks.iter().filter(fits).map(|(dir, _)| dir)
}

/// A path that starts with `/` is from the top of the Terramate project.
fn path_of(probe: &Probe, dir: &RepoPath, text: &str) -> Option<RepoPath> {
    let base = if text.starts_with('/') { &probe.context.config.root } else { dir };
    base.join(text)
}

fn read_stack(probe: &Probe, dir: &RepoPath) -> Option<StackBlock> {
    let files = probe.context.tree.files_in(dir);
    files.iter().filter(|path| super::layout::is_terramate_file(path)).find_map(|path| {
        let real = probe.real(path, None)?;
        let document = probe.document(&real, JsonKind::Code);
        let Some(block) = document.body.blocks_of("stack").next() else {
            let may_hide_it = path.file_name().starts_with("stack.");
            if let Some(error) = document.error.as_ref().filter(|_| may_hide_it) {
                probe.report(unreadable("this file", &Location::new(&real, error.line)));
            }
            return None;
        };
        let list = |name: &str| {
            let Some(attribute) = block.body.attribute(name) else { return Vec::new() };
            let at = Location::new(&real, attribute.line);
            let value = hcl::evaluate(&attribute.value, &EmptyScope::default(), &[]);
            let items = value.as_items().unwrap_or(std::slice::from_ref(&value));
            if items.iter().any(|item| item.as_str().is_none()) {
                probe.report(unreadable(&format!("`{name}`"), &at));
            }
            let texts = items.iter().filter_map(|item| item.as_str());
            texts.map(|text| Written { text: text.into(), at: at.clone() }).collect()
        };
        Some(StackBlock {
            at: Location::new(&real, block.line),
            tags: list("tags"),
            after: list("after"),
            before: list("before"),
            watch: list("watch"),
        })
    })
}

fn unreadable(what: &str, at: &Location) -> Diagnostic {
    let message = format!("{what} cannot be read in full, so an edge or an input may be missing");
    let remedy = "write it as lists of plain texts, or use `after` and `watch` in tfripple.yaml";
    Diagnostic::warning(Code::UnknownEdges, message).at(at).remedy(remedy)
}
