use std::fs;
use std::process::Child;

use crate::run::conduct::RESOURCE;
use crate::run::engines::Tool;
use crate::support::{Ran, Sandbox, tools};

fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

fn left_in_tmp(repo: &Sandbox) -> usize {
    let names = fs::read_dir(repo.outside("tmp")).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with("tfripple-")).count()
}

#[test]
fn an_apply_names_each_resource_as_it_starts_unless_it_is_quiet() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    let slow = format!(
        "resource \"terraform_data\" \"slow\" {{\n  provisioner \"local-exec\" {{ command = {:?} }}\n}}\n",
        repo.gate("go")
    );
    repo.unit(Tool::Terragrunt, "a", &slow);
    repo.unit(Tool::Terraform, "b", RESOURCE);
    repo.commit(&[]);
    repo.tfripple(&["plan", "--all"]).success();
    let quiet = repo.tfripple(&["apply", "--all", "--yes", "--quiet", "--unit", "b"]).success();
    assert!(!quiet.stderr.contains("Creating"), "{quiet:?}");

    let mut apply = repo.start(&["apply", "--all", "--yes"], "log");
    repo.wait_for("log", "a: terraform_data.slow: Creating...");
    repo.write("../go", "");
    assert!(apply.wait().unwrap().success());
    assert!(repo.read("../log").contains("a: terraform_data.slow: Creation complete"));
}

#[test]
fn a_cancelled_job_has_a_log_and_a_result_and_can_wait_for_its_engine() {
    let repo = Sandbox::with_engine(Tool::Terraform);
    repo.unit(Tool::Terraform, "a", RESOURCE);
    let slow = format!("trap '' INT; echo busy; touch ../../applying; {}", repo.gate("go"));
    repo.spy_on(Tool::Terraform, &format!("[ $1 != apply ] || {{ {slow}; }}"));
    repo.commit(&[]);
    repo.tfripple(&["plan", "--all"]).success();

    let mut apply = repo.start(&["apply", "--all", "--yes"], "log");
    repo.wait_for("applying", "");
    signal(&apply, rustix::process::Signal::INT);
    repo.wait_for("log", "waiting for its engine to stop");
    apply.kill().unwrap();
    apply.wait().unwrap();

    assert!(repo.read("../log").contains("busy"));
    let results = fs::read_dir(repo.root().join(".tfripple")).unwrap().map(|it| it.unwrap().path());
    let mut texts = results.filter_map(|path| fs::read_to_string(path).ok());
    assert!(texts.any(|text| text.contains("its engine had not stopped yet")));
    repo.tfripple(&["plan", "--all"]).success();
    assert_eq!(left_in_tmp(&repo), 1, "a run at work keeps its files");

    let mut wait = repo.start(&["wait"], "waited");
    repo.write("../go", "");
    assert!(wait.wait().unwrap().success());
    assert!(repo.has_state("a"));
    assert_eq!(left_in_tmp(&repo), 0, "the raw plan is removed");
}

#[test]
fn an_apply_is_waited_for_though_terragrunt_has_killed_its_child() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.terragrunt_unit("a", &[], "", RESOURCE);
    // As Terragrunt does when an interrupt has taken 30 seconds.
    let kill = "read -r _ _ _ child _ < /proc/$PPID/stat; read -r _ _ _ top _ < /proc/$child/stat; kill -9 $top $child; sleep 1";
    repo.spy_on(Tool::Terragrunt, &format!("[ $1 != apply ] || {{ {kill}; }}"));

    repo.plan_and_apply().exits(1);

    assert!(repo.has_state("a"));
}

#[test]
fn wrappers_neither_see_the_jobs_files_nor_spoil_the_json() {
    let mut repo = Sandbox::with_engine(Tool::Terraform);
    repo.unit(Tool::Terraform, "a", RESOURCE);
    repo.write(
        "tfripple.yaml",
        "plan: {policy: [sh, -c, 'echo policy >> $GITHUB_ENV; ! grep -q command: $0']}\n",
    );
    for name in ["GITHUB_OUTPUT", "GITHUB_ENV"] {
        repo.set_env(name, &repo.outside("job-file").display().to_string());
    }
    repo.write("../job-file", "");
    let real = tools::program("terraform");
    let around = format!(
        "echo \"command: $*\"; {real:?} \"$@\"; code=$?; echo done {{}} | tee -a $GITHUB_OUTPUT; exit $code"
    );
    repo.write_script("../bin/terraform-bin", &around);
    repo.write_script("../bin/terraform", "echo the wrapper of the setup action ran; exit 1");

    repo.plan_and_apply().success();

    assert!(repo.has_state("a"));
    let written = repo.read("../job-file");
    assert!(!written.contains("done") && !written.contains("policy"), "{written}");
}

#[test]
fn two_runs_in_one_checkout_leave_the_users_data_directory() {
    let repo = Sandbox::with_engine(Tool::Terraform);
    repo.commit(&[("modules/m/main.tf", RESOURCE)]);
    let source = format!("git::file://{}//modules/m", repo.root().display());
    repo.unit(Tool::Terraform, "a", &format!("module \"m\" {{ source = {source:?} }}\n"));
    repo.commit(&[(".gitignore", ".terraform*\n")]);
    repo.write("a/.terraform/environment", "staging");
    repo.spy_on(Tool::Terraform, &format!("[ $1 != plan ] || {{ {}; }}", repo.gate("go")));

    let mut first = repo.start(&["plan", "--all"], "first");
    repo.wait_for("calls", "plan ");
    let mut second = repo.start(&["plan", "--all"], "second");
    let mut third = repo.start(&["plan", "--all"], "third");
    for log in ["second", "third"] {
        repo.wait_for(log, "waiting for another run");
    }
    signal(&third, rustix::process::Signal::INT);
    assert_eq!(third.wait().unwrap().code(), Some(1), "a wait ends at a signal");
    repo.write("../go", "");

    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(repo.read("a/.terraform/environment"), "staging");
}

#[test]
fn a_flood_of_output_is_cut_in_the_middle() {
    let repo = Sandbox::with_engine(Tool::Terraform);
    repo.unit(Tool::Terraform, "a", RESOURCE);
    repo.spy_on(Tool::Terraform, "[ $1 != plan ] || yes 'a line of noise' | head -c 20000000 >&2");
    let ran = Ran::of(&mut repo.tfripple_command(&["plan", "--all"]));
    assert_eq!(ran.code, Some(0));
    assert!(ran.stderr.len() < 17 << 20 && ran.stderr.contains("is left out"));
    assert!(ran.stderr.contains("Plan: 1 to add"));
}
