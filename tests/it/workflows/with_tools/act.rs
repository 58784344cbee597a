//! Runs a repository's workflows under act, against the fake GitHub.

use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use super::super::{ACTION, project, workflow};
use crate::detect::test_merge;
use crate::support::github::{FakeGitHub, REPOSITORY, TOKEN};
use crate::support::{Ran, Sandbox, tools};

/// A repository on GitHub, with the workflows that `init` writes.
pub struct Hosted {
    pub repo: Sandbox,
    pub github: FakeGitHub,
}

impl Hosted {
    pub fn new(repo: Sandbox, init: &[&str]) -> Self {
        repo.tfripple(&[&["init", "--action", ACTION], init].concat()).success();
        Self::with_workflows(repo)
    }

    /// With the workflows that `repo` has already.
    pub fn with_workflows(repo: Sandbox) -> Self {
        fs::create_dir_all(repo.root().join(".state")).unwrap();
        repo.git(&["remote", "add", "origin", &format!("https://github.com/{REPOSITORY}")]);
        // act copies an action's whole directory for each use, so it gets only what it needs.
        repo.write("../action/action.yml", fs::read(project("action.yml")).unwrap());
        for script in fs::read_dir(project(".github/action")).unwrap().map(Result::unwrap) {
            repo.write(
                &format!("../action/.github/action/{}", script.file_name().display()),
                fs::read(script.path()).unwrap(),
            );
        }
        repo.commit(&[]);
        Self { repo, github: FakeGitHub::start() }
    }

    /// Commits the work tree to pull request `number`, whose branch is checked out, and plans it.
    pub fn push_to_pull(&self, number: u64) -> Ran {
        let (branch, head) = (self.repo.git(&["branch", "--show-current"]), self.repo.commit(&[]));
        self.github.push_pull(number, &head);
        let base = json!({"ref": "main", "sha": self.repo.git(&["rev-parse", "main"])});
        let event = json!({"number": number, "pull_request": {"number": number, "head": {"ref": branch, "sha": head}, "base": base}});
        self.repo.git(&["checkout", "-q", &test_merge(&self.repo, &head)]);
        let ran = self.run("plan", "pull_request", event, &head);
        self.repo.git(&["checkout", "-q", &branch]);
        ran
    }

    /// Squashes pull request `number`, whose branch is checked out, and runs what the push starts.
    pub fn merge(&self, number: u64) -> Ran {
        let branch = self.repo.git(&["branch", "--show-current"]);
        self.repo.git(&["checkout", "-q", "main"]);
        let before = self.repo.git(&["rev-parse", "HEAD"]);
        self.repo.git(&["merge", "-q", "--squash", &branch]);
        let after = self.repo.commit(&[]);
        self.github.state().merge(number, &[&after]);
        self.run(
            "apply",
            "push",
            json!({"ref": "refs/heads/main", "before": before, "after": after}),
            &after,
        )
    }

    pub fn dispatch(&self, inputs: Value) -> Ran {
        self.run(
            "apply",
            "workflow_dispatch",
            json!({"ref": "refs/heads/main", "inputs": inputs}),
            &self.head(),
        )
    }

    /// Comments as a person with write permission, and runs what that starts.
    pub fn comment(&self, number: u64, body: &str) -> Ran {
        self.repo.git(&["checkout", "-q", "main"]);
        self.github.state().controls.permissions.insert("writer".into(), "write");
        let event = self.github.state().comment_event(number, "writer", body);
        self.run("command", "issue_comment", event, &self.head())
    }

    /// Closes the pull request without a merge, and runs what that starts.
    pub fn close(&self, number: u64) -> Ran {
        self.github.state().pulls.get_mut(&number).unwrap().is_closed = true;
        let head = json!({"ref": "change", "sha": self.head(), "repo": {"full_name": REPOSITORY}});
        let pull =
            json!({"number": number, "merged": false, "head": head, "base": {"ref": "main"}});
        let event = json!({"action": "closed", "number": number, "pull_request": pull});
        self.run("command", "pull_request", event, &self.head())
    }

    pub fn look_for_drift(&self) -> Ran {
        self.run("drift", "schedule", json!({}), &self.head())
    }

    /// Plans the branch that is checked out as a merge queue would.
    pub fn queue(&self) -> Ran {
        let base = self.repo.git(&["rev-parse", "main"]);
        let head = self.head();
        let group = json!({"base_sha": base, "head_sha": head, "base_ref": "refs/heads/main"});
        self.run("plan", "merge_group", json!({"merge_group": group}), &head)
    }

    /// The ledger's commit for `stage`.
    pub fn recorded(&self, stage: &str) -> Option<String> {
        let ledger = self.repo.git(&["show", "refs/tfripple/state:ledger.json"]);
        let ledger: Value = serde_json::from_str(&ledger).unwrap();
        ledger["stages"][stage].as_str().map(str::to_owned)
    }

    pub fn head(&self) -> String {
        self.repo.git(&["rev-parse", "HEAD"])
    }

    pub fn run(&self, name: &str, event: &str, mut payload: Value, head: &str) -> Ran {
        let Self { repo, github } = self;
        let run = github.state().start_run(event, head);
        github.state().run(run).path = workflow(name);
        github.state().run(run).ended = None;
        let artifacts = repo.outside(&format!("artifacts-{run}"));
        fs::create_dir(&artifacts).unwrap();
        payload["repository"] = json!({"default_branch": "main", "full_name": REPOSITORY});
        repo.write("../event.json", payload.to_string());

        let mut act = repo.command(tools::program("act"));
        act.env("ACT_DISABLE_VERSION_CHECK", "1").args([
            event,
            "-W",
            &workflow(name),
            "-e",
            "../event.json",
        ]);
        act.args([
            "-P",
            "ubuntu-latest=-self-hosted",
            "--container-daemon-socket",
            "-",
            "--no-cache-server",
            "--no-skip-checkout",
        ]);
        act.args([
            "--artifact-server-addr",
            "127.0.0.1",
            "--cache-server-addr",
            "127.0.0.1",
            "--action-offline-mode",
        ]);
        act.args(["-s", &format!("GITHUB_TOKEN={TOKEN}"), "-s", "CLOUD_KEY=made-up-key"]);
        let texts = repo.read("../action/action.yml") + &repo.read(&workflow("plan"));
        let action = Regex::new(r"acme/tfripple@\w+").unwrap().find(&texts).unwrap().as_str();
        act.arg("--local-repository").arg(format!("{action}={}", repo.outside("action").display()));
        for used in Regex::new(r"actions/([a-z-]+)@\w+").unwrap().captures_iter(&texts) {
            let stand_in = project("tests/fixtures/stand-ins").join(&used[1]);
            act.arg("--local-repository").arg(format!("{}={}", &used[0], stand_in.display()));
        }
        for (name, value) in [
            ("GITHUB_API_URL", github.url()),
            ("GITHUB_GRAPHQL_URL", format!("{}/graphql", github.url())),
            ("GITHUB_RUN_ID", run.to_string()),
            // GitHub sets this, and act does not.
            ("GITHUB_WORKFLOW_REF", format!("{REPOSITORY}/{}@refs/heads/main", workflow(name))),
            ("TFRIPPLE_BINARY", env!("CARGO_BIN_EXE_tfripple").to_owned()),
            ("TEST_ORIGIN", repo.root().display().to_string()),
            ("TEST_ARTIFACTS", artifacts.display().to_string()),
        ] {
            act.args(["--env", &format!("{name}={value}")]);
        }
        let ran = Ran::of(&mut act);
        for artifact in fs::read_dir(artifacts).unwrap().map(Result::unwrap) {
            github.state().upload(run, artifact.file_name().to_str().unwrap(), &artifact.path());
        }
        let mut state = github.state();
        state.run(run).ended = Some(state.next_id());
        ran
    }
}
