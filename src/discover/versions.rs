//! Tool version files. Each governs the units below it, unless a nearer one of its name does.

use std::sync::Arc;

use super::reading::Cache;
use crate::model::{Location, RepoPath, VersionPin};
use crate::tree::Tree;

/// Each file, and the tool that it pins where it holds nothing but a version.
const FILES: [(&str, Option<&str>); 7] = [
    (".opentofu-version", Some("tofu")),
    (".terraform-version", Some("terraform")),
    (".tfswitchrc", Some("terraform")),
    (".terragrunt-version", Some("terragrunt")),
    (".tool-versions", None),
    ("mise.toml", None),
    (".mise.toml", None),
];

#[derive(Clone, Debug)]
pub struct Pin {
    pub tool: &'static str,
    pub file_name: &'static str,
    pub pin: VersionPin,
}

/// Nearest first.
pub type Pins = Arc<[Pin]>;

pub fn is_version_file(path: &RepoPath) -> bool {
    FILES.iter().any(|(name, _)| *name == path.file_name())
}

/// The pins in force in `dir`.
pub fn pins(tree: &Tree, known: &Cache<RepoPath, Pins>, dir: &RepoPath) -> Pins {
    let above = dir.parent().map_or_else(Pins::default, |parent| {
        known.get_or_make(&parent, || pins(tree, known, &parent))
    });
    if !tree.files_in(dir).iter().any(is_version_file) {
        return above;
    }
    let mut here: Vec<Pin> =
        FILES.iter().flat_map(|(name, tool)| read(tree, dir, name, *tool)).collect();
    let is_hidden = |far: &&Pin| {
        here.iter().any(|near| (near.tool, near.file_name) == (far.tool, far.file_name))
    };
    here.extend(above.iter().filter(|pin| !is_hidden(pin)).cloned().collect::<Vec<_>>());
    here.into()
}

fn read(
    tree: &Tree,
    dir: &RepoPath,
    file_name: &'static str,
    only_tool: Option<&'static str>,
) -> Vec<Pin> {
    let Some(path) = tree.resolve(&dir.child(file_name)).path else { return Vec::new() };
    let text = tree.read_text(&path).unwrap_or_default();
    let pins = (1..).zip(text.lines()).filter_map(|(line, text)| {
        let text = text.split('#').next().map(str::trim).filter(|text| !text.is_empty())?;
        let (tool, version) =
            only_tool.map_or_else(|| tool_and_version(text), |tool| Some((tool, text)))?;
        let version = version.strip_prefix('v').unwrap_or(version).to_owned();
        Some(Pin { tool, file_name, pin: VersionPin { version, at: Location::new(&path, line) } })
    });
    pins.take(3).collect()
}

/// Reads asdf's `terraform 1.9.0`, and mise's `"aqua:opentofu/opentofu" = { version = "1.9" }`.
fn tool_and_version(line: &str) -> Option<(&'static str, &str)> {
    let mut words = line
        .split(|c: char| c.is_whitespace() || "=\"'[]{},".contains(c))
        .filter(|word| !matches!(*word, "" | "version"));
    let tool = match words.next()?.rsplit([':', '/']).next()? {
        "terraform" => "terraform",
        "opentofu" | "tofu" => "tofu",
        "terragrunt" => "terragrunt",
        _ => return None,
    };
    Some((tool, words.next()?))
}
