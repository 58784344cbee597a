//! What an open pull request's head has to apply, under the default branch's settings.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};

use super::context::Context;
use super::detect::{self, Detection, Files, Snapshot};
use super::ledger;
use super::ports::{CommentTrigger, Pull};
use crate::config::{Config, JobRule, UnitRule};
use crate::discover;
use crate::ledger::PullReview;
use crate::model::{Reason, UnitId};
use crate::rollout::Outstanding;
use crate::schedule::Purpose;
use crate::select;
use crate::wire::ledger::{Ledger, MergedPull};
use crate::wire::locks::Unmerged;
use crate::wire::result::Origin;
use crate::wire::rollout::{Rollout, RolloutStage, Source};
use crate::wire::stored::SCHEMA;

pub struct Proposal {
    /// Its steps are the units that are not done at this head. They have no reviews yet.
    pub rollout: Rollout,
    pub detection: Detection,
    /// Also those that are done.
    pub affected: BTreeSet<UnitId>,
    /// The new id of each unit whose state goes on under another.
    pub renames: BTreeMap<UnitId, UnitId>,
    /// Its diff affects a unit. If not, it only takes back what an earlier head applied.
    pub has_own_change: bool,
}

/// The pull request's commit, with the settings of `default` for all that guards an apply.
pub fn read_head(cx: Context, commit: &str, default: &Config) -> Result<Snapshot> {
    let files = Files::read(cx.repo()?, Some(commit))?;
    let mut config = files.config()?;
    config.stages.clone_from(&default.stages);
    config.apply.clone_from(&default.apply);
    config.ledger.clone_from(&default.ledger);
    config.report.clone_from(&default.report);
    config.plan.policy.clone_from(&default.plan.policy);
    config.removed = default.removed;
    config.units.iter_mut().for_each(|rule| rule.job = JobRule::default());
    for rule in default.units.iter().filter(|rule| rule.job != JobRule::default()) {
        let (matches, job) = (rule.matches.clone(), rule.job.clone());
        config.units.push(UnitRule { matches, job, ..UnitRule::default() });
    }
    let discovery = discover::discover(&files.tree, &config);
    files.with(config, discovery)
}

/// The results that a person could have read when they wrote `comment`.
pub fn review_before(
    cx: Context,
    number: u64,
    pull: &Pull,
    comment: &CommentTrigger,
) -> Result<PullReview> {
    let (head, merged_at) = (pull.head.clone(), comment.created_at.clone());
    let head_repository = pull.head_repository;
    ledger::review_of(cx, &MergedPull { number, head, head_repository, merged_at })
}

/// `head` is from [`read_head`].
pub fn propose(
    cx: Context,
    number: u64,
    head: Snapshot,
    ledger: &Ledger,
    stages: Vec<RolloutStage>,
) -> Result<Proposal> {
    let repo = cx.repo()?;
    let commit = head.commit.clone().context("the pull request has no commit")?;
    let default = cx.run.commit.as_deref().context("this run names no commit")?;
    let fork = repo.merge_base(default, &commit)?;
    let fork = fork.context("the pull request has no history in common with its base")?;
    let diff = detect::between(repo, &fork, Some(&commit))?;
    let successors = diff.selection.removed.iter();
    let successors = successors.filter_map(|it| Some((&it.id, it.successor.as_ref()?)));
    let renames = diff.selection.renames().chain(successors);
    let renames: BTreeMap<_, _> = renames.map(|(old, new)| (old.clone(), new.clone())).collect();

    let mut detection = Detection::of_nothing(head);
    let head = &detection.head;
    let record = ledger.unmerged.get(&number).cloned().unwrap_or_default();
    let mut outstanding = Outstanding::new(&head.discovery, &head.config);
    let base = diff.base.as_ref().and_then(Snapshot::as_base);
    outstanding.add(&diff.selection, base.as_ref(), |_| true);
    outstanding.selection.diagnostics.clone_from(&diff.selection.diagnostics);
    add_changed_by_earlier_heads(cx, &mut outstanding, &record, &commit)?;
    select::add_dependents(&head.discovery, &mut outstanding.selection);

    detection.selection = outstanding.selection.clone();
    let mut steps = outstanding.into_steps(&detection.schedule(Purpose::Apply, cx.ci)?, &stages);
    let affected = steps.iter().filter(|it| !it.is_kept()).map(|it| it.unit.clone()).collect();
    steps.retain(|step| !record.is_done(&step.unit, &commit));
    for step in &mut steps {
        step.commits = vec![commit.clone()];
        step.pulls = vec![number];
        let old_ids = renames.iter().filter(|(_, new)| **new == step.unit).map(|(old, _)| old);
        let owes_the_branch = old_ids.chain([&step.unit]).any(|id| ledger.units.contains_key(id));
        step.unfinished = owes_the_branch || record.changed_at(&step.unit).is_some();
        if owes_the_branch {
            step.missing_reviews.push("it has merged changes that are not applied yet".to_owned());
        }
    }
    let origin =
        Origin { base: Some(fork), pull_request: Some(number), ..detection.origin(cx.run) };
    let rollout = Rollout {
        schema: SCHEMA,
        origin,
        run: cx.run.id,
        source: Source::Unmerged,
        stages,
        steps,
        ..Rollout::default()
    };
    let has_own_change = diff.selection.touched_ids().next().is_some();
    detection.base = diff.base;
    Ok(Proposal { rollout, detection, affected, renames, has_own_change })
}

/// A unit that an earlier head changed has to come to this one, though the diff may not select it.
fn add_changed_by_earlier_heads(
    cx: Context,
    outstanding: &mut Outstanding,
    record: &Unmerged,
    head: &str,
) -> Result<()> {
    let removed: BTreeSet<_> = outstanding.removed().into_iter().map(|(id, _)| id).collect();
    let mut dropped = BTreeMap::<&String, BTreeSet<UnitId>>::new();
    for (id, commit) in record.changed().filter(|(id, _)| !removed.contains(*id)) {
        if outstanding.is_present(id) {
            outstanding.selection.units.entry(id.clone()).or_insert(vec![Reason::Unfinished]);
        } else {
            dropped.entry(commit).or_default().insert(id.clone());
        }
    }
    for (commit, ids) in dropped {
        ledger::add_short_lived(cx.repo()?, outstanding, commit, &ids, head)?;
        ids.iter().for_each(|id| outstanding.take_back(id));
    }
    Ok(())
}
