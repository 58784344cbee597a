use std::ops::Range;
use std::sync::Arc;

/// A node, with aliases and `<<` keys resolved. Clones share their contents.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// Counted from 1. For an alias, the place is that of the `*name`.
    pub line: u32,
    /// Bytes of the source, without any anchor or tag. A block collection ends with its last scalar.
    pub span: Range<usize>,
    pub is_alias: bool,
    /// Written in brackets or braces.
    pub is_flow: bool,
    /// `!!str` and the like, or a custom tag.
    pub tag: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Only a plain scalar can stand for a null, bool or number.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<[Node]>),
    /// Each key once.
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Arc<str>,
    pub key: Node,
    pub value: Node,
    /// It came through `<<`.
    pub is_merged: bool,
}

impl Node {
    /// The text of a scalar that is not quoted, and so may stand for another type.
    fn plain(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, plain: true } if self.tag.as_deref() != Some("!!str") => {
                Some(text)
            }
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// Any scalar but null, as it is spelled: `1.10` and `no` stay text.
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.plain()? {
            "true" | "True" | "TRUE" => Some(true),
            "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        self.plain()?.parse().ok()
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    /// The elements of a list; none for anything else.
    pub fn items(&self) -> &[Self] {
        self.as_list().unwrap_or_default()
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.name == name)
    }

    /// The value of a map's key, unless it is absent or null.
    pub fn get(&self, name: &str) -> Option<&Self> {
        self.entry(name).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    /// One for each node, with aliases expanded, and one more for each 16 bytes of text.
    pub fn weight(&self) -> usize {
        1 + match &self.kind {
            Kind::Scalar { text, .. } => text.len() / 16,
            Kind::List(items) => items.iter().map(Self::weight).sum(),
            Kind::Map(entries) => entries.iter().map(|entry| entry.value.weight()).sum(),
        }
    }

    /// Completes "it holds ...".
    pub fn describe(&self) -> String {
        match &self.kind {
            Kind::Scalar { .. } if self.is_null() => "nothing".into(),
            Kind::Scalar { text, plain } => {
                let shown: String = text.chars().take(60).flat_map(char::escape_debug).collect();
                if *plain { format!("`{shown}`") } else { format!("the text \"{shown}\"") }
            }
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "a map".into(),
        }
    }
}
