//! Engines are installed in the versions that units ask for. The "releases" here only say which
//! one was run.

use std::io::{Cursor, Write};

use super::*;
use crate::support::Ran;

const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
const OS: &str = if cfg!(target_os = "macos") { "darwin" } else { "linux" };

fn program(sandbox: &Sandbox, name: &str, version: &str) -> String {
    let log = sandbox.outside("ran");
    format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && echo '{name} v{version}' && exit\necho '{name} {version}' >> {log:?}\nexit 1\n"
    )
}

fn publish(sandbox: &Sandbox, name: &str, version: &str) {
    let mut bytes = program(sandbox, name, version).into_bytes();
    let (dir, asset, sums) = if name == "terragrunt" {
        let dir = format!("github.com/gruntwork-io/terragrunt/releases/download/v{version}");
        (dir, format!("terragrunt_{OS}_{ARCH}"), "SHA256SUMS".to_owned())
    } else {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
        bytes = zip.finish().unwrap().into_inner();
        let dir = match name {
            "tofu" => format!("github.com/opentofu/opentofu/releases/download/v{version}"),
            _ => format!("releases.hashicorp.com/terraform/{version}"),
        };
        (dir, format!("{name}_{version}_{OS}_{ARCH}.zip"), format!("{name}_{version}_SHA256SUMS"))
    };
    sandbox.write(&format!("../served/{dir}/{sums}"), format!("{}  {asset}\n", sha256(&bytes)));
    sandbox.write(&format!("../served/{dir}/{asset}"), bytes);
}

fn root(sandbox: &Sandbox, dir: &str, constraint: &str) {
    let code = format!(
        "terraform {{\n  required_version = \"{constraint}\"\n  backend \"local\" {{}}\n}}\n"
    );
    sandbox.write(&format!("{dir}/main.tf"), code);
}

/// Plans one unit, and tells which program was started first.
fn plan(sandbox: &Sandbox, unit: &str) -> (Ran, String) {
    let server = FileServer::start(sandbox);
    sandbox.write("../ran", "");
    sandbox.commit(&[]);
    let mut command = sandbox.tfripple_command(&["plan", "--all", "--unit", unit]);
    command
        .env("TFRIPPLE_INSTALL_DIR", sandbox.outside("installed"))
        .env("TFRIPPLE_INSTALL_MIRROR", server.url());
    let ran = Ran::of(&mut command).exits(1);
    (ran, sandbox.read("../ran").lines().next().unwrap_or_default().to_owned())
}

#[test]
fn each_unit_gets_the_version_that_it_asks_for() {
    let sandbox = Sandbox::new();
    let tags = ["1.5.7", "1.9.2", "1.9.10", "1.9.11-rc1", "1.10.0"]
        .map(|tag| format!("{}\trefs/tags/v{tag}\n", "1".repeat(40)));
    sandbox.write("../served/github.com/hashicorp/terraform/info/refs", tags.concat());
    for (name, version) in [
        ("terraform", "1.5.7"),
        ("terraform", "1.9.10"),
        ("tofu", "1.8.0"),
        ("terragrunt", "0.99.1"),
    ] {
        publish(&sandbox, name, version);
    }
    root(&sandbox, "pinned", ">= 1.0");
    sandbox.write("pinned/.terraform-version", "1.5.7\n");
    root(&sandbox, "ranged", "~> 1.9.0");
    root(&sandbox, "open", ">= 1.0");
    sandbox.write("open/.opentofu-version", "1.8.0\n");
    for (name, text) in [
        ("terragrunt.hcl", ""),
        ("main.tf", ""),
        (".terragrunt-version", "0.99.1"),
        (".opentofu-version", "1.8.0"),
    ] {
        sandbox.write(&format!("wrapped/{name}"), text);
    }
    assert_eq!(plan(&sandbox, "pinned").1, "terraform 1.5.7");
    assert_eq!(plan(&sandbox, "ranged").1, "terraform 1.9.10");
    assert_eq!(plan(&sandbox, "open").1, "tofu 1.8.0");
    assert_eq!(plan(&sandbox, "wrapped").1, "terragrunt 0.99.1");

    sandbox.write("../bin/terraform", program(&sandbox, "terraform", "1.9.2"));
    Ran::of(sandbox.command("chmod").args(["+x", "../bin/terraform"])).success();
    assert_eq!(plan(&sandbox, "ranged").1, "terraform 1.9.2", "what is on PATH suits");
    assert_eq!(plan(&sandbox, "pinned").1, "terraform 1.5.7", "what is on PATH does not suit");
}

#[test]
fn terragrunts_constraints_are_pins_and_no_engine_is_guessed() {
    let mut sandbox = Sandbox::new();
    // An engine may be installed beside git.
    std::os::unix::fs::symlink(which::which("git").unwrap(), sandbox.outside("bin/git")).unwrap();
    sandbox.set_env("PATH", &sandbox.outside("bin").display().to_string());
    // The files of the newest release that fits are not there yet.
    let tags =
        ["0.85.1", "0.85.2", "1.1.3"].map(|it| format!("{}\trefs/tags/v{it}\n", "1".repeat(40)));
    sandbox.write("../served/github.com/gruntwork-io/terragrunt/info/refs", tags.concat());
    for (name, version) in
        [("terragrunt", "0.85.1"), ("terragrunt", "1.1.3"), ("terraform", "1.5.7")]
    {
        publish(&sandbox, name, version);
    }
    let pins =
        "terragrunt_version_constraint = \"~> 0.85.0\"\nterraform_version_constraint = \"1.5.7\"\n";
    sandbox.write("app/terragrunt.hcl", pins);
    sandbox.write("app/main.tf", "");

    let (ran, started) = plan(&sandbox, "app");
    ran.says("nothing says which of them app uses: set `engine`");
    assert_eq!(started, "terragrunt 0.85.1");
    assert!(!sandbox.outside("installed/tofu").exists());

    sandbox.write("tfripple.yaml", "engine: terraform\n");
    plan(&sandbox, "app");
    assert!(sandbox.outside("installed/terraform/1.5.7").exists());
}

#[test]
fn an_engine_with_a_wrong_checksum_is_not_run() {
    let sandbox = Sandbox::new();
    publish(&sandbox, "terraform", "1.5.7");
    sandbox.write(
        &format!(
            "../served/releases.hashicorp.com/terraform/1.5.7/terraform_1.5.7_{OS}_{ARCH}.zip"
        ),
        "altered",
    );
    root(&sandbox, "vpc", "= 1.5.7");
    let (ran, started) = plan(&sandbox, "vpc");
    ran.says("does not have the SHA-256").says("vpc/main.tf:2");
    assert_eq!(started, "");
}
