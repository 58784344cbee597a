//! Runs docs/walkthrough.md as a reader would.

mod with_tools {
    use regex::Regex;

    use crate::support::{Ran, Sandbox};

    const PAGE: &str = include_str!("../../../docs/walkthrough.md");

    #[test]
    fn every_command_prints_the_lines_that_the_page_shows() {
        let sandbox = Sandbox::new();
        sandbox.install(&["terraform"]);
        let program = sandbox.outside("bin").join("tfripple");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_tfripple"), program).unwrap();
        let (home, shop) = (sandbox.outside("home"), sandbox.outside("home/shop"));
        let run = |script: &str| {
            let dir = if shop.exists() { &shop } else { &home };
            Ran::of(sandbox.command("sh").args(["-ec", script]).current_dir(dir))
        };
        let blocks = Regex::new("(?ms)^```(sh|console)\n(.*?)^```").unwrap();
        let approval = Regex::new("--approve ([0-9a-f]+)").unwrap();

        let mut digest = String::new();
        for (_, [kind, text]) in blocks.captures_iter(PAGE).map(|block| block.extract()) {
            if kind == "sh" {
                run(text).success();
                continue;
            }
            for step in text.split("$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap();
                let fails = shown.contains("held");
                let ran = run(&command.replace("DIGEST", &digest)).exits(i32::from(fails));
                if let Some(found) = approval.captures(&ran.stdout) {
                    digest = found[1].to_owned();
                }
                let printed = ran.stdout + &ran.stderr;
                let mut lines = printed.lines();
                for line in shown.replace("DIGEST", &digest).lines() {
                    assert!(lines.any(|it| it == line), "`{line}` is not next in:\n{printed}");
                }
            }
        }
        for unit in ["dev-app", "prod-app"] {
            let state = sandbox.read(&format!("../home/shop/.cloud/{unit}.tfstate"));
            assert!(state.contains("10.0.0.0/12"), "{state}");
        }
    }
}
