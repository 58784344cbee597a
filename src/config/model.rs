//! The settings. A field is a key: serde reads it, and its doc comment describes it in the schema.

use serde::{Deserialize, Deserializer};

use super::deserializer::MapOr;
use super::document::suggest;
use super::globs::Globs;
use super::rules::{UnitRule, rules};
use super::written::{AnyText, Written, line, lines, path};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Engine, RepoPath, Unit};

pub const DEFAULT_LEDGER_REF: &str = "refs/tfripple/state";

const MAX_REDACTIONS: usize = 100;

/// A week.
const MAX_TIMEOUT_MINUTES: u64 = 10_080;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Config {
    /// The version of this file's format.
    pub version: FormatVersion,
    /// The directory that holds the units and atlantis.yaml. get_repo_root() gives it.
    #[serde(deserialize_with = "path")]
    pub root: RepoPath,
    /// The engine of every unit. By default it comes from version files and lock files, then PATH.
    pub engine: Option<Engine>,
    /// Globs over directories that hold no units.
    pub ignore: Globs,
    /// Where lock files belong.
    pub locks: LockPlace,
    /// What happens to a unit whose configuration is deleted.
    pub removed: RemovedPolicy,
    /// Whether a changed input selects a unit, or only a change to what the unit runs with.
    pub select: SelectBy,
    /// Infer edges from data blocks that find another unit's object by its name.
    pub lookups: OnByDefault,
    /// Rules for the units that match, applied in order.
    #[serde(deserialize_with = "rules")]
    pub units: Vec<UnitRule>,
    /// Groups of units that apply one after another, in this order.
    pub stages: Vec<Stage>,
    /// How units are planned.
    pub plan: PlanSettings,
    /// How units are applied.
    pub apply: ApplySettings,
    /// Where the record of what is applied is kept, with `--store ref`.
    pub ledger: LedgerSettings,
    /// What the comment shows.
    pub report: ReportSettings,
    /// Diagnostics to hide.
    pub silence: Vec<Silence>,
}

impl Config {
    /// The first stage that matches the unit.
    pub fn stage_of(&self, unit: &Unit) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.matches.matches_unit(unit))
    }

    /// The engine that these settings choose for the unit.
    pub fn engine_of(&self, unit: &Unit) -> Option<Engine> {
        let mut rules = self.units.iter().rev().filter(|rule| rule.engine.is_some());
        rules.find(|rule| rule.matches.matches_unit(unit)).map_or(self.engine, |rule| rule.engine)
    }

    /// Whether a `silence` entry has the diagnostic's code, and covers its file or all its units.
    pub fn silences(&self, diagnostic: &Diagnostic) -> bool {
        let entries = || self.silence.iter().filter(|entry| entry.code == diagnostic.code);
        let covers = |text: &str| {
            entries().any(|entry| entry.matches.as_ref().is_some_and(|globs| globs.matches(text)))
        };
        let covers_unit =
            |id: &str| covers(id) || id.rsplit_once(':').is_some_and(|(dir, _)| covers(dir));
        let units = &diagnostic.units;
        entries().any(|entry| entry.matches.is_none())
            || diagnostic.path.as_ref().is_some_and(|path| covers(path.as_str()))
            || !units.is_empty() && units.iter().all(|id| covers_unit(id.as_str()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, extend("type" = "integer", "enum" = [1])))]
pub enum FormatVersion {
    #[default]
    #[serde(rename = "1")]
    One,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum LockPlace {
    Module,
    Unit,
    #[default]
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum RemovedPolicy {
    #[default]
    Report,
    Destroy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SelectBy {
    #[default]
    Files,
    Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
#[cfg_attr(test, schemars(inline, extend("default" = true)))]
pub struct OnByDefault(pub bool);

impl Default for OnByDefault {
    fn default() -> Self {
        Self(true)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Stage {
    /// Letters, digits, - and _.
    #[serde(deserialize_with = "stage_name")]
    pub name: String,
    /// Globs over unit ids and directories.
    #[serde(rename = "match")]
    pub matches: Globs,
    /// An explicit stage is applied only when it is named.
    #[serde(rename = "apply", default, deserialize_with = "is_explicit")]
    #[cfg_attr(test, schemars(with = "StageApply", skip_serializing_if = "std::ops::Not::not"))]
    pub explicit: bool,
    /// The GitHub environment in which the stage is applied.
    #[serde(default, deserialize_with = "line")]
    pub environment: Option<String>,
    /// Who may apply the stage by a comment. By default, anyone with write permission.
    #[serde(default, deserialize_with = "logins")]
    pub logins: Option<Vec<String>>,
}

impl Stage {
    pub fn admits(&self, login: &str) -> bool {
        let is_own = |listed: &String| listed.eq_ignore_ascii_case(login);
        self.logins.as_ref().is_none_or(|logins| logins.iter().any(is_own))
    }
}

fn logins<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let login = |AnyText(written): AnyText| {
        if written.text.contains('/') {
            let cause = "a workflow's token cannot see the members of a team";
            return Err(written.fault(cause, "list their logins"));
        }
        Ok(written.text.trim_start_matches('@').to_owned())
    };
    Vec::<AnyText>::deserialize(from)?.into_iter().map(login).collect::<Result<_, _>>().map(Some)
}

#[derive(PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
enum StageApply {
    Auto,
    Explicit,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct LedgerSettings {
    /// The full name of the ref that holds the ledger. One below refs/heads/ can be protected.
    #[serde(deserialize_with = "ref_name")]
    pub r#ref: String,
    /// Copy each merged pull request's reviews into a ref, until they are applied.
    pub keep_reviews: bool,
}

impl Default for LedgerSettings {
    fn default() -> Self {
        Self { r#ref: DEFAULT_LEDGER_REF.to_owned(), keep_reviews: true }
    }
}

fn ref_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    let is_word = |part: &str| {
        !part.is_empty()
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let parts: Vec<_> = name.split('/').collect();
    match parts[..] {
        ["refs", "tfripple", "reviews", ..] => {}
        ["refs", _, _, ..] if parts.iter().copied().all(is_word) => return Ok(name),
        _ => {}
    }
    Err(serde::de::Error::custom(format!(
        "`{name}` cannot hold the ledger: write a full name of letters, digits, - and _, such as refs/heads/tfripple-state"
    )))
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct PlanSettings {
    /// Skip a dependent when nothing that it reads changes.
    pub skip_unaffected: bool,
    /// Plan dependents against their upstreams' planned outputs.
    pub previews: bool,
    /// The longest that one unit may take.
    #[serde(deserialize_with = "timeout_minutes")]
    #[cfg_attr(test, schemars(range(min = 1, max = MAX_TIMEOUT_MINUTES)))]
    pub timeout_minutes: u64,
    /// Further arguments for plan.
    pub args: Vec<String>,
    /// Further arguments for init.
    pub init_args: Vec<String>,
    /// A program and its arguments, run on each plan's JSON. Its failure fails the unit.
    pub policy: Vec<String>,
}

impl Default for PlanSettings {
    fn default() -> Self {
        Self {
            skip_unaffected: true,
            previews: true,
            timeout_minutes: 60,
            args: Vec::new(),
            init_args: Vec::new(),
            policy: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ApplySettings {
    /// What happens to a change that no review showed.
    pub unreviewed: Unreviewed,
    /// Patterns over address.attribute that may differ from the review. * matches any text.
    #[serde(deserialize_with = "lines")]
    pub volatile: Vec<String>,
    /// Let `/tfripple apply` apply an approved pull request before it is merged.
    pub before_merge: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Unreviewed {
    #[default]
    Hold,
    NonDestructive,
    Allow,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ReportSettings {
    /// Tells this comment from others on the same pull request.
    #[serde(deserialize_with = "line")]
    pub key: Option<String>,
    /// Regular expressions whose matches are hidden.
    #[serde(deserialize_with = "expressions")]
    pub redact: Vec<String>,
    /// Patterns over address.attribute that are marked sensitive and are no secret. * matches any text.
    #[serde(deserialize_with = "lines")]
    pub not_secret: Vec<String>,
    /// Patterns over address or address.attribute whose drift is left out. * matches any text.
    #[serde(deserialize_with = "lines")]
    pub ignore_drift: Vec<String>,
    /// Show addresses and actions, and no values.
    pub addresses_only: bool,
    /// Show values from states that no unit here writes.
    pub show_foreign_state: bool,
    /// A directory of templates that replace the built-in ones of the same name.
    #[serde(deserialize_with = "path")]
    pub templates: Option<RepoPath>,
    /// Labels to keep on the pull request.
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Labels {
    /// The label for a change that destroys something.
    #[serde(deserialize_with = "line")]
    pub destroy: Option<String>,
    /// The label for a change whose plans are not empty.
    #[serde(deserialize_with = "line")]
    pub change: Option<String>,
    /// The label for a change with a failed plan.
    #[serde(deserialize_with = "line")]
    pub fail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(from = "MapOr<SilenceEntry, Code>")]
pub struct Silence {
    pub code: Code,
    pub matches: Option<Globs>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SilenceEntry {
    /// The code of the diagnostics to hide.
    code: Code,
    /// Globs over files and units. Without them, the code is hidden everywhere.
    #[serde(rename = "match")]
    matches: Option<Globs>,
}

impl From<MapOr<SilenceEntry, Code>> for Silence {
    fn from(written: MapOr<SilenceEntry, Code>) -> Self {
        match written {
            MapOr::Map(SilenceEntry { code, matches }) => Self { code, matches },
            MapOr::Short(code) => Self { code, matches: None },
        }
    }
}

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = Written::deserialize(deserializer)?;
        Self::ALL.iter().copied().find(|code| code.name() == word.text).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|code| code.name()).collect();
            word.fault(format!("`{}` is no code", word.text), &suggest(&word.text, &names))
        })
    }
}

/// The name becomes part of job ids and artifact names.
fn stage_name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let name = Written::deserialize(from)?;
    let is_plain = name.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_plain || name.text.eq_ignore_ascii_case("default") {
        let remedy = "use letters, digits, `-` and `_`, and a name other than `default`";
        return Err(name.fault(format!("`{}` cannot name a stage", name.text), remedy));
    }
    Ok(name.text)
}

fn is_explicit<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(StageApply::deserialize(from)? == StageApply::Explicit)
}

fn timeout_minutes<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    let written = Written::deserialize(from)?;
    let minutes = written.text.parse().ok();
    minutes.filter(|minutes| (1..=MAX_TIMEOUT_MINUTES).contains(minutes)).ok_or_else(|| {
        let remedy = format!("give it a whole number from 1 to {MAX_TIMEOUT_MINUTES}");
        written.fault(format!("`timeout_minutes` cannot be `{}`", written.text), &remedy)
    })
}

/// Regular expressions that are known to compile.
fn expressions<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<AnyText>::deserialize(from)?;
    if let Some(AnyText(extra)) = patterns.get(MAX_REDACTIONS) {
        let message = format!("`redact` holds more than {MAX_REDACTIONS} expressions");
        return Err(extra.fault(message, "join some of them with `|`"));
    }
    for AnyText(pattern) in &patterns {
        if let Err(error) = regex::Regex::new(&pattern.text) {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let remedy = "correct it; the syntax is that of Rust's regex crate";
            return Err(pattern.fault(format!("invalid regular expression: {cause}"), remedy));
        }
    }
    Ok(patterns.into_iter().map(|AnyText(pattern)| pattern.text).collect())
}
