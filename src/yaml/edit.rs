//! Changes a YAML text in place, so that its comments, anchors and layout stay.

use std::ops::Range;

use super::Node;

/// A value to write.
#[derive(Clone, Debug, PartialEq)]
pub enum New {
    /// Already spelled as YAML.
    Raw(String),
    List(Vec<New>),
    Map(Vec<(String, New)>),
}

impl New {
    /// A string, in quotes unless every reader would take it as one without.
    pub fn text(text: &str) -> Self {
        const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
            && !WORDS.contains(&&*text.to_lowercase());
        if is_plain { Self::Raw(text.into()) } else { Self::quoted(text) }
    }

    pub fn quoted(text: &str) -> Self {
        let escape = |c: char| match c {
            '"' | '\\' => format!("\\{c}"),
            '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}' => unicode_escape(c),
            _ if c.is_control() => unicode_escape(c),
            _ => c.into(),
        };
        Self::Raw(format!("\"{}\"", text.chars().map(escape).collect::<String>()))
    }

    pub fn map(entries: impl IntoIterator<Item = (impl Into<String>, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    fn flow(&self) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        match self {
            Self::Raw(text) => text.clone(),
            Self::List(items) => format!("[{}]", joined(items.iter().map(Self::flow).collect())),
            Self::Map(entries) => {
                let pairs = entries.iter().map(|(key, value)| format!("{key}: {}", value.flow()));
                format!("{{{}}}", joined(pairs.collect()))
            }
        }
    }

    /// What follows the colon of a key that stands at `indent`.
    fn after_key(&self, indent: usize) -> String {
        match self {
            Self::List(items) if !items.is_empty() => {
                items.iter().map(|item| item.as_item(indent + 2)).collect()
            }
            Self::Map(entries) if !entries.is_empty() => {
                entries.iter().map(|(key, value)| value.as_entry(key, indent + 2)).collect()
            }
            _ => format!(" {}", self.flow()),
        }
    }

    fn as_entry(&self, key: &str, indent: usize) -> String {
        format!("\n{}{key}:{}", " ".repeat(indent), self.after_key(indent))
    }

    fn as_item(&self, indent: usize) -> String {
        format!("\n{}- {}", " ".repeat(indent), self.after_key(indent).trim_start())
    }
}

fn unicode_escape(c: char) -> String {
    format!("\\u{:04X}", u32::from(c))
}

/// Edits to the text from which the nodes were parsed. Where two add at one place, the inner node's
/// must be made first.
pub struct Editor<'a> {
    text: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, edits: Vec::new() }
    }

    /// Gives `map` a `key` of its own. An old value must be a scalar, an alias or empty.
    pub fn set(&mut self, map: &Node, key: &str, value: &New) {
        let indent = self.column(map.span.start);
        let Some(old) = map.entry(key).filter(|entry| !entry.is_merged) else {
            let last = map.entries().iter().rfind(|entry| !entry.is_merged);
            return match (map.is_flow, last.filter(|last| !last.value.is_null())) {
                (false, _) => self.insert(self.line_end(map.span.end), value.as_entry(key, indent)),
                (true, Some(last)) => {
                    self.insert(last.value.span.end, format!(", {key}: {}", value.flow()));
                }
                (true, None) => {
                    let comma = if map.entries().is_empty() { "" } else { ", " };
                    self.insert(map.span.start + 1, format!("{key}: {}{comma}", value.flow()));
                }
            };
        };
        if matches!(value, New::Raw(_)) && !old.value.is_null() {
            return self.edits.push((old.value.span.clone(), value.flow()));
        }
        let after_key = &self.text[old.key.span.end..];
        let colon = old.key.span.end + after_key.find(':').map_or(0, |colon| colon + 1);
        let text = if map.is_flow { format!(" {}", value.flow()) } else { value.after_key(indent) };
        let end = if old.value.span.is_empty() { colon } else { old.value.span.end.max(colon) };
        self.edits.push((colon..end, text));
    }

    pub fn append(&mut self, list: &Node, items: &[New]) {
        match list.items().last() {
            Some(last) if list.is_flow => {
                let added = items.iter().map(|item| format!(", {}", item.flow()));
                self.insert(last.span.end, added.collect());
            }
            Some(_) => {
                let indent = self.indentation(list.span.start);
                let added = items.iter().map(|item| item.as_item(indent));
                self.insert(self.line_end(list.span.end), added.collect());
            }
            None => self.prepend(list, items),
        }
    }

    pub fn prepend(&mut self, list: &Node, items: &[New]) {
        if list.is_flow {
            let comma = if list.items().is_empty() { "" } else { ", " };
            let added = items.iter().map(New::flow).collect::<Vec<_>>().join(", ");
            self.insert(list.span.start + 1, added + comma);
        } else {
            let indent = self.indentation(list.span.start);
            let added: String = items.iter().map(|item| item.as_item(indent)).collect();
            self.insert(self.line_start(list.span.start), format!("{}\n", &added[1..]));
        }
    }

    /// Follows `item` of `list` with copies of it in which `key` has each of `values`, and which
    /// lack the key `without`.
    pub fn repeat(
        &mut self,
        list: &Node,
        item: &Node,
        (key, values): (&str, &[New]),
        without: &str,
    ) {
        let own = item.entries().iter().filter(|entry| ![key, without].contains(&&*entry.name));
        let rest: Vec<_> = own.map(|entry| (entry.name.to_string(), copy(&entry.value))).collect();
        let indent = self.indentation(list.span.start);
        for value in values {
            let copy = New::Map([vec![(key.into(), value.clone())], rest.clone()].concat());
            if list.is_flow {
                self.insert(item.span.end, format!(", {}", copy.flow()));
            } else {
                self.insert(self.line_end(item.span.end), copy.as_item(indent));
            }
        }
    }

    pub fn finish(mut self) -> String {
        let line_break = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut out, mut copied) = (String::new(), 0);
        for (range, text) in self.edits {
            out.push_str(self.text.get(copied..range.start).unwrap_or_default());
            out.push_str(&text.replace('\n', line_break));
            copied = copied.max(range.end);
        }
        out + &self.text[copied..]
    }

    fn insert(&mut self, at: usize, text: String) {
        self.edits.push((at..at, text));
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)
    }

    /// The end of the line that holds the last thing before `at`.
    fn line_end(&self, at: usize) -> usize {
        let last = self.text[..at].trim_end().len();
        self.text[last..].find(['\n', '\r']).map_or(self.text.len(), |end| last + end)
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    fn indentation(&self, at: usize) -> usize {
        self.text[self.line_start(at)..].find(|c| c != ' ').unwrap_or(0)
    }
}

/// The value of `node`, without its anchors and comments.
pub fn copy(node: &Node) -> New {
    let is_typed = node.as_bool().is_some() || node.as_integer().is_some();
    match (node.as_str(), node.as_list()) {
        (Some(text), _) if is_typed => New::Raw(text.into()),
        (Some(text), _) => New::text(text),
        (_, Some(items)) => New::List(items.iter().map(copy).collect()),
        _ if node.is_map() => {
            let entries = node.entries().iter();
            New::map(entries.map(|entry| (New::text(&entry.name).flow(), copy(&entry.value))))
        }
        _ => New::Raw("null".into()),
    }
}
