//! The helpers that these tests share. All of them run real engines.

mod aws;
mod doubts;
mod exec;
mod layouts;
mod setup;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::run::engines::Tool;
use crate::support::Sandbox;

const LOCAL: &str = "terraform {\n  backend \"local\" {}\n}\n";

/// A repository with `files` on `main`. In them, `STATES` is a folder outside it, and a file that
/// starts with `#!` is a program.
fn repository(tool: Tool, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_engine(tool);
    fs::create_dir(sandbox.outside("states")).unwrap();
    for (path, text) in files {
        sandbox.write(path, with_states(&sandbox, text));
        if text.starts_with("#!") {
            let mode = fs::Permissions::from_mode(0o755);
            fs::set_permissions(sandbox.root().join(path), mode).unwrap();
        }
    }
    sandbox.commit(&[]);
    sandbox
}

fn with_states(sandbox: &Sandbox, text: &str) -> String {
    text.replace("STATES", sandbox.outside("states").to_str().unwrap())
}

/// Runs a shell script at the top of the repository, and removes what it leaves there.
#[track_caller]
fn by_hand(sandbox: &Sandbox, script: &str) -> String {
    let mut shell = sandbox.command("sh");
    let ran = crate::support::Ran::of(shell.args(["-ec", &with_states(sandbox, script)])).success();
    sandbox.git(&["clean", "-xdfq", "-e", ".tfripple"]);
    ran.stdout
}
