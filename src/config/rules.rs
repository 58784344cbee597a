//! The rules under `units`.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};

use super::deserializer::MapOr;
use super::globs::Globs;
use super::template::{Placeholder, Template};
use super::written::{AnyText, Written, distinct, to_serde};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Engine, is_variant_name};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UnitRule {
    /// Globs over unit ids and directories.
    #[serde(rename = "match")]
    pub matches: Globs,
    /// The matching directories are units even with no sign of being one.
    #[serde(default)]
    pub force: bool,
    /// The matching units are left out.
    #[serde(default)]
    pub exclude: bool,
    /// The engine of these units.
    pub engine: Option<Engine>,
    /// Upstreams whose changes select these units and order them.
    #[serde(default, deserialize_with = "globs")]
    pub needs: Vec<Template>,
    /// Upstreams that only order these units.
    #[serde(default, deserialize_with = "globs")]
    pub after: Vec<Template>,
    /// Upstreams whose edges are dropped.
    #[serde(default, deserialize_with = "globs")]
    pub cut: Vec<Template>,
    /// Globs over further files that these units depend on.
    #[serde(default, deserialize_with = "globs")]
    pub watch: Vec<Template>,
    /// The environments of a directory. Each is a unit of its own, `directory:variant`.
    pub variants: Option<Variants>,
    /// Variants that are each in the workspace of their name.
    #[serde(default, deserialize_with = "workspaces")]
    pub workspaces: Vec<String>,
    /// The workspace that holds the state.
    pub workspace: Option<Template>,
    /// Var files to pass, after those of earlier rules. An empty list says that there are none.
    pub var_files: Option<Vec<Template>>,
    /// Files or key=value pairs for -backend-config.
    #[serde(default)]
    pub backend_config: Vec<Template>,
    /// Values of variables, passed as -var.
    #[serde(default, deserialize_with = "named_texts")]
    pub vars: BTreeMap<String, Template>,
    /// Environment variables for the engine.
    #[serde(default, deserialize_with = "named_texts")]
    pub env: BTreeMap<String, Template>,
    /// A program and its arguments, run in the unit's directory before init.
    #[serde(default, deserialize_with = "command")]
    pub setup: Option<Vec<Template>>,
    /// The CI job that runs these units. Units that differ in it never share one.
    #[serde(default)]
    pub job: JobRule,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct JobRule {
    /// The runner's labels.
    pub runs_on: Option<Vec<Template>>,
    /// The GitHub environment in which the unit is applied, in place of its stage's.
    pub environment: Option<Template>,
    /// The GitHub environment in which the unit is planned.
    pub plan_environment: Option<Template>,
    /// Texts for your own steps, as matrix.values.NAME.
    #[serde(deserialize_with = "named_texts")]
    pub values: BTreeMap<String, Template>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(untagged))]
pub enum Variants {
    Listed(Vec<String>),
    Files(VariantFiles),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct VariantFiles {
    /// A path that holds {variant}. Each file that fits it makes a variant.
    pub files: Template,
}

impl<'de> Deserialize<'de> for Variants {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let files = match MapOr::<VariantFiles, _>::deserialize(deserializer)? {
            MapOr::Short(names) => return variant_names(names, "variant").map(Self::Listed),
            MapOr::Map(VariantFiles { files }) => files,
        };
        let is_circular = files.has(Placeholder::Workspace) || files.has(Placeholder::Stage);
        if !files.has(Placeholder::Variant) || is_circular || files.is_glob() {
            let message = "`files` takes a path with `{variant}` in it, and with no glob, \
                           `{workspace}` or `{stage}`";
            return Err(files.fault(message, "write it like `environments/{variant}.tfvars`"));
        }
        Ok(Self::Files(VariantFiles { files }))
    }
}

impl UnitRule {
    /// Refuses what no one key shows to be wrong.
    fn validate<E: de::Error>(&self) -> Result<(), E> {
        let contradiction = |keys: &str| {
            let message = format!("{keys} contradict each other");
            let mut fault = Diagnostic::error(Code::InvalidConfig, message).remedy("keep one");
            fault.line = self.matches.patterns.first().map(|pattern| pattern.at.line);
            Err(to_serde(&fault))
        };
        if self.force && self.exclude {
            return contradiction("`force` and `exclude`");
        }
        if !self.workspaces.is_empty() && self.variants.is_some() {
            return contradiction("`workspaces` and `variants`");
        }
        if !self.workspaces.is_empty() && self.workspace.is_some() {
            return contradiction("`workspaces` and `workspace`");
        }
        if let Some(name) = self.workspace.as_ref().filter(|name| name.has(Placeholder::Workspace))
        {
            return Err(name.fault("`workspace` cannot hold `{workspace}`", "use `{variant}`"));
        }
        for setting in self.backend_config.iter().chain(&self.workspace) {
            validate_state_setting(setting)?;
        }
        let has_placeholder =
            |glob: &&Written| ["{variant}", "{workspace}"].iter().any(|it| glob.text.contains(it));
        if let Some(glob) = self.matches.patterns.iter().find(has_placeholder) {
            return Err(glob.fault("`match` takes no placeholder", "write `*` for any variant"));
        }
        // Variants are declared for a directory, which a glob such as `app:prod` never matches.
        let globs = &self.matches.patterns;
        let names_only_variants = globs.iter().all(|glob| glob.text.contains(':'));
        if let Some(glob) = globs.first().filter(|_| self.variants.is_some() && names_only_variants)
        {
            let message = "`variants` is for directories, but `match` names a variant";
            return Err(glob.fault(message, "leave out the colon and what follows it"));
        }
        if let Some(value) = self.env.get("TF_WORKSPACE") {
            return Err(value.fault("`env` cannot set TF_WORKSPACE", "use the key `workspace`"));
        }
        if let Some(value) = self.env.get("TF_DATA_DIR") {
            let remedy = "leave it out: tfripple gives each unit a data directory of its own";
            return Err(value.fault("`env` cannot set TF_DATA_DIR", remedy));
        }
        Ok(())
    }
}

/// Refuses a `workspace` or `backend_config` that was copied from a script and not rewritten.
fn validate_state_setting<E: de::Error>(setting: &Template) -> Result<(), E> {
    let text = &setting.text;
    let is_variable = |rest: &str| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == '(');
    if text.split('$').skip(1).any(is_variable) {
        let remedy =
            "use a placeholder such as `{variant}`; a `$` that is meant goes in a backend file";
        return Err(setting.fault(format!("nothing expands the `$` in `{text}`"), remedy));
    }
    let name = text.split_once('=').map_or("", |(name, _)| name);
    if name.starts_with('-') || name.contains(char::is_whitespace) {
        let remedy = "write `key=value`, with no flag before it and no spaces around the `=`";
        return Err(setting.fault(format!("`{name}` cannot name a backend's setting"), remedy));
    }
    Ok(())
}

pub(super) fn rules<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<UnitRule>, D::Error> {
    let rules = Vec::<UnitRule>::deserialize(from)?;
    rules.iter().try_for_each(UnitRule::validate::<D::Error>)?;
    Ok(rules)
}

fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Template>, D::Error> {
    let patterns = Globs::deserialize(from)?.patterns;
    patterns.into_iter().map(|pattern| Template::parse(pattern, false)).collect()
}

fn workspaces<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    variant_names(Vec::deserialize(from)?, "workspace")
}

fn variant_names<E: de::Error>(names: Vec<Written>, what: &str) -> Result<Vec<String>, E> {
    if let Some(name) = names.iter().find(|name| name.text.contains('{')) {
        let remedy =
            "list plain names, or write `variants: {files: PATH}`; `workspace` takes placeholders";
        return Err(name.fault(format!("the name of a {what} cannot hold a placeholder"), remedy));
    }
    if let Some(odd) = names.iter().find(|name| !is_variant_name(&name.text)) {
        let message = format!("`{}` cannot name a {what}", odd.text.escape_debug());
        return Err(odd.fault(message, "leave out spaces, slashes and colons"));
    }
    distinct::<E>(&names, what)?;
    Ok(names.into_iter().map(|name| name.text).collect())
}

fn named_texts<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Template>, D::Error> {
    let mut templates = BTreeMap::new();
    for (name, AnyText(value)) in BTreeMap::<String, AnyText>::deserialize(from)? {
        let is_plain = |c: char| c.is_alphanumeric() || "_-".contains(c);
        if name.is_empty() || !name.chars().all(is_plain) {
            let message = format!("`{}` cannot name a value", name.escape_debug());
            return Err(value.fault(message, "use letters, digits, `_` and `-`"));
        }
        if value.text.contains('\0') {
            return Err(value.fault("no program can be given a NUL character", "take it out"));
        }
        if has_actions_expression(&value.text) {
            let message =
                "GitHub expands `${{ }}` only in a workflow, so it would be passed as text";
            return Err(value.fault(message, "set it in the workflow's `env`, or from `setup`"));
        }
        templates.insert(name, Template::parse::<D::Error>(value, false)?);
    }
    Ok(templates)
}

/// Such as `${{ secrets.TOKEN }}`. The escape `${{word}}` is none.
fn has_actions_expression(text: &str) -> bool {
    let contexts =
        ["secrets.", "vars.", "env.", "github.", "inputs.", "matrix.", "needs.", "steps."];
    let mut insides = text.split("${{").skip(1).map(str::trim_start);
    insides.any(|inside| contexts.iter().any(|context| inside.starts_with(context)))
}

fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<Template>>, D::Error> {
    let words = Vec::<AnyText>::deserialize(from)?.into_iter();
    words.map(|AnyText(word)| Template::parse(word, true)).collect::<Result<_, _>>().map(Some)
}
