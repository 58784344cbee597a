//! The edits to one module.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::UnknownInput;
use super::readers::{self, CALLS};
use super::stand_in;
use super::value::UNKNOWN;
use crate::hcl::rewrite::{Editable, Rules, WrittenBlock, quote};
use crate::model::{Engine, UnitId};

const ADDED_FILE: &str = "tfripple_preview.tf";
/// Override files apply in the order of their names, and this must come last.
const OVERRIDE_FILE: &str = "zzz_tfripple_override.tf";

/// One directory of code.
pub struct Module {
    /// The calls that lead to it, as the engine spells them: `a.b`, or nothing for the root.
    pub keys: Vec<String>,
    /// By name; only those for which [`crate::discover::is_code`] holds.
    pub files: BTreeMap<String, String>,
}

pub struct Setting<'a> {
    pub engine: Engine,
    /// The directory in which the real plan runs.
    pub real_dir: &'a str,
    /// What the scratch copy puts before absolute paths.
    pub scratch: &'a str,
    /// The path of a state that holds nothing.
    pub empty_state: &'a str,
    pub inputs: &'a [UnknownInput],
}

#[derive(Debug, Default)]
pub struct Rewritten {
    /// The index of a module, a path from its directory, and that file's new text.
    pub files: Vec<(usize, String, String)>,
    /// New calls of the root module. Each is in the directory of its name.
    pub calls: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// The upstreams for which some block may now get planned outputs.
    pub read: BTreeSet<UnitId>,
}

/// A module while it is edited.
pub struct Draft<'a> {
    module: &'a Module,
    files: Vec<(&'a str, Editable)>,
    pub blocks: Vec<WrittenBlock>,
    pub rules: Rules,
    pub added: String,
    pub overrides: String,
}

impl<'a> Draft<'a> {
    pub fn new(module: &'a Module, setting: &Setting) -> Self {
        let is_read = |name: &str| match setting.engine {
            Engine::Terraform => !name.trim_end_matches(".json").ends_with(".tofu"),
            Engine::Tofu => name
                .rsplit_once(".tf")
                .is_none_or(|(stem, end)| !module.files.contains_key(&format!("{stem}.tofu{end}"))),
        };
        let files = module.files.iter().filter(|(name, _)| is_read(name)).map(|(name, text)| {
            // A Terragrunt `generate` block can put a stand-in into a string.
            (
                name.as_str(),
                Editable::new(name, &stand_in::replace(text, &format!("${{{UNKNOWN}}}"))),
            )
        });
        let mut files: Vec<_> = files.collect();
        files.sort_by_key(|(name, _)| name.contains("_override.") || name.starts_with("override."));
        let rules = Rules {
            references: vec![("path.cwd".into(), quote(setting.real_dir))],
            calls: vec![(
                "abspath".into(),
                "trimprefix(".into(),
                format!(", {})", quote(setting.scratch)),
            )],
        };
        let blocks = merged_blocks(&files);
        Self { module, files, blocks, rules, added: String::new(), overrides: String::new() }
    }

    pub fn is_root(&self) -> bool {
        self.module.keys.iter().any(String::is_empty)
    }

    pub fn block(&self, header: &[&str]) -> Option<&WrittenBlock> {
        self.blocks.iter().find(|block| block.header == header)
    }

    pub fn take_inputs(&mut self, at: usize, inputs: &[UnknownInput], rewritten: &mut Rewritten) {
        for input in inputs {
            let Some(variable) = self.block(&["variable", &input.name]) else { continue };
            let (module, (root, child)) = (input.module(), input.code(variable));
            self.added += &root;
            // Its validations go with it: they are checked when the value is known.
            self.files.iter_mut().for_each(|(_, file)| file.remove_variable(&input.name));
            self.rules
                .references
                .push((format!("var.{}", input.name), format!("module.{module}.value")));
            rewritten.files.push((at, format!("{module}/main.tf"), child));
            rewritten.environment.push((format!("TF_VAR_{}", input.name), input.environment()));
            rewritten.calls.push(module);
        }
    }

    pub fn apply_rules(&mut self) {
        self.files.iter_mut().for_each(|(_, file)| file.rewrite(&self.rules));
        self.blocks = merged_blocks(&self.files);
    }

    /// See [`Editable::wrap_argument`].
    pub fn wrap_argument(
        &mut self,
        header: &[String],
        path: &[String],
        around: (&str, &str),
    ) -> bool {
        let wrapped = self.files.iter_mut().map(|(_, it)| it.wrap_argument(header, path, around));
        wrapped.filter(|is_wrapped| *is_wrapped).count() > 0
    }

    /// Tells each instance of the module call `name` which one it is.
    pub fn pass_calls(&mut self, name: &str) {
        let key = self.block(&["module", name]).and_then(readers::instance_key).unwrap_or("0");
        let outer = if self.is_root() { "[]".to_owned() } else { format!("var.{CALLS}") };
        let name = quote(name);
        self.overrides += &format!(
            "module {name} {{\n  {CALLS} = concat({outer}, [{name}, tostring({key})])\n}}\n"
        );
    }

    pub fn changed_files(self) -> Vec<(String, String)> {
        let edited = self
            .files
            .iter()
            .filter(|(name, file)| *file != Editable::new(name, &self.module.files[*name]));
        let edited = edited.map(|(name, file)| ((*name).to_owned(), file.text()));
        let new = [(ADDED_FILE.to_owned(), self.added), (OVERRIDE_FILE.to_owned(), self.overrides)];
        edited.chain(new.into_iter().filter(|(_, text)| !text.is_empty())).collect()
    }
}

/// The blocks that a preview edits, each with the arguments that override files give it.
fn merged_blocks(files: &[(&str, Editable)]) -> Vec<WrittenBlock> {
    let mut merged: BTreeMap<Vec<String>, BTreeMap<String, String>> = BTreeMap::new();
    for block in files.iter().flat_map(|(_, file)| file.blocks()) {
        merged.entry(block.header).or_default().extend(block.arguments);
    }
    merged.into_iter().map(|(header, arguments)| WrittenBlock { header, arguments }).collect()
}
