//! From a `source` argument to the directories of the repository that it may name.

use crate::diagnostic::{Code, Diagnostic};
use crate::discover::reading::{CHECKOUT, Place, Probe, locate};
use crate::hcl::Value;
use crate::hcl::syntax::Block;
use crate::model::{Location, RepoPath, UNKNOWN_PART};

/// The real paths of the local modules that `source` may name, and whether it may name other code.
///
/// `is_local` decides for a text that starts with neither the checkout's path nor an unknown.
pub fn module_dirs(
    probe: &Probe,
    source: &Value,
    base: &RepoPath,
    at: &Location,
    is_local: impl Fn(&str) -> bool,
) -> (Vec<RepoPath>, bool) {
    let (mut dirs, mut may_be_other) = (Vec::new(), false);
    for text in source.possible_texts() {
        let text = text.strip_prefix("file://").unwrap_or(&text);
        let is_fetched = text.contains("?ref=") || text.contains("::") || text.contains("://");
        if is_fetched
            || !(text.starts_with(CHECKOUT) || text.starts_with(UNKNOWN_PART) || is_local(text))
        {
            may_be_other = true;
            continue;
        }
        match probe.places(&Value::text(text), base, at).pop() {
            Some(Place::Inside(dir)) => dirs.extend(probe.real(&dir, Some(at))),
            Some(Place::Below { dir, pattern }) => {
                let owners = probe.context.layout.owners.iter();
                dirs.extend(probe.fitting(owners, &dir, &pattern));
                may_be_other = true;
            }
            _ => may_be_other = true,
        }
    }
    dirs.sort();
    dirs.dedup();
    (dirs, may_be_other)
}

/// The real directory that a call names with a plain local path from `base`.
pub fn local_dir(probe: &Probe, base: &RepoPath, call: &Block) -> Option<RepoPath> {
    let source = call.body.literal("source")?;
    match locate(base, source) {
        Place::Inside(dir) if source.starts_with('.') => probe.real(&dir, None),
        _ => None,
    }
}

/// Reports a source with no code, unless a submodule or `init` brings that code.
pub fn missing_module(probe: &Probe, dir: &RepoPath, at: &Location, has_setup: bool) {
    let tree = probe.context.tree;
    if tree.is_in_submodule(dir) || dir.parts().any(|part| part == ".terraform") {
        return;
    }
    let message = format!("there is no Terraform code in {dir}, which this source names");
    let diagnostic = if has_setup {
        Diagnostic::note(Code::MissingModule, message)
            .remedy("if `setup` does not fetch it, correct the path or commit the module")
    } else {
        Diagnostic::error(Code::MissingModule, message).remedy(
            "correct the path, commit the module, or fetch it with `setup` in tfripple.yaml",
        )
    };
    probe.report(diagnostic.at(at));
}
