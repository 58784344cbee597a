//! Tells which of the ledger's commits are newer than the commit of this run.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use anyhow::Result;

use crate::app::ports::Repository;
use crate::fault::fault;
use crate::ledger::Newer;
use crate::text::short;
use crate::wire::ledger::Ledger;

pub struct Timeline<'a> {
    repo: &'a dyn Repository,
    pub branch: &'a str,
    pub head: String,
    tip: OnceCell<Result<String, String>>,
}

impl<'a> Timeline<'a> {
    pub fn new(repo: &'a dyn Repository, branch: &'a str, head: String) -> Self {
        Self { repo, branch, head, tip: OnceCell::new() }
    }

    /// The branch's tip on the remote, which is asked only once and only if need be.
    pub fn tip(&self) -> Result<&str> {
        let ask = || self.repo.branch_tip(self.branch).map_err(|error| format!("{error:#}"));
        self.tip.get_or_init(ask).as_deref().map_err(|cause| anyhow::anyhow!("{cause}"))
    }

    /// Fails if a force push has taken the run's commit off the branch.
    pub fn ensure_on_branch(&self) -> Result<()> {
        if self.repo.is_ancestor(&self.head, self.tip()?)? {
            return Ok(());
        }
        let cause =
            format!("{} is refused, because it is no longer on {}", short(&self.head), self.branch);
        Err(fault(cause, "start the workflow on the branch's tip"))
    }

    /// The floor is the newest commit that any run has seen, so the others matter only if it is newer.
    pub fn newer_in(&self, ledger: &Ledger) -> Result<Newer> {
        let mut newer = Newer::default();
        if let Some(floor) = &ledger.floor
            && self.is_newer(floor)?
        {
            let commits: BTreeSet<_> = ledger.clone().commits_mut().map(|it| it.clone()).collect();
            for commit in commits {
                if self.is_newer(&commit)? {
                    newer.0.insert(commit);
                }
            }
        }
        Ok(newer)
    }

    /// A commit that a force push has dropped is older than the branch's tip, and than the commits
    /// that took its place. The commits that it was built on stay older than it.
    pub fn is_newer(&self, commit: &str) -> Result<bool> {
        self.repo.ensure_commit(commit).map_err(|error| lost_commit(commit, &error))?;
        if self.repo.is_ancestor(commit, &self.head)? {
            return Ok(false);
        }
        self.ensure_on_branch()?;
        let tip = self.tip()?;
        Ok(self.repo.is_ancestor(commit, tip)?
            || (self.head != tip && self.repo.is_ancestor(&self.head, commit)?))
    }
}

pub fn lost_commit(commit: &str, error: &anyhow::Error) -> anyhow::Error {
    let cause = format!("{error:#}");
    fault(
        format!(
            "units were last applied at {}, which cannot be fetched: {}",
            short(commit),
            cause.lines().next().unwrap_or_default()
        ),
        "if a force push dropped it for good, run once with --base COMMIT, the last commit that \
         both histories share",
    )
}
