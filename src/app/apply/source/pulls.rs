//! Fetches the reviewed results of the merged pull requests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use crate::app::ports::{Forge, MergedPull};
use crate::rollout::{self, PullReview};
use crate::wire::result::UnitResult;
use crate::wire::rollout::Rollout;

/// `line` holds the first-parent commits, oldest first. Only those that this run applies are
/// looked up, since a token has 1,000 requests an hour; and the newest, to say what is pending.
pub fn attach(
    forge: &dyn Forge,
    branch: &str,
    line: &[String],
    rollout: &mut Rollout,
) -> anyhow::Result<()> {
    let wanted = rollout.steps.iter().filter(|step| step.in_this_run);
    let applied: BTreeSet<_> = wanted.flat_map(|step| step.commits.clone()).collect();
    let starts: Vec<_> =
        rollout.stages.iter().filter(|it| it.in_this_run).map(|it| &it.start).collect();
    let is_start = |commit: &String| starts.iter().all(|start| start.as_ref() == Some(commit));
    let new = &line[line.iter().position(is_start).map_or(0, |index| index + 1)..];
    let is_news = |commit: &String| {
        new.contains(commit) && rollout.steps.iter().any(|step| step.commits.contains(commit))
    };

    let mut pulls = BTreeMap::new();
    for commit in line.iter().filter(|commit| applied.contains(*commit) || is_news(commit)) {
        let pull = forge.merged_pull(commit, branch);
        let pull =
            pull.context("cannot find the merged pull request, which takes `pull-requests: read`")?;
        pulls.extend(pull.map(|pull| (commit, pull)));
    }
    let mut merged = BTreeMap::new();
    for (_, pull) in pulls.iter().filter(|(commit, _)| applied.contains(**commit)) {
        if let std::collections::btree_map::Entry::Vacant(entry) = merged.entry(pull.number) {
            entry.insert(fetch(forge, pull)?);
        }
    }
    let merged_at = |commit: &String| merged.get(&pulls.get(commit)?.number);
    let line: Vec<_> = line.iter().map(|commit| (commit.as_str(), merged_at(commit))).collect();
    for step in &mut rollout.steps {
        if step.in_this_run {
            rollout::attach_reviews(step, &line);
        } else {
            step.pulls = step.commits.iter().filter_map(|it| Some(pulls.get(it)?.number)).collect();
        }
    }
    Ok(())
}

fn fetch(forge: &dyn Forge, pull: &MergedPull) -> anyhow::Result<PullReview> {
    let found = forge.review_files(pull).with_context(|| {
        format!(
            "cannot fetch the results of pull request #{}, which takes `actions: read`",
            pull.number
        )
    })?;
    let results: Vec<_> =
        found.files.iter().filter_map(|file| UnitResult::parse(file).ok()).collect();
    let absence = if found.lost {
        "has results that have expired or are deleted"
    } else if results.len() < found.files.len() {
        "has results that this version of tfripple cannot read"
    } else if found.late {
        "was planned only after it was merged"
    } else {
        "has no result for it at its final commit"
    };
    Ok(PullReview::new(pull.number, &pull.head, results, absence))
}
