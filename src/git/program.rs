//! Runs the git program.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use anyhow::{Context, bail, ensure};
use base64::Engine;

/// What git may do on tfripple's behalf.
#[derive(Clone, Default)]
pub struct Access {
    /// The clone is a CI job's own checkout. It is trusted whoever owns its files, and a name that
    /// it lacks is looked for on the remote.
    pub ci_checkout: bool,
    pub credential: Option<Credential>,
}

/// A token, and the only server that may see it.
#[derive(Clone)]
pub struct Credential {
    pub server_url: String,
    pub token: String,
}

pub struct Git {
    pub root: PathBuf,
    pub access: Access,
    pub remote: Option<String>,
    /// Two fetches at once would contend for `shallow.lock`.
    pub fetching: Mutex<()>,
}

impl Git {
    /// The output of a command that only reads. `None` when it answers "no" with exit code 1.
    pub fn ask(&self, args: &[&str]) -> anyhow::Result<Option<Vec<u8>>> {
        let mut command = self.command(true);
        let output = finish(command.env("GIT_NO_LAZY_FETCH", "1").args(args), b"")?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => bail!("`git {}` failed: {}", args.join(" "), complaint(&output)),
        }
    }

    /// As [`Git::ask`], by line.
    pub fn ask_lines(&self, args: &[&str]) -> anyhow::Result<Vec<String>> {
        let output = self.ask(args)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&output).lines().map(str::to_owned).collect())
    }

    /// Fetches the objects or references in `wanted`, and moves no branch.
    pub fn fetch(&self, options: &[&str], wanted: &[String]) -> anyhow::Result<()> {
        let remote = self.remote.as_deref().context("the clone has no remote")?;
        let _turn = self.fetching.lock();
        let output = self.with_login(&[], |command| {
            // Negotiation would let the server leave out objects that a partial clone lacks.
            if options.iter().any(|option| option.starts_with("--filter")) {
                command.args(["-c", "fetch.negotiationAlgorithm=noop"]);
            }
            command.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--stdin"]);
            command.args(["--refmap=", "--no-auto-gc"]).args(options).args(["--", remote]);
            finish(command, (wanted.join("\n") + "\n").as_bytes())
        })?;
        succeeded(&format!("fetch {remote}"), output).map(drop)
    }

    /// Has `run` complete and run a command that reaches the remote, with `settings` added to git's
    /// configuration. If the job's token fails, the clone's own credentials are tried.
    pub fn with_login(
        &self,
        settings: &[(String, String)],
        run: impl Fn(&mut Command) -> anyhow::Result<Output>,
    ) -> anyhow::Result<Output> {
        let attempt = |login: &[(String, String)]| {
            let mut command = self.command(self.access.ci_checkout);
            configure(&mut command, settings.iter().chain(login));
            run(&mut command)
        };
        let Some(credential) = &self.access.credential else { return attempt(&[]) };
        let with_token = attempt(&credential.settings())?;
        if with_token.status.success() {
            return Ok(with_token);
        }
        let without = attempt(&[])?;
        Ok(if without.status.success() { without } else { with_token })
    }

    pub fn command(&self, trust_owner: bool) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.root).env("GIT_TERMINAL_PROMPT", "0");
        command.env("GIT_OPTIONAL_LOCKS", "0");
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        command.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120"]);
        if trust_owner {
            command.arg("-c").arg(format!("safe.directory={}", self.root.display()));
        }
        command
    }
}

impl Credential {
    fn settings(&self) -> [(String, String); 2] {
        let key = format!("http.{}/.extraheader", self.server_url.trim_end_matches('/'));
        let login = format!("x-access-token:{}", self.token);
        let encoded = base64::engine::general_purpose::STANDARD.encode(login);
        // The empty value drops a persisted header: GitHub refuses a request that has two.
        [(key.clone(), String::new()), (key, format!("AUTHORIZATION: basic {encoded}"))]
    }
}

/// Uses the environment, so that a token is in no argument list and no file.
fn configure<'a>(command: &mut Command, settings: impl Iterator<Item = &'a (String, String)>) {
    let given = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
    let mut count: usize = given.unwrap_or(0);
    for (key, value) in settings {
        command.env(format!("GIT_CONFIG_KEY_{count}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    command.env("GIT_CONFIG_COUNT", count.to_string());
}

pub fn finish(command: &mut Command, input: &[u8]) -> anyhow::Result<Output> {
    // A remote's URL may hold a password.
    let shown = command.get_args().filter(|arg| !arg.to_string_lossy().contains("://"));
    tracing::debug!("git {:?}", shown.collect::<Vec<_>>());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start git; install it, or put it on PATH")?;
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        // A git that stops reading says why in its exit status.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().context("cannot read git's output")
    })
}

/// The output of `git VERB`, or else its complaint.
pub fn succeeded(verb: &str, output: Output) -> anyhow::Result<Vec<u8>> {
    ensure!(output.status.success(), "`git {verb}` failed: {}", complaint(&output));
    Ok(output.stdout)
}

pub fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}
