//! The action with no release to download. A stand-in for cargo does the building.

use serde_json::json;

use super::act::Hosted;
use super::*;
use crate::support::without_network;

const STEPS: &str = r#"
      - id: first
        uses: ./action
        with: {all: true}
        env: {TFRIPPLE_BINARY: ""}
      - uses: ./action
        with: {command: none}
        env: {TFRIPPLE_BINARY: ""}
      - run: echo "found ${{ fromJSON(steps.first.outputs.wave-0)[0].id }} with $(tfripple --version)"
"#;

#[test]
fn the_action_builds_its_own_source_once_and_puts_it_on_path() {
    without_network(|| {
        let hosted = Hosted::new(Sandbox::new(), &["--single-job"]);
        let repo = &hosted.repo;
        Ran::of(repo.command("cp").args(["-R", "../action", "action"])).success();
        for source in ["Cargo.toml", "Cargo.lock", "src/main.rs", "templates/a"] {
            repo.write(&format!("action/{source}"), "");
        }
        let (log, built) = (repo.outside("builds"), env!("CARGO_BIN_EXE_tfripple"));
        let cargo = format!(
            "#!/bin/sh\necho \"$1 $2 $3 $4 $5 in ${{PWD##*/}}\" >> {log:?}\nln -s {built:?} \"$6/bin/tfripple\"\n"
        );
        repo.write("../bin/cargo", cargo);
        Ran::of(repo.command("chmod").args(["+x", "../bin/cargo"])).success();
        let plan = repo.read(&workflow("plan"));
        repo.write(
            &workflow("plan"),
            plan.split("\n      # Put your own").next().unwrap().to_owned() + STEPS,
        );

        let head = repo.commit(&[("vpc/main.tf", "terraform {\n  backend \"local\" {}\n}\n")]);
        let ran = hosted.run("plan", "pull_request", json!({}), &head).success();
        ran.says(concat!("| found vpc with tfripple ", env!("CARGO_PKG_VERSION")));
        assert_eq!(repo.read("../builds"), "install --locked --path . --root in action\n");
    });
}
