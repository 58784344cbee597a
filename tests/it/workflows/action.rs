//! The action's scripts, run as the runner runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::Ran;

const RELEASE: &str =
    concat!("../served/acme/tfripple/releases/download/v", env!("CARGO_PKG_VERSION"));
const ASSET: &str = "tfripple-x86_64-unknown-linux-musl";
const PROGRAM: &str = "#!/bin/sh\nprintf '%s\\n' \"$@\"\n";

fn script(sandbox: &Sandbox, name: &str, environment: &[(&str, &str)]) -> Ran {
    sandbox.write("../outputs", "");
    let mut command = sandbox.command("bash");
    command.arg(project(".github/action").join(name)).envs(environment.iter().copied());
    command
        .env("RUNNER_TEMP", sandbox.outside("tmp"))
        .env("GITHUB_OUTPUT", sandbox.outside("outputs"));
    Ran::of(
        command
            .env("GITHUB_PATH", sandbox.outside("path"))
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]),
    )
}

/// A release of this very source, with checksums made as the release workflow makes them.
fn released() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{RELEASE}/{ASSET}"), PROGRAM);
    Ran::of(sandbox.command(project(".github/action/checksums")).arg(RELEASE)).success();
    sandbox
}

fn download(sandbox: &Sandbox, more: &[(&str, &str)]) -> Ran {
    let server = FileServer::start(sandbox);
    let context = [
        ("GITHUB_SERVER_URL", &*server.url()),
        ("ACTION_REPOSITORY", "acme/tfripple"),
        ("ACTION_REF", "v0"),
    ];
    script(sandbox, "download", &[&context, more].concat())
}

#[test]
fn the_release_of_the_action_s_own_source_is_downloaded_once() {
    let sandbox = released();
    download(&sandbox, &[("GIVEN_SHA256", &sha256(PROGRAM))]).success();
    let first = outputs(&sandbox);
    assert_eq!((first.get("build-in"), &*first["action"]), (None, "acme/tfripple@v0"));
    Ran::of(sandbox.command(&first["binary"]).arg("runs")).success().says("runs");
    assert_eq!(sandbox.read("../path").trim_end().to_owned() + "/tfripple", first["binary"]);

    fs::remove_dir_all(sandbox.outside("served")).unwrap();
    download(&sandbox, &[]).success();
    assert_eq!(outputs(&sandbox), first);
}

#[test]
fn a_wrong_checksum_fails_and_leaves_nothing_to_run() {
    let sandbox = released();
    download(&sandbox, &[("GIVEN_SHA256", &sha256("other"))]).exits(1).says("not the expected one");
    sandbox.write(&format!("{RELEASE}/{ASSET}"), "#!/bin/sh\necho altered\n");
    for _attempt in 0..2 {
        download(&sandbox, &[]).exits(1).says("not the expected one");
        assert!(!outputs(&sandbox).contains_key("binary"));
    }
}

#[test]
fn with_no_release_of_this_source_a_build_is_asked_for() {
    let of_other_source = released();
    of_other_source.write(
        &format!("{RELEASE}/SHA256SUMS"),
        format!("{}  {ASSET}\n{}  source-digest\n", sha256(PROGRAM), sha256("")),
    );
    for sandbox in [of_other_source, Sandbox::new()] {
        download(&sandbox, &[]).success().says("is built here");
        let outputs = outputs(&sandbox);
        assert_eq!(outputs["binary"], format!("{}/bin/tfripple", outputs["build-in"]));
        assert!(!Path::new(&outputs["binary"]).exists());
    }
}

fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("program", PROGRAM);
    fs::set_permissions(sandbox.root().join("program"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox
}

#[test]
fn a_given_binary_is_used_as_it_is() {
    let sandbox = with_program();
    download(&sandbox, &[("GIVEN_BINARY", "program")]).success();
    assert_eq!(Path::new(&outputs(&sandbox)["binary"]), sandbox.root().join("program"));
    download(&sandbox, &[("GIVEN_BINARY", "absent")]).exits(1).says("not an executable file");
}

#[test]
fn inputs_become_arguments_and_are_never_evaluated() {
    let sandbox = with_program();
    let run = |inputs: &[(&str, &str)]| {
        script(&sandbox, "run", &[&[("INPUT_BINARY", "./program")], inputs].concat())
    };
    assert_eq!(run(&[]).success().stdout, "affected\n--format=github\n");
    assert_eq!(
        run(&[("INPUT_ARGS", "--format json")]).success().stdout,
        "affected\n--format\njson\n"
    );
    let ran = run(&[
        ("INPUT_COMMAND", "apply"),
        ("INPUT_BASE", "--all"),
        ("INPUT_ALL", "false"),
        ("INPUT_REFRESH_ONLY", "true"),
        ("INPUT_UNIT", "my unit, $(touch ran)\r\n*\n"),
        ("INPUT_ARGS", "--jobs 2\n'two words' `touch ran` $HOME *"),
    ]);
    let expected = "apply|--base=--all|--refresh-only|--unit=my unit|--unit=$(touch ran)|--unit=*|--jobs|2|two words|`touch|ran`|$HOME|*|--yes|";
    assert_eq!(ran.success().stdout.replace('\n', "|"), expected);
    assert!(!sandbox.root().join("ran").exists());

    run(&[("INPUT_ALL", "yes")]).exits(1).says("true or false");
    run(&[("INPUT_MAX_WAVES", "11")]).exits(1).says("outputs for ten waves");
    run(&[("INPUT_ARGS", "--max-waves=11")]).exits(1).says("as the input max-waves");
    run(&[("INPUT_ARGS", "'open")]).exits(1).says("unmatched quote");
}

/// The keys that are indented once below the top-level key `section`.
fn declared(section: &str) -> Vec<String> {
    let text = fs::read_to_string(project("action.yml")).unwrap();
    let body = text.split(&format!("\n{section}:\n")).nth(1).unwrap().split("\n\n").next().unwrap();
    let keys = body.lines().filter_map(|line| line.strip_prefix("  ")?.strip_suffix(':'));
    keys.filter(|key| !key.starts_with(' ')).map(str::to_owned).collect()
}

#[test]
fn the_action_offers_every_output_and_its_page_lists_every_input_and_output() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "../outputs",
        sandbox.tfripple(&["affected", "--all", "--format", "github"]).success().stdout,
    );
    let mut offered = declared("outputs");
    // The action itself sets the first, and `command` the other two.
    offered.retain(|name| !["binary", "pinned", "stages"].contains(&name.as_str()));
    offered.sort();
    assert_eq!(offered, Vec::from_iter(outputs(&sandbox).into_keys()));

    let page = fs::read_to_string(project("docs/action.md")).unwrap();
    for (section, heading) in [("inputs", "## Inputs"), ("outputs", "## Outputs")] {
        let table = page.split(heading).nth(1).unwrap().split("\n## ").next().unwrap();
        let listed: Vec<_> =
            table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
        let mut names = declared(section);
        names.retain(|name| {
            !name.strip_prefix("wave-").is_some_and(|rest| ("1"..="9").contains(&rest))
        });
        assert_eq!(listed, names);
    }
}

mod with_tools {
    use super::*;

    #[test]
    fn an_unsaved_state_is_offered_only_encrypted_and_opens_as_the_manual_says() {
        let sandbox = Sandbox::new();
        sandbox.install(&["openssl"]);
        sandbox.write("old/errored.tfstate", "committed long ago");
        Ran::of(sandbox.command("touch").args(["-t", "200001010000", "old/errored.tfstate"]))
            .success();
        sandbox.write("../tmp/tfripple/started", "");
        Ran::of(sandbox.command("touch").args(["-t", "200101010000", "../tmp/tfripple/started"]))
            .success();
        sandbox.write("my app/errored.prod.tfstate", "a secret");

        script(&sandbox, "rescue", &[]).success().says("only copy is on this runner");
        assert_eq!(sandbox.read("../outputs"), "");

        let key = ("TFRIPPLE_RESCUE_KEY", "made-up");
        script(&sandbox, "rescue", &[key]).success();
        let sealed = std::path::PathBuf::from(&outputs(&sandbox)["path"]);
        let bytes = fs::read(sealed.join("unsaved-state.tar.enc")).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("a secret"));
        let manual = fs::read_to_string(project("docs/engines.md")).unwrap();
        let open = manual.lines().find(|line| line.starts_with("openssl ")).unwrap();
        Ran::of(sandbox.command("sh").args(["-c", open]).envs([key]).current_dir(&sealed))
            .success();
        assert_eq!(
            fs::read_to_string(sealed.join("my app/errored.prod.tfstate")).unwrap(),
            "a secret"
        );
        assert!(!sealed.join("old").exists());
    }
}
