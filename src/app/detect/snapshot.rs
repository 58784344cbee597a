//! One tree and the units in it.

use anyhow::{Context, Result, bail};

use crate::app::ports::Repository;
use crate::config::document::nearest;
use crate::config::{self, Config};
use crate::diagnostic::{self, Diagnostic};
use crate::discover::{self, Discovery, Side};
use crate::rollout::Base;
use crate::tree::Tree;

pub struct Snapshot {
    /// The commit; for the work tree, the one that is checked out, if any.
    pub commit: Option<String>,
    /// It is the work tree, and has uncommitted edits.
    pub dirty: bool,
    pub tree: Tree,
    pub config: Config,
    pub discovery: Discovery,
}

impl Snapshot {
    /// Reads the commit that `revision` names, or else the work tree.
    pub fn read(repo: &dyn Repository, revision: Option<&str>) -> Result<Self> {
        let commit = revision.map(|revision| repo.resolve(revision)).transpose()?;
        Files::read(repo, commit.as_deref())?.discover()
    }

    pub fn side(&self) -> Side<'_> {
        Side { tree: &self.tree, config: &self.config, discovery: &self.discovery }
    }

    /// `None` for a work tree that has no commit.
    pub fn as_base(&self) -> Option<Base<'_>> {
        let commit = self.commit.as_deref()?;
        Some(Base { commit, discovery: &self.discovery, config: &self.config })
    }

    /// `diagnostics` in order, without the warnings and notes that the configuration silences.
    pub fn worth_showing(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut diagnostics = diagnostic::merge(diagnostics);
        diagnostics.retain(|it| it.is_error() || !self.config.silences(it));
        diagnostics
    }

    /// The error for an `id` that names no unit.
    pub fn no_such_unit(&self, id: &str) -> anyhow::Error {
        match self.nearest_unit(id) {
            Some(meant) => anyhow::anyhow!("there is no unit `{id}`; did you mean `{meant}`?"),
            None => anyhow::anyhow!("there is no unit `{id}`; `tfripple graph` lists them"),
        }
    }

    /// The unit that an `id` which names none may have meant.
    pub fn nearest_unit(&self, id: &str) -> Option<&str> {
        let ids = || self.discovery.units.iter().map(|unit| unit.id.as_str());
        let variant = ids().find(|other| other.starts_with(&format!("{id}:")));
        variant.or_else(|| nearest(id, ids()))
    }
}

/// A [`Snapshot`] before its units are found.
pub struct Files {
    commit: Option<String>,
    dirty: bool,
    pub tree: Tree,
}

impl Files {
    /// The files of `commit`, or else of the work tree.
    pub fn read(repo: &dyn Repository, commit: Option<&str>) -> Result<Self> {
        if let Some(commit) = commit {
            let tree = repo.tree(commit)?;
            return Ok(Self { commit: Some(commit.to_owned()), dirty: false, tree });
        }
        let commit = repo.head()?;
        match repo.work_tree(commit.as_deref())? {
            Some((tree, dirty)) => Ok(Self { commit, dirty, tree }),
            None => Self::read(repo, Some(&commit.context("this bare repository has no commit")?)),
        }
    }

    pub fn config(&self) -> Result<Config> {
        let config = config::load(&self.tree);
        ensure_readable(&self.tree)?;
        config.map_err(|fault| anyhow::Error::new(*fault))
    }

    pub fn discover(self) -> Result<Snapshot> {
        let config = self.config()?;
        let discovery = discover::discover(&self.tree, &config);
        self.with(config, discovery)
    }

    pub fn with(self, config: Config, discovery: Discovery) -> Result<Snapshot> {
        ensure_readable(&self.tree)?;
        Ok(Snapshot { commit: self.commit, dirty: self.dirty, tree: self.tree, config, discovery })
    }
}

/// Fails if a file of `tree` was asked for and could not be read.
pub fn ensure_readable(tree: &Tree) -> Result<()> {
    tree.failure().map_or(Ok(()), |failure| bail!("{failure}"))
}
