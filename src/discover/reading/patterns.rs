//! Inputs that are patterns and not single paths.

use std::sync::Arc;

use globset::GlobBuilder;

use super::cache::Cache;
use super::place::ANY_DIRECTORY;
use crate::discover::layout::is_markdown;
use crate::hcl::partial;
use crate::model::{PathMatcher, RepoPath, UNKNOWN_PART};

/// As [`partial::fits`], for a path, whose first directory may be [`ANY_DIRECTORY`].
pub fn fits(pattern: &str, text: &str) -> bool {
    let from_root = pattern.strip_prefix(ANY_DIRECTORY).and_then(|rest| rest.strip_prefix('/'));
    from_root.into_iter().chain([pattern]).any(|pattern| partial::fits(pattern, text))
}

/// Splits a glob into the directories that it spells out, and the rest: `a/` and `b*/c`.
pub fn split_glob(glob: &str) -> (&str, &str) {
    let literal = glob.find(['*', '?', '[', '{', '\\']).unwrap_or(glob.len());
    glob.split_at(glob[..literal].rfind('/').map_or(0, |slash| slash + 1))
}

/// The paths that a partly known one may be, and what lies below them.
#[derive(Debug)]
pub(super) struct Wildcard {
    pub dir: RepoPath,
    pub pattern: String,
}

impl PathMatcher for Wildcard {
    fn matches(&self, path: &RepoPath) -> bool {
        let is_readme = self.pattern.ends_with(UNKNOWN_PART)
            && is_markdown(path)
            && path.file_name().to_lowercase().starts_with("readme");
        let mut candidates = path.ancestors().take_while(|path| *path != self.dir);
        !is_readme
            && candidates
                .any(|path| path.below(&self.dir).is_some_and(|rest| fits(&self.pattern, rest)))
    }

    fn globs(&self) -> Vec<String> {
        let last = self.pattern.rsplit(['/', UNKNOWN_PART]).next().unwrap_or_default();
        let name = if last.contains('.') { format!("**/*{last}") } else { "**".into() };
        vec![self.dir.child(&name).to_string()]
    }

    fn identity(&self) -> String {
        self.pattern.clone()
    }
}

pub type CompiledGlobs = Cache<String, Option<Arc<globset::GlobMatcher>>>;

/// A glob below a directory, as `fileset` and `watch` take one.
#[derive(Debug)]
pub struct GlobMatcher {
    dir: RepoPath,
    glob: Arc<globset::GlobMatcher>,
}

impl GlobMatcher {
    /// Moves the glob's literal start into the directory. `None` when it is invalid or leaves the repository.
    pub fn new(compiled: &CompiledGlobs, base: &RepoPath, glob: &str) -> Option<Self> {
        let (start, rest) = split_glob(glob);
        let compile = || {
            let glob = GlobBuilder::new(rest).literal_separator(true).build().ok()?;
            Some(Arc::new(glob.compile_matcher()))
        };
        let is_sane = rest.len() <= 1024;
        Some(Self {
            dir: base.join(start).filter(|_| is_sane)?,
            glob: compiled.get_or_make(&rest.to_owned(), compile)?,
        })
    }

    pub fn dir(&self) -> &RepoPath {
        &self.dir
    }

    /// The same glob below another directory.
    pub fn moved_to(&self, dir: RepoPath) -> Self {
        Self { dir, glob: self.glob.clone() }
    }
}

impl PathMatcher for GlobMatcher {
    fn matches(&self, path: &RepoPath) -> bool {
        path.below(&self.dir).is_some_and(|rest| self.glob.is_match(rest))
    }

    fn globs(&self) -> Vec<String> {
        vec![self.dir.child(self.glob.glob().glob()).to_string()]
    }
}
