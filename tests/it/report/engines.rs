//! What the comment, the results and the logs show of real plans and applies.

mod with_tools {
    use std::fs;

    use crate::run::engines::Tool;
    use crate::support::{Ran, Sandbox};

    /// Asserts that `secret` is not in what `ran` printed, the report or the results.
    #[track_caller]
    fn assert_hidden(repo: &Sandbox, ran: &Ran, secret: &str) {
        let files = fs::read_dir(repo.root().join(".tfripple")).unwrap();
        let stored: String =
            files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect();
        let all = format!("{ran:?}\n{}\n{stored}", repo.tfripple(&["report"]).stdout);
        assert!(!all.contains(secret), "{all}");
    }

    #[test]
    fn a_secret_that_the_apply_makes_is_hidden_in_a_later_error() {
        let code = r#"
resource "random_password" "it" {
  length  = 24
  special = false
}
resource "terraform_data" "copy" { input = random_password.it.result }
resource "terraform_data" "fails" {
  provisioner "local-exec" { command = "echo got ${terraform_data.copy.output}; exit 1" }
}"#;
        for tool in [Tool::Terraform, Tool::TerragruntTofu] {
            let repo = Sandbox::with_engine(tool);
            repo.unit(tool, "a", code);
            repo.commit(&[]);
            repo.tfripple(&["plan", "--all"]).success();

            let ran = repo.tfripple(&["apply", "--yes"]).exits(1).says("got (sensitive)");

            let state = repo.read(".state/a.tfstate");
            assert_hidden(&repo, &ran, &state.split_once("\"result\":").unwrap().1.trim()[1..25]);
        }
    }

    #[test]
    fn a_secret_relayed_through_a_resource_is_hidden_at_apply() {
        let relay = "variable \"s\" { sensitive = true }\n\
                     resource \"terraform_data\" \"it\" { input = var.s }\n\
                     output \"o\" { value = terraform_data.it.output }\n";
        for tool in [Tool::Tofu, Tool::Terragrunt] {
            let mut repo = Sandbox::with_engine(tool);
            repo.set_env("TF_VAR_s", "SECRET_relayed");
            repo.unit(tool, "up", relay);
            repo.unit(tool, "down", "resource \"terraform_data\" \"it\" { input = @up.o }\n");
            repo.commit(&[]);
            repo.tfripple(&["plan", "--all"]).success();

            let ran = repo.tfripple(&["apply", "--yes"]).success();

            assert!(repo.read(".state/down.tfstate").contains("SECRET_relayed"));
            assert_hidden(&repo, &ran, "SECRET_");
        }
    }

    #[test]
    fn an_ephemeral_variable_is_hidden_in_an_error() {
        let code = "variable \"s\" { ephemeral = true }\nlocals { a = cidrsubnet(var.s, 1, 1) }\n";
        let plain = Sandbox::with_engine(Tool::Terraform);
        plain.unit(Tool::Terraform, "a", code);
        plain.write("a/my.auto.tfvars", "s = \"SECRET_ephemeral\"\n");
        let wrapped = Sandbox::with_engine(Tool::TerragruntTofu);
        wrapped.terragrunt_unit("a", &[], "inputs = { s = \"SECRET_ephemeral\" }\n", code);
        for repo in [plain, wrapped] {
            let ran = repo.tfripple(&["plan", "--all"]).exits(1).says("cidrsubnet");
            assert_hidden(&repo, &ran, "SECRET_");
        }
    }

    #[test]
    fn an_upstreams_previous_secret_is_hidden_in_a_reader_that_lagged() {
        let secret = "output \"pw\" {\n  value = \"SECRET_old\"\n  sensitive = true\n}\n";
        let user = "resource \"terraform_data\" \"it\" { input = { PASSWORD = @up.pw } }\n";
        for tool in [Tool::Terraform, Tool::TerragruntTofu] {
            let repo = Sandbox::with_engine(tool);
            repo.unit(tool, "up", secret);
            repo.unit(tool, "down", user);
            repo.apply_by_hand(tool, &["up", "down"]);
            repo.edit("up/main.tf", "SECRET_old", "SECRET_rotated");
            repo.apply_by_hand(tool, &["up"]);
            repo.commit(&[]);

            if tool.is_terragrunt() {
                repo.terragrunt_unit("down", &["up"], "", "");
            } else {
                repo.unit(tool, "down", "");
            }
            let ran = repo.tfripple(&["plan", "--base", "main"]).success().says("PASSWORD");
            assert_hidden(&repo, &ran, "SECRET_");
        }
    }

    #[test]
    fn an_edit_within_an_upstreams_unknown_is_shown() {
        let database = "resource \"terraform_data\" \"db\" { triggers_replace = 1 }\n\
                        output \"id\" { value = terraform_data.db.id }\n";
        let task = "resource \"terraform_data\" \"task\" {\n  \
                    input = jsonencode({ image = \"app:1\", db = @up.id })\n}\n";
        for tool in [Tool::Tofu, Tool::Terragrunt] {
            let repo = Sandbox::with_engine(tool);
            repo.unit(tool, "up", database);
            repo.unit(tool, "down", task);
            repo.commit(&[]);
            repo.apply_by_hand(tool, &["up", "down"]);
            repo.edit("up/main.tf", "replace = 1", "replace = 2");
            repo.edit("down/main.tf", "app:1", "app:2");

            repo.tfripple(&["plan", "--base", "main"]).success();

            let comment = repo.tfripple(&["report"]).success();
            let comment = comment.says(r#"jsondecode(input).image = "app:1" → "app:2""#);
            assert!(!comment.stdout.contains("jsondecode(input).db"), "{}", comment.stdout);
        }
    }

    #[test]
    fn what_a_called_module_ignores_is_not_stored() {
        let repo = Sandbox::with_engine(Tool::Tofu);
        let module = "resource \"terraform_data\" \"it\" {\n  input = \"set elsewhere\"\n  triggers_replace = 1\n  \
                      lifecycle { ignore_changes = [input] }\n}\n";
        repo.unit(Tool::Tofu, "a", "module \"m\" { source = \"../modules/m\" }\n");
        repo.commit(&[("modules/m/main.tf", module)]);
        repo.apply_by_hand(Tool::Tofu, &["a"]);
        repo.edit("modules/m/main.tf", "= 1", "= 2");

        repo.tfripple(&["plan", "--base", "main"]).success();

        let input = &repo.plan_result("a")["plan"]["resources"][0]["after"]["input"];
        assert_eq!(*input, serde_json::json!({"$sensitive": "same"}));
    }
}
