//! Finds the top-level blocks of a file in the native syntax.

use std::collections::BTreeMap;
use std::ops::Range;

use super::WrittenBlock;
use super::references::{closing, nesting, spans};

pub fn blocks(text: &str) -> Vec<(WrittenBlock, Range<usize>)> {
    let spans = spans(text, 0..text.len());
    let words: Vec<_> = spans.iter().map(|span| &text[span.clone()]).collect();
    let mut found = Vec::new();
    for item in items(&words, 0..words.len()) {
        let Some(open) = item.clone().find(|at| words[*at] == "{") else { continue };
        let header = words[item.start..open].iter().map(|word| word.trim_matches('"').to_owned());
        let mut arguments = BTreeMap::new();
        for inner in items(&words, open + 1..closing(&words, open)) {
            if let [name, "=", _, ..] = words[inner.clone()] {
                let value = &text[spans[inner.start + 2].start..spans[inner.end - 1].end];
                // A heredoc's last line must end before anything follows it.
                let ends_in_heredoc = words[inner.end - 1].starts_with("<<");
                let value = if ends_in_heredoc { format!("({value}\n)") } else { value.to_owned() };
                arguments.insert(name.to_owned(), value);
            }
        }
        let range = spans[item.start].start..spans[item.end - 1].end;
        found.push((WrittenBlock { header: header.collect(), arguments }, range));
    }
    found
}

/// Removes the blocks with this header. Line numbers stay, for the engine's messages.
pub fn remove(text: &mut String, header: &[&str]) {
    for (_, range) in blocks(text).into_iter().rev().filter(|(block, _)| block.header == header) {
        let blank = "\n".repeat(text[range.clone()].matches('\n').count());
        text.replace_range(range, &blank);
    }
}

pub fn wrap(text: &mut String, header: &[String], path: &[String], around: (&str, &str)) -> bool {
    let Some((_, range)) = blocks(text).into_iter().find(|(block, _)| block.header == header)
    else {
        return false;
    };
    let spans = spans(text, range);
    let words: Vec<_> = spans.iter().map(|span| &text[span.clone()]).collect();
    let Some(value) = argument(&words, 0..words.len(), path) else { return false };
    let line_end = if words[value.end - 1].starts_with("<<") { "\n" } else { "" };
    let (start, end) = (spans[value.start].start, spans[value.end - 1].end);
    text.insert_str(end, &format!("{line_end}{}", around.1));
    text.insert_str(start, around.0);
    true
}

/// The tokens of the first argument at `path` within `block`.
fn argument(words: &[&str], block: Range<usize>, path: &[String]) -> Option<Range<usize>> {
    let (open, (name, rest)) = (block.clone().find(|at| words[*at] == "{")?, path.split_first()?);
    let mut named = items(words, open + 1..closing(words, open)).into_iter();
    named.find_map(|item| match words[item.clone()] {
        [first, "=", _, ..] if first == name && rest.is_empty() => Some(item.start + 2..item.end),
        [first, "{", ..] if first == name => argument(words, item, rest),
        _ => None,
    })
}

/// The arguments and blocks of a body: runs of tokens up to a line end outside brackets.
fn items(words: &[&str], body: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut start, mut depth) = (Vec::new(), body.start, 0);
    for at in body.clone() {
        depth += nesting(words[at]);
        if words[at] == "\n" && depth == 0 {
            found.push(start..at);
            start = at + 1;
        }
    }
    found.push(start..body.end);
    found.retain(|item| !item.is_empty());
    found
}
