//! Lines up two sequences.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// A run of one sequence that gives way to a run of the other. Either may be empty.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Where two sequences differ, in order. The search is bounded, as git's is, so very unlike
/// sequences may get longer hunks than they need.
pub fn hunks<T: Hash + Eq>(before: &[T], after: &[T]) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for operation in similar::capture_diff_slices(Algorithm::Myers, before, after) {
        let (tag, old, new) = operation.as_tag_tuple();
        let hunk = Hunk { old: old_at..old_at + old.len(), new: new_at..new_at + new.len() };
        (old_at, new_at) = (hunk.old.end, hunk.new.end);
        if tag != DiffTag::Equal {
            hunks.push(hunk);
        }
    }
    hunks
}

/// Unchanged lines shown on each side of a changed one.
const CONTEXT: usize = 2;

/// The changed lines of a text with their context. Each begins with `+`, `-` or a space, or is `…`.
pub fn lines(before: &str, after: &str) -> Vec<String> {
    // An added or removed final line end is a change too, so it shows as an empty line.
    let ends_alike =
        before.is_empty() || after.is_empty() || before.ends_with('\n') == after.ends_with('\n');
    let [before, after]: [Vec<_>; 2] = [before, after].map(|text| {
        if ends_alike { text.split_terminator('\n').collect() } else { text.split('\n').collect() }
    });
    let mut shown = Vec::new();
    let mut next = 0;
    for Hunk { old, new } in hunks(&before, &after) {
        let lead = if shown.is_empty() { 0 } else { CONTEXT };
        push_unchanged(&mut shown, &before[next..old.start], lead, CONTEXT);
        next = old.end;
        shown.extend(before[old].iter().map(|line| format!("-{line}")));
        shown.extend(after[new].iter().map(|line| format!("+{line}")));
    }
    push_unchanged(&mut shown, &before[next..], CONTEXT, 0);
    shown
}

/// Adds the first `lead` and the last `trail` lines of `run`, with `…` for those between.
fn push_unchanged(shown: &mut Vec<String>, run: &[&str], lead: usize, trail: usize) {
    for (index, line) in run.iter().enumerate() {
        if index < lead || index + trail >= run.len() || run.len() == lead + trail + 1 {
            shown.push(format!(" {line}"));
        } else if index == lead {
            shown.push("…".into());
        }
    }
}
