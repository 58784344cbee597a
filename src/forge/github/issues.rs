//! Finds the comments and issues that tfripple keeps.

use serde::Deserialize;

use super::client::Client;
use super::error::Error;
use crate::app::ports::Post;

#[derive(Deserialize)]
struct User {
    login: String,
    #[serde(default)]
    r#type: String,
}

/// A comment or an issue.
#[derive(Deserialize)]
pub struct PostJson {
    id: u64,
    /// An issue's.
    number: Option<u64>,
    body: Option<String>,
    #[serde(default)]
    html_url: String,
    /// `None` for a deleted account.
    user: Option<User>,
    pull_request: Option<serde_json::Value>,
}

impl From<PostJson> for Post {
    fn from(post: PostJson) -> Self {
        let id = post.number.unwrap_or(post.id);
        Self { id, body: post.body.unwrap_or_default(), url: post.html_url }
    }
}

impl Client {
    pub fn find_comment(&self, pull: u64, marker: &str) -> Result<Option<PostJson>, Error> {
        self.find_post(&format!("/issues/{pull}/comments"), marker)
    }

    pub fn find_open_issue(&self, marker: &str) -> Result<Option<PostJson>, Error> {
        self.find_post("/issues?state=open", marker)
    }

    /// Our post whose body starts with `marker`. Others' posts may quote or copy the marker.
    fn find_post(&self, route: &str, marker: &str) -> Result<Option<PostJson>, Error> {
        for post in self.pages::<PostJson>(route, None) {
            let post = post?;
            if let Some(user) = &post.user
                && post.body.as_ref().is_some_and(|body| body.starts_with(marker))
                && post.pull_request.is_none()
                && self.acts_as(user)?
            {
                return Ok(Some(post));
            }
        }
        Ok(None)
    }

    fn acts_as(&self, user: &User) -> Result<bool, Error> {
        let bare = |login: &str| login.trim_end_matches("[bot]").to_lowercase();
        Ok(match self.login()? {
            Some(login) => user.login.eq_ignore_ascii_case(&login),
            None if user.login == "github-actions[bot]" => true,
            None if user.r#type == "Bot" => {
                self.viewer()?.is_some_and(|app| bare(&app) == bare(&user.login))
            }
            None => false,
        })
    }
}
