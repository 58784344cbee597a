//! From a request and the trigger to two trees, their units and the selection.

mod range;
mod snapshot;

use anyhow::{Result, bail};

use super::context::Context;
use super::ports::{Ci, Repository, RunInfo, Trigger};
use crate::config;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover;
use crate::model::{Reason, UnitId};
use crate::schedule::{self, Purpose, Schedule, Work};
use crate::select::{self, Selection};
use crate::wire::result::Origin;
use range::Start;
pub use range::{Change, pull_request_elsewhere};
pub use snapshot::{Files, Snapshot, ensure_readable};

pub struct Detection {
    /// `None` when everything is selected and there is nothing to compare with.
    pub base: Option<Snapshot>,
    pub head: Snapshot,
    pub selection: Selection,
}

/// Detects the change that ends at the commit `head`, or else at what is checked out: the work tree,
/// but in CI its commit, so that every job of a run sees the same change.
pub fn detect(cx: Context, change: &Change, head: Option<&str>) -> Result<Detection> {
    detect_with(cx, change, head, false)
}

/// As [`detect`], and finds what `select: values` would leave out where that is not set.
pub fn detect_with_savings(cx: Context, change: &Change, head: Option<&str>) -> Result<Detection> {
    detect_with(cx, change, head, !change.all)
}

fn detect_with(
    cx: Context,
    change: &Change,
    head: Option<&str>,
    counts_savings: bool,
) -> Result<Detection> {
    let repo = cx.repo()?;
    let head = match head {
        Some(revision) => Some(repo.resolve(revision)?),
        None if cx.run.trigger == Trigger::Local => None,
        None => repo.head()?,
    };
    let base = match range::start(repo, change, cx.run, head.as_deref())? {
        Start::Commit(base) => base,
        Start::Nowhere => return everything(repo, head.as_deref()),
        Start::Unknown(cause) => {
            let mut detection = everything(repo, head.as_deref())?;
            let message = format!("every unit is selected, because {cause}");
            let warning = Diagnostic::warning(Code::UnknownBase, message);
            detection.selection.diagnostics.push(warning.remedy("pass --base, or --all to say so"));
            return Ok(detection);
        }
    };
    let mut detection = compare(repo, &base, head.as_deref(), counts_savings)?;
    if change.all {
        detection.selection.left_out.clear();
        for unit in &detection.head.discovery.units {
            let reasons = detection.selection.units.entry(unit.id.clone()).or_default();
            reasons.push(Reason::Requested);
        }
    }
    Ok(detection)
}

/// Selects every unit of the commit `head`, or else of the work tree.
pub fn everything(repo: &dyn Repository, head: Option<&str>) -> Result<Detection> {
    let head = Files::read(repo, head)?.discover()?;
    let selection = select::select_all(&head.discovery);
    Ok(Detection { base: None, head, selection })
}

/// Compares the commit `base` directly with the commit `head`, or else with the work tree.
pub fn between(repo: &dyn Repository, base: &str, head: Option<&str>) -> Result<Detection> {
    compare(repo, base, head, false)
}

fn compare(
    repo: &dyn Repository,
    base: &str,
    head: Option<&str>,
    counts_savings: bool,
) -> Result<Detection> {
    let (head, base) = (Files::read(repo, head)?, Files::read(repo, Some(base))?);
    let head_config = head.config()?;
    // A change must be able to mend the base's configuration.
    let base_config = config::load(&base.tree).unwrap_or_else(|_| head_config.clone());
    let changed = head.tree.changed_since(&base.tree);
    let (in_base, in_head) =
        discover::discover_both((&base.tree, &base_config), (&head.tree, &head_config), &changed);
    let (base, head) = (base.with(base_config, in_base)?, head.with(head_config, in_head)?);
    let selection = select::select(base.side(), head.side(), &changed, counts_savings);
    // Comparing values reads more than discovery did.
    ensure_readable(&base.tree).and_then(|()| ensure_readable(&head.tree))?;
    Ok(Detection { base: Some(base), head, selection })
}

/// Replaces `app:prod` by `app`, where that unit has one backend file and so keeps its plain id.
/// A repository that cannot be read leaves the names alone, for the command itself to refuse.
pub fn resolve_aliases<'a>(cx: Context, names: impl IntoIterator<Item = &'a mut UnitId>) {
    let names: Vec<_> = names.into_iter().filter(|name| name.as_str().contains(':')).collect();
    if names.is_empty() {
        return;
    }
    let Ok(head) = cx.repo().and_then(|repo| Snapshot::read(repo, None)) else { return };
    for name in names {
        if let Some(unit) = head.discovery.unit_called(name.as_str()) {
            *name = unit.id.clone();
        }
    }
}

impl Detection {
    /// One that selects no unit of `head`.
    pub fn of_nothing(head: Snapshot) -> Self {
        Self { base: None, head, selection: Selection::default() }
    }

    /// Orders the selection and shows the diagnostics, which the schedule then holds all of. Fails
    /// if one of them is an error.
    pub fn schedule(&self, purpose: Purpose, ci: &dyn Ci) -> Result<Schedule> {
        let Self { head, selection, .. } = self;
        let mut schedule = schedule::schedule(&head.discovery, &head.config, selection, purpose);
        let all = [&selection.diagnostics[..], &schedule.diagnostics].concat();
        schedule.diagnostics = head.worth_showing(all);
        ci.diagnostics(&schedule.diagnostics);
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

    /// What each result of `run` records about its commit and event.
    pub fn origin(&self, run: &RunInfo) -> Origin {
        Origin {
            commit: self.head.commit.clone(),
            dirty: self.head.dirty,
            base: self.base.as_ref().and_then(|base| base.commit.clone()),
            ..run.origin()
        }
    }

    /// The units of the head, and then those that the change removes.
    pub fn unit_ids(&self) -> impl Iterator<Item = &UnitId> {
        let present = self.head.discovery.units.iter().map(|unit| &unit.id);
        present.chain(self.selection.removed.iter().map(|removed| &removed.id))
    }
}
