//! Whether a fresh plan may be applied.

use crate::config::{ApplySettings, Unreviewed};
use crate::plan::guard::{self, Coverage, Difference, Planned};
use crate::plan::{Action, Mode, ResourceChange};
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::Step;

/// A fresh plan.
pub struct FreshPlan<'a> {
    pub planned: Planned<'a>,
    /// The dependencies for which `mock_outputs` stood in.
    pub mocked: &'a [String],
    /// Its digest was given to `--approve`.
    pub approved: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With a sentence if it goes beyond the review.
    Apply(Option<String>),
    Hold {
        reason: String,
        differences: Vec<Difference>,
    },
    /// No approval can apply it.
    Refuse(String),
}

pub fn judge(step: &Step, fresh: &FreshPlan, settings: &ApplySettings) -> Verdict {
    if !fresh.planned.plan.has_changes() {
        return Verdict::Apply(None);
    }
    if !fresh.mocked.is_empty() {
        return Verdict::Refuse(format!(
            "its inputs would come from the mock_outputs of {}; apply that unit first, with every \
             output that this one reads",
            fresh.mocked.join(" and ")
        ));
    }
    let mode = fresh.planned.plan.mode;
    let reviews: Vec<_> = step.reviews.iter().filter_map(|review| shown(review, mode)).collect();
    let changes = guard::compare(fresh.planned, &reviews, &settings.volatile, coverage(step));
    let providers = guard::compare_providers(fresh.planned, &reviews);
    let is_allowed = |difference: &Difference| match settings.unreviewed {
        _ if step.takes_back => false,
        Unreviewed::Hold => false,
        Unreviewed::NonDestructive => !difference.destructive,
        Unreviewed::Allow => true,
    };
    if changes.is_empty() && providers.is_empty() {
        Verdict::Apply(None)
    } else if fresh.approved {
        Verdict::Apply(Some("It went beyond the review, and its digest was approved.".to_owned()))
    } else if providers.is_empty() && changes.iter().all(is_allowed) {
        Verdict::Apply(Some("It went beyond the review, as `apply.unreviewed` allows.".to_owned()))
    } else {
        let reason = if changes.iter().all(is_allowed) {
            "its provider versions differ from the reviewed ones".to_owned()
        } else {
            why_unreviewed(step, mode, !reviews.is_empty())
        };
        Verdict::Hold { reason, differences: [providers, changes].concat() }
    }
}

/// An unknown value in a review stands for what that code would make of it. So it covers a fresh
/// value only while every change that the unit owes came with a review.
fn coverage(step: &Step) -> Coverage {
    let saw_the_code = |review: &UnitResult| {
        matches!(review.status, Status::Planned | Status::Skipped) && !review.is_excluded
    };
    if step.missing_reviews.is_empty() && step.reviews.iter().all(saw_the_code) {
        Coverage::ReviewedCode
    } else {
        Coverage::UnreviewedCode
    }
}

/// Whether `fresh` would only do again what `earlier` did, as a unit that never plans clean would.
pub fn repeats(fresh: Planned, earlier: &UnitResult, volatile: &[String]) -> bool {
    let Some(plan) = earlier.plan.as_ref().filter(|_| earlier.status == Status::Applied) else {
        return false;
    };
    let done = Planned { plan, providers: &earlier.providers };
    // Each of these may be real work that only looks the same.
    let may_be_new = |change: &ResourceChange| {
        matches!(change.action, Action::Create | Action::Destroy)
            || change.reason.as_deref() == Some("replace_because_tainted")
            || change.after.is_masked()
    };
    let is_new = fresh.plan.resources.iter().any(may_be_new)
        || fresh.plan.changed_outputs().any(|output| output.after.is_masked())
        || (fresh.plan.has_changes() && !fresh.plan.drift.is_empty());
    plan.has_changes()
        && !is_new
        && guard::compare(fresh, &[done], volatile, Coverage::ReviewedCode).is_empty()
}

fn shown(review: &UnitResult, mode: Mode) -> Option<Planned<'_>> {
    let plan = review.plan.as_ref().filter(|plan| plan.mode == mode && !plan.errored)?;
    (review.status == Status::Planned && !review.spent)
        .then_some(Planned { plan, providers: &review.providers })
}

fn why_unreviewed(step: &Step, mode: Mode, has_review: bool) -> String {
    let unusable = step.reviews.iter().filter(|review| shown(review, mode).is_none());
    let clause = |review: &UnitResult| match &review.status {
        _ if review.spent => "its review has been applied already".to_owned(),
        _ if review.is_excluded => "Terragrunt excluded it from the review".to_owned(),
        Status::Skipped => "the review skipped it".to_owned(),
        Status::Waiting { on, .. } => format!("at review it was waiting for {}", on.join(", ")),
        Status::Failed { .. } => "its plan failed at review".to_owned(),
        Status::Planned if review.mode == Mode::RefreshOnly => {
            "the reviewed plan is refresh-only, which takes --refresh-only".to_owned()
        }
        Status::Planned => "the reviewed plan is of another kind".to_owned(),
        _ => "it was not planned at review".to_owned(),
    };
    let mut clauses: Vec<_> =
        step.missing_reviews.iter().cloned().chain(unusable.map(clause)).collect();
    clauses.dedup();
    let lead =
        if has_review { "its plan goes beyond the review" } else { "its changes are unreviewed" };
    if clauses.is_empty() { lead.to_owned() } else { format!("{lead}: {}", clauses.join("; ")) }
}
