//! What users of commit 9149387 rely on. That commit's binary made `tests/fixtures/released`, so no
//! file there is ever brought up to date.

mod stored;
mod surface;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Sandbox;

/// The commits at which the fixtures were made.
const BEFORE: &str = "14a30aa2ec06c0562048c851f694e313e7acf709";
const AFTER: &str = "ff51aa9b81ebb4fa2e2af8f53daccf920d802d28";

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released").join(path)
}

fn text_of(path: &str) -> String {
    fs::read_to_string(fixture(path)).unwrap()
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// The fixtures' repository, with their very commits.
fn repo() -> Sandbox {
    let mut repo = Sandbox::new();
    repo.set_env("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z");
    repo.set_env("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z");
    copy(&fixture("repo"), &repo.root());
    repo.git(&["add", "-A"]);
    repo.git(&["commit", "-qm", "Before"]);
    repo.write("vpc/main.tf", repo.read("vpc/main.tf").replace("10.0.0.0", "10.1.0.0"));
    repo.git(&["commit", "-qam", "After"]);
    assert_eq!(repo.git(&["rev-parse", "HEAD~", "HEAD"]), format!("{BEFORE}\n{AFTER}"));
    repo
}

/// With the results of `plan` and, if `is_applied`, of the `apply` of the first stage.
fn repo_with_results(is_applied: bool) -> Sandbox {
    let repo = repo();
    repo.write(".tfripple/.gitignore", "*\n");
    for entry in fs::read_dir(fixture("results")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if is_applied || name.contains("plan") {
            repo.write(&format!(".tfripple/{name}"), fs::read(entry.path()).unwrap());
        }
    }
    repo
}
