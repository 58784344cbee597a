//! Who may write, and what they have said of a pull request.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::error::Error;
use crate::app::ports::Opinion;
use crate::text::url_encoded;

#[derive(Deserialize)]
struct ReviewJson {
    /// `None` for a deleted account.
    user: Option<Login>,
    state: String,
    commit_id: Option<String>,
}

#[derive(Deserialize)]
struct Login {
    login: String,
}

impl Client {
    /// A comment's `author_association` would not do: it hides private members, and counts readers.
    pub fn may_write(&self, login: &str) -> Result<bool, Error> {
        match self.get::<Value>(&format!("/collaborators/{}/permission", url_encoded(login))) {
            Err(error) if error.status() == Some(404) => Ok(false),
            answer => Ok(matches!(answer?["permission"].as_str(), Some("admin" | "write"))),
        }
    }

    pub fn opinions(&self, pull: u64) -> Result<Vec<Opinion>, Error> {
        let mut latest = IndexMap::new();
        for review in self.list::<ReviewJson>(&format!("/pulls/{pull}/reviews"), None)? {
            let Some(Login { login }) = review.user else { continue };
            match review.state.as_str() {
                "APPROVED" | "CHANGES_REQUESTED" => {
                    let approves = review.state == "APPROVED";
                    latest.insert(
                        login.clone(),
                        Opinion { login, approves, commit: review.commit_id },
                    );
                }
                "DISMISSED" => drop(latest.shift_remove(&login)),
                _ => {}
            }
        }
        Ok(latest.into_values().collect())
    }

    /// Only the GraphQL API tells this. Its answer is null where no rule wants an approval.
    pub fn lacks_required_approval(&self, pull: u64) -> Result<bool, Error> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let query = "query($owner: String!, $name: String!, $pull: Int!) { \
            repository(owner: $owner, name: $name) { pullRequest(number: $pull) { reviewDecision } } }";
        let variables = json!({"owner": owner, "name": name, "pull": pull});
        let Some(answer) = self.graphql(&json!({"query": query, "variables": variables}))? else {
            return Ok(false);
        };
        match answer.pointer("/data/repository/pullRequest/reviewDecision") {
            Some(decision) if answer["errors"].is_null() => {
                Ok(!decision.is_null() && decision != "APPROVED")
            }
            _ => Err(Error::Answer {
                request: "POST /graphql".into(),
                cause: format!("it has no reviewDecision: {}", answer["errors"][0]["message"]),
            }),
        }
    }
}
