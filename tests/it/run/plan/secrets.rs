//! A planted secret is in no result and no log.

mod with_tools {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::super::plan;
    use crate::run::engines::Tool;
    use crate::support::{Ran, Sandbox};

    const DATABASE: &str = "output \"password\" {\n  value = \"SECRET_PASSWORD\"\n  sensitive = true\n}\noutput \"host\" { value = \"db.internal\" }\n";
    const APP: &str = "resource \"terraform_data\" \"url\" { input = \"pg://app:${@db.password}@${@db.host}\" }\n";

    #[track_caller]
    fn assert_hidden(sandbox: &Sandbox, ran: &Ran) {
        let comment = sandbox.tfripple(&["report"]).stdout;
        assert!(comment.contains("app"), "{comment}");
        let all = format!("{ran:?} {:?} {comment}", sandbox.stored_plans());
        assert!(!all.contains("SECRET_"), "{all}");
    }

    #[test]
    fn a_reader_hides_the_secret_of_an_upstream_that_is_not_planned() {
        for tool in [Tool::Terraform, Tool::TerragruntTofu] {
            let sandbox = Sandbox::with_engine(tool);
            sandbox.unit(tool, "db", DATABASE);
            sandbox.commit(&[]);
            sandbox.apply_by_hand(tool, &["db"]);

            sandbox.unit(tool, "app", APP);
            let ran = plan(&sandbox, &[]).success().says("pg://app:(sensitive)@db.internal");
            assert_hidden(&sandbox, &ran);

            let fails = "resource \"terraform_data\" \"n\" { input = tonumber(@db.password) }\n";
            sandbox.unit(tool, "app", fails);
            assert_hidden(&sandbox, &plan(&sandbox, &[]).exits(1).says("tonumber"));
        }
    }

    #[test]
    fn a_secret_stays_hidden_beyond_a_unit_that_passes_it_on_unmarked() {
        for tool in [Tool::Tofu, Tool::Terragrunt] {
            let sandbox = Sandbox::with_engine(tool);
            sandbox.unit(tool, "db", DATABASE);
            sandbox.unit(tool, "relay", "output \"url\" { value = \"pg://${@db.password}\" }\n");
            sandbox.commit(&[]);
            sandbox.apply_by_hand(tool, &["db", "relay"]);

            sandbox.write("relay/more.tf", "# A change.\n");
            sandbox.unit(
                tool,
                "app",
                "resource \"terraform_data\" \"it\" { input = @relay.url }\n",
            );
            plan(&sandbox, &["--unit", "relay"]).success();
            assert_hidden(
                &sandbox,
                &plan(&sandbox, &["--unit", "app"]).success().says("1 to create"),
            );
        }
    }

    #[test]
    fn the_verbose_log_shows_calls_and_decisions_and_no_secret() {
        let tool = Tool::TerragruntTofu;
        let mut sandbox = Sandbox::with_engine(tool);
        let token = "variable \"token\" { sensitive = true }\n";
        sandbox.unit(tool, "db", &format!("{DATABASE}{token}"));
        sandbox.unit(tool, "app", &format!("{APP}{token}"));
        // The value is also a file's name, so the log's own rule for `NAME=VALUE` does not hide it.
        sandbox.write("../SECRET_TOKEN.tfvars", "");
        let file = format!("-var-file={}", sandbox.outside("SECRET_TOKEN.tfvars").display());
        let args = ["--", "-var", "token=SECRET_TOKEN", &file];

        let planned = plan(&sandbox, &[&["--verbose"], &args[..]].concat()).success();
        let planned = planned.says("debug: app: Terragrunt is given the planned outputs of db");
        let planned = planned.says("debug: db: running ").says("-var token=(hidden)");
        assert_hidden(&sandbox, &planned.says("/(sensitive).tfvars"));

        sandbox.set_env("RUNNER_DEBUG", "1");
        let applied = sandbox.tfripple(&[&["apply", "--yes"], &args[..]].concat()).success();
        assert_hidden(&sandbox, &applied.says("debug: app: against 1 reviews: Apply"));
    }

    #[test]
    fn a_state_that_no_unit_writes_is_hidden_whole() {
        let sandbox = Sandbox::with_engine(Tool::Terraform);
        sandbox.unit(Tool::Terraform, "db", &DATABASE.replace("db.internal", "SECRET_HOST"));
        sandbox.apply_by_hand(Tool::Terraform, &["db"]);
        fs::remove_dir_all(sandbox.root().join("db")).unwrap();
        sandbox.unit(Tool::Terraform, "app", APP);
        assert_hidden(&sandbox, &plan(&sandbox, &[]).success().says("1 to create"));
    }

    #[test]
    fn a_plan_whose_json_was_never_read_is_not_logged() {
        let sandbox = Sandbox::with_engine(Tool::Terraform);
        sandbox.unit(Tool::Terraform, "db", DATABASE);
        sandbox.commit(&[]);
        sandbox.apply_by_hand(Tool::Terraform, &["db"]);
        sandbox.unit(Tool::Terraform, "app", APP);

        let engine = sandbox.outside("bin").join("terraform");
        let real = fs::read_link(&engine).unwrap();
        fs::remove_file(&engine).unwrap();
        let script = format!("#!/bin/sh\n[ \"$1\" != show ] && exec '{}' \"$@\"\n", real.display());
        fs::write(&engine, script).unwrap();
        fs::set_permissions(&engine, fs::Permissions::from_mode(0o755)).unwrap();

        assert_hidden(&sandbox, &plan(&sandbox, &[]).exits(1).says("The plan is left out"));
    }
}
