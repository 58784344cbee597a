//! `tfe_outputs` needs HCP Terraform, so its generated code is tried on a value of the same shape.

mod with_tools {
    use std::collections::BTreeMap;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use serde_json::json;

    use super::super::model::{BlockPlace, Site, Upstream};
    use super::super::value::PlannedValue;
    use super::super::*;
    use crate::model::Engine;

    /// `code` reads `data.tfe_outputs.vpc`, and `read` is what the provider would give for it.
    fn evaluate(code: &str, key: Option<&str>, is_new: bool, read: &str) -> String {
        let upstream = Upstream {
            changes: [("cidr".into(), Some(PlannedValue::Scalar(json!("new"))))].into(),
            current: (!is_new).then(|| ("cidr".into(), None)).into_iter().collect(),
        };
        let (data_type, name, key) = (readers::TFE.into(), "vpc".into(), key.map(str::to_owned));
        let block = Some(BlockPlace { calls: Vec::new(), data_type, name, key });
        let site = Site {
            upstream: "vpc".into(),
            block,
            doubtful: false,
            outputs: vec!["cidr".into()],
            object: None,
        };
        let upstreams = [("vpc".into(), upstream)].into();
        let preview = Preview { upstreams, sites: vec![site], ..Preview::default() };
        let module =
            Module { keys: vec![String::new()], files: [("main.tf".into(), code.into())].into() };
        let setting = Setting {
            engine: Engine::Terraform,
            real_dir: "",
            scratch: "",
            empty_state: "",
            inputs: &[],
        };
        let files = rewrite(&preview, &[module], &setting).unwrap().files;
        let files: BTreeMap<_, _> = files.into_iter().map(|(_, name, text)| (name, text)).collect();
        assert_eq!(files.contains_key("zzz_tfripple_override.tf"), is_new);

        let dir = tempfile::tempdir().unwrap();
        let output = &files["main.tf"][files["main.tf"].find("output \"").unwrap()..];
        let locals = files["tfripple_preview.tf"].replace("data.tfe_outputs.vpc", "local.read");
        let code = format!("locals {{ read = {read} }}\n{locals}{output}");
        std::fs::write(dir.path().join("main.tf"), code).unwrap();
        let tools = std::env::var_os("TFRIPPLE_TEST_TOOLS")
            .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools"), PathBuf::from);
        let mut plan = Command::new(tools.join("bin/terraform"));
        plan.args(["plan", "-no-color"]).env("CHECKPOINT_DISABLE", "1").current_dir(dir.path());
        let ran = plan.output().expect("terraform is missing: run tests/run, which installs it");
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap()
    }

    #[test]
    fn tfe_outputs_get_planned_values_and_stay_sensitive() {
        let read = r#"{ values = sensitive({ cidr = "old", kept = "k" }), nonsensitive_values = { cidr = "old" } }"#;
        let code = "data \"tfe_outputs\" \"vpc\" {}\noutput \"x\" {\n value = \"${data.tfe_outputs.vpc.nonsensitive_values.cidr} ${nonsensitive(data.tfe_outputs.vpc.values.cidr)} ${issensitive(data.tfe_outputs.vpc.values.cidr)}\"\n}\n";
        assert!(evaluate(code, None, false, read).contains("\"new new true\""));
        assert!(evaluate(code, None, true, "[]").contains("\"new new true\""));

        let code = "data \"tfe_outputs\" \"vpc\" { for_each = toset([\"a\", \"b\"]) }\noutput \"x\" {\n value = join(\" \", [for one in data.tfe_outputs.vpc : one.nonsensitive_values.cidr])\n}\n";
        assert!(
            evaluate(code, Some("b"), true, &format!("{{ a = {read} }}")).contains("\"old new\"")
        );
    }
}
