//! One request, and what its answer means.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, Method, header};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::Error;
use super::retry;

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub struct Request<'a> {
    pub method: Method,
    pub url: String,
    /// How errors name it.
    pub name: String,
    pub body: Option<&'a Value>,
    pub max_bytes: u64,
    /// Carrying it out twice does no harm.
    pub repeatable: bool,
}

impl Request<'_> {
    pub fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T, Error> {
        serde_json::from_slice(&answer.body).map_err(|error| self.unusable(error))
    }

    pub fn unusable(&self, cause: impl ToString) -> Error {
        Error::Answer { request: self.name.clone(), cause: cause.to_string() }
    }

    /// The error that `answer` stands for, and the wait that it asks for.
    pub fn refusal(&self, answer: &Answer) -> (Error, Option<Duration>) {
        let Answer { status, headers, body } = answer;
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let texts = [&body["message"], &body["errors"][0]["message"]];
        let message = texts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ");
        let message = if message.is_empty() { "no message".into() } else { message };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let request = self.name.clone();
        match retry::rate_limit(*status, headers, &message, now) {
            Some(wait) => (Error::RateLimited { request, seconds: wait.as_secs() }, Some(wait)),
            None => {
                let wait = retry::retry_after(headers).filter(|_| *status >= 500);
                (Error::Status { request, status: *status, message }, wait)
            }
        }
    }
}

/// The query of the `Link` header's next page.
pub fn next_page(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get(header::LINK)?.to_str().ok()?;
    let next = links.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(next.split_once('>')?.0.split_once('?')?.1)
}
