//! Comments, issues and labels. An answer holds only some of GitHub's fields.

use serde_json::{Value, json};

use super::delivery::REPOSITORY_ID;
use super::{REPOSITORY, Request, Response, State};

const MAX_BODY_BYTES: usize = 65_536;

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub labels: Vec<String>,
    pub is_closed: bool,
    pub is_draft: bool,
    pub is_fork: bool,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    /// The number of its pull request or issue.
    pub issue: u64,
    /// `None` for a deleted account.
    pub author: Option<String>,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Issue {
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: String,
    pub open: bool,
}

pub fn user(login: &str) -> Value {
    json!({"login": login, "id": 1, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }})
}

impl Comment {
    fn json(&self) -> Value {
        let Self { id, issue, author, body } = self;
        let url = format!("https://github.com/{REPOSITORY}/pull/{issue}#issuecomment-{id}");
        json!({"id": id, "body": body, "user": author.as_deref().map(user), "html_url": url})
    }
}

impl Issue {
    fn json(&self) -> Value {
        let Self { number, author, title, body, open } = self;
        json!({
            "id": number, "number": number, "title": title, "body": body, "user": user(author),
            "state": if *open { "open" } else { "closed" },
            "html_url": format!("https://github.com/{REPOSITORY}/issues/{number}"),
        })
    }
}

impl Pull {
    fn labels(&self) -> Value {
        self.labels.iter().map(|name| json!({"name": name})).collect()
    }
}

pub(super) fn route(state: &mut State, request: &Request) -> Option<Response> {
    if (request.method.as_str(), request.path.as_str()) == ("GET", "/user") {
        return Some(match &state.person {
            Some(login) if !login.ends_with("[bot]") => Response::json(200, &user(login)),
            _ => Response::error(403, "Resource not accessible by integration"),
        });
    }
    if (request.method.as_str(), request.path.as_str()) == ("POST", "/graphql") {
        return Some(Response::json(200, &json!({"data": {"viewer": {"login": state.author()}}})));
    }
    let text = |key: &str| request.body[key].as_str().map(str::to_owned);
    if text("body").is_some_and(|body| body.len() > MAX_BODY_BYTES) {
        return Some(Response::error(422, "Body is too long (maximum is 65536 characters)"));
    }
    Some(match (request.method.as_str(), request.segments().as_slice()) {
        ("GET", ["pulls", number]) => {
            let number = number.parse().ok()?;
            let pull = state.pulls.get(&number)?;
            let repository = REPOSITORY_ID + u64::from(pull.is_fork);
            let open = json!({
                "number": number, "state": if pull.is_closed { "closed" } else { "open" },
                "draft": pull.is_draft, "labels": pull.labels(), "mergeable": null, "merged_at": null,
                "head": {"sha": pull.head, "repo": {"id": repository}},
                "base": {"ref": "main", "repo": {"id": REPOSITORY_ID}},
            });
            Response::json(200, &state.delivery.merged(number).unwrap_or(open))
        }
        ("GET", ["issues", number, "comments"]) => {
            let number: u64 = number.parse().ok()?;
            let comments = state.comments.iter().filter(|comment| comment.issue == number);
            Response::page(request, comments.map(Comment::json).collect(), None)
        }
        ("POST", ["issues", number, "comments"]) => {
            let (issue, author) = (number.parse().ok()?, Some(state.author()));
            let comment = Comment { id: state.next_id(), issue, author, body: text("body")? };
            state.comments.push(comment.clone());
            Response::json(201, &comment.json())
        }
        ("PATCH", ["issues", "comments", id]) => {
            let comment =
                state.comments.iter_mut().find(|comment| comment.id.to_string() == *id)?;
            comment.body = text("body")?;
            Response::json(200, &comment.json())
        }
        ("POST", ["issues", number, "labels"]) => {
            let pull = state.pulls.get_mut(&number.parse().ok()?)?;
            let added = request.body["labels"].as_array()?.iter().filter_map(Value::as_str);
            pull.labels.extend(added.map(str::to_owned));
            pull.labels.sort();
            pull.labels.dedup();
            Response::json(200, &pull.labels())
        }
        ("DELETE", ["issues", number, "labels", name]) => {
            let pull = state.pulls.get_mut(&number.parse().ok()?)?;
            pull.labels.remove(pull.labels.iter().position(|label| label == name)?);
            Response::json(200, &pull.labels())
        }
        ("GET", ["issues"]) => {
            let open = state.issues.iter().rev().filter(|issue| issue.open);
            Response::page(request, open.map(Issue::json).collect(), None)
        }
        ("POST", ["issues"]) => {
            let (title, body) = (text("title")?, text("body")?);
            let issue =
                Issue { number: state.next_id(), author: state.author(), title, body, open: true };
            state.issues.push(issue.clone());
            Response::json(201, &issue.json())
        }
        ("PATCH", ["issues", number]) => {
            let issue =
                state.issues.iter_mut().find(|issue| issue.number.to_string() == *number)?;
            (issue.title, issue.body) = (text("title")?, text("body")?);
            issue.open = text("state")? == "open";
            Response::json(200, &issue.json())
        }
        _ => return None,
    })
}
