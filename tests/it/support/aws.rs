//! The real AWS provider and the S3 backend, against moto on loopback.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::{Ran, Sandbox, network, tools};

const ADDRESS: &str = "127.0.0.1:5000";
const REGION: &str = "us-east-1";
const BUCKET: &str = "tfstate";

/// A running moto with the bucket `tfstate`. It stops when it is dropped.
pub struct Aws {
    moto: Child,
}

impl Aws {
    /// Starts moto and points every later command of `sandbox` at it. Call it within
    /// [`super::without_network`], which gives each test a port 5000 of its own.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        assert!(network::is_isolated(), "moto must be started within `without_network`");
        let log = File::create(sandbox.outside("moto.log")).unwrap();
        let mut moto = sandbox.command(tools::program("moto_server"));
        moto.args(["-H", "127.0.0.1", "-p", "5000"]).env("MOTO_EC2_LOAD_DEFAULT_AMIS", "false");
        let aws = Self { moto: moto.stdout(Stdio::null()).stderr(log).spawn().unwrap() };
        let deadline = Instant::now() + Duration::from_secs(120);
        while TcpStream::connect(ADDRESS).is_err() {
            assert!(Instant::now() < deadline, "no moto: {}", sandbox.read("../moto.log"));
            std::thread::sleep(Duration::from_millis(100));
        }
        s3("PUT", "").success();
        aws.connect(sandbox);
        aws
    }

    /// Points another sandbox at the same moto.
    pub fn connect(&self, sandbox: &mut Sandbox) {
        shorten_provider(sandbox);
        let url = format!("http://{ADDRESS}");
        for (name, value) in [
            ("AWS_ENDPOINT_URL", url.as_str()),
            ("AWS_REGION", REGION),
            ("AWS_DEFAULT_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "fake"),
            ("AWS_SECRET_ACCESS_KEY", "fake"),
            ("AWS_MAX_ATTEMPTS", "2"),
            // S3 Control puts the account id before the host name, which then does not resolve.
            // moto takes such calls as a proxy.
            ("HTTP_PROXY", url.as_str()),
            ("NO_PROXY", "127.0.0.1/32"),
        ] {
            sandbox.set_env(name, value);
        }
    }

    /// A `terraform` block that keeps the state at `key`, with a lock file.
    pub fn backend(key: &str) -> String {
        let settings = state_settings(key).join("\n    ");
        format!(
            "terraform {{\n  backend \"s3\" {{\n    {settings}\n    use_lockfile = true\n  }}\n}}\n"
        )
    }

    /// A `terraform_remote_state` block called `name` that reads the state at `key`.
    pub fn remote_state(name: &str, key: &str) -> String {
        let settings = state_settings(key).join(", ");
        format!(
            "data \"terraform_remote_state\" \"{name}\" {{\n  backend = \"s3\"\n  config  = {{ {settings} }}\n}}\n"
        )
    }

    /// The text of the state at `key`; empty if there is none.
    pub fn state(&self, key: &str) -> String {
        s3("GET", &format!("/{key}")).stdout
    }
}

impl Drop for Aws {
    fn drop(&mut self) {
        let _ = self.moto.kill();
        let _ = self.moto.wait();
    }
}

/// Puts a script that starts the provider in its place in the sandbox's mirror. The engines hash a
/// provider's package in every command, and this one is 1.3 GB.
fn shorten_provider(sandbox: &Sandbox) {
    let only_child = |dir: PathBuf| dir.read_dir().ok()?.next()?.ok().map(|entry| entry.path());
    for host in ["registry.terraform.io", "registry.opentofu.org"] {
        let versions = sandbox.outside("mirror").join(host).join("hashicorp/aws");
        let Some(package) = only_child(versions).and_then(only_child) else { continue };
        let program = only_child(package.canonicalize().unwrap()).unwrap();
        fs::remove_file(&package).unwrap();
        fs::create_dir(&package).unwrap();
        let script = package.join(program.file_name().unwrap());
        fs::write(&script, format!("#!/bin/sh\nexec '{}' \"$@\"\n", program.display())).unwrap();
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn state_settings(key: &str) -> [String; 3] {
    [format!("bucket = {BUCKET:?}"), format!("key = {key:?}"), format!("region = {REGION:?}")]
}

fn s3(method: &str, path: &str) -> Ran {
    let signed =
        "Authorization: AWS4-HMAC-SHA256 Credential=fake/20260101/us-east-1/s3/aws4_request";
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "--request", method, "--header", signed]);
    Ran::of(curl.arg(format!("http://{ADDRESS}/{BUCKET}{path}")))
}
