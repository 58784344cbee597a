//! How engines are run: Terragrunt's features, states and their locks, and the processes themselves.

mod with_tools {
    mod hosted;
    mod processes;
    mod speed;
    mod state;
    mod terragrunt;
}

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::engines::Tool;
use crate::support::{Ran, Sandbox, tools};

const RESOURCE: &str = "resource \"terraform_data\" \"it\" {}\n";

impl Sandbox {
    fn write_script(&self, path: &str, body: &str) {
        let _ = fs::remove_file(self.root().join(path));
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root().join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Puts a script before the engine on `PATH`, which runs `first` and logs each call to `../calls`.
    fn spy_on(&self, tool: Tool, first: &str) {
        let (real, calls) = (tools::program(tool.engine()), self.outside("calls"));
        let body = format!("echo \"$*\" >> {calls:?}\n{first}\nexec {real:?} \"$@\"");
        self.write_script(&format!("../bin/{}", tool.engine()), &body);
    }

    /// Commits, plans everything, and applies that.
    fn plan_and_apply(&self) -> Ran {
        self.commit(&[]);
        self.tfripple(&["plan", "--all"]).success();
        self.tfripple(&["apply", "--all", "--yes"])
    }

    fn has_state(&self, unit: &str) -> bool {
        let state = fs::read_to_string(self.root().join(format!(".state/{unit}.tfstate")));
        state.is_ok_and(|state| state.contains("terraform_data"))
    }

    /// Starts tfripple with its log in the file `log` beside the repository.
    fn start(&self, args: &[&str], log: &str) -> Child {
        let log = fs::File::create(self.outside(log)).unwrap();
        self.tfripple_command(args).stdout(Stdio::null()).stderr(log).spawn().unwrap()
    }

    /// Waits until the file `name` beside the repository holds `text`.
    #[track_caller]
    fn wait_for(&self, name: &str, text: &str) {
        let deadline = Instant::now() + Duration::from_secs(200);
        let read = || fs::read_to_string(self.outside(name));
        while !read().is_ok_and(|it| it.contains(text)) {
            assert!(Instant::now() < deadline, "{name} never says `{text}`: {:?}", read());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// A shell command that waits for the file `name` beside the repository, or for the test's end.
    fn gate(&self, name: &str) -> String {
        let (gate, root) = (self.outside(name), self.root());
        format!("while test -e {} -a ! -e {}; do sleep 0.1; done", root.display(), gate.display())
    }
}
