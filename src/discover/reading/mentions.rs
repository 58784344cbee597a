//! Paths that stand in a value: an argument such as `source_dir`, or a word of a command.

use super::{CHECKOUT, Place, Probe, locate};
use crate::hcl::Value;
use crate::model::{InputRole, Location, RepoPath, UNKNOWN_PART};

/// Records the paths in `value`, which `argument` holds.
///
/// Relative paths start at the first of `homes`. A home, or a directory above one, is rarely
/// meant as "every file in it", so it counts only for an argument that packs a directory.
pub fn record_paths(
    probe: &Probe,
    value: &Value,
    argument: &str,
    homes: &[&RepoPath],
    at: &Location,
) {
    if probe.budget.spend(1).is_err() {
        return;
    }
    let (Value::String(text) | Value::Partial(text)) = value else {
        return value.children().for_each(|child| record_paths(probe, child, argument, homes, at));
    };
    let packs = matches!(
        argument,
        "source_dir" | "source_path" | "chart" | "context" | "build_context" | "context_path"
    );
    let is_path = packs
        || matches!(
            argument,
            "source_file" | "filename" | "dockerfile" | "script" | "scripts" | "program" | "source"
        );
    for path in paths_in(text, is_path) {
        let path = &path.replace('*', &UNKNOWN_PART.to_string());
        let is_vague = match locate(homes[0], path) {
            Place::Inside(dir) => !packs && homes.iter().any(|home| home.starts_with(&dir)),
            Place::Below { dir, pattern } => {
                pattern.ends_with(UNKNOWN_PART)
                    && !is_path
                    && homes.iter().any(|home| home.starts_with(&dir))
            }
            Place::Outside | Place::Unknown => true,
        };
        if !is_vague && let Some(path) = probe.known_path(&Value::text(path), homes[0], at) {
            probe.below(&path, InputRole::Read, Some(at));
        }
    }
}

fn paths_in(text: &str, is_path: bool) -> Vec<&str> {
    let is_rooted = |word: &str| {
        word.starts_with(CHECKOUT) || word.starts_with("../") || word.starts_with("./")
    };
    let is_plain = is_path && !text.contains([':', '\n', UNKNOWN_PART]) && !text.is_empty();
    let words = text.split(|c: char| c.is_whitespace() || "\"'`;|&()<>,:?=@".contains(c));
    let whole = (is_plain || is_rooted(text) && !text.contains('\n')).then_some(text);
    whole.into_iter().chain(words.filter(|word| is_rooted(word) && *word != text)).collect()
}
