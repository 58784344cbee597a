use std::fs;
use std::sync::{Arc, Mutex};

use tiny_http::{Method, Response, Server};

use crate::run::conduct::RESOURCE;
use crate::run::engines::Tool;
use crate::support::{Aws, Sandbox, without_network};

/// What an `http` backend holds.
#[derive(Default)]
struct Backend {
    state: String,
    lock: Option<String>,
    locks_taken: usize,
    /// How many writes it refuses before it takes one.
    refusals: usize,
}

/// A repository with the unit `app`, whose state is in the returned backend.
fn with_backend(config: &str) -> (Sandbox, Arc<Mutex<Backend>>) {
    let (server, backend) =
        (Server::http("127.0.0.1:0").unwrap(), Arc::<Mutex<Backend>>::default());
    let url = format!("http://{}/", server.server_addr());
    let served = backend.clone();
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body = std::io::read_to_string(request.as_reader()).unwrap();
            let mut backend = served.lock().unwrap();
            let (code, answer) =
                match (request.method(), request.method().as_str(), backend.lock.clone()) {
                    (Method::Get, ..) => (200, backend.state.clone()),
                    (_, "LOCK", Some(holder)) => (423, holder),
                    (_, "LOCK", None) => {
                        backend.locks_taken += 1;
                        backend.lock = Some(body);
                        (200, String::new())
                    }
                    (_, "UNLOCK", _) => (200, backend.lock.take().unwrap_or_default()),
                    _ if backend.refusals > 0 => {
                        backend.refusals -= 1;
                        (403, String::new())
                    }
                    _ => (200, std::mem::replace(&mut backend.state, body)),
                };
            request.respond(Response::from_string(answer).with_status_code(code)).unwrap();
        }
    });
    let repo = Sandbox::with_engine(Tool::Terraform);
    let settings =
        ["address", "lock_address", "unlock_address"].map(|it| format!("{it} = {url:?}\n"));
    let code =
        format!("terraform {{\n  backend \"http\" {{\n{}  }}\n}}\n{RESOURCE}", settings.concat());
    repo.commit(&[("app/main.tf", &code), ("tfripple.yaml", config)]);
    (repo, backend)
}

#[test]
fn a_plan_takes_no_lock_and_an_apply_always_does() {
    let (repo, backend) = with_backend("plan: {args: [-lock=false, -lock-timeout=0s]}\n");
    backend.lock().unwrap().lock = Some(r#"{"ID": "the-id", "Who": "ann@laptop"}"#.into());
    repo.tfripple(&["plan", "--all"]).success();

    let free = "tfripple exec app -- force-unlock the-id";
    repo.tfripple(&["apply", "--all", "--yes"]).exits(1).says("locked by ann@laptop").says(free);
    assert_eq!(backend.lock().unwrap().state, "");

    repo.tfripple(&["exec", "app", "--", "force-unlock", "-force", "the-id"]).success();
    repo.tfripple(&["apply", "--all", "--yes"]).success();
    assert_eq!(backend.lock().unwrap().locks_taken, 2, "one for the fresh plan, one for the apply");
}

#[test]
fn a_state_whose_last_write_failed_is_pushed_again() {
    let (repo, backend) = with_backend("");
    repo.spy_on(
        Tool::Terraform,
        &format!("[ $1 != state ] || {{ touch ../../pushing; {}; }}", repo.gate("go")),
    );
    backend.lock().unwrap().refusals = usize::MAX;
    repo.tfripple(&["plan", "--all"]).success();

    let mut apply = repo.start(&["apply", "--all", "--yes"], "log");
    repo.wait_for("pushing", "");
    backend.lock().unwrap().refusals = 0;
    repo.write("../go", "");

    assert_eq!(apply.wait().unwrap().code(), Some(1));
    assert!(repo.read("../log").contains("nothing is lost"), "{}", repo.read("../log"));
    assert!(backend.lock().unwrap().state.contains("terraform_data"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_state_that_cannot_be_written_is_kept_with_the_command_that_saves_it() {
    let (repo, backend) = with_backend("");
    backend.lock().unwrap().refusals = usize::MAX;
    let ran = repo.plan_and_apply().exits(1).says("THE STATE WAS NOT SAVED: app/errored.tfstate");

    backend.lock().unwrap().refusals = 0;
    repo.plan_and_apply().exits(1).says("an earlier apply could not save");
    assert_eq!(backend.lock().unwrap().state, "");

    let said = ran.stdout + &ran.stderr;
    let command =
        said.lines().find_map(|line| line.trim().strip_prefix("tfripple exec")).expect(&said);
    let command = format!("{} exec {command}", env!("CARGO_BIN_EXE_tfripple"));
    crate::support::Ran::of(repo.command("sh").args(["-c", &command])).success();
    assert!(backend.lock().unwrap().state.contains("terraform_data"));

    repo.write("app/more.tf", "resource \"terraform_data\" \"more\" {}\n");
    repo.plan_and_apply().success().says("applied: 1 created");

    // A newer serial does not show that the file was pushed.
    let diverged =
        repo.read("app/errored.tfstate").replace("\"name\": \"it\"", "\"name\": \"lost\"");
    repo.write("app/errored.tfstate", diverged);
    repo.write("app/more.tf", "");
    repo.plan_and_apply().exits(1).says("an earlier apply could not save");
}

#[test]
fn variants_that_name_one_plan_file_leave_none_behind() {
    let mut repo = Sandbox::with_engine(Tool::Terraform);
    repo.set_env("TF_CLI_ARGS_plan", "-out=tfplan");
    let rule = "{match: app, variants: [a, b, c], backend_config: ['path=../.state/{variant}']}";
    let code = "terraform {\n  backend \"local\" {}\n}\nresource \"terraform_data\" \"a\" {}\n";
    repo.commit(&[("tfripple.yaml", &format!("units: [{rule}]\n")), ("app/main.tf", code)]);

    repo.tfripple(&["plan", "--all", "--jobs", "3"]).success();

    assert!(!repo.root().join("app/tfplan").exists());
}

#[test]
fn terragrunt_neither_ignores_nor_repeats_an_apply_whose_state_is_lost() {
    let rules = [
        "ignore \"x\" {\n ignorable_errors = [\".*\"]\n}",
        "retry \"x\" {\n retryable_errors = [\".*\"]\n max_attempts = 2\n sleep_interval_sec = 1\n}",
    ];
    for rule in rules {
        let (repo, backend) = with_backend("engine: terraform\n");
        repo.write("app/terragrunt.hcl", format!("errors {{\n{rule}\n}}\n"));
        repo.spy_on(Tool::Terraform, "");
        backend.lock().unwrap().refusals = usize::MAX;

        repo.plan_and_apply().exits(1).says("THE STATE WAS NOT SAVED: app/errored.tfstate");

        assert_eq!(repo.read("../calls").lines().filter(|it| it.starts_with("apply")).count(), 1);
    }
}

#[test]
fn a_plan_of_a_new_workspace_writes_nothing_to_the_bucket() {
    without_network(|| {
        let mut repo = Sandbox::with_engine(Tool::Terraform);
        let aws = Aws::start(&mut repo);
        let output = "output \"name\" { value = terraform.workspace }\n";
        repo.write("plain/main.tf", Aws::backend("plain") + output);
        repo.write("up/main.tf", Aws::backend("up") + output);
        repo.write("up/terragrunt.hcl", "");
        let reads = "dependency \"up\" { config_path = \"../up\" }\ninputs = { up = dependency.up.outputs.name }\n";
        repo.write(
            "down/main.tf",
            Aws::backend("down") + "variable \"up\" {}\noutput \"up\" { value = var.up }\n",
        );
        repo.write("down/terragrunt.hcl", reads);
        repo.commit(&[("tfripple.yaml", "units:\n  - {match: '*', workspaces: [blue]}\n")]);
        let writes = || repo.read("../moto.log").matches("PUT /tfstate/").count();

        repo.tfripple(&["plan", "--all"]).success().says("does not exist yet");
        assert_eq!(writes(), 0, "{}", repo.read("../moto.log"));
        assert_eq!(repo.plan_result("down:blue")["plan"]["outputs"][0]["after"], "blue");

        repo.tfripple(&["apply", "--all", "--yes"]).success();
        assert!(aws.state("env:/blue/down").contains("\"blue\""));
        let before = writes();
        repo.tfripple(&["plan", "--all", "--unit", "plain:blue"]).success().says("no changes");
        assert_eq!(writes(), before);
    });
}

#[test]
fn early_variables_reach_every_command() {
    let repo = Sandbox::with_engine(Tool::TerragruntTofu);
    let encryption = |phrase: &str| {
        format!(
            "variable \"key\" {{ type = any }}\nterraform {{\n  encryption {{\n    \
             key_provider \"pbkdf2\" \"k\" {{\n passphrase = {phrase}\n iterations = 200000\n }}\n    \
             method \"aes_gcm\" \"m\" {{ keys = key_provider.pbkdf2.k }}\n    \
             state {{ method = method.aes_gcm.m }}\n    plan {{ method = method.aes_gcm.m }}\n  }}\n}}\n\
             output \"one\" {{ value = 1 }}\n"
        )
    };
    repo.unit(Tool::Tofu, "file", &encryption("var.key"));
    repo.write("file/key.tfvars", "key = \"a-phrase-made-up-for-tests\"\n");
    let inputs = "inputs = { key = { phrase = \"a-phrase-made-up-for-tests\" } }\n";
    repo.terragrunt_unit("object", &[], inputs, &encryption("var.key.phrase"));
    repo.write(
        "tfripple.yaml",
        "engine: tofu\nunits:\n  - {match: file, var_files: [key.tfvars]}\n",
    );

    repo.plan_and_apply().success();

    for unit in ["file", "object"] {
        let state = fs::read_to_string(repo.root().join(format!(".state/{unit}.tfstate"))).unwrap();
        assert!(state.contains("encrypted_data"), "{state}");
    }
}

#[test]
fn terraform_takes_a_module_source_from_a_var_file() {
    let repo = Sandbox::with_engine(Tool::Terraform);
    let code = "variable \"dir\" {\n  type = string\n  const = true\n}\nmodule \"it\" { source = var.dir }\n";
    repo.unit(Tool::Terraform, "app", code);
    repo.write("modules/it/main.tf", RESOURCE);
    repo.write("app/dir.tfvars", "dir = \"../modules/it\"\n");
    repo.write("tfripple.yaml", "units:\n  - {match: app, var_files: [dir.tfvars]}\n");
    repo.plan_and_apply().success();
    assert!(repo.has_state("app"));
}
