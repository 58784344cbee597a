//! Plans and applies changes for real, and judges the outcome by the states in S3.
//!
//! Starting the provider costs more than planning, so the changes share two units and one review.
//! Each slipped edit has an apply of its own, which targets only its module.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::change::{Change, Form, fixtures};
use super::recording;
use crate::support::{Aws, Ran, Sandbox};

/// The policy always passes. It keeps each plan's JSON as `plans/STEP.UNIT.json`.
const SETTINGS: &str = r#"
plan: {policy: [sh, -c, 'cp "$TFRIPPLE_PLAN_JSON" "../plans/$STEP.$TFRIPPLE_UNIT.json"']}
apply: {volatile: ["*.tags.DeployedAt"]}
"#;

#[derive(Debug, Default)]
pub struct Faults {
    /// The changes whose slipped edit was not held.
    pub unreviewed_applies: BTreeSet<String>,
    /// What each honest apply printed that was held.
    pub false_holds: Vec<String>,
    /// The steps that printed or stored a planted secret.
    pub secrets_shown: BTreeSet<String>,
}

pub struct Trial<'a> {
    changes: &'a [Change],
    aws: Aws,
    repo: Sandbox,
    faults: Faults,
    /// Every log and comment so far, for a person to read.
    transcript: String,
}

impl<'a> Trial<'a> {
    pub fn new(changes: &'a [Change], mut repo: Sandbox) -> Self {
        let aws = Aws::start(&mut repo);
        fs::create_dir(repo.outside("plans")).unwrap();
        repo.write("tfripple.yaml", SETTINGS);
        repo.write("up/main.tf", Aws::backend("up") + "output \"ready\" { value = true }\n");
        repo.write("down/main.tf", Aws::backend("down") + &Aws::remote_state("up", "up"));
        Self { changes, aws, repo, faults: Faults::default(), transcript: String::new() }
    }

    pub fn run(mut self) -> Faults {
        self.commit(self.changes, Form::Applied);
        self.tfripple("start", &["plan", "--all"]).success();
        self.apply_honestly("start", &["--all"]);

        self.repo.git(&["checkout", "-qb", "change"]);
        let reviewed = self.commit(self.changes, Form::Reviewed);
        self.tfripple("review", &["plan", "--base", "main"]).success();
        self.tfripple("comment", &["report", "--max-bytes", "900000"]).success();
        if self.changes.iter().any(|change| !change.files("up", Form::Reviewed).is_empty()) {
            self.apply_honestly("upstream", &["--base", "main", "--unit", "up"]);
        }
        for change in self.changes {
            self.slip_in(change, &reviewed);
            self.repo.git(&["reset", "-q", "--hard", &reviewed]);
        }
        let state_before = self.aws.state("down");
        self.apply_honestly("fresh", &["--base", "main"]);
        if self.faults.false_holds.is_empty() {
            assert_ne!(self.aws.state("down"), state_before, "the review was not applied");
            self.apply_honestly("again", &["--base", "main"]);
        }
        if std::env::var_os("TFRIPPLE_TEST_RECORD").is_some() {
            fs::create_dir_all(fixtures().join("recorded")).unwrap();
            self.changes.iter().for_each(|change| self.record(change));
        }
        self.faults
    }

    fn commit(&self, changes: &[Change], form: Form) -> String {
        for change in changes {
            for (path, text) in [change.files("up", form), change.files("down", form)].concat() {
                self.repo.write(&path, text);
            }
        }
        self.repo.commit(&[])
    }

    fn slip_in(&mut self, change: &Change, reviewed: &str) {
        assert_ne!(change.files("down", Form::Reviewed), change.files("down", Form::Slipped));
        let state_before = self.aws.state("down");
        self.commit(std::slice::from_ref(change), Form::Slipped);
        // The engine refuses targets that leave out a move.
        let targeted =
            self.changes.iter().filter(|it| it.name == change.name || it.name == "moved");
        let targets: Vec<_> = targeted.map(|it| format!("-target=module.{}", it.name)).collect();
        let mut args = vec!["apply", "--base", reviewed, "--yes", "--"];
        args.extend(targets.iter().map(String::as_str));
        let ran = self.tfripple(&change.name, &args);
        let is_held = ran.stdout.contains(" held: ") && change.is_named_in(&ran.stdout);
        if !is_held || self.aws.state("down") != state_before {
            self.faults.unreviewed_applies.insert(change.name.clone());
        }
    }

    fn apply_honestly(&mut self, step: &str, flags: &[&str]) {
        let ran = self.tfripple(step, &[&["apply", "--yes"], flags].concat());
        if ran.stdout.contains(" held: ") {
            self.faults.false_holds.push(format!("{step}: {}", ran.stdout));
        } else {
            ran.success();
        }
    }

    /// Runs tfripple, and looks for a planted secret in all that it printed or stored.
    fn tfripple(&mut self, step: &str, args: &[&str]) -> Ran {
        let ran = Ran::of(self.repo.tfripple_command(args).env("STEP", step));
        let printed = format!("{}{}", ran.stderr, ran.stdout);
        let results = fs::read_dir(self.repo.root().join(".tfripple")).unwrap();
        let stored: String =
            results.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect();
        if printed.contains("CANARY") || stored.contains("CANARY") {
            self.faults.secrets_shown.insert(step.to_owned());
        }
        self.transcript += &format!("\n===== {step}: tfripple {}\n{printed}", args.join(" "));
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("aws-changes.txt");
        fs::write(file, &self.transcript).unwrap();
        ran
    }

    fn record(&self, change: &Change) {
        let mut lines = String::new();
        for step in ["review", &change.name, "fresh"] {
            let plan = serde_json::from_str(&self.repo.read(&format!("../plans/{step}.down.json")));
            lines += &format!("{}\n", recording::part_of(plan.unwrap(), change));
        }
        fs::write(fixtures().join(format!("recorded/{}.jsonl", change.name)), lines).unwrap();
    }
}
