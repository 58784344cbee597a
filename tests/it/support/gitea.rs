//! A real git server, with users and tokens, on loopback.

use std::fs::File;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Ran, Sandbox, network, tools};

const ADDRESS: &str = "127.0.0.1:3000";
/// In its namespace every test is root, which Gitea accepts only with this setting.
const SETTINGS: &str = "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
";

/// A running Gitea with the private repository `owner/infra`. It stops when it is dropped.
pub struct Gitea {
    server: Child,
    pub writer_token: String,
    pub reader_token: String,
}

impl Gitea {
    /// Call it within [`super::without_network`], which gives each test a port 3000 of its own.
    pub fn start(sandbox: &Sandbox) -> Self {
        assert!(network::is_isolated(), "Gitea must be started within `without_network`");
        sandbox.write("../gitea/custom/conf/app.ini", SETTINGS);
        let log = File::create(sandbox.outside("gitea.log")).unwrap();
        let server = command(sandbox).arg("web").stdout(log).stderr(Stdio::null()).spawn().unwrap();
        let mut gitea = Self { server, writer_token: String::new(), reader_token: String::new() };
        let deadline = Instant::now() + Duration::from_secs(120);
        while TcpStream::connect(ADDRESS).is_err() {
            assert!(Instant::now() < deadline, "no Gitea: {}", sandbox.read("../gitea.log"));
            std::thread::sleep(Duration::from_millis(100));
        }
        gitea.writer_token = add_user(sandbox, "owner");
        gitea.reader_token = add_user(sandbox, "reader");
        gitea.ask("POST", "user/repos", &json!({"name": "infra", "private": true}));
        gitea.ask("PUT", "repos/owner/infra/collaborators/reader", &json!({"permission": "read"}));
        gitea
    }

    pub fn url(&self) -> String {
        format!("http://{ADDRESS}")
    }

    /// The repository's address with the writer's login in it.
    pub fn login_url(&self) -> String {
        format!("http://owner:{}@{ADDRESS}/owner/infra.git", self.writer_token)
    }

    fn ask(&self, method: &str, route: &str, body: &Value) {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "--request", method]);
        curl.args(["--header", &format!("Authorization: Bearer {}", self.writer_token)]);
        curl.args(["--header", "Content-Type: application/json", "--data", &body.to_string()]);
        Ran::of(curl.arg(format!("{}/api/v1/{route}", self.url()))).success();
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn command(sandbox: &Sandbox) -> Command {
    let mut gitea = sandbox.command(tools::program("gitea"));
    gitea.current_dir(sandbox.outside("gitea")).env("GITEA_WORK_DIR", sandbox.outside("gitea"));
    gitea
}

/// Returns the user's token.
fn add_user(sandbox: &Sandbox, name: &str) -> String {
    let admin = |args: &[&str]| {
        let mut gitea = command(sandbox);
        Ran::of(gitea.args(["admin", "user"]).args(args).args(["--username", name])).success()
    };
    let email = format!("--email={name}@example.test");
    admin(&["create", "--password=made-up-123", &email, "--must-change-password=false"]);
    let printed = admin(&["generate-access-token", "--scopes=all", "--raw"]).stdout;
    printed.lines().last().unwrap().to_owned()
}
