//! Finds the pull request of each new merge, and fetches the reviews that an apply needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::merge_edits::edited_units;
use crate::app::context::Context;
use crate::app::ports::Trigger;
use crate::ledger::PullReview;
use crate::model::UnitId;
use crate::wire::ledger::{Absence, Arrival, Ledger, Merge, MergedPull};
use crate::wire::result::UnitResult;

/// A merge costs four requests, and a workflow's token has 1,000 an hour. The next run goes on.
const MAX_LOOKUPS: usize = 200;

/// The reviews that this run has in hand.
pub struct Reviews<'a> {
    cx: Context<'a>,
    branch: &'a str,
    /// The store is to hold a copy of each.
    keeps: bool,
    pub by_pull: BTreeMap<u64, PullReview>,
    /// The answers so far, so that a write which has to be made again asks nothing twice.
    pulls: BTreeMap<String, Option<MergedPull>>,
    /// The forge has failed, and is not asked again.
    has_failed: bool,
}

impl<'a> Reviews<'a> {
    pub fn new(cx: Context<'a>, branch: &'a str, keeps: bool) -> Self {
        Self {
            cx,
            branch,
            keeps,
            by_pull: BTreeMap::new(),
            pulls: BTreeMap::new(),
            has_failed: false,
        }
    }

    /// Asks about the merges that are new, and loads the reviews of the units `wanted`. What the
    /// forge cannot tell stays unknown in the ledger, so a failure here loses nothing.
    pub fn gather(&mut self, ledger: &mut Ledger, wanted: &BTreeSet<UnitId>) -> Result<()> {
        let is_wanted = |merge: &Merge| wanted.iter().any(|id| merge.is_consulted_for(id));
        let newest = ledger.merges.len().saturating_sub(1);
        let is_due = |(index, merge): &(usize, &mut Merge)| match merge.arrival {
            Arrival::Unknown => true,
            // The forge may have been slow to list the pull request of the newest merge.
            Arrival::Direct => *index == newest,
            Arrival::Pull { .. } => self.keeps && merge.has_reviews(false),
            Arrival::Rewrite | Arrival::Abandoned { .. } => false,
        };
        let mut due: Vec<_> = ledger.merges.iter_mut().enumerate().rev().filter(is_due).collect();
        due.sort_by_cached_key(|(_, merge)| !is_wanted(merge));
        if due.len() > MAX_LOOKUPS {
            let left = due.len() - MAX_LOOKUPS;
            self.cx.ci.notice(&format!(
                "the reviews of {left} merges are left for the next run to fetch"
            ));
        }
        for (_, merge) in due.into_iter().take(MAX_LOOKUPS) {
            self.ask(|reviews| reviews.look_up(merge));
        }

        let repo = self.cx.repo()?;
        let mut known = BTreeMap::new();
        ledger.replace_reviews(|commit, base| {
            let ask = || repo.is_ancestor(commit, base).unwrap_or(false);
            *known.entry((commit.to_owned(), base.to_owned())).or_insert_with(ask)
        });
        let merges: Vec<_> = ledger.merges.iter().filter(|merge| is_wanted(merge)).collect();
        self.load_kept(&merges)?;
        for pull in merges.iter().filter_map(|merge| merge.pull()) {
            self.ask(|reviews| reviews.fetch(pull));
        }
        Ok(())
    }

    /// The reviews that the store does not hold yet, given the pull requests whose it `has`.
    pub fn to_keep(&self, has: &BTreeSet<u64>) -> BTreeMap<u64, Vec<&UnitResult>> {
        let new = self.by_pull.iter().filter(|(pull, _)| self.keeps && !has.contains(pull));
        new.map(|(pull, review)| (*pull, review.results.values().collect())).collect()
    }

    fn ask(&mut self, question: impl FnOnce(&mut Self) -> Result<()>) {
        if !self.has_failed
            && let Err(error) = question(self)
        {
            self.cx.ci.warn(format!("{error:#}"));
            self.has_failed = true;
        }
    }

    fn look_up(&mut self, merge: &mut Merge) -> Result<()> {
        let pull = match merge.pull().cloned() {
            Some(pull) => Some(pull),
            None => self.pull_of(&merge.commit)?,
        };
        match pull {
            None => merge.arrival = Arrival::Direct,
            Some(pull) => {
                self.fetch(&pull)?;
                let review = &self.by_pull[&pull.number];
                if merge.pull().is_none() {
                    merge.edited = edited_units(self.cx.repo()?, merge, &pull.head, review)?;
                }
                merge.came_by(pull, review, self.keeps);
            }
        }
        Ok(())
    }

    fn pull_of(&mut self, commit: &str) -> Result<Option<MergedPull>> {
        if let Some(known) = self.pulls.get(commit) {
            return Ok(known.clone());
        }
        let run = self.cx.run;
        let is_fresh = run.commit.as_deref() == Some(commit) && !run.is_repeated;
        let patience = Duration::from_secs(match run.trigger {
            Trigger::Push { by_forge: true, .. } if is_fresh => 60,
            Trigger::Push { .. } if is_fresh => 4,
            _ => 0,
        });
        let pull = self.cx.forge.merged_pull(commit, self.branch, patience);
        let pull =
            pull.context("cannot find the merged pull request, which takes `pull-requests: read`")?;
        self.pulls.insert(commit.to_owned(), pull.clone());
        Ok(pull)
    }

    fn load_kept(&mut self, merges: &[&Merge]) -> Result<()> {
        let mut kept = BTreeMap::new();
        for merge in merges {
            if let Arrival::Pull { pull, absence, kept: true, .. } = &merge.arrival
                && !self.by_pull.contains_key(&pull.number)
            {
                kept.insert(pull.number, (pull, *absence));
            }
        }
        let numbers: Vec<_> = kept.keys().copied().collect();
        for (number, results) in self.cx.store.kept_reviews(&numbers)? {
            let (pull, absence) = kept[&number];
            self.by_pull.insert(number, PullReview::new(pull, results, absence));
        }
        Ok(())
    }

    fn fetch(&mut self, pull: &MergedPull) -> Result<()> {
        if self.by_pull.contains_key(&pull.number) {
            return Ok(());
        }
        self.by_pull.insert(pull.number, review_of(self.cx, pull)?);
        Ok(())
    }
}

/// The results that the plan runs of the pull request's head had left by the time `merged_at`.
pub fn review_of(cx: Context, pull: &MergedPull) -> Result<PullReview> {
    let found = cx.forge.review_files(pull).with_context(|| {
        let number = pull.number;
        format!("cannot fetch the results of pull request #{number}, which takes `actions: read`")
    })?;
    let results: Vec<_> =
        found.files.iter().filter_map(|file| UnitResult::parse(file).ok()).collect();
    let absence = if found.lost {
        Absence::Expired
    } else if results.len() < found.files.len() {
        Absence::Unreadable
    } else if found.late {
        Absence::Late
    } else {
        Absence::NoResult
    };
    Ok(PullReview::new(pull, results, absence))
}
