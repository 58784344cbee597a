use std::collections::BTreeMap;

use super::*;
use crate::config::{ApplySettings, Unreviewed};
use crate::model::{Location, Reads, RepoPath, UnitId};
use crate::plan::guard::Planned;
use crate::plan::{Action, OutputChange, Plan, Redacted, ResourceChange};
use crate::wire::result::{Origin, Status, UnitResult};

fn step() -> Step {
    Step::new("a".into(), 0)
}

fn result(status: Status, plan: Plan) -> UnitResult {
    UnitResult { plan: Some(plan), ..UnitResult::new(&"a".into(), &Origin::default(), status) }
}

fn doing(action: Action) -> Plan {
    let change = ResourceChange { address: "a.b".to_owned(), action, ..Default::default() };
    Plan { resources: vec![change], ..Plan::default() }
}

fn applies(step: &Step, plan: &Plan, unreviewed: Unreviewed) -> bool {
    let planned = Planned { plan, providers: &BTreeMap::new() };
    let fresh = FreshPlan { planned, mocked: &[], approved: false };
    let settings = ApplySettings { unreviewed, ..ApplySettings::default() };
    matches!(judge(step, &fresh, &settings), Verdict::Apply(_))
}

#[test]
fn the_setting_relaxes_what_is_unreviewed() {
    let replace = Action::Replace { create_first: true };
    let plans = [Plan::default(), doing(Action::Create), doing(replace), doing(Action::Forget)];
    let under = |setting| plans.each_ref().map(|plan| applies(&step(), plan, setting));
    assert_eq!(under(Unreviewed::Hold), [true, false, false, false]);
    assert_eq!(under(Unreviewed::NonDestructive), [true, true, false, false]);
    assert_eq!(under(Unreviewed::Allow), [true; 4]);
}

#[test]
fn the_plan_of_a_unit_that_failed_at_review_is_no_review() {
    let plan = doing(Action::Create);
    let reviewed = |status| Step { reviews: vec![result(status, plan.clone())], ..step() };
    let failed = Status::failed("the policy failed");
    assert!(applies(&reviewed(Status::Planned), &plan, Unreviewed::Hold));
    assert!(!applies(&reviewed(failed), &plan, Unreviewed::Hold));
}

#[test]
fn an_output_counts_as_changed_whichever_run_changed_it() {
    let (old, new) = (Redacted::Number("1".into()), Redacted::Number("2".into()));
    let secret = Redacted::Sensitive { changed: false };
    let from = |action, before: &Redacted| {
        let output = OutputChange {
            name: "id".into(),
            action,
            before: before.clone(),
            ..Default::default()
        };
        Plan { outputs: vec![output], ..Plan::default() }
    };
    let changed = |read: &str, retry, reviewed, fresh, now: &Redacted| {
        let required = [(read.to_owned(), Location::new(&RepoPath::default(), 1))].into();
        let reads = Reads::Named { required, optional: BTreeMap::new() };
        let upstream = Step { reviews: vec![result(Status::Planned, reviewed)], ..step() };
        let mut applied = result(Status::Applied, fresh);
        applied.outputs.insert("id".into(), now.clone());
        inputs::may_have_changed(
            &Rollout { retry, ..Rollout::default() },
            &upstream,
            &applied,
            &reads,
        )
    };
    let (still, moving) = (|value| from(Action::NoOp, value), |value| from(Action::Update, value));

    assert!(changed("id", false, still(&old), moving(&old), &new));
    assert!(changed("id", true, still(&old), still(&new), &new));
    assert!(!changed("other", true, still(&old), moving(&old), &new));
    assert!(
        !changed("id", false, moving(&old), moving(&old), &old),
        "an unknown came out the same"
    );
    assert!(!changed("id", false, still(&secret), still(&secret), &secret));
    assert!(changed("id", true, still(&secret), still(&secret), &secret));
}

#[test]
fn order_groups_and_stages_split_the_rounds() {
    let at = |stage, wave| Step { stage, wave, ..step() };
    let sizes = |steps: &[Step]| {
        rounds(&steps.iter().collect::<Vec<_>>(), false).map(<[_]>::len).collect::<Vec<_>>()
    };
    assert_eq!(sizes(&[at(0, 0), at(0, 1), at(1, 1)]), [2, 1]);
    assert_eq!(sizes(&[at(0, 0), Step { group: Some(1), ..at(0, 1) }]), [1, 1]);
}

#[test]
fn a_stored_rollout_of_the_first_schema_opens() {
    let rollout =
        Rollout::parse(include_bytes!("../../tests/fixtures/rollout/schema-1.json")).unwrap();
    let step = &rollout.steps[0];
    assert_eq!((&step.unit, rollout.stage_of(step).name.as_str()), (&UnitId::from("dev"), "dev"));
    assert_eq!(step.reviews[0].status, Status::Skipped);
    assert!(rollout.steps[1].is_kept());
}
