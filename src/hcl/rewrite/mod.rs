//! Edits a configuration file and leaves the rest of its text alone.
//!
//! It works on tokens, since hcl-edit rejects some files that the engines accept.

mod block;
mod json;
mod native;
mod references;
#[cfg(test)]
mod tests;

pub use block::{WrittenBlock, quote};
pub use references::Rules;

/// A file in the native syntax or in JSON.
#[derive(Clone, Debug, PartialEq)]
pub enum Editable {
    Native(String),
    Json(serde_json::Value),
}

impl Editable {
    /// JSON that does not parse is kept as text, for the engine to complain about.
    pub fn new(name: &str, text: &str) -> Self {
        let json = name.ends_with(".json").then(|| serde_json::from_str(text).ok()).flatten();
        json.map_or_else(|| Self::Native(text.to_owned()), Self::Json)
    }

    /// Of a JSON file, only the `data`, `module` and `variable` blocks.
    pub fn blocks(&self) -> Vec<WrittenBlock> {
        match self {
            Self::Native(text) => {
                native::blocks(text).into_iter().map(|(block, _)| block).collect()
            }
            Self::Json(value) => json::blocks(value),
        }
    }

    pub fn remove_variable(&mut self, name: &str) {
        match self {
            Self::Native(text) => native::remove(text, &["variable", name]),
            Self::Json(value) => json::remove(value, "variable", name),
        }
    }

    /// Puts two texts around an argument of the block with `header`. `path` is the nested blocks
    /// that lead to the argument, and then its name. Returns whether there is one.
    pub fn wrap_argument(
        &mut self,
        header: &[String],
        path: &[String],
        around: (&str, &str),
    ) -> bool {
        match self {
            Self::Native(text) => native::wrap(text, header, path, around),
            Self::Json(value) => json::wrap(value, &[header, path].concat(), around),
        }
    }

    /// Applies `rules` to every expression but those of `depends_on`.
    pub fn rewrite(&mut self, rules: &Rules) {
        match self {
            Self::Native(text) => *text = rules.apply_to_code(text),
            Self::Json(value) => json::rewrite(value, rules),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Native(text) => text.clone(),
            Self::Json(value) => value.to_string(),
        }
    }
}
