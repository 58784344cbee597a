//! The plans that the AWS provider made for the changes in tests/fixtures/aws.

use std::collections::BTreeSet;

use super::*;
use crate::plan::secrets::known::Visible;

struct Recorded {
    name: String,
    review: Plan,
    slipped: Plan,
    fresh: Plan,
}

fn recorded() -> Vec<Recorded> {
    let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/aws/recorded");
    let mut all = Vec::new();
    for path in dir.read_dir().unwrap().map(|file| file.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let mut reading = Reading::default();
        let visible = Visible::Except([format!("{name}_secret")].into());
        reading.secrets.states.insert("data.terraform_remote_state.up".into(), visible);
        let text = std::fs::read_to_string(&path).unwrap();
        let mut plans = text
            .lines()
            .map(|json| read(json.as_bytes(), &reading, &mut Masker::default()).unwrap());
        let mut next = || plans.next().unwrap();
        let stored = serde_json::to_string(&next()).unwrap();
        all.push(Recorded {
            name,
            review: serde_json::from_str(&stored).unwrap(),
            slipped: next(),
            fresh: next(),
        });
    }
    assert!(all.len() >= 25);
    all
}

fn differences(coverage: Coverage, fresh: &Plan, review: &Plan) -> Vec<String> {
    beyond_under(coverage, fresh, &[review], &["*.tags.DeployedAt"])
}

#[test]
fn each_honest_plan_passes_its_review() {
    for Recorded { name, review, fresh, .. } in recorded() {
        assert!(fresh.has_changes(), "{name}");
        assert_eq!(differences(Coverage::ReviewedCode, &fresh, &review), [""; 0], "{name}");
    }
}

#[test]
fn each_slipped_edit_is_held_and_most_by_their_values_alone() {
    let mut unseen = BTreeSet::<String>::new();
    for Recorded { name, review, slipped, .. } in recorded() {
        assert_ne!(differences(Coverage::UnreviewedCode, &slipped, &review), [""; 0], "{name}");
        if differences(Coverage::ReviewedCode, &slipped, &review).is_empty() {
            unseen.insert(name);
        }
    }
    let in_secrets = ["parameter-secure", "secret-json"];
    let in_unknowns =
        ["policy-unknown", "rule-unknown-kept", "secret-upstream", "tag-upstream", "task-unknown"];
    assert_eq!(
        unseen,
        BTreeSet::from_iter(in_secrets.into_iter().chain(in_unknowns).map(String::from))
    );
}

#[test]
fn no_planted_secret_is_stored() {
    for Recorded { name, review, slipped, fresh } in recorded() {
        assert!(
            !serde_json::to_string(&[review, slipped, fresh]).unwrap().contains("CANARY"),
            "{name}"
        );
    }
}
