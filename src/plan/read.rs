//! From `show -json` to a [`Plan`].

use std::collections::BTreeMap;

use serde_json::Value;

use super::convert::convert;
use super::drift::IgnoredDrift;
use super::secrets::collect::{collect, collect_state};
use super::secrets::redact::Side;
use super::{CodeFacts, KnownSecrets, Masker, Mode, Plan, Redacted, json};

pub const MAX_PLAN_BYTES: u64 = 1 << 30;

/// None of these quotes the input, which may hold secrets.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("it is larger than the limit of 1 GiB; split the unit into smaller ones")]
    TooLarge,
    #[error("it is empty or cut short; write it again with `show -json PLANFILE`")]
    Truncated,
    #[error("it is a binary plan file; convert it with `show -json PLANFILE`")]
    Binary,
    #[error("it is a state, not a plan; give `show -json` the plan file as its argument")]
    State,
    #[error("it is not a plan; write one with `plan -out=PLANFILE`, then `show -json PLANFILE`")]
    NotAPlan,
    #[error(
        "it is not the output of `show -json PLANFILE` (line {line}, column {column}); \
         check that nothing else, such as a wrapper, a hook or `plan -json`, wrote to it"
    )]
    Malformed { line: usize, column: usize },
    #[error("a value in it is nested more than 128 levels deep or is not valid Unicode")]
    Value,
    #[error("its format_version is newer than 1.x; upgrade tfripple")]
    Version,
}

/// Refuses a plan by its length, before it is loaded.
pub fn check_size(bytes: u64) -> Result<(), ReadError> {
    if bytes > MAX_PLAN_BYTES { Err(ReadError::TooLarge) } else { Ok(()) }
}

/// What is known of a plan beside its JSON. The default suits a plan whose unit is unknown.
#[derive(Clone, Default)]
pub struct Reading {
    pub mode: Mode,
    pub secrets: KnownSecrets,
    pub code: CodeFacts,
    /// The patterns of `report.ignore_drift`.
    pub ignore_drift: Vec<String>,
}

/// Reads the output of `show -json PLANFILE`. `masker` learns the plan's secrets, so that it can
/// then hide them in logs and in other plans.
pub fn read(bytes: &[u8], reading: &Reading, masker: &mut Masker) -> Result<Plan, ReadError> {
    let plan = parse(bytes)?;
    let ignored =
        IgnoredDrift { by_code: &reading.code.ignore_changes, patterns: &reading.ignore_drift };
    collect(&plan, &reading.secrets, masker)
        .and_then(|()| convert(&plan, reading.mode, ignored, masker))
        .map_err(|_| ReadError::Value)
}

/// Only teaches `masker` the plan's secrets.
pub fn learn_secrets(
    bytes: &[u8],
    known: &KnownSecrets,
    masker: &mut Masker,
) -> Result<(), ReadError> {
    collect(&parse(bytes)?, known, masker).map_err(|_| ReadError::Value)
}

/// Teaches `masker` the secrets in what `show -json` prints after an apply.
pub fn learn_state(bytes: &[u8], masker: &mut Masker) -> Result<(), ReadError> {
    collect_state(&serde_json::from_slice(bytes).map_err(syntax)?, masker)
        .map_err(|_| ReadError::Value)
}

/// Reads the output of `output -json`. `masker` learns the sensitive values.
pub fn read_outputs(
    bytes: &[u8],
    masker: &mut Masker,
) -> Result<BTreeMap<String, Redacted>, ReadError> {
    let outputs: BTreeMap<String, json::Output> = serde_json::from_slice(bytes).map_err(syntax)?;
    let mut values = Vec::new();
    for (name, output) in outputs {
        let value = output.value.parse().map_err(|_| ReadError::Value)?;
        let is_secret = output.sensitive && !masker.exemptions.names(&format!("output.{name}"));
        if is_secret && !masker.exemptions.has(&value) {
            masker.add_value(&value);
        }
        values.push((name, value, Value::Bool(is_secret)));
    }
    let redacted = values.into_iter().map(|(name, value, mark)| {
        (name, Side { marks: [&mark; 2], ..Side::plain(&value) }.redact(masker))
    });
    Ok(redacted.collect())
}

fn syntax(error: serde_json::Error) -> ReadError {
    if error.is_eof() {
        return ReadError::Truncated;
    }
    ReadError::Malformed { line: error.line(), column: error.column() }
}

fn parse(bytes: &[u8]) -> Result<json::Plan<'_>, ReadError> {
    check_size(bytes.len() as u64)?;
    if bytes.starts_with(b"PK") {
        return Err(ReadError::Binary);
    }
    let plan: json::Plan = serde_json::from_slice(bytes).map_err(syntax)?;
    let has_plan_keys = plan.planned_values.is_some()
        || plan.resource_changes.is_some()
        || plan.output_changes.is_some()
        || plan.errored.is_some();
    match plan.format_version.as_deref().and_then(|version| version.split('.').next()) {
        _ if plan.values.is_some() && !has_plan_keys => Err(ReadError::State),
        Some("0" | "1") if has_plan_keys => Ok(plan),
        None | Some("0" | "1") => Err(ReadError::NotAPlan),
        Some(_) => Err(ReadError::Version),
    }
}
