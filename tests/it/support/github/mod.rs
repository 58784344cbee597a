//! A stateful fake of GitHub's REST API on loopback.

mod controls;
pub mod delivery;
mod http;
mod issues;

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

pub use http::{Request, Response};
pub use issues::{Comment, Issue, Pull, user};

pub const REPOSITORY: &str = "acme/infra";
pub const TOKEN: &str = "test-token";
pub const BOT: &str = "github-actions[bot]";

#[derive(Default)]
pub struct State {
    /// Tokens that are accepted besides [`TOKEN`].
    pub other_tokens: Vec<String>,
    pub pulls: BTreeMap<u64, Pull>,
    pub comments: Vec<Comment>,
    pub issues: Vec<Issue>,
    pub delivery: delivery::Delivery,
    pub controls: controls::Controls,
    /// The token is this person's or app's, and not the workflow's.
    pub person: Option<String>,
    /// The token is a fork's.
    pub read_only: bool,
    /// Each strikes the first request with its method, once.
    pub faults: Vec<(&'static str, Fault)>,
    pub log: Vec<(Request, Response)>,
    last_id: u64,
}

pub enum Fault {
    /// Gives this answer, and does nothing.
    Refuse(Response),
    /// Carries the request out, and then gives this answer.
    AfterWrite(Response),
    /// Carries the request out, and closes the connection.
    DropAfterWrite,
}

impl State {
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        1000 + self.last_id
    }

    /// The login under which the token writes.
    pub fn author(&self) -> String {
        self.person.clone().unwrap_or(BOT.into())
    }

    /// How many requests had this method.
    pub fn count(&self, method: &str) -> usize {
        self.log.iter().filter(|(request, _)| request.method == method).count()
    }

    fn answer(&mut self, request: &Request) -> Option<Response> {
        let fault = self.faults.iter().position(|(method, _)| *method == request.method);
        let fault = fault.map(|index| self.faults.remove(index).1);
        let response = match &fault {
            Some(Fault::Refuse(response)) => response.clone(),
            _ => self.route(request),
        };
        self.log.push((request.clone(), response.clone()));
        match fault {
            Some(Fault::AfterWrite(response)) => Some(response),
            Some(Fault::DropAfterWrite) => None,
            _ => Some(response),
        }
    }

    fn route(&mut self, request: &Request) -> Response {
        let is_api = request.route.is_some() || request.path == "/user";
        let token = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let is_known = |token| token == TOKEN || self.other_tokens.iter().any(|it| it == token);
        if is_api && !token.is_some_and(is_known) {
            return Response::error(401, "Bad credentials");
        }
        if self.read_only && request.method != "GET" {
            return Response::error(403, "Resource not accessible by integration");
        }
        delivery::route(self, request)
            .or_else(|| controls::route(self, request))
            .or_else(|| issues::route(self, request))
            .unwrap_or_else(|| Response::error(404, "Not Found"))
    }
}

pub struct FakeGitHub {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    stopped: Arc<AtomicBool>,
}

impl FakeGitHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let fake = Self { address, state: Arc::default(), stopped: Arc::default() };
        let (state, stopped) = (fake.state.clone(), fake.stopped.clone());
        std::thread::spawn(move || {
            let connections = listener.incoming().map_while(Result::ok);
            for stream in connections.take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let state = state.clone();
                std::thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    let response = state.lock().unwrap().answer(&request)?;
                    response.write(&stream).ok()
                });
            }
        });
        fake
    }

    /// It also answers below `/api/v3`, as GitHub Enterprise Server does, and as an HTTP proxy.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The variables that point tfripple at it.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("GITHUB_API_URL", self.url()),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_TOKEN", TOKEN.into()),
        ]
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Opens the pull request `number`, or pushes to it.
    pub fn push_pull(&self, number: u64, head: &str) {
        self.state().pulls.entry(number).or_default().head = head.to_owned();
    }

    /// The bodies of the comments on a pull request.
    pub fn comments(&self, number: u64) -> Vec<String> {
        let state = self.state();
        let comments = state.comments.iter().filter(|comment| comment.issue == number);
        comments.map(|comment| comment.body.clone()).collect()
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
        // For tests/check-fake-github.
        if let (Some(dir), Ok(state)) = (std::env::var_os("TFRIPPLE_EXCHANGES"), self.state.lock())
        {
            let exchanges = state.log.iter().map(|(request, response)| {
                let answer: Option<Value> = serde_json::from_slice(&response.body).ok();
                json!({
                    "method": request.method, "path": request.path, "query": request.query,
                    "request": request.body, "status": response.status, "answer": answer,
                })
            });
            let file = tempfile::NamedTempFile::new_in(dir).unwrap().keep().unwrap().0;
            serde_json::to_writer(file, &exchanges.collect::<Value>()).unwrap();
        }
    }
}
