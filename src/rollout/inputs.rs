//! Whether what a unit reads has really changed.

use std::collections::BTreeSet;

use crate::model::{LookupEdge, Reads};
use crate::plan::{Action, Plan, Redacted, guard};
use crate::preview::{Fate, fate};
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::{Rollout, Step};

/// Whether an output in `reads` may differ from what it was when the dependents were reviewed.
///
/// `result` is that of applying `upstream`. Its own plan may be empty because an earlier run has
/// applied it, so the final values are compared with the reviews too.
pub fn may_have_changed(
    rollout: &Rollout,
    upstream: &Step,
    result: &UnitResult,
    reads: &Reads,
) -> bool {
    let Some(fresh) = result.plan.as_ref().filter(|_| result.status == Status::Applied) else {
        return result.status != Status::Skipped;
    };
    let reviewed: Vec<_> =
        upstream.reviews.iter().filter_map(|review| review.plan.as_ref()).collect();
    let retry = rollout.retry && !(rollout.refresh_only && did_something(result));
    // Without the first pull request's plan, the old values are not known.
    if retry && reviewed.len() < upstream.pulls.len().max(1) {
        return true;
    }
    let plans = || reviewed.iter().copied().chain([fresh]);
    if *reads == Reads::Unknown && plans().any(Plan::has_changes) {
        return true;
    }
    let planned = plans().flat_map(|plan| plan.outputs.iter().map(|output| &output.name));
    let names: BTreeSet<_> = planned.chain(result.outputs.keys()).collect();
    names.into_iter().filter(|name| reads.may_read(name)).any(|name| {
        let now = result.outputs.get(name).unwrap_or(&Redacted::Null);
        if now.is_masked() {
            retry
                || plans().any(|plan| plan.output(name).is_none_or(|it| it.action != Action::NoOp))
        } else {
            let before = |plan: &'_ Plan| plan.output(name).map(|output| output.before.clone());
            plans().any(|plan| !guard::same(&before(plan).unwrap_or_default(), now))
        }
    })
}

/// As [`may_have_changed`], for an object that another unit looks up.
pub fn object_may_have_changed(upstream: &Step, result: &UnitResult, link: &LookupEdge) -> bool {
    let Some(fresh) = result.plan.as_ref().filter(|_| result.status == Status::Applied) else {
        return result.status != Status::Skipped;
    };
    let reviewed = upstream.reviews.iter().filter_map(|review| review.plan.as_ref());
    reviewed.chain([fresh]).any(|plan| !matches!(fate(link, plan), Fate::Untouched))
}

/// Terraform may call a refresh-only plan applyable on every run, so that is not enough.
pub fn did_something(result: &UnitResult) -> bool {
    result.plan.as_ref().is_some_and(|plan| {
        plan.changed_outputs().next().is_some() || plan.resources.len() + plan.drift.len() > 0
    })
}
