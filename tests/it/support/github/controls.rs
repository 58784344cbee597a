//! Permissions, approvals, checks and reactions, and the routes that start runs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Request, Response, State, user};

#[derive(Default)]
pub struct Controls {
    /// By login. Anybody else is unknown to the repository.
    pub permissions: BTreeMap<String, &'static str>,
    /// Oldest first.
    pub reviews: Vec<Review>,
    pub review_decision: Option<&'static str>,
    /// What the branch's protection requires, and what its rulesets do.
    pub protected_by: Vec<&'static str>,
    pub ruled_by: Vec<&'static str>,
    /// The name and conclusion of each check run, which every commit has.
    pub check_runs: Vec<(&'static str, Option<&'static str>)>,
    /// The state of each commit and context.
    pub statuses: BTreeMap<(String, String), String>,
    pub reactions: Vec<String>,
    pub reruns: Vec<u64>,
    /// The workflow's file, and the request.
    pub dispatches: Vec<(String, Value)>,
}

pub struct Review {
    pub pull: u64,
    pub login: String,
    pub state: &'static str,
    pub commit: String,
}

impl State {
    /// Reviews the pull request's present head.
    pub fn review(&mut self, pull: u64, login: &str, state: &'static str) {
        let commit = self.pulls[&pull].head.clone();
        self.controls.reviews.push(Review { pull, login: login.to_owned(), state, commit });
    }

    /// The event of a new comment on the pull request.
    pub fn comment_event(&mut self, pull: u64, login: &str, body: &str) -> Value {
        let id = self.next_id();
        let created_at = super::delivery::time(id);
        json!({
            "action": "created", "ref": "refs/heads/main",
            "issue": {"number": pull, "pull_request": {"merged_at": null}},
            "comment": {"id": id, "body": body, "user": user(login), "created_at": created_at},
        })
    }

    /// The state of `tfripple/apply` on the pull request's head.
    pub fn applied_check(&self, pull: u64) -> Option<String> {
        let key = (self.pulls[&pull].head.clone(), "tfripple/apply".to_owned());
        self.controls.statuses.get(&key).cloned()
    }
}

pub(super) fn route(state: &mut State, request: &Request) -> Option<Response> {
    let controls = &mut state.controls;
    let text = |key: &str| request.body[key].as_str().map(str::to_owned);
    if text("query").is_some_and(|query| query.contains("reviewDecision")) {
        let pull = json!({"pullRequest": {"reviewDecision": controls.review_decision}});
        return Some(Response::json(200, &json!({"data": {"repository": pull}})));
    }
    Some(match (request.method.as_str(), request.segments().as_slice()) {
        ("GET", ["collaborators", login, "permission"]) => {
            let permission = controls.permissions.get(*login)?;
            Response::json(200, &json!({"permission": permission, "user": user(login)}))
        }
        ("GET", ["pulls", number, "reviews"]) => {
            let own = controls.reviews.iter().filter(|it| it.pull.to_string() == *number);
            let json = |it: &Review| json!({"user": user(&it.login), "state": it.state, "commit_id": it.commit});
            Response::page(request, own.map(json).collect(), None)
        }
        ("GET", ["branches", name]) => {
            let protection = json!({"required_status_checks": {"contexts": controls.protected_by}});
            Response::json(200, &json!({"name": name, "protection": protection}))
        }
        ("GET", ["rules", "branches", _]) => {
            let checks: Value = controls.ruled_by.iter().map(|it| json!({"context": it})).collect();
            let rule = json!({"type": "required_status_checks", "parameters": {"required_status_checks": checks}});
            Response::page(request, vec![json!({"type": "deletion"}), rule], None)
        }
        ("GET", ["commits", _, "check-runs"]) => {
            let runs = controls.check_runs.iter().enumerate().rev();
            let runs = runs.map(|(id, (name, conclusion))| json!({"id": id, "name": name, "conclusion": conclusion, "app": {"id": 1}}));
            Response::page(request, runs.collect(), Some("check_runs"))
        }
        ("GET", ["commits", commit, "status"]) => {
            let own = controls.statuses.iter().filter(|((of, _), _)| of == commit);
            let own = own.map(|((_, context), state)| json!({"context": context, "state": state}));
            Response::page(request, own.collect(), Some("statuses"))
        }
        ("POST", ["statuses", commit]) => {
            controls.statuses.insert(((*commit).to_owned(), text("context")?), text("state")?);
            Response::json(201, &json!({"context": text("context"), "state": text("state")}))
        }
        ("POST", ["issues", "comments", _, "reactions"]) => {
            controls.reactions.push(text("content")?);
            Response::json(201, &json!({"content": text("content")}))
        }
        ("POST", ["actions", "runs", run, "rerun"]) => {
            controls.reruns.push(run.parse().ok()?);
            Response::json(201, &json!({}))
        }
        ("POST", ["actions", "workflows", file, "dispatches"]) => {
            controls.dispatches.push(((*file).to_owned(), request.body.clone()));
            Response::bytes(204, Vec::new())
        }
        _ => return None,
    })
}
