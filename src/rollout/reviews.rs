//! Gives each step the reviewed results of the pull requests that affect it.

use std::collections::BTreeMap;

use crate::model::UnitId;
use crate::wire::result::{Phase, Status, UnitResult};
use crate::wire::rollout::Step;

/// A merged pull request and its results.
pub struct PullReview {
    number: u64,
    results: BTreeMap<UnitId, UnitResult>,
    /// Why it may lack a unit's result.
    absence: &'static str,
}

impl PullReview {
    /// Takes the results of the final `head` alone; a later one for a unit replaces an earlier.
    pub fn new(number: u64, head: &str, found: Vec<UnitResult>, absence: &'static str) -> Self {
        let counts = |result: &UnitResult| {
            result.phase == Phase::Plan && result.origin.is_pull_request_at(number, head)
        };
        let results = found.into_iter().filter(counts).map(|result| (result.unit.clone(), result));
        Self { number, results: results.collect(), absence }
    }
}

/// `line` holds the first-parent commits, oldest first, each with the pull request that brought it.
pub fn attach_reviews(step: &mut Step, line: &[(&str, Option<&PullReview>)]) {
    let position = |commit: &str| line.iter().position(|(id, _)| *id == commit);
    let mut reviews: Vec<(usize, &UnitResult)> = Vec::new();
    for commit in &step.commits {
        let Some(merged) = position(commit).and_then(|index| line[index].1) else {
            step.missing_reviews.push(format!("commit {commit:.7} came with no pull request"));
            continue;
        };
        if step.pulls.contains(&merged.number) {
            continue;
        }
        step.pulls.push(merged.number);
        let Some(result) = merged.results.get(&step.unit) else {
            step.missing_reviews
                .push(format!("pull request #{} {}", merged.number, merged.absence));
            continue;
        };
        // A plan on top of an earlier merge shows all that is left of it, so what it does not show
        // is withdrawn. That fails for an earlier preview, whose upstream it may not have planned.
        let saw = result.origin.base.as_deref().and_then(position);
        if result.status == Status::Planned {
            reviews.retain(|(at, earlier)| saw < Some(*at) || !earlier.basis.previews.is_empty());
        }
        let is_same = |(_, pull): &(&str, Option<&PullReview>)| {
            pull.is_some_and(|it| it.number == merged.number)
        };
        reviews.push((line.iter().rposition(is_same).unwrap_or_default(), result));
    }
    step.reviews = reviews.into_iter().map(|(_, result)| result.clone()).collect();
}
