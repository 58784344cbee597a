//! The comments, issues and labels that tfripple keeps.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::Client;
use super::error::Error;
use crate::app::ports::{Post, Reaction};
use crate::text::url_encoded;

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

/// Tells our posts from others, which may quote or copy the marker.
pub struct Ours<'a> {
    pub client: &'a Client,
    /// The start of the body.
    pub marker: &'a str,
}

impl Ours<'_> {
    fn wrote(&self, user: &User) -> Result<bool, Error> {
        let bare = |login: &str| login.trim_end_matches("[bot]").to_lowercase();
        Ok(match self.client.login()? {
            Some(login) => user.login.eq_ignore_ascii_case(&login),
            None if user.login == "github-actions[bot]" => true,
            None if user.r#type == "Bot" => {
                self.client.viewer()?.is_some_and(|app| bare(&app) == bare(&user.login))
            }
            None => false,
        })
    }

    fn find(&self, route: &str) -> Result<Option<PostJson>, Error> {
        for post in self.client.pages::<PostJson>(route, None) {
            let post = post?;
            if let Some(user) = &post.user
                && post.body.as_ref().is_some_and(|body| body.starts_with(self.marker))
                && post.pull_request.is_none()
                && self.wrote(user)?
            {
                return Ok(Some(post));
            }
        }
        Ok(None)
    }

    pub fn comment(&self, pull: u64) -> Result<Option<PostJson>, Error> {
        self.find(&format!("/issues/{pull}/comments"))
    }

    pub fn write_comment(
        &self,
        pull: u64,
        old: Option<&Post>,
        text: &str,
    ) -> Result<PostJson, Error> {
        let body = json!({ "body": text });
        if let Some(comment) = old {
            match self.client.patch(&format!("/issues/comments/{}", comment.id), &body) {
                // Someone has just deleted it.
                Err(error) if error.status() == Some(404) => {}
                edited => return edited,
            }
        }
        self.client.create(&format!("/issues/{pull}/comments"), &body, || self.comment(pull))
    }

    pub fn open_issue(&self) -> Result<Option<PostJson>, Error> {
        self.find("/issues?state=open")
    }

    pub fn create_issue(&self, title: &str, text: &str) -> Result<PostJson, Error> {
        self.client
            .create("/issues", &json!({ "title": title, "body": text }), || self.open_issue())
    }
}

impl Client {
    pub fn edit_issue(
        &self,
        number: u64,
        title: &str,
        text: &str,
        open: bool,
    ) -> Result<PostJson, Error> {
        let state = if open { "open" } else { "closed" };
        let body = json!({ "title": title, "body": text, "state": state });
        self.patch(&format!("/issues/{number}"), &body)
    }

    pub fn react(&self, comment: u64, reaction: Reaction) -> Result<(), Error> {
        let content = match reaction {
            Reaction::Seen => "eyes",
            Reaction::Refused => "confused",
        };
        let route = format!("/issues/comments/{comment}/reactions");
        self.post::<IgnoredAny>(&route, &json!({ "content": content })).map(drop)
    }

    pub fn add_labels(&self, pull: u64, labels: &[&str]) -> Result<(), Error> {
        let route = format!("/issues/{pull}/labels");
        self.post::<IgnoredAny>(&route, &json!({ "labels": labels })).map(drop)
    }

    pub fn remove_label(&self, pull: u64, label: &str) -> Result<(), Error> {
        self.delete(&format!("/issues/{pull}/labels/{}", url_encoded(label)))
    }
}
