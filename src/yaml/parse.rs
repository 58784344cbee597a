use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{self, Event, Parser, ScalarStyle, Span, StrInput, StructureStyle, Tag};

use super::{Entry, Kind, Node};

/// The deepest nesting, aliases expanded.
const MAX_DEPTH: usize = 64;

/// The most that aliases may add to a document, in nodes or in 16 bytes of text.
const MAX_EXPANSION: usize = 2_000_000;

/// What the program that a file is written for puts up with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// A key given twice, directly or through a later `<<`, keeps its last value.
    pub repeated_keys: bool,
    /// Documents after the first are left unread.
    pub later_documents: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub line: u32,
    pub message: String,
    /// The text may be valid, but it is past a limit.
    pub is_limit: bool,
}

/// Parses one document. An empty text gives a null.
pub fn parse(text: &str, rules: Rules) -> Result<Node, Error> {
    let options = granit_parser::options! {
        emit_comments: false,
        block_scalar_eof_without_line_feed: true,
    };
    let events = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder { events, rules, anchors: HashMap::new(), expansion: 0 };
    let first = builder.document()?;
    while !rules.later_documents
        && let Some(later) = builder.document()?
    {
        if !later.is_null() {
            return Err(fault(later.line, "a second document begins here"));
        }
    }
    let nothing = || node(Kind::Scalar { text: "".into(), plain: true }, &Span::default(), None);
    Ok(first.unwrap_or_else(nothing))
}

/// A node, with its size and depth once aliases are expanded.
#[derive(Clone)]
struct Measured {
    node: Node,
    weight: usize,
    height: usize,
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    rules: Rules,
    anchors: HashMap<usize, Measured>,
    expansion: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Error> {
        let event = self.events.next().unwrap_or(Ok((Event::stream_end(), Span::default())));
        event.map_err(|error| fault(line(error.marker().line()), error.info()))
    }

    fn document(&mut self) -> Result<Option<Node>, Error> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(None),
                (event, span) if event.is_node() => {
                    return Ok(Some(self.node(event, &span, 0)?.node));
                }
                _ => {}
            }
        }
    }

    fn node(&mut self, event: Event<'a>, span: &Span, depth: usize) -> Result<Measured, Error> {
        let at = line(span.start.line());
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let (built, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let text: Arc<str> = match style {
                    ScalarStyle::Plain { implicit: true, .. } => "".into(),
                    _ => Arc::from(value),
                };
                let weight = 1 + text.len() / 16;
                let kind = Kind::Scalar { text, plain: matches!(style, ScalarStyle::Plain { .. }) };
                (Measured { node: node(kind, span, tag.as_deref()), weight, height: 0 }, anchor_id)
            }
            Event::SequenceStart { style, anchor_id, tag, .. } => {
                (self.collection(false, style, tag.as_deref(), span, depth)?, anchor_id)
            }
            Event::MappingStart { style, anchor_id, tag, .. } => {
                (self.collection(true, style, tag.as_deref(), span, depth)?, anchor_id)
            }
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            _ => return Err(fault(at, "a value is missing")),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        Ok(built)
    }

    fn alias(&mut self, anchor: usize, span: &Span, depth: usize) -> Result<Measured, Error> {
        let at = line(span.start.line());
        let target = self.anchors.get(&anchor).cloned();
        let mut copy = target.ok_or_else(|| fault(at, "this alias lies inside its own anchor"))?;
        self.expansion += copy.weight;
        if self.expansion > MAX_EXPANSION {
            return Err(limit(at, format!("aliases expand to more than {MAX_EXPANSION} nodes")));
        }
        if depth + copy.height > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let span = span.byte_range().unwrap_or_default();
        copy.node = Node { line: at, span, is_alias: true, ..copy.node };
        Ok(copy)
    }

    fn collection(
        &mut self,
        is_map: bool,
        style: StructureStyle,
        tag: Option<&Tag>,
        start: &Span,
        depth: usize,
    ) -> Result<Measured, Error> {
        let (mut children, mut weight, mut height) = (Vec::new(), 1, 0);
        let closing = loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, span) => break span,
                (event, span) => {
                    let child = self.node(event, &span, depth + 1)?;
                    weight += child.weight;
                    height = height.max(child.height + 1);
                    children.push(child.node);
                }
            }
        };
        let is_flow = style == StructureStyle::Flow;
        let end = if is_flow {
            closing.end.byte_offset()
        } else {
            children.iter().rfind(|child| !child.span.is_empty()).map(|child| child.span.end)
        };
        let kind =
            if is_map { Kind::Map(self.entries(children)?) } else { Kind::List(children.into()) };
        let mut node = Node { is_flow, ..node(kind, start, tag) };
        node.span.end = end.unwrap_or(node.span.end).max(node.span.start);
        Ok(Measured { node, weight, height })
    }

    fn entries(&self, children: Vec<Node>) -> Result<Arc<[Entry]>, Error> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut positions: HashMap<Arc<str>, usize> = HashMap::new();
        let mut merged = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let Kind::Scalar { text: name, plain } = key.kind.clone() else {
                return Err(fault(key.line, "a key must be text, not a list or map"));
            };
            if plain && &*name == "<<" {
                merged.extend_from_slice(value.as_list().unwrap_or(std::slice::from_ref(&value)));
            } else if let Some(&earlier) = positions.get(&name) {
                if !self.rules.repeated_keys {
                    let first = entries[earlier].key.line;
                    let message = format!("{} is already a key on line {first}", key.describe());
                    return Err(fault(key.line, message));
                }
                entries[earlier] = Entry { name, key, value, is_merged: false };
            } else {
                positions.insert(name.clone(), entries.len());
                entries.push(Entry { name, key, value, is_merged: false });
            }
        }
        for source in merged {
            if !source.is_map() {
                return Err(fault(source.line, "`<<` takes a map or a list of maps"));
            }
            for entry in source.entries() {
                let entry = Entry { is_merged: true, ..entry.clone() };
                match positions.get(&entry.name) {
                    None => {
                        positions.insert(entry.name.clone(), entries.len());
                        entries.push(entry);
                    }
                    Some(&own) => {
                        let own = &mut entries[own];
                        let is_later = own.is_merged || own.key.span.start < source.span.start;
                        if self.rules.repeated_keys && is_later {
                            *own = entry;
                        }
                    }
                }
            }
        }
        Ok(entries.into())
    }
}

fn node(kind: Kind, span: &Span, tag: Option<&Tag>) -> Node {
    let tag = tag.map(|tag| match tag.core_suffix() {
        Some(name) => format!("!!{name}").into(),
        None => tag.original().into(),
    });
    let (line, span) = (line(span.start.line()), span.byte_range().unwrap_or_default());
    Node { kind, line, span, is_alias: false, is_flow: false, tag }
}

fn line(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX).max(1)
}

fn fault(line: u32, message: impl Into<String>) -> Error {
    Error { line, message: message.into(), is_limit: false }
}

fn limit(line: u32, message: String) -> Error {
    Error { line, message, is_limit: true }
}

fn too_deep(line: u32) -> Error {
    limit(line, format!("nesting is deeper than {MAX_DEPTH} levels"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Node, Error> {
        parse(text, Rules::default())
    }

    #[test]
    fn own_keys_beat_merged_ones_and_earlier_merges_beat_later_ones() {
        let root = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}").unwrap();
        let values = ["x", "y", "z"].map(|key| root.get("c")?.get(key)?.as_integer());
        assert_eq!(values, [Some(3), Some(1), Some(2)]);
    }

    #[test]
    fn scalars_keep_their_spelling() {
        let root = read("[1.10, no, 012345678901, '', ~]").unwrap();
        let texts: Vec<_> = root.items().iter().map(Node::as_str).collect();
        assert_eq!(texts, [Some("1.10"), Some("no"), Some("012345678901"), Some(""), None]);
    }

    #[test]
    fn spans_are_bytes_of_the_source() {
        let text = "é: [a, b] # c\nk:\n  - \"x\" # y\n\n# z\n";
        let root = read(text).unwrap();
        assert_eq!(&text[root.get("é").unwrap().span.clone()], "[a, b]");
        assert_eq!(&text[root.get("k").unwrap().span.clone()], "- \"x\"");
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let level =
            |n: usize, width| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n},").repeat(width));
        let document = |levels, width| {
            (0..levels).fold("a0: &a0 x\n".to_owned(), |text, n| text + &level(n, width))
        };
        assert!(read(&document(3, 10)).is_ok());
        for text in [document(9, 10), document(100, 1), "- ".repeat(100) + "x"] {
            assert!(read(&text).unwrap_err().is_limit);
        }
        assert!(read("&a [*a]").is_err());
    }

    #[test]
    fn repeated_keys_and_later_documents_are_errors_unless_allowed() {
        let lenient = Rules { repeated_keys: true, later_documents: true };
        for text in ["a: 1\na: 2", "a: 2\n--- {b: 1}"] {
            assert_eq!(read(text).unwrap_err().line, 2);
            assert_eq!(parse(text, lenient).unwrap().get("a").unwrap().as_integer(), Some(2));
        }
    }
}
