//! The work tree and the state are left as they were found.

mod with_tools {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use super::super::{applied_sample, kind, plan, status};
    use crate::run::engines::Tool;
    use crate::support::Sandbox;

    #[test]
    fn locks_and_caches_do_not_stay_even_in_an_upstream() {
        let tool = Tool::Terragrunt;
        let sandbox = applied_sample(tool);
        sandbox.write("worker/more.tf", "resource \"null_resource\" \"it\" { typo = 1 }\n");
        sandbox.write("worker/.terraform.lock.hcl", "# As its owner wrote it.\n");
        sandbox.commit(&[]);
        plan(&sandbox, &[]).exits(1).says("Unsupported argument");
        let ignored = sandbox.git(&["status", "--porcelain", "--ignored"]);
        assert_eq!(ignored, "!! .state/\n!! .tfripple/");
        assert_eq!(std::fs::read_dir(sandbox.outside("tmp")).unwrap().count(), 0);
    }

    #[test]
    fn a_state_in_the_terragrunt_cache_is_used_and_kept() {
        let sandbox = Sandbox::with_engine(Tool::Terragrunt);
        sandbox.write("a/terragrunt.hcl", "");
        sandbox.write("a/main.tf", "resource \"terraform_data\" \"it\" {}\n");
        sandbox.commit(&[]);
        sandbox.tfripple(&["plan", "--all"]).success();
        sandbox.tfripple(&["apply", "--all", "--yes"]).success();
        for _ in 0..2 {
            sandbox.tfripple(&["plan", "--all"]).success().says("a  no changes");
        }
        assert_eq!(status(&sandbox), "");
    }

    /// Its plan takes the state lock, says so by making `../started`, and then hangs.
    fn slow_unit(tool: Tool) -> Sandbox {
        let sandbox = Sandbox::with_engine(tool);
        let script = format!("touch {}; exec sleep 600", sandbox.outside("started").display());
        let code = format!(
            "data \"local_command\" \"slow\" {{\n  command = \"sh\"\n  arguments = [\"-c\", \"{script}\"]\n}}\noutput \"id\" {{ value = 1 }}\n"
        );
        sandbox.unit(tool, "slow", &code);
        sandbox.unit(tool, "next", "output \"id\" { value = @slow.id }\n");
        sandbox.commit(&[]);
        sandbox
    }

    #[test]
    fn a_signal_stops_the_engine_and_frees_the_state_lock() {
        for (tool, signal) in [(Tool::Terraform, "-INT"), (Tool::TerragruntTofu, "-TERM")] {
            let sandbox = slow_unit(tool);
            let mut command = sandbox.tfripple_command(&["plan", "--all", "--", "-lock=true"]);
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while !sandbox.outside("started").exists() {
                assert!(child.try_wait().unwrap().is_none(), "{:?}", sandbox.stored_plans());
                std::thread::sleep(Duration::from_millis(20));
            }
            let lock = sandbox.root().join(".state/.slow.tfstate.lock.info");
            assert!(lock.exists());

            let kill = format!("kill {signal} {}", child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            assert_eq!(child.wait().unwrap().code(), Some(1));
            assert!(!lock.exists(), "{tool:?} left the state locked");
            assert_eq!(kind(&sandbox, "slow"), "failed");
            assert_eq!(sandbox.stored_plans().len(), 1);
            assert_eq!(status(&sandbox), "");
        }
    }
}
