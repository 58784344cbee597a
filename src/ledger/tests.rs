use std::collections::BTreeMap;

use super::{Newer, PullReview};
use crate::wire::ledger::{Absence, Arrival, Cover, Ledger, Merge, MergedPull, Setback};
use crate::wire::result::{Origin, Status, UnitResult};
use crate::wire::rollout::Step;

type Reviewed = (MergedPull, PullReview);

/// The review of `number`, planned on top of `base`. Its note names it.
fn review(number: u64, base: &str, edit: impl FnOnce(&mut UnitResult)) -> Reviewed {
    let origin = Origin {
        base: Some(base.to_owned()),
        event: Some("pull_request".to_owned()),
        pull_request: Some(number),
        pull_head: Some("final".to_owned()),
        ..Origin::default()
    };
    let mut result = UnitResult::new(&"a".into(), &origin, Status::Planned);
    result.notes.push(format!("#{number}"));
    edit(&mut result);
    let pull = MergedPull { number, head: "final".to_owned(), ..MergedPull::default() };
    let review = PullReview::new(&pull, vec![result], Absence::NoResult);
    (pull, review)
}

/// The notes of the reviews that `a` gets from these commits, and then the clauses for those it lacks.
fn attached(line: &[(&str, Option<&Reviewed>)]) -> Vec<String> {
    let (mut ledger, mut reviews) = (Ledger::default(), BTreeMap::new());
    for (commit, reviewed) in line {
        let units = [("a".into(), Cover::Missing)].into();
        let mut merge = Merge {
            commit: commit.to_string(),
            arrival: Arrival::Direct,
            units,
            ..Merge::default()
        };
        if let Some((pull, review)) = reviewed {
            merge.came_by(pull.clone(), review, false);
            reviews.insert(pull.number, review.clone());
        }
        ledger.merges.push(merge);
    }
    ledger.replace_reviews(|commit, base| commit <= base);
    let mut step = Step::new("a".into(), 0);
    ledger.attach_reviews(&mut step, &Newer::default(), &reviews);
    step.reviews.into_iter().flat_map(|review| review.notes).chain(step.missing_reviews).collect()
}

#[test]
fn a_review_replaces_the_earlier_ones_that_it_was_planned_on_top_of() {
    let (first, preview) =
        (review(1, "c0", |_| {}), review(1, "c0", |it| it.basis.previews.push("up".into())));
    let (beside, on_top) = (review(2, "c0", |_| {}), review(2, "c1", |_| {}));
    let skipped = review(2, "c1", |it| it.status = Status::Skipped);
    let both = |one, two| attached(&[("c1", Some(one)), ("c2", Some(two))]);

    assert_eq!(both(&first, &on_top), ["#2"]);
    assert_eq!(both(&first, &beside), ["#1", "#2"]);
    assert_eq!(both(&preview, &on_top), ["#1", "#2"]);
    assert_eq!(both(&first, &skipped), ["#1", "#2"]);
}

#[test]
fn the_commits_of_a_rebase_share_one_review_and_a_direct_push_has_none() {
    let pull = review(1, "c0", |_| {});
    let line = [("c1", Some(&pull)), ("c2", Some(&pull)), ("c3", None)];
    assert_eq!(attached(&line), ["#1", "commit c3 came with no pull request"]);
}

#[test]
fn a_result_of_another_head_pull_request_or_event_counts_for_nothing() {
    let edits: [fn(&mut UnitResult); 3] = [
        |it| it.origin.pull_head = Some("earlier".to_owned()),
        |it| it.origin.pull_request = Some(9),
        |it| it.origin.event = Some("merge_group".to_owned()),
    ];
    for edit in edits {
        assert_eq!(
            attached(&[("c1", Some(&review(1, "c0", edit)))]),
            ["pull request #1 has no result for it at its final commit"]
        );
    }
}

#[test]
fn a_reader_skips_what_it_does_not_know_and_takes_it_for_the_cautious_case() {
    let stored = r#"{"schema": 1, "floor": "c1", "new": {},
        "units": [{"ids": ["a"], "state": {"commit": "c0", "new": 1, "setback": {"kind": "new"}}}],
        "merges": [{"commit": "c1", "arrival": {"kind": "new"}, "units": [{"ids": ["a"], "state": "new"}]}]}"#;

    let ledger = Ledger::parse(stored.as_bytes()).unwrap();

    assert_eq!(ledger.units["a"].setback, Some(Setback::Failed));
    assert_eq!(
        (&ledger.merges[0].arrival, ledger.merges[0].units["a"]),
        (&Arrival::Unknown, Cover::Missing)
    );
}
