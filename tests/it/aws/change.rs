//! The changes of tests/fixtures/aws, whose README gives their form.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Applied,
    Reviewed,
    Slipped,
}

pub struct Change {
    /// Also the name of its modules.
    pub name: String,
    /// By unit.
    modules: BTreeMap<String, Module>,
}

struct Module {
    /// The change adds it.
    is_new: bool,
    text: String,
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/aws")
}

impl Change {
    pub fn all() -> Vec<Self> {
        let files = fixtures().join("changes").read_dir().unwrap();
        let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Self {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let mut text = std::fs::read_to_string(path).unwrap().replace("CASE", &name);
        if !text.contains("\n--- ") {
            text.insert_str(0, "\n--- down\n");
        }
        let mut modules = BTreeMap::new();
        for section in text.split("\n--- ").skip(1) {
            let (heading, body) = section.split_once('\n').unwrap();
            let unit = heading.trim_end_matches(" from nothing");
            modules
                .insert(unit.into(), Module { is_new: unit != heading, text: format!("{body}\n") });
        }
        Self { name, modules }
    }

    /// The files that the change has in `unit`: its module, and the call with the outputs.
    pub fn files(&self, unit: &str, form: Form) -> Vec<(String, String)> {
        let name = &self.name;
        let exists = |module: &&Module| form != Form::Applied || !module.is_new;
        let Some(module) = self.modules.get(unit).filter(exists) else { return Vec::new() };
        let chosen = |found: &Captures| {
            let forms: Vec<_> = found[1].split('|').collect();
            forms[(form as usize).min(forms.len() - 1)].to_owned()
        };
        let mut code =
            Regex::new("«([^»]*)»").unwrap().replace_all(&module.text, chosen).into_owned();

        let mut call = format!("module \"{name}\" {{\n  source = \"./{name}\"\n");
        let read = Regex::new(r"@up\.(\w+)").unwrap();
        let inputs: BTreeSet<_> =
            read.captures_iter(&code).map(|found| found[1].to_owned()).collect();
        code = read.replace_all(&code, "var.up_$1").into_owned();
        for input in inputs {
            code += &format!("variable \"up_{input}\" {{}}\n");
            call +=
                &format!("  up_{input} = data.terraform_remote_state.up.outputs.{name}_{input}\n");
        }
        call += "}\n";
        for found in Regex::new(r#"output "(\w+)""#).unwrap().captures_iter(&code) {
            let (output, is_secret) = (&found[1], &found[1] == "secret");
            call += &format!(
                "output \"{name}_{output}\" {{\n  value = module.{name}.{output}\n  sensitive = {is_secret}\n}}\n"
            );
        }
        vec![(format!("{unit}/{name}/main.tf"), code), (format!("{unit}/{name}.tf"), call)]
    }

    /// Whether `text`, such as an address or an output's name, is about this change.
    pub fn is_named_in(&self, text: &str) -> bool {
        text.contains(&format!("module.{}.", self.name))
            || text.contains(&format!("{}_", self.name))
    }
}
