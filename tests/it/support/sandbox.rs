use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::tools;

/// A git repository on `main` in a temporary directory, with a decoy unit beside it.
pub struct Sandbox {
    temp: TempDir,
    env: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { temp: tempfile::tempdir().unwrap(), env: Vec::new() };
        for dir in ["repo", "home", "bin", "tmp"] {
            fs::create_dir(sandbox.outside(dir)).unwrap();
        }
        sandbox.write("../decoy/main.tf", "terraform {\n  backend \"local\" {}\n}\n");
        sandbox.git(&["init", "-qb", "main"]);
        sandbox
    }

    /// A sandbox with `files` committed on `main`, and the branch `change` checked out.
    pub fn on_branch(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        sandbox.commit(files);
        sandbox.git(&["checkout", "-qb", "change"]);
        sandbox
    }

    pub fn root(&self) -> PathBuf {
        self.outside("repo")
    }

    /// A path beside the repository.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.temp.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    /// Writes `files`, commits everything, and returns the commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change files"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args)).success().stdout.trim_end().to_owned()
    }

    /// Puts pinned programs on the sandbox's `PATH`.
    pub fn install(&self, programs: &[&str]) {
        for name in programs {
            std::os::unix::fs::symlink(tools::program(name), self.outside("bin").join(name))
                .unwrap();
        }
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.to_owned(), value.to_owned()));
    }

    /// A command in the repository that inherits nothing from the test's environment but git.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let git_dir =
            std::env::split_paths(&inherited).find(|dir| dir.join("git").exists()).unwrap();
        let path = [self.outside("bin"), git_dir, "/usr/bin".into(), "/bin".into()];
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.root()).env_clear();
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.env("HOME", self.outside("home")).env("TMPDIR", self.outside("tmp"));
        command.envs([
            ("NO_COLOR", "1"),
            ("CHECKPOINT_DISABLE", "1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_AUTHOR_NAME", "test"),
            ("GIT_AUTHOR_EMAIL", "test@example.com"),
            ("GIT_COMMITTER_NAME", "test"),
            ("GIT_COMMITTER_EMAIL", "test@example.com"),
        ]);
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn tfripple_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_tfripple"));
        command.args(args);
        command
    }

    pub fn tfripple(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.tfripple_command(args))
    }
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "`{text}` is not in stdout:\n{}\nor stderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }
}
