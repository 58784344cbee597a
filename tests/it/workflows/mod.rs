//! `init`, the action, and the workflows run under act.

mod accounts;
mod action;
mod init;
mod install;
pub mod with_tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tiny_http::{Response, Server};

use crate::support::Sandbox;

const ACTION: &str = "acme/tfripple@0123456789abcdef0123456789abcdef01234567";
const STAGES: &str = "stages:\n  - {name: dev, match: dev}\n  - {name: test, match: test}\n  - {name: prod, match: prod, apply: explicit, environment: production}\n";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn workflow(name: &str) -> String {
    format!(".github/workflows/tfripple-{name}.yml")
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The `name=value` lines of a step's output file.
fn outputs(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let text = sandbox.read("../outputs");
    text.lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// Serves the files below `../served` on loopback.
struct FileServer(Arc<Server>);

impl FileServer {
    fn start(sandbox: &Sandbox) -> Self {
        let (server, root) =
            (Arc::new(Server::http("127.0.0.1:0").unwrap()), sandbox.outside("served"));
        let serving = server.clone();
        std::thread::spawn(move || {
            for request in serving.incoming_requests() {
                let path =
                    root.join(request.url().split('?').next().unwrap().trim_start_matches('/'));
                let _ = match std::fs::read(path) {
                    Ok(bytes) => request.respond(Response::from_data(bytes)),
                    Err(_) => request.respond(Response::empty(404)),
                };
            }
        });
        Self(server)
    }

    fn url(&self) -> String {
        format!("http://{}", self.0.server_addr())
    }
}

impl Drop for FileServer {
    fn drop(&mut self) {
        self.0.unblock();
    }
}
