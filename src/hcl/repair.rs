//! Rewrites HCL that the engines accept into HCL that hcl-edit accepts, and parses in linear time.

use rustc_hash::FxHashSet;

use super::source::Edit;
use super::tokens::{is_word_char, tokens};
use crate::model::UNKNOWN_PART;

/// Starts the key of a nested object whose items belong to the object around it.
pub const SPLICED_KEY: &str = "tfripple-spliced-";

/// hcl-edit compares each key of an object with all before it, so long objects are split.
const ITEMS_PER_PART: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Body,
    Object,
    /// Parentheses, a list or a `for`: line ends mean nothing here.
    Inline,
}

struct Bracket<'a> {
    kind: Kind,
    at_item_start: bool,
    keys: FxHashSet<&'a str>,
    parts: usize,
}

impl Bracket<'_> {
    fn new(kind: Kind) -> Self {
        Self { kind, at_item_start: true, keys: FxHashSet::default(), parts: 0 }
    }
}

/// The edits that mend:
/// - a key given twice in one object, and very long objects, by splitting the object;
/// - a line end inside a `for`;
/// - a heredoc with a line such as `EOF"`, by giving the heredoc another marker;
/// - a number too large for a float, and an unknown part of generated code;
/// - Terraform 0.11's quoted and repeated argument names.
pub fn repairs(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut open = vec![Bracket::new(Kind::Body)];
    let (mut previous, mut previous_end) = ("", 0);
    let mut stream = tokens(text).peekable();
    while let Some(range) = stream.next() {
        let token = &text[range.clone()];
        let following = stream.peek().map_or("", |next| &text[next.clone()]);
        let is_top = open.len() == 1;
        let Some(inner) = open.last_mut() else { break };
        let mut edit = |range, text: String| edits.push(Edit { range, text });
        if token == "\n" && inner.kind == Kind::Inline {
            if !previous.starts_with("<<") {
                edit(previous_end..range.end, " ".into());
            }
        } else if token == "\n" || token == "," {
            inner.at_item_start = true;
        } else if matches!(token, "}" | "]" | ")") {
            if inner.parts > 0 {
                edit(range.start..range.start, "}".into());
            }
            open.truncate(open.len() - usize::from(!is_top));
        } else {
            let starts_item = std::mem::take(&mut inner.at_item_start);
            if starts_item
                && inner.kind != Kind::Inline
                && token.starts_with(UNKNOWN_PART)
                && matches!(following, "\n" | "")
            {
                edit(range.clone(), String::new());
            } else if starts_item
                && inner.kind == Kind::Object
                && token == "for"
                && following.starts_with(is_word_char)
            {
                inner.kind = Kind::Inline;
            } else if starts_item && inner.kind == Kind::Object {
                let key = token.trim_matches('"');
                if inner.keys.len() >= ITEMS_PER_PART || inner.keys.contains(key) {
                    let close = if inner.parts > 0 { "}," } else { "" };
                    edit(
                        range.start..range.start,
                        format!("{close}{SPLICED_KEY}{}={{", inner.parts),
                    );
                    inner.parts += 1;
                    inner.keys.clear();
                }
                inner.keys.insert(key);
            } else if starts_item && inner.kind == Kind::Body && following == "=" && !is_top {
                if token.starts_with('"') || !inner.keys.insert(token) {
                    edit(range.clone(), format!("legacy-{}", range.start));
                }
            } else if token.starts_with(UNKNOWN_PART) {
                edit(range.clone(), "unknown".into());
            } else if token.starts_with(|c: char| c.is_ascii_digit())
                && token.parse().is_ok_and(f64::is_infinite)
            {
                edit(range.clone(), "1e308".into());
            }
            if token.starts_with("<<") {
                edits.extend(longer_marker(token, range.start));
            }
            let after_label = previous.starts_with(|c| c == '"' || is_word_char(c));
            match token {
                "{" if inner.kind == Kind::Body && after_label => {
                    open.push(Bracket::new(Kind::Body))
                }
                "{" => open.push(Bracket::new(Kind::Object)),
                "[" | "(" => open.push(Bracket::new(Kind::Inline)),
                _ => {}
            }
        }
        (previous, previous_end) = (token, range.end);
    }
    edits
}

/// hcl-edit ends a heredoc at any line that starts with its marker, and the engines only at one
/// that holds nothing else. These edits lengthen both markers of the `heredoc` at `offset`.
fn longer_marker(heredoc: &str, offset: usize) -> Vec<Edit> {
    let lines: Vec<_> = heredoc.lines().collect();
    let [first, inner @ .., last] = &lines[..] else { return Vec::new() };
    let (opening, marker) = (first.trim_end(), last.trim());
    let is_closed = opening.trim_start_matches(['<', '-']) == marker;
    if !is_closed || !inner.iter().any(|line| line.trim_start().starts_with(marker)) {
        return Vec::new();
    }
    let insert = |at: usize| Edit { range: offset + at..offset + at, text: "_tfripple".into() };
    vec![insert(opening.len()), insert(heredoc.len())]
}
