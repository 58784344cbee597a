//! What a tree's file names alone say about it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::RepoPath;
use crate::tree::{ContentId, FileKind, Tree};

pub const TERRAGRUNT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
pub const STACK_DIR: &str = ".terragrunt-stack";
pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// Whether the engines load a file of this name as code.
pub fn is_code(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    (native.ends_with(".tf") || native.ends_with(".tofu")) && !name.starts_with('.')
}

/// Whether a file of this name makes its directory a unit or a module.
pub fn is_configuration(name: &str) -> bool {
    is_code(name) || TERRAGRUNT_FILES.contains(&name)
}

pub fn is_var_file(name: &str) -> bool {
    name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
}

/// Whether the engine loads a var file of this name by itself, from the root's own directory.
pub fn is_auto_var_file(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

pub fn is_terramate_file(path: &RepoPath) -> bool {
    path.as_str().ends_with(".tm.hcl") || path.as_str().ends_with(".tm")
}

pub fn is_markdown(path: &RepoPath) -> bool {
    let extension = path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension);
    ["md", "markdown", "mdx"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether a directory of this name holds samples or tests, and nothing that is deployed.
pub fn is_sample_dir(name: &str) -> bool {
    ["example", "examples", "fixtures", "templates", "testdata", "tests"].contains(&name)
}

/// Whether the tools write this path while they run, so that it is no part of the code.
pub fn is_tool_output(path: &RepoPath) -> bool {
    let is_cache = |part| {
        matches!(part, ".terraform" | ".terragrunt-cache" | ".tfripple" | "terraform.tfstate.d")
    };
    let name = path.file_name();
    path.parts().any(is_cache)
        || [".tfstate", ".tfstate.backup", ".tfstate.lock.info"]
            .iter()
            .any(|end| name.ends_with(end))
}

#[derive(Debug, Default)]
pub struct Layout {
    /// The directories of units, modules and stacks. The nearest one owns a file.
    pub owners: FxHashSet<RepoPath>,
    /// The contents that more than one file has.
    pub repeated: FxHashSet<ContentId>,
    /// Sorted.
    pub var_files: Vec<RepoPath>,
    pub terramate_dirs: FxHashSet<RepoPath>,
    /// Each owner, and every directory above one.
    with_code_below: FxHashSet<RepoPath>,
    /// Sorted.
    links: Vec<RepoPath>,
    links_by_owner: FxHashMap<RepoPath, Vec<RepoPath>>,
}

impl Layout {
    pub fn of(tree: &Tree) -> Self {
        let configures =
            |path: &RepoPath| is_configuration(path.file_name()) || path.file_name() == STACK_FILE;
        let owners = tree
            .directories()
            .filter(|(dir, listing)| listing.files.iter().any(configures) && !is_tool_output(dir));
        let mut layout =
            Self { owners: owners.map(|(dir, _)| dir.clone()).collect(), ..Self::default() };
        for owner in &layout.owners {
            let mut above = owner.ancestors();
            while above.next().is_some_and(|dir| layout.with_code_below.insert(dir)) {}
        }
        let mut seen = FxHashSet::default();
        for (path, entry) in tree.entries() {
            if !seen.insert(&entry.content) {
                layout.repeated.insert(entry.content);
            }
            if entry.kind == FileKind::Symlink {
                layout.links.push(path.clone());
            }
            if is_var_file(path.as_str()) && !is_tool_output(path) {
                layout.var_files.push(path.clone());
            } else if is_terramate_file(path) {
                layout.terramate_dirs.insert(path.dir());
            }
        }
        layout.var_files.sort();
        layout.links.sort();
        for link in layout.links.iter().filter(|link| !is_markdown(link)) {
            if let Some(owner) = nearest_owner(link, |dir| layout.owners.get(dir)) {
                layout.links_by_owner.entry(owner.clone()).or_default().push(link.clone());
            }
        }
        layout
    }

    /// Whether `dir`, or a directory below it, is a unit's or a module's.
    pub fn has_code_below(&self, dir: &RepoPath) -> bool {
        self.with_code_below.contains(dir)
    }

    pub fn links_owned_by(&self, dir: &RepoPath) -> &[RepoPath] {
        self.links_by_owner.get(dir).map_or(&[], Vec::as_slice)
    }

    pub fn links_below(&self, dir: &RepoPath) -> &[RepoPath] {
        strictly_below(&self.links, dir, |link| link.as_str())
    }
}

/// The nearest directory above `path` that `owner` knows. The root owns only the files directly in it.
pub fn nearest_owner<'a>(
    path: &RepoPath,
    owner: impl Fn(&str) -> Option<&'a RepoPath>,
) -> Option<&'a RepoPath> {
    let dirs = path.ancestor_names().skip(1).enumerate();
    dirs.filter(|(distance, dir)| *distance == 0 || !dir.is_empty()).find_map(|(_, dir)| owner(dir))
}

/// The run of `sorted` whose paths lie inside `dir`.
pub fn strictly_below<'a, T>(
    sorted: &'a [T],
    dir: &RepoPath,
    path: impl Fn(&T) -> &str,
) -> &'a [T] {
    if dir.is_root() || sorted.is_empty() {
        return sorted;
    }
    let prefix = format!("{dir}/");
    let rest = &sorted[sorted.partition_point(|item| path(item) < prefix.as_str())..];
    &rest[..rest.partition_point(|item| path(item).starts_with(&prefix))]
}
