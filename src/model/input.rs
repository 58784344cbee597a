use std::fmt;
use std::sync::Arc;

use super::{Location, RepoPath};

/// A file, pattern or absent path that a unit's plan depends on.
#[derive(Clone, Debug)]
pub struct Input {
    pub target: Target,
    pub role: InputRole,
    /// The expression or block that brings it in.
    pub at: Option<Location>,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// One path, whether or not it exists.
    File(RepoPath),
    /// A unit's or module's directory: every file in or below it that no nearer one owns.
    Owned(RepoPath),
    /// Everything at or below a path.
    Below(RepoPath),
    /// The paths at or below `dir` that `matcher` accepts.
    Pattern { dir: RepoPath, matcher: Arc<dyn PathMatcher> },
}

impl Target {
    /// The path at or below which every match lies.
    pub fn anchor(&self) -> &RepoPath {
        match self {
            Self::File(path) | Self::Owned(path) | Self::Below(path) => path,
            Self::Pattern { dir, .. } => dir,
        }
    }
}

pub trait PathMatcher: fmt::Debug + Send + Sync {
    fn matches(&self, path: &RepoPath) -> bool;

    /// Globs from the repository root that together cover every match.
    fn globs(&self) -> Vec<String>;

    /// Equal only for matchers that accept the same paths below one directory.
    fn identity(&self) -> String {
        format!("{:?}", self.globs())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InputRole {
    Own,
    Module,
    Include,
    Read,
    VarFile,
    BackendConfig,
    Setup,
    Lock,
    Version,
    Stack,
    Symlink,
    /// Only whether it exists matters.
    LookedFor,
    /// The known prefix of a path that cannot be resolved.
    Widened,
    Watch,
    WhenModified,
}

impl InputRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "own",
            Self::Module => "module",
            Self::Include => "include",
            Self::Read => "read",
            Self::VarFile => "var-file",
            Self::BackendConfig => "backend-config",
            Self::Setup => "setup",
            Self::Lock => "lock",
            Self::Version => "version",
            Self::Stack => "stack",
            Self::Symlink => "symlink",
            Self::LookedFor => "looked-for",
            Self::Widened => "widened",
            Self::Watch => "watch",
            Self::WhenModified => "when_modified",
        }
    }

    /// Whether a file in this role reaches a unit only through the values that are read from it.
    pub fn is_evaluated(self) -> bool {
        matches!(self, Self::Include | Self::Read | Self::VarFile)
    }

    /// Completes "the file is ...".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Own => "its own file",
            Self::Module => "in a module that it uses",
            Self::Include => "included",
            Self::Read => "read",
            Self::VarFile => "a var file",
            Self::BackendConfig => "its backend configuration",
            Self::Setup => "its setup program",
            Self::Lock => "its lock file",
            Self::Version => "its tool version file",
            Self::Stack => "part of its stack",
            Self::Symlink => "the target of a symlink",
            Self::LookedFor => "looked for",
            Self::Widened => "a possible match for a computed path",
            Self::Watch => "watched",
            Self::WhenModified => "in its when_modified",
        }
    }
}
