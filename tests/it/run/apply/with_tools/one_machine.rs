use crate::run::apply::applied;
use crate::run::engines::Tool;
use crate::support::{Ran, Sandbox};

const TOOL: Tool = Tool::Tofu;

fn resource(name: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{}}\n")
}

/// The branch `change` left `trunk` before that gained a resource in `a`, which is applied.
fn behind() -> Sandbox {
    let repo = applied(TOOL, "", &[("a", "1"), ("b", "1")]);
    repo.commit(&[("a/own.tf", &resource("own"))]);
    repo.git(&["branch", "change"]);
    repo.git(&["checkout", "-qb", "trunk"]);
    repo.commit(&[("a/theirs.tf", &resource("theirs"))]);
    repo.apply_by_hand(TOOL, &["a"]);
    repo.git(&["checkout", "-q", "change"]);
    repo
}

#[test]
fn a_destroy_that_follows_from_being_behind_the_base_is_held() {
    let repo = behind();
    repo.commit(&[("a/own.tf", "")]);
    let warning = "this branch is behind trunk, which has changed a since";
    repo.tfripple(&["plan", "--base", "trunk"]).success().says(warning);
    repo.tfripple(&["report"]).success().says("The branch is behind trunk here");

    let held = repo.tfripple(&["apply", "--yes"]).exits(1).says(warning).unit_is("a", "held");

    let held = held.says("terraform_data.theirs");
    assert!(!held.stdout.contains("terraform_data.own"), "{}", held.stdout);
    assert_eq!(repo.resources_of("a"), 3);
    repo.tfripple(&["apply", "--yes", "--approve", &held.digest()]).success();
    assert_eq!(repo.resources_of("a"), 1);
}

#[test]
fn being_behind_in_another_unit_is_not_mentioned() {
    let repo = behind();
    repo.edit("b/main.tf", "= 1", "= 2");
    let planned = repo.tfripple(&["plan", "--base", "trunk"]).success();
    let applied = repo.tfripple(&["apply", "--yes"]).success();
    assert!(!(planned.stderr + &applied.stderr).contains("behind"));
}

#[test]
fn one_printed_command_approves_all_the_held_plans() {
    let repo = applied(TOOL, "", &[("a", "1"), ("b", "1"), ("c", "1")]);
    for unit in ["a", "b", "c"] {
        repo.edit(&format!("{unit}/main.tf"), "= 1", "= 2");
    }
    let held = repo.apply_change(&[]).exits(1);
    let (_, command) = held.stdout.split_once("To apply all the held plans: ").unwrap();
    let command = command.lines().next().unwrap();
    repo.tfripple(&["report"]).exits(1).says(command);

    let words: Vec<_> = command.split(' ').skip(1).collect();
    Ran::of(&mut repo.tfripple_command(&words)).success();

    assert_eq!(["a", "b", "c"].map(|unit| repo.value_of(unit)), [2, 2, 2]);
}

#[test]
fn a_damaged_plan_result_stops_only_its_unit_and_its_readers() {
    let repo = applied(TOOL, "", &[("a", "1"), ("b", "1"), ("reader", "@a.value")]);
    repo.edit("a/main.tf", "= 1", "= 2");
    repo.edit("b/main.tf", "= 1", "= 2");
    repo.tfripple(&["plan", "--base", "main", "--unit", "a"]).success();
    for file in std::fs::read_dir(repo.root().join(".tfripple")).unwrap().map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("plan-") {
            std::fs::write(file.path(), "{").unwrap();
        }
    }

    let planned = repo.tfripple(&["plan", "--base", "main", "--unit", "b", "--unit", "reader"]);
    planned.exits(1).says("damaged").unit_is("b", "1 to update").unit_is("reader", "not planned");
    repo.apply_change(&[]).exits(1).unit_is("a", "held").unit_is("b", "applied");

    assert_eq!(["a", "b", "reader"].map(|unit| repo.value_of(unit)), [1, 2, 1]);
}
