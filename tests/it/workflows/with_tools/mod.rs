pub mod act;
mod build;
mod commands;
mod jobs;
mod life_cycle;

use super::init::add_steps;
use super::*;
use crate::support::{Ran, tools};

#[test]
fn workflows_that_follow_job_settings_pass_actionlint_and_zizmor() {
    let sandbox = Sandbox::new();
    sandbox
        .write("tfripple.yaml", "units: [{match: a, job: {runs_on: own, plan_environment: plan}}]");
    sandbox.tfripple(&["init", "--action", ACTION, "--runs-on", "self-hosted,linux"]).success();
    let step = "      - run: ./log-in \"$ROLE\"\n        env:\n          ROLE: ${{ matrix.values.role }}\n";
    add_steps(&sandbox, "plan", "plan", step);
    Ran::of(&mut sandbox.command(tools::program("actionlint"))).success();
    let mut zizmor = sandbox.command(tools::program("zizmor"));
    Ran::of(zizmor.args(["--offline", "--strict-collection", "."])).success();
}

#[test]
fn every_form_passes_actionlint_and_zizmor() {
    let step = "      - run: ./log-in \"$TFRIPPLE_STAGE\"\n        env:\n          KEY: ${{ secrets.CLOUD_KEY }}\n";
    for (config, action) in [("", ACTION), (STAGES, "acme/tfripple@v1")] {
        let sandbox = Sandbox::new();
        sandbox.write("tfripple.yaml", config);
        sandbox.tfripple(&["init", "--action", action]).success();
        add_steps(&sandbox, "stage", "apply", step);
        for form in ["--max-waves=1", "--max-waves=10", "--single-job"] {
            sandbox.tfripple(&["init", form]).success();
            let mut actionlint = sandbox.command(tools::program("actionlint"));
            Ran::of(actionlint.arg("-shellcheck").arg(tools::program("shellcheck"))).success();
        }
        sandbox.edit(&workflow("apply"), step, "");
        for form in ["--single-job", "--matrix"] {
            sandbox.tfripple(&["init", form]).success();
            Ran::of(sandbox.command(tools::program("zizmor")).args([
                "--offline",
                "--strict-collection",
                ".",
            ]))
            .success();
        }
    }
}

#[test]
fn the_command_workflow_passes_actionlint_and_zizmor() {
    for config in [String::new(), format!("{STAGES}apply: {{before_merge: true}}\n")] {
        let sandbox = Sandbox::new();
        sandbox.write("tfripple.yaml", config);
        sandbox.tfripple(&["init", "--action", ACTION, "--workflows", "command"]).success();
        add_steps(
            &sandbox,
            "stage",
            "apply",
            "      - run: ./log-in\n        env:\n          KEY: ${{ secrets.KEY }}\n",
        );
        sandbox.tfripple(&["init"]).success();
        assert!(sandbox.read(&workflow("command")).contains("KEY: ${{ secrets.KEY }}"));
        Ran::of(&mut sandbox.command(tools::program("actionlint"))).success();
        let mut zizmor = sandbox.command(tools::program("zizmor"));
        Ran::of(zizmor.args(["--offline", "--strict-collection", "."])).success();
        sandbox.tfripple(&["init", "--single-job"]).exits(1).says("--matrix");
    }
}
