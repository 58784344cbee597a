//! Shortens long values so that every edit in them still shows, or the reader is told that it may not.

use std::borrow::Cow;
use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::plan::{Hunk, hunks};

/// A value up to this long is shown whole.
const WHOLE_CHARS: usize = 200;
/// Unchanged characters shown on each side of an edit.
const CONTEXT_CHARS: usize = 40;
/// The most that one line of a diff shows.
const LINE_CHARS: usize = 2000;

/// The start of `text`, and how much of it is left out.
pub fn limited(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => {
            let more = text[end..].chars().count();
            Cow::Owned(format!("{}… ({more} more characters left out)", &text[..end]))
        }
        None => Cow::Borrowed(text),
    }
}

/// Two values with each edit between them, and `…` for long stretches that they share.
pub fn edits(before: &str, after: &str) -> [String; 2] {
    if before.len().max(after.len()) <= WHOLE_CHARS {
        return [before.to_owned(), after.to_owned()];
    }
    let (old_words, new_words) = (words(before), words(after));
    let (mut old_shown, mut new_shown) = (String::new(), String::new());
    let mut next = 0;
    let mut lead = 0;
    for Hunk { old, new } in hunks(&old_words, &new_words) {
        let shared = elided(&old_words[next..old.start].concat(), lead, CONTEXT_CHARS);
        next = old.end;
        lead = CONTEXT_CHARS;
        let [removed, added] = trimmed(&old_words[old].concat(), &new_words[new].concat());
        old_shown.extend([shared.as_str(), &removed]);
        new_shown.extend([shared.as_str(), &added]);
    }
    let rest = elided(&old_words[next..].concat(), CONTEXT_CHARS, 0);
    [old_shown, new_shown].map(|shown| limited(&(shown + &rest)).into_owned())
}

/// Pairs the position of each long removed line with that of the added line nearby that shares the
/// most words with it.
pub fn counterparts(removed: &[&str], added: &[&str]) -> Vec<(usize, usize)> {
    /// How many lines are tried on each side of where the counterpart is expected.
    const NEARBY: usize = 8;
    let mut pairs = Vec::new();
    let mut is_taken = vec![false; added.len()];
    for (old, line) in removed.iter().enumerate().filter(|(_, line)| line.len() > WHOLE_CHARS) {
        let expected = pairs.last().map_or(old, |(last_old, last_new)| old - last_old + last_new);
        let own: FxHashSet<_> = words(line).into_iter().collect();
        let likeness = |new: &usize| {
            let shared = words(added[*new]).into_iter().filter(|word| own.contains(word));
            let is_long = added[*new].len() > WHOLE_CHARS;
            (is_long, shared.map(str::len).sum::<usize>(), Reverse(new.abs_diff(expected)))
        };
        let nearby = expected.saturating_sub(NEARBY)..added.len().min(expected + NEARBY + 1);
        if let Some(new) = nearby.filter(|new| !is_taken[*new]).max_by_key(likeness) {
            is_taken[new] = true;
            pairs.push((old, new));
        }
    }
    pairs
}

/// Splits after each character that is no letter or digit.
fn words(text: &str) -> Vec<&str> {
    text.split_inclusive(|c: char| !c.is_alphanumeric()).collect()
}

/// Shortens what two runs of words share at their ends, since one word of base64 can be very long.
fn trimmed(old: &str, new: &str) -> [String; 2] {
    let shared_bytes = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    };
    let start = shared_bytes(&mut old.chars().zip(new.chars()));
    let end = shared_bytes(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    let head = elided(&old[..start], CONTEXT_CHARS, CONTEXT_CHARS);
    let tail = elided(&old[old.len() - end..], CONTEXT_CHARS, CONTEXT_CHARS);
    [old, new].map(|text| [&head, &text[start..text.len() - end], &tail].concat())
}

/// The first `lead` and the last `trail` characters of an unchanged `text`.
fn elided(text: &str, lead: usize, trail: usize) -> String {
    let length = text.chars().count();
    if length <= lead + trail + CONTEXT_CHARS / 2 {
        return text.to_owned();
    }
    let last = text.chars().skip(length - trail);
    text.chars().take(lead).chain(['…']).chain(last).collect()
}

/// Cuts two values to `chars` each, such that their first difference shows.
pub fn first_edit(before: &str, after: &str, chars: usize) -> [String; 2] {
    let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
    let is_long = before.len().max(after.len()) > chars;
    let skipped = if is_long && before != after { shared.saturating_sub(chars / 2) } else { 0 };
    [before, after].map(|text| {
        let start = text.char_indices().nth(skipped).map_or(text.len(), |(index, _)| index);
        let lead = if skipped > 0 { "…" } else { "" };
        format!("{lead}{}", super::markdown::clip(&text[start..], chars))
    })
}
