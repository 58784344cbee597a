//! Reads what started the workflow.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::app::ports::{CommentTrigger, PullTrigger, RunInfo, Trigger};
use crate::system::variable;
use crate::tree::decode_text;

pub fn server_url() -> String {
    variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".into())
}

pub fn run_info() -> Result<RunInfo> {
    let id = variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok());
    let url = id.zip(variable("GITHUB_REPOSITORY")).map(|(id, repository)| {
        format!("{}/{repository}/actions/runs/{id}", server_url().trim_end_matches('/'))
    });
    let workflow = variable("GITHUB_WORKFLOW_REF").unwrap_or_default();
    let is_named = |name| workflow.contains(&format!("/tfripple-{name}.yml@"));
    let run = RunInfo {
        id,
        url,
        actor: variable("GITHUB_TRIGGERING_ACTOR").or_else(|| variable("GITHUB_ACTOR")),
        is_repeated: variable("GITHUB_RUN_ATTEMPT").is_some_and(|attempt| attempt != "1"),
        is_generated_workflow: ["plan", "apply", "drift", "command"].into_iter().any(is_named),
        ..RunInfo::default()
    };
    let Some(event) = variable("GITHUB_EVENT_NAME") else { return Ok(run) };
    let payload = variable("GITHUB_EVENT_PATH").map(|path| {
        read(&path).with_context(|| {
            format!("cannot read the event in {path}, which GITHUB_EVENT_PATH names")
        })
    });
    let payload = payload.transpose()?.unwrap_or_default();
    let reference = variable("GITHUB_REF").or_else(|| text(&payload, "/ref")).unwrap_or_default();
    Ok(RunInfo {
        trigger: trigger(&event, &payload, &reference),
        event: Some(event),
        commit: variable("GITHUB_SHA"),
        branch: reference.strip_prefix("refs/heads/").map(str::to_owned),
        default_branch: text(&payload, "/repository/default_branch"),
        ..run
    })
}

fn read(path: &str) -> Result<Value> {
    Ok(serde_json::from_str(&decode_text(&std::fs::read(path)?))?)
}

/// Payloads differ between events and servers, so any field may be absent.
fn text(payload: &Value, pointer: &str) -> Option<String> {
    payload.pointer(pointer)?.as_str().map(str::to_owned)
}

fn trigger(event: &str, payload: &Value, reference: &str) -> Trigger {
    let commit =
        |pointer| text(payload, pointer).filter(|id| id.bytes().any(|digit| digit != b'0'));
    let number_in_ref = || reference.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok();
    match event {
        "push" => Trigger::Push {
            before: commit("/before"),
            forced: payload["forced"] == true,
            deleted: payload["deleted"] == true,
            by_forge: payload["head_commit"]["committer"]["username"] == "web-flow",
        },
        "merge_group" => Trigger::MergeQueue {
            base: commit("/merge_group/base_sha"),
            pull: queued_pull(&text(payload, "/merge_group/head_ref").unwrap_or(reference.into())),
        },
        "issue_comment" => Trigger::Comment(CommentTrigger {
            id: payload["comment"]["id"].as_u64().unwrap_or_default(),
            pull: (payload["issue"]["number"].as_u64())
                .filter(|_| payload["issue"]["pull_request"].is_object()),
            login: text(payload, "/comment/user/login").unwrap_or_default(),
            body: text(payload, "/comment/body").unwrap_or_default(),
            created_at: text(payload, "/comment/created_at").unwrap_or_default(),
            is_new: payload["action"] == "created",
        }),
        "workflow_dispatch" => Trigger::Manual,
        "schedule" => Trigger::Schedule,
        "repository_dispatch" | "workflow_run" => Trigger::Chained,
        _ if event.starts_with("pull_request") => Trigger::PullRequest(PullTrigger {
            number: (payload["pull_request"]["number"].as_u64())
                .or(payload["number"].as_u64())
                .or_else(number_in_ref),
            head: commit("/pull_request/head/sha"),
            base: commit("/pull_request/base/sha"),
            base_branch: text(payload, "/pull_request/base/ref")
                .or_else(|| variable("GITHUB_BASE_REF")),
            runs_at_base: event == "pull_request_target",
            is_closed: payload["action"] == "closed",
        }),
        _ => Trigger::Other,
    }
}

/// The number in a merge queue's branch, such as `gh-readonly-queue/main/pr-12-SHA`.
fn queued_pull(reference: &str) -> Option<u64> {
    reference.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
}
