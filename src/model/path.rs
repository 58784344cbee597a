use std::borrow::Borrow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A normalised path from the repository root. It cannot point outside the repository.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Normalises `text`; `None` when it climbs out of the repository.
    pub fn new(text: &str) -> Option<Self> {
        Self::root().join(text)
    }

    /// Follows `relative` from here; `None` when it climbs out of the repository.
    pub fn join(&self, relative: &str) -> Option<Self> {
        let mut path = String::with_capacity(self.0.len() + relative.len() + 1);
        path.push_str(&self.0);
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." if path.is_empty() => return None,
                ".." => path.truncate(last_slash(&path).unwrap_or(0)),
                name => {
                    if !path.is_empty() {
                        path.push('/');
                    }
                    path.push_str(name);
                }
            }
        }
        Some(Self(path.into()))
    }

    /// The entry called `name` in this directory. A name that would climb out gives the root.
    pub fn child(&self, name: &str) -> Self {
        self.join(name).unwrap_or_default()
    }

    /// The path as git spells it: empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn file_name(&self) -> &str {
        &self.0[last_slash(&self.0).map_or(0, |slash| slash + 1)..]
    }

    pub fn parent(&self) -> Option<Self> {
        self.ancestor_names().nth(1).map(|name| Self(name.into()))
    }

    /// The directory that holds this file.
    pub fn dir(&self) -> Self {
        self.parent().unwrap_or_default()
    }

    /// This path, then each directory above it up to the root, without allocating.
    pub fn ancestor_names(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |path| {
            (!path.is_empty()).then(|| &path[..last_slash(path).unwrap_or(0)])
        })
    }

    /// This path, then each directory above it up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// What is left below `dir`, if this path is `dir` or lies in it.
    pub fn below(&self, dir: &Self) -> Option<&str> {
        match self.0.strip_prefix(dir.as_str())? {
            rest if dir.is_root() || rest.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    pub fn starts_with(&self, dir: &Self) -> bool {
        self.below(dir).is_some()
    }

    /// The relative path that leads from `dir` to here; `.` when they are the same.
    pub fn relative_to(&self, dir: &Self) -> String {
        let (to, from): (Vec<_>, Vec<_>) = (self.parts().collect(), dir.parts().collect());
        let shared = to.iter().zip(&from).take_while(|(a, b)| a == b).count();
        let mut steps = vec![".."; from.len() - shared];
        steps.extend(&to[shared..]);
        if steps.is_empty() { ".".into() } else { steps.join("/") }
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    /// Where this path is in the checkout at `root`.
    pub fn on_disk(&self, root: &Path) -> PathBuf {
        self.parts().fold(root.to_path_buf(), |path, part| path.join(part))
    }
}

/// The text of a path without its empty and `.` parts: `./a/`, `/a` and `a` all give `a`.
pub fn tidy_path(text: &str) -> String {
    text.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// Faster than `rfind` on texts this short.
fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_root() { "." } else { &self.0 })
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

impl Serialize for RepoPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RepoPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::new(&text)
            .ok_or_else(|| serde::de::Error::custom(format!("`{text}` is outside the repository")))
    }
}

/// A line of a file, counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub path: RepoPath,
    pub line: u32,
}

impl Location {
    pub fn new(path: &RepoPath, line: u32) -> Self {
        Self { path: path.clone(), line }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

#[cfg(test)]
mod tests {
    use super::RepoPath;

    fn path(text: &str) -> RepoPath {
        RepoPath::new(text).unwrap()
    }

    #[test]
    fn normalises_and_refuses_to_leave_the_repository() {
        assert_eq!(path("./a//b/../c/").as_str(), "a/c");
        assert_eq!(path("a/..").to_string(), ".");
        assert_eq!(path("a").join("../../a"), None);
    }

    #[test]
    fn a_shared_name_prefix_is_not_a_parent() {
        assert_eq!(path("net/a").below(&path("net")), Some("a"));
        assert_eq!(path("net-old/a").below(&path("net")), None);
        assert_eq!(path("net/a").below(&RepoPath::root()), Some("net/a"));
    }

    #[test]
    fn relative_paths_climb_then_descend() {
        assert_eq!(path("a/b").relative_to(&path("a/c/d")), "../../b");
        assert_eq!(path("a").relative_to(&path("a")), ".");
    }
}
