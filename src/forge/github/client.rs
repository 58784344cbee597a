//! Requests to one repository, with retries that never repeat a write blindly.

use std::sync::OnceLock;

use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::error::Error;
use super::request::{Answer, Request, next_page};
use super::retry;
use super::transport::Transport;
use crate::system::http::{ATTEMPTS, backoff};
use crate::system::variable;

const MAX_ANSWER_BYTES: u64 = 64 << 20;
const MAX_PAGES: usize = 1000;

/// The variable in which the action hands over the job's token, which may be able to push.
const OWN_TOKEN: &str = "TFRIPPLE_TOKEN";

static TAKEN_TOKEN: OnceLock<Option<String>> = OnceLock::new();

/// Takes tfripple's own token out of the environment, so that no engine, hook or policy inherits it.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn hide_token_from_children() {
    TAKEN_TOKEN.get_or_init(|| variable(OWN_TOKEN));
    // SAFETY: the caller has promised that nothing else reads the environment.
    unsafe { std::env::remove_var(OWN_TOKEN) };
}

/// The job's token, where the step was given one.
pub fn token() -> Option<String> {
    let own = TAKEN_TOKEN.get().cloned().flatten();
    own.or_else(|| variable("GITHUB_TOKEN")).or_else(|| variable("GH_TOKEN"))
}

/// A route is relative to `/repos/OWNER/NAME`, and begins with a slash.
pub struct Client {
    transport: Transport,
    /// `https://api.github.com`, or `https://HOST/api/v3`.
    api_url: String,
    /// `owner/name`.
    pub(super) repository: String,
    login: OnceLock<Option<String>>,
}

impl Client {
    pub fn from_environment() -> Result<Self, Error> {
        let repository = variable("GITHUB_REPOSITORY").ok_or(Error::NoRepository)?;
        let token = token().ok_or(Error::NoToken)?;
        let api_url = variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into());
        let api_url = api_url.trim_end_matches('/').to_owned();
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Setup("the token holds a space or a control character".into()));
        }
        let transport = Transport::new(&api_url, token)?;
        Ok(Self { transport, api_url, repository, login: OnceLock::new() })
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, Error> {
        self.json(&self.request(Method::GET, route, None))
    }

    /// The items of every page, fetched as they are needed. `key` names the list where the
    /// answer is an object.
    pub fn pages<T: DeserializeOwned>(
        &self,
        route: &str,
        key: Option<&str>,
    ) -> impl Iterator<Item = Result<T, Error>> {
        let route = match route.split_once('?') {
            Some((_, query)) if query.contains("per_page=") => route.to_owned(),
            Some(_) => format!("{route}&per_page=100"),
            None => format!("{route}?per_page=100"),
        };
        let mut next = Some(self.request(Method::GET, &route, None));
        let mut fetched = 0;
        let pages = std::iter::from_fn(move || {
            let request = next.take()?;
            fetched += 1;
            Some(self.send(&request).and_then(|answer| {
                let mut page: Value = request.parse(&answer)?;
                let items = key.and_then(|key| page.get_mut(key)).map(Value::take).unwrap_or(page);
                let items: Vec<T> =
                    serde_json::from_value(items).map_err(|e| request.unusable(e))?;
                if let Some(query) = next_page(&answer.headers) {
                    if fetched == MAX_PAGES {
                        return Err(request.unusable("it has more than 1,000 pages"));
                    }
                    // Only the query is taken, so that the token goes nowhere else.
                    let path = request.url.split('?').next().unwrap_or_default();
                    next = Some(Request { url: format!("{path}?{query}"), ..request });
                }
                Ok(items)
            }))
        });
        pages.flat_map(|page| match page {
            Ok(items) => items.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    pub fn list<T: DeserializeOwned>(
        &self,
        route: &str,
        key: Option<&str>,
    ) -> Result<Vec<T>, Error> {
        self.pages(route, key).collect()
    }

    /// Posts something that must not exist twice. When it is unclear whether a try worked,
    /// `existing` looks for what it would have made before another is sent.
    pub fn create<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        mut existing: impl FnMut() -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let request =
            Request { repeatable: false, ..self.request(Method::POST, route, Some(body)) };
        let mut attempt = 1;
        loop {
            match self.json(&request) {
                Err(error) if error.is_uncertain() => {
                    std::thread::sleep(backoff(attempt));
                    match existing()? {
                        Some(found) => return Ok(found),
                        None if attempt == ATTEMPTS => return Err(error),
                        None => attempt += 1,
                    }
                }
                done => return done,
            }
        }
    }

    /// Posts something that does no harm if it arrives twice.
    pub fn post(&self, route: &str, body: &Value) -> Result<(), Error> {
        self.json::<IgnoredAny>(&self.request(Method::POST, route, Some(body))).map(drop)
    }

    /// Posts something that starts a run. It is sent once, and its answer may be empty.
    pub fn start(&self, route: &str, body: &Value) -> Result<(), Error> {
        self.send(&Request { repeatable: false, ..self.request(Method::POST, route, Some(body)) })
            .map(drop)
    }

    pub fn patch<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T, Error> {
        self.json(&self.request(Method::PATCH, route, Some(body)))
    }

    /// What is already gone is no error.
    pub fn delete(&self, route: &str) -> Result<(), Error> {
        match self.send(&self.request(Method::DELETE, route, None)) {
            Err(error) if error.status() != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// Fetches a file through GitHub's redirect. The token is not sent to another host.
    pub fn download(&self, route: &str, max_bytes: u64) -> Result<Vec<u8>, Error> {
        Ok(self.send(&Request { max_bytes, ..self.request(Method::GET, route, None) })?.body)
    }

    /// The login of the token's user. A workflow's or an app's token has none.
    pub fn login(&self) -> Result<Option<String>, Error> {
        if let Some(login) = self.login.get() {
            return Ok(login.clone());
        }
        let url = format!("{}/user", self.api_url);
        let request =
            Request { url, name: "GET /user".into(), ..self.request(Method::GET, "", None) };
        let login = match self.json::<Value>(&request) {
            Err(error) if matches!(error.status(), Some(401 | 403 | 404)) => None,
            user => user?["login"].as_str().map(str::to_owned),
        };
        Ok(self.login.get_or_init(|| login).clone())
    }

    /// The login of an app's token, which only the GraphQL API tells.
    pub fn viewer(&self) -> Result<Option<String>, Error> {
        match self.graphql(&serde_json::json!({ "query": "{ viewer { login } }" })) {
            Err(error) if matches!(error.status(), Some(401 | 403 | 404)) => Ok(None),
            answer => {
                Ok(answer?.and_then(|it| it["data"]["viewer"]["login"].as_str().map(str::to_owned)))
            }
        }
    }

    /// `None` for a server that has no GraphQL API.
    pub fn graphql(&self, query: &Value) -> Result<Option<Value>, Error> {
        let Some(url) = variable("GITHUB_GRAPHQL_URL") else { return Ok(None) };
        let name = "POST /graphql".into();
        self.json(&Request { url, name, ..self.request(Method::POST, "", Some(query)) }).map(Some)
    }

    fn request<'a>(&self, method: Method, route: &str, body: Option<&'a Value>) -> Request<'a> {
        let path = format!("/repos/{}{route}", self.repository);
        Request {
            name: format!("{method} {}", path.split('?').next().unwrap_or_default()),
            url: format!("{}{path}", self.api_url),
            method,
            body,
            max_bytes: MAX_ANSWER_BYTES,
            repeatable: true,
        }
    }

    fn json<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Error> {
        request.parse(&self.send(request)?)
    }

    fn send(&self, request: &Request) -> Result<Answer, Error> {
        let mut attempt = 1;
        loop {
            tracing::debug!("{} {}", request.method, request.url);
            let (error, wait) = match self.transport.send(request) {
                Ok(answer) if (200..300).contains(&answer.status) => return Ok(answer),
                Ok(answer) => request.refusal(&answer),
                Err(error) => (error, None),
            };
            tracing::debug!("{error}");
            if error.is_uncertain() && !request.repeatable {
                // The caller waits, and looks for the write before it sends another.
                return Err(error);
            }
            let wait = wait.or(error.is_uncertain().then(|| backoff(attempt)));
            match wait.filter(|wait| *wait <= retry::LONGEST_WAIT && attempt < ATTEMPTS) {
                Some(wait) => std::thread::sleep(wait),
                None => return Err(error),
            }
            attempt += 1;
        }
    }
}
