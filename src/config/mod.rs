//! tfripple.yaml.

mod deserializer;
pub mod document;
mod globs;
mod model;
mod rules;
#[cfg(test)]
mod schema;
mod template;
#[cfg(test)]
mod tests;
mod written;

pub use globs::{Globs, spellings};
pub use model::*;
pub use rules::{JobRule, UnitRule, Variants};
pub use template::{Placeholder, Template, UnitNames};
pub use written::{FILE_NAME, Written};

use std::collections::HashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::model::RepoPath;
use crate::tree::Tree;
use crate::yaml;
use document::{Read, YamlFile};

/// Names that a configuration would be ignored under.
const MISNAMED: [&str; 3] = ["tfripple.yml", ".tfripple.yaml", ".tfripple.yml"];

/// Most values are globs, which are slow to compile.
const MAX_WEIGHT: usize = 200_000;

/// Reads the tree's tfripple.yaml; without one, gives the defaults.
pub fn load(tree: &Tree) -> Result<Config, Box<Diagnostic>> {
    let file = document();
    let Some(text) = file.text_in(tree)? else {
        let mut paths = MISNAMED.iter().map(|name| RepoPath::root().child(name));
        return paths.find(|path| tree.is_file(path)).map_or(Ok(Config::default()), |path| {
            let error = Diagnostic::error(file.code, "tfripple does not read a file of this name");
            Err(Box::new(error.in_file(&path).remedy(format!("rename it to {FILE_NAME}"))))
        });
    };
    read(tree, &text)
}

fn document() -> YamlFile {
    YamlFile { path: RepoPath::root().child(FILE_NAME), code: Code::InvalidConfig }
}

/// Reads `text` as the tfripple.yaml of `tree`.
pub fn read(tree: &Tree, text: &str) -> Result<Config, Box<Diagnostic>> {
    let file = document();
    let node = file.parse(text, yaml::Rules::default())?;
    if node.weight() > MAX_WEIGHT {
        let message = format!("the file holds more than {MAX_WEIGHT} values");
        let fault = file.fault(&node, message, "cover many units with one glob");
        return Err(Box::new(Diagnostic { code: Code::LimitExceeded, ..*fault }));
    }
    // A later version may have other keys, so its number is the first thing to complain of.
    if let Some(version) = node.get("version").filter(|version| version.as_str() != Some("1")) {
        let message = format!("this tfripple reads version 1, not {}", version.describe());
        return Err(file.fault(version, message, "upgrade tfripple, or write `version: 1`"));
    }
    let config: Config = deserializer::deserialize(&file, &node)?;
    refuse_repeated_stages(&file, &node)?;
    match node.get("root") {
        // A slip here would hide every unit.
        Some(root) if tree.directory(&config.root).is_none() => {
            let message = format!("`root` names {}, which is not a directory", config.root);
            Err(file.fault(root, message, "give a directory from the repository's root"))
        }
        _ => Ok(config),
    }
}

/// GitHub's job ids ignore case, so `prod` and `Prod` are one name.
fn refuse_repeated_stages(file: &YamlFile, settings: &yaml::Node) -> Read<()> {
    let stages = settings.get("stages").map_or(&[][..], yaml::Node::items);
    let mut seen = HashSet::new();
    for node in stages.iter().filter_map(|stage| stage.get("name")) {
        if !seen.insert(node.as_str().map(str::to_lowercase)) {
            let message = format!("the stage {} is given twice", node.describe());
            return Err(file.fault(node, message, "keep one"));
        }
    }
    Ok(())
}
