//! Takes typed values from a YAML file, with errors that name the place and the remedy.

use super::written::Written;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Location, RepoPath};
use crate::tree::{ReadError, Tree};
use crate::yaml::{self, Node, Rules};

pub type Read<T> = Result<T, Box<Diagnostic>>;

/// A YAML file, and the code under which its faults are reported.
pub struct YamlFile {
    pub path: RepoPath,
    pub code: Code,
}

impl YamlFile {
    /// The file's text; `None` when there is no such file.
    pub fn text_in(&self, tree: &Tree) -> Read<Option<String>> {
        let cause = match tree.read_text(&self.path) {
            Ok(text) => return Ok(Some(text)),
            Err(ReadError::Absent) if tree.entry(&self.path).is_none() => return Ok(None),
            Err(ReadError::Absent) => "it is a link to no file of this repository".into(),
            Err(error) => error.to_string(),
        };
        let error = Diagnostic::error(self.code, format!("cannot read this file: {cause}"));
        Err(Box::new(error.in_file(&self.path)))
    }

    pub fn parse(&self, text: &str, rules: Rules) -> Read<Node> {
        yaml::parse(text, rules).map_err(|error| {
            let diagnostic = if error.is_limit {
                Diagnostic::error(Code::LimitExceeded, error.message)
                    .remedy("write the file with less nesting and fewer aliases")
            } else {
                Diagnostic::error(self.code, format!("invalid YAML: {error}"))
                    .remedy(syntax_remedy(text))
            };
            Box::new(diagnostic.at(&Location::new(&self.path, error.line)))
        })
    }

    pub fn place(&self, node: &Node) -> Location {
        Location::new(&self.path, node.line)
    }

    pub fn fault(
        &self,
        node: &Node,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(self.code, message).at(&self.place(node)).remedy(remedy))
    }

    pub fn mismatch(&self, node: &Node, name: &str, expected: &str) -> Box<Diagnostic> {
        let message = format!("`{name}` takes {expected}, but it holds {}", node.describe());
        if node.is_map() && name == "backend_config" {
            return self.fault(node, message, "write a list of files and pairs, as in `[\"key=value\"]`; put a text that starts with `{` in quotes");
        }
        if node.is_map() && node.is_flow && expected == "text" {
            return self.fault(node, message, "put it in quotes, since YAML reads `{` as a map");
        }
        self.fault(node, message, format!("give it {expected}"))
    }

    /// A map that may hold only `keys`. A null is an empty map.
    pub fn section<'a>(&'a self, node: &'a Node, name: &str, keys: &[&str]) -> Read<Section<'a>> {
        let section = self.open_section(node, name)?;
        match node.entries().iter().find(|entry| !keys.contains(&&*entry.name)) {
            None => Ok(section),
            Some(entry) => Err(self.fault(
                &entry.key,
                format!("unknown key `{}` in {name}", entry.name.escape_debug()),
                suggest(&entry.name, keys),
            )),
        }
    }

    /// A map with any keys.
    pub fn open_section<'a>(&'a self, node: &'a Node, name: &str) -> Read<Section<'a>> {
        if node.is_map() || node.is_null() {
            return Ok(Section { document: self, node });
        }
        let message = format!("{name} must be a map of keys, but it is {}", node.describe());
        Err(self.fault(node, message, "write it as `key: value` lines"))
    }

    pub fn written(&self, node: &Node, name: &str) -> Read<Written> {
        if let Some(tag) = node.tag.as_deref().filter(|tag| !tag.starts_with("!!")) {
            let message = format!("YAML reads `{tag}` as a tag, not as text");
            return Err(self.fault(node, message, "put it in quotes"));
        }
        let text = node.as_str().ok_or_else(|| self.mismatch(node, name, "text"))?;
        Ok(Written { text: text.to_owned(), at: self.place(node) })
    }

    pub fn choice<T: Copy>(&self, node: &Node, name: &str, choices: &[(&str, T)]) -> Read<T> {
        let text = self.written(node, name)?.text;
        let found = choices.iter().find(|(word, _)| *word == text);
        found.map(|(_, value)| *value).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            let message = format!("`{name}` cannot be {}", node.describe());
            self.fault(node, message, suggest(&text, &words))
        })
    }
}

/// One map of a [`YamlFile`]. A key that holds null counts as absent.
pub struct Section<'a> {
    pub document: &'a YamlFile,
    pub node: &'a Node,
}

impl<'a> Section<'a> {
    pub fn text(&self, key: &str) -> Read<Option<Written>> {
        self.node.get(key).map(|node| self.document.written(node, key)).transpose()
    }

    /// The elements of a list, or the one value that stands for a list.
    pub fn items(&self, key: &str) -> &'a [Node] {
        let node = self.node.get(key);
        node.map_or(&[], |node| node.as_list().unwrap_or(std::slice::from_ref(node)))
    }

    pub fn texts(&self, key: &str) -> Read<Vec<Written>> {
        self.items(key).iter().map(|node| self.document.written(node, key)).collect()
    }

    pub fn typed<T>(
        &self,
        key: &str,
        expected: &str,
        convert: impl Fn(&'a Node) -> Option<T>,
    ) -> Read<Option<T>> {
        let read = |node| convert(node).ok_or_else(|| self.document.mismatch(node, key, expected));
        self.node.get(key).map(read).transpose()
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Read<Option<T>> {
        self.node.get(key).map(|node| self.document.choice(node, key, choices)).transpose()
    }

    pub fn require(&self, key: &str) -> Read<&'a Node> {
        self.node.get(key).ok_or_else(|| {
            self.document.fault(self.node, format!("this entry has no `{key}`"), "add that key")
        })
    }
}

/// Names the nearest of `words`, if one is near, and lists them all.
pub fn suggest(word: &str, words: &[&str]) -> String {
    let list = format!("use one of: {}", words.join(", "));
    match nearest(word, words.iter().copied()) {
        Some(near) => format!("did you mean `{near}`? Otherwise {list}"),
        None => list,
    }
}

/// The one of `words` that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, words: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.chars().take(100).collect::<String>().to_lowercase();
    // A shared start counts for much, so names of very different lengths are kept out.
    let alike = words.into_iter().filter(|other| other.len().abs_diff(word.len()) <= 5);
    let scored = alike.map(|other| (strsim::jaro_winkler(&word, other), other));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// Names what pasting from a web page leaves behind, since the parser's message does not.
fn syntax_remedy(text: &str) -> String {
    for (number, line) in (1..).zip(text.lines()) {
        if line.starts_with("```") {
            return format!("take out the Markdown fence on line {number}");
        }
        if line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}') {
            return format!("replace the no-break space on line {number} by a plain one");
        }
    }
    "correct the syntax; indent with spaces, and quote text that starts with `*`, `!` or `{`".into()
}
