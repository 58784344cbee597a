//! The lines of a diff that show one resource's or one output's attributes.

use std::borrow::Cow;
use std::fmt::Write;

use super::excerpt::{counterparts, edits, limited};
use super::markdown::clip;
use crate::plan::{AttributeChange, Noise, Remark, UNKNOWN};
use crate::text::counted;

/// A change that is longer than this has its two values on a line each.
const ONE_LINE_CHARS: usize = 100;
/// The most that is shown of an unchanged line, or of what identifies a block.
const CONTEXT_CHARS: usize = 300;
/// How many attributes that are known after apply share a line.
const UNKNOWNS_IN_A_LINE: usize = 5;

/// The lines for `changes`. Those at the paths in `causes` are said to explain a planned change.
pub fn lines(changes: &[AttributeChange], causes: &[String]) -> String {
    let mut text = String::new();
    let mut unknowns = Vec::new();
    let mut within: &[String] = &[];
    let is_all_noise = changes.iter().all(|change| change.noise.is_some());
    let is_shown = |change: &&AttributeChange| match change.noise {
        Some(Noise::Unset) => is_all_noise,
        noise => noise.is_none(),
    };
    for change in changes.iter().filter(is_shown) {
        let was_unset = matches!(change.before.as_deref(), None | Some("\"\"" | "[]" | "{}"));
        let is_plain = !change.forces_replacement && !change.path.contains('[');
        if change.is_unknown() && was_unset && is_plain {
            unknowns.push(one_line(&change.path));
            continue;
        }
        let shared = within.iter().zip(&change.within).take_while(|(a, b)| a == b).count();
        for block in &change.within[shared..] {
            let _ = writeln!(text, "#     {}", one_line(&clip(block, CONTEXT_CHARS)));
        }
        within = &change.within;
        attribute(change, causes.iter().any(|cause| lies_within(&change.path, cause)), &mut text);
    }
    for names in unknowns.chunks(UNKNOWNS_IN_A_LINE) {
        let _ = writeln!(text, "+     {} = {UNKNOWN}", names.join(", "));
    }
    let unset = changes.iter().filter(|change| change.noise == Some(Noise::Unset)).count();
    if unset > 0 && !is_all_noise {
        let _ =
            writeln!(text, "#     left out: {} between null and empty", counted(unset, "change"));
    }
    with_blanks_spelt(&text)
}

/// Whether `path` is `outer`, or leads into it: `jsondecode(policy).Sid` lies within `policy`.
fn lies_within(path: &str, outer: &str) -> bool {
    let rest = path.trim_start_matches("jsondecode(").strip_prefix(outer);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[', ')']))
}

/// A name or a value as one line of a diff.
pub fn one_line(text: &str) -> String {
    limited(text).replace('\n', "\\n")
}

fn attribute(change: &AttributeChange, is_cause: bool, text: &mut String) {
    let path = one_line(&change.path);
    let mut remarks = Vec::from_iter(change.remark.map(|remark| remark.to_string()));
    if change.forces_replacement {
        remarks.push("forces replacement".to_owned());
    }
    if is_cause {
        remarks.push("explains a planned change".to_owned());
    }
    let note =
        if remarks.is_empty() { String::new() } else { format!("  # {}", remarks.join("; ")) };
    if change.remark.is_some_and(|remark| remark != Remark::PerhapsUnchanged) {
        let _ = writeln!(text, "!     {path}{note}");
        return;
    }
    let _ = match (&change.before, &change.after) {
        (Some(before), Some(after)) if before.len() + after.len() <= ONE_LINE_CHARS => {
            writeln!(text, "!     {path} = {before} → {after}{note}")
        }
        (Some(before), Some(after)) => {
            let [before, after] = edits(before, after);
            writeln!(text, "-     {path} = {before}\n+     {path} = {after}{note}")
        }
        (Some(before), None) => writeln!(text, "-     {path} = {}{note}", limited(before)),
        (None, Some(after)) => writeln!(text, "+     {path} = {}{note}", limited(after)),
        (None, None) => writeln!(text, "      {path} ={note}"),
    };
    let is_edit = |line: &String| line.starts_with(['-', '+']);
    for run in change.lines.chunk_by(|a, b| is_edit(a) == is_edit(b)) {
        if is_edit(&run[0]) {
            hunk(run, text);
            continue;
        }
        for line in run {
            let line = line.strip_prefix(' ').unwrap_or(line);
            let _ = writeln!(text, "        {}", clip(line, CONTEXT_CHARS));
        }
    }
}

/// Shows removed lines and then added ones. A long line is set against the one that takes its place.
fn hunk(lines: &[String], text: &mut String) {
    let with =
        |sign| -> Vec<_> { lines.iter().filter_map(|line| line.strip_prefix(sign)).collect() };
    let (removed, added) = (with('-'), with('+'));
    let mut shown =
        [&removed, &added].map(|side| Vec::from_iter(side.iter().map(|it| limited(it))));
    for (old, new) in counterparts(&removed, &added) {
        [shown[0][old], shown[1][new]] = edits(removed[old], added[new]).map(Cow::Owned);
    }
    for (sign, lines) in ['-', '+'].into_iter().zip(shown) {
        for line in lines {
            let _ = writeln!(text, "{sign}       {line}");
        }
    }
}

/// Spells out the characters that look like a space or like nothing, since a change may be one.
fn with_blanks_spelt(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        let is_unseen = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
        if is_unseen || (c.is_whitespace() && !c.is_ascii()) {
            spelt.extend(c.escape_unicode());
        } else {
            spelt.push(c);
        }
    }
    spelt
}
