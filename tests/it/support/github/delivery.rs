//! Deployments, workflow runs, artifacts and merged pull requests.

use std::io::{Cursor, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::{Request, Response, State, user};

pub(super) const REPOSITORY_ID: u64 = 1;

#[derive(Default)]
pub struct Delivery {
    /// Oldest first.
    pub deployments: Vec<Deployment>,
    pub runs: Vec<Run>,
    pub artifacts: Vec<Artifact>,
    merges: Vec<Merge>,
}

#[derive(Clone, Debug)]
pub struct Deployment {
    pub id: u64,
    pub sha: String,
    pub task: String,
    pub environment: String,
    pub payload: Value,
    pub state: Option<String>,
}

pub struct Run {
    pub id: u64,
    pub event: String,
    pub head: String,
    pub head_repository: u64,
    /// The workflow's file.
    pub path: String,
    /// When it ended; `None` while it is going.
    pub ended: Option<u64>,
}

pub struct Artifact {
    pub id: u64,
    pub run: u64,
    pub name: String,
    pub expired: bool,
    pub zip: Vec<u8>,
}

struct Merge {
    number: u64,
    head: String,
    commits: Vec<String>,
    at: u64,
}

impl State {
    /// Starts a workflow run for the commit `head`, and returns its id.
    pub fn start_run(&mut self, event: &str, head: &str) -> u64 {
        let (id, event, head) = (self.next_id(), event.to_owned(), head.to_owned());
        let (head_repository, path) = (REPOSITORY_ID, ".github/workflows/own.yml".to_owned());
        self.delivery.runs.push(Run { id, event, head, head_repository, path, ended: Some(id) });
        id
    }

    pub fn run(&mut self, id: u64) -> &mut Run {
        self.delivery.runs.iter_mut().find(|run| run.id == id).unwrap()
    }

    /// Keeps the files directly in `dir` as an artifact of `run`.
    pub fn upload(&mut self, run: u64, name: &str, dir: &Path) {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.is_file()) {
            let name = path.file_name().unwrap().to_str().unwrap();
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(&std::fs::read(&path).unwrap()).unwrap();
        }
        let (id, zip) = (self.next_id(), zip.finish().unwrap().into_inner());
        self.delivery.artifacts.push(Artifact { id, run, name: name.into(), expired: false, zip });
    }

    /// Merges the pull request, at the head last pushed to it, as `commits` of `main`.
    pub fn merge(&mut self, number: u64, commits: &[&str]) {
        let (head, at) = (self.pulls[&number].head.clone(), self.next_id());
        let commits = commits.iter().map(ToString::to_string).collect();
        self.delivery.merges.push(Merge { number, head, commits, at });
    }

    /// The commit that is recorded as applied in `stage`.
    pub fn recorded(&self, stage: &str) -> Option<String> {
        let mut newest_first = self.delivery.deployments.iter().rev();
        let environment = format!("tfripple/{stage}");
        let record =
            newest_first.find(|it| it.task == "tfripple:apply" && it.environment == environment);
        record.map(|record| record.sha.clone())
    }
}

/// Ids rise with time, so they serve as the clock.
pub(super) fn time(id: u64) -> String {
    format!("2026-01-01T{:02}:{:02}:{:02}Z", id / 3600, id / 60 % 60, id % 60)
}

impl Delivery {
    pub(super) fn merged(&self, number: u64) -> Option<Value> {
        self.merges.iter().find(|merge| merge.number == number).map(Merge::json)
    }
}

impl Deployment {
    fn json(&self) -> Value {
        json!({
            "id": self.id, "sha": self.sha, "ref": self.sha, "task": self.task,
            "payload": self.payload, "environment": self.environment, "created_at": time(self.id), "creator": user(super::BOT),
        })
    }
}

impl Run {
    fn json(&self) -> Value {
        let repository = json!({"id": self.head_repository});
        json!({
            "id": self.id, "event": self.event, "head_sha": self.head, "head_repository": repository,
            "path": self.path, "updated_at": time(self.ended.unwrap_or(self.id)),
            "status": if self.ended.is_some() { "completed" } else { "in_progress" },
        })
    }
}

impl Artifact {
    fn json(&self) -> Value {
        json!({
            "id": self.id, "name": self.name, "expired": self.expired,
            "size_in_bytes": self.zip.len(), "created_at": time(self.id),
        })
    }
}

impl Merge {
    fn json(&self) -> Value {
        let side = |name, sha| json!({"ref": name, "sha": sha, "repo": {"id": REPOSITORY_ID}});
        json!({
            "number": self.number, "state": "closed", "merged_at": time(self.at),
            "merge_commit_sha": self.commits.last(),
            "head": side("change", &self.head), "base": side("main", &self.commits[0]),
        })
    }
}

pub fn route(state: &mut State, request: &Request) -> Option<Response> {
    let delivery = &state.delivery;
    let artifact = |id: &str| delivery.artifacts.iter().find(|it| it.id.to_string() == id);
    if let Some(id) = request.path.strip_prefix("/blobs/") {
        return Some(Response::bytes(200, artifact(id)?.zip.clone()));
    }
    let asked = |name: &str, value: &str| request.query.get(name).is_none_or(|it| it == value);
    Some(match (request.method.as_str(), request.segments().as_slice()) {
        ("GET", ["commits", commit, "pulls"]) => {
            let merges = delivery.merges.iter().filter(|it| it.commits.iter().any(|c| c == commit));
            Response::page(request, merges.map(Merge::json).collect(), None)
        }
        ("GET", ["actions", "runs"]) => {
            let runs = delivery.runs.iter().rev();
            let runs =
                runs.filter(|run| asked("event", &run.event) && asked("head_sha", &run.head));
            Response::page(request, runs.map(Run::json).collect(), Some("workflow_runs"))
        }
        ("GET", ["actions", "runs", id]) => {
            Response::json(200, &delivery.runs.iter().find(|it| it.id.to_string() == *id)?.json())
        }
        ("GET", ["actions", "runs", run, "artifacts"]) => {
            let artifacts = delivery.artifacts.iter().rev().filter(|it| it.run.to_string() == *run);
            Response::page(request, artifacts.map(Artifact::json).collect(), Some("artifacts"))
        }
        ("GET", ["actions", "artifacts", id, "zip"]) if artifact(id)?.expired => {
            Response::error(410, "Artifact has expired")
        }
        ("GET", ["actions", "artifacts", id, "zip"]) => {
            let blob = format!("{}/blobs/{id}", request.origin());
            Response::bytes(302, Vec::new()).header("location", &blob)
        }
        ("GET", ["deployments"]) => {
            let all = delivery.deployments.iter().rev();
            let found =
                all.filter(|it| asked("task", &it.task) && asked("environment", &it.environment));
            Response::page(request, found.map(Deployment::json).collect(), None)
        }
        ("POST", ["deployments"]) => deploy(state, &request.body)?,
        ("POST", ["deployments", id, "statuses"]) => {
            let mut all = state.delivery.deployments.iter_mut();
            all.find(|it| it.id.to_string() == *id)?.state =
                Some(request.body["state"].as_str()?.into());
            Response::json(201, &json!({"id": state.next_id(), "state": request.body["state"]}))
        }
        _ => return None,
    })
}

/// Without the two opt-outs GitHub may merge instead, or refuse because the run is not green yet.
fn deploy(state: &mut State, body: &Value) -> Option<Response> {
    if body["auto_merge"] != false {
        return Some(Response::json(202, &json!({"message": "Auto-merged main into the ref."})));
    }
    if body["required_contexts"] != json!([]) {
        return Some(Response::error(409, "Conflict: Commit status checks failed."));
    }
    let deployment = Deployment {
        id: state.next_id(),
        sha: body["ref"].as_str()?.into(),
        task: body["task"].as_str().unwrap_or("deploy").into(),
        environment: body["environment"].as_str().unwrap_or("production").into(),
        payload: body["payload"].clone(),
        state: None,
    };
    state.delivery.deployments.push(deployment.clone());
    Some(Response::json(201, &deployment.json()))
}
