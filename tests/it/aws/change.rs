//! The changes of tests/fixtures/aws, whose README gives their form.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use crate::support::Aws;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Applied,
    Reviewed,
    Slipped,
}

pub struct Change {
    pub name: String,
    pub settings: String,
    pub units: Vec<Unit>,
}

pub struct Unit {
    pub name: String,
    /// The pull request adds it.
    pub is_new: bool,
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
            text.insert_str(0, "\n--- app\n");
        }
        let mut change = Self { name, settings: String::new(), units: Vec::new() };
        for section in text.split("\n--- ").skip(1) {
            let (heading, body) = section.split_once('\n').unwrap();
            let (name, text) = (heading.trim_end_matches(" from nothing"), format!("{body}\n"));
            if name == "tfripple.yaml" {
                change.settings = text;
            } else {
                change.units.push(Unit { name: name.to_owned(), is_new: name != heading, text });
            }
        }
        change
    }

    pub fn state_key(&self, unit: &str) -> String {
        format!("{}/{unit}", self.name)
    }

    pub fn code(&self, unit: &Unit, form: Form) -> String {
        let chosen = |found: &Captures| {
            let forms: Vec<_> = found[1].split('|').collect();
            forms[(form as usize).min(forms.len() - 1)].to_owned()
        };
        let code = Regex::new("«([^»]*)»").unwrap().replace_all(&unit.text, chosen);
        let mut head = Aws::backend(&self.state_key(&unit.name));
        if code.contains("@up.") {
            head += &Aws::remote_state("up", &self.state_key("up"));
        }
        head + &code.replace("@up.", "data.terraform_remote_state.up.outputs.")
    }

    /// The unit that has the slipped edit.
    pub fn edited_unit(&self) -> &Unit {
        let is_edited =
            |unit: &&Unit| self.code(unit, Form::Reviewed) != self.code(unit, Form::Slipped);
        self.units
            .iter()
            .find(is_edited)
            .unwrap_or_else(|| panic!("{} slips nothing in", self.name))
    }
}
