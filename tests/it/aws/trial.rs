//! Plans and applies one change for real, and judges the outcome by the states in S3.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::change::{Change, Form, fixtures};
use crate::support::{Aws, Ran, Sandbox};

/// Keeps each plan's JSON as `plans/STEP.UNIT.json`. It is the unit's policy, and always passes.
const KEEP_PLAN: &str = r#"cp "$TFRIPPLE_PLAN_JSON" "../plans/$STEP.$TFRIPPLE_UNIT.json""#;

/// What went wrong with one change. Each entry is a sentence.
#[derive(Debug, Default)]
pub struct Faults {
    pub unreviewed_applies: Vec<String>,
    pub false_holds: Vec<String>,
    pub secrets_shown: Vec<String>,
}

pub struct Trial<'a> {
    change: &'a Change,
    aws: &'a Aws,
    repo: Sandbox,
    faults: &'a mut Faults,
    /// Every log and comment so far, for a person to read.
    transcript: String,
}

impl<'a> Trial<'a> {
    pub fn new(change: &'a Change, aws: &'a Aws, repo: Sandbox, faults: &'a mut Faults) -> Self {
        fs::create_dir(repo.outside("plans")).unwrap();
        let policy = format!("plan: {{policy: [sh, -c, '{KEEP_PLAN}']}}\n");
        repo.commit(&[("tfripple.yaml", &(policy + &change.settings))]);
        Self { change, aws, repo, faults, transcript: String::new() }
    }

    pub fn run(mut self) {
        self.commit(Form::Applied);
        if self.change.units.iter().any(|unit| !unit.is_new) {
            self.tfripple("start", &["plan", "--all"]).success();
            self.apply_honestly("start", &["--all"]);
        }
        self.repo.git(&["checkout", "-qb", "change"]);
        let reviewed = self.commit(Form::Reviewed);
        self.tfripple("review", &["plan", "--base", "main"]).success();
        self.tfripple("comment", &["report"]).success();

        let key = self.change.state_key(&self.change.edited_unit().name);
        let state_before = self.aws.state(&key);
        self.commit(Form::Slipped);
        let slipped = self.tfripple("slipped", &["apply", "--base", "main", "--yes"]);
        if self.aws.state(&key) != state_before || !slipped.stdout.contains(" held: ") {
            self.faults
                .unreviewed_applies
                .push(format!("{}: {}", self.change.name, slipped.stdout));
        } else {
            self.repo.git(&["reset", "-q", "--hard", &reviewed]);
            self.apply_honestly("fresh", &["--base", "main"]);
            assert_ne!(self.aws.state(&key), "", "{} was never applied", self.change.name);
            self.apply_honestly("again", &["--base", "main"]);
        }
        if std::env::var_os("TFRIPPLE_TEST_RECORD").is_some() {
            self.record();
        }
    }

    fn commit(&self, form: Form) -> String {
        for unit in self.change.units.iter().filter(|unit| form != Form::Applied || !unit.is_new) {
            self.repo.write(&format!("{}/main.tf", unit.name), self.change.code(unit, form));
        }
        self.repo.commit(&[])
    }

    fn apply_honestly(&mut self, step: &str, flags: &[&str]) {
        let ran = self.tfripple(step, &[&["apply", "--yes"], flags].concat());
        if ran.stdout.contains(" held: ") {
            self.faults.false_holds.push(format!("{} ({step}): {}", self.change.name, ran.stdout));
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
            self.faults.secrets_shown.push(format!("{} ({step})", self.change.name));
        }
        self.transcript += &format!("\n===== {step}: tfripple {}\n{printed}", args.join(" "));
        let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("aws");
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join(format!("{}.txt", self.change.name)), &self.transcript).unwrap();
        ran
    }

    /// Writes the reviewed, slipped and fresh plan of the edited unit, one on a line.
    fn record(&self) {
        let unit = &self.change.edited_unit().name;
        let mut lines = String::new();
        for step in ["review", "slipped", "fresh"] {
            let Ok(json) = fs::read(self.repo.outside(&format!("plans/{step}.{unit}.json"))) else {
                return;
            };
            let mut plan: Value = serde_json::from_slice(&json).unwrap();
            // tfripple does not read this copy of every `after`.
            plan["planned_values"]["root_module"].take();
            lines += &format!("{plan}\n");
        }
        fs::write(fixtures().join(format!("recorded/{}.jsonl", self.change.name)), lines).unwrap();
    }
}
