//! From flags and the event to two trees, their units and the selection.

mod range;

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::output;
use crate::actions::{self, Event};
use crate::config::{self, Config};
use crate::diagnostic::{self, Code, Diagnostic};
use crate::discover::{self, Discovery};
use crate::git::{Access, Credential, Repo};
use crate::model::{Reason, UnitId};
use crate::schedule::{self, Batch, Purpose, Schedule, Work};
use crate::select::{self, Selection};
use crate::tree::Tree;

use range::Start;
pub use range::pull_request_elsewhere;

/// Which change is meant.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ChangeArgs {
    /// Compare from the merge base with REV [default: from the event, or the default branch]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,

    /// Select every unit
    #[arg(long)]
    pub all: bool,
}

/// One tree and what it holds.
pub struct Snapshot {
    /// The commit; for the work tree, the one that is checked out, if any.
    pub commit: Option<String>,
    /// It is the work tree, and has uncommitted edits.
    pub dirty: bool,
    pub tree: Tree,
    pub config: Config,
    pub discovery: Discovery,
}

pub struct Detection {
    /// The top of the work tree.
    pub root: PathBuf,
    /// `None` when everything is selected and there is nothing to compare with.
    pub base: Option<Snapshot>,
    pub head: Snapshot,
    pub selection: Selection,
}

/// The repository that holds the current directory, if one does.
pub fn find() -> anyhow::Result<Option<Repo>> {
    let credential = |token| Credential { server_url: actions::server_url(), token };
    let access =
        Access { ci_checkout: actions::is_active(), credential: actions::token().map(credential) };
    Repo::find(&std::env::current_dir().context("cannot read the current directory")?, access)
}

pub fn open() -> anyhow::Result<Repo> {
    find()?.context(
        "not a git repository, nor inside one\n  remedy: run tfripple in a clone, or name one with \
         -C DIR; in Actions, run actions/checkout first, with git installed",
    )
}

/// The work tree's tfripple.yaml, without the cost of finding units.
pub fn work_tree_config(repo: &Repo) -> anyhow::Result<Config> {
    Files::read(repo, None)?.config()
}

/// Reads the commit `head`, or else the work tree.
pub fn snapshot(head: Option<&str>) -> anyhow::Result<Snapshot> {
    let repo = open()?;
    let head = head.map(|revision| repo.resolve(revision)).transpose()?;
    Files::read(&repo, head.as_deref())?.discover()
}

/// Detects the change that ends at the commit `head`, or else at what is checked out: the work tree,
/// but in Actions its commit, so that every job of a run sees the same change.
pub fn detect(change: &ChangeArgs, head: Option<&str>) -> anyhow::Result<Detection> {
    let repo = open()?;
    let event = Event::read()?;
    let head = match head {
        Some(revision) => Some(repo.resolve(revision)?),
        None if event.is_some() => repo.head()?,
        None => None,
    };
    let base = match range::start(&repo, change, event.as_ref(), head.as_deref())? {
        Start::Commit(base) => base,
        Start::Nowhere => return everything(&repo, head.as_deref()),
        Start::Unknown(cause) => {
            let mut detection = everything(&repo, head.as_deref())?;
            let message = format!("every unit is selected, because {cause}");
            let warning = Diagnostic::warning(Code::UnknownBase, message);
            detection.selection.diagnostics.push(warning.remedy("pass --base, or --all to say so"));
            return Ok(detection);
        }
    };
    let mut detection = between(&repo, &base, head.as_deref())?;
    if change.all {
        for unit in &detection.head.discovery.units {
            let reasons = detection.selection.units.entry(unit.id.clone()).or_default();
            reasons.push(Reason::Requested);
        }
    }
    Ok(detection)
}

/// Selects every unit of the commit `head`, or else of the work tree.
pub fn everything(repo: &Repo, head: Option<&str>) -> anyhow::Result<Detection> {
    let head = Files::read(repo, head)?.discover()?;
    let selection = select::select_all(&head.discovery);
    Ok(Detection { root: repo.root(), base: None, head, selection })
}

/// Compares the commit `base` directly with the commit `head`, or else with the work tree.
pub fn between(repo: &Repo, base: &str, head: Option<&str>) -> anyhow::Result<Detection> {
    let (head, base) = (Files::read(repo, head)?, Files::read(repo, Some(base))?);
    let head_config = head.config()?;
    // A change must be able to mend the base's configuration.
    let base_config = config::load(&base.tree).unwrap_or_else(|_| head_config.clone());
    let changed = head.tree.changed_since(&base.tree);
    let (in_base, in_head) =
        discover::discover_both((&base.tree, &base_config), (&head.tree, &head_config), &changed);
    let (base, head) = (base.with(base_config, in_base)?, head.with(head_config, in_head)?);
    let selection = select::select(&base.discovery, &head.discovery, &changed);
    Ok(Detection { root: repo.root(), base: Some(base), head, selection })
}

/// A [`Snapshot`] before its units are found.
struct Files {
    commit: Option<String>,
    dirty: bool,
    tree: Tree,
}

impl Files {
    fn read(repo: &Repo, commit: Option<&str>) -> anyhow::Result<Self> {
        if let Some(commit) = commit {
            return Ok(Self {
                commit: Some(commit.to_owned()),
                dirty: false,
                tree: repo.tree(commit)?,
            });
        }
        let commit = repo.head()?;
        if repo.is_bare() {
            return Self::read(repo, Some(&commit.context("this bare repository has no commit")?));
        }
        let (tree, dirty) = repo.work_tree(commit.as_deref())?;
        Ok(Self { commit, dirty, tree })
    }

    fn config(&self) -> anyhow::Result<Config> {
        let config = config::load(&self.tree);
        ensure_readable(&self.tree)?;
        config.map_err(|fault| anyhow::Error::new(*fault))
    }

    fn discover(self) -> anyhow::Result<Snapshot> {
        let config = self.config()?;
        let discovery = discover::discover(&self.tree, &config);
        self.with(config, discovery)
    }

    fn with(self, config: Config, discovery: Discovery) -> anyhow::Result<Snapshot> {
        ensure_readable(&self.tree)?;
        Ok(Snapshot { commit: self.commit, dirty: self.dirty, tree: self.tree, config, discovery })
    }
}

/// Fails if a file of `tree` was asked for and could not be read.
pub fn ensure_readable(tree: &Tree) -> anyhow::Result<()> {
    tree.failure().map_or(Ok(()), |failure| bail!("{failure}"))
}

impl Snapshot {
    /// `diagnostics` in order, without the warnings and notes that the configuration silences.
    pub fn worth_showing(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut diagnostics = diagnostic::merge(diagnostics);
        diagnostics.retain(|it| it.is_error() || !self.config.silences(it));
        diagnostics
    }
}

impl Detection {
    /// Orders the selection and shows the diagnostics, which the schedule then holds all of. Fails
    /// if one of them is an error.
    pub fn schedule(&self, purpose: Purpose) -> anyhow::Result<Schedule> {
        let Self { head, selection, .. } = self;
        let mut schedule = schedule::schedule(&head.discovery, &head.config, selection, purpose);
        let all = [&selection.diagnostics[..], &schedule.diagnostics].concat();
        schedule.diagnostics = head.worth_showing(all);
        output::diagnostics(&schedule.diagnostics);
        match schedule.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count() {
            0 => Ok(schedule),
            1 => bail!("this change cannot go ahead until the error above is mended"),
            count => bail!("this change cannot go ahead until the {count} errors above are mended"),
        }
    }

    pub fn work<'a>(&'a self, schedule: &'a Schedule) -> Work<'a> {
        let in_base = |id: &UnitId| self.base.as_ref()?.discovery.unit(id.as_str());
        let removed = self.selection.removed.iter().filter_map(|removed| in_base(&removed.id));
        Work { head: &self.head.discovery, schedule, removed: removed.collect() }
    }

    /// The units of `batch`, in the order to run them.
    pub fn expand(&self, schedule: &Schedule, batch: &Batch) -> anyhow::Result<Vec<UnitId>> {
        let units = self.work(schedule).expand(batch).with_context(|| {
            format!(
                "the batch {batch} is not part of this change\n  remedy: give this job the same \
                 commit, --base and --all as the job that made the matrix; `plan` takes batches \
                 that were made with `--for plan`"
            )
        })?;
        Ok(units.iter().map(|unit| unit.id.clone()).collect())
    }
}
