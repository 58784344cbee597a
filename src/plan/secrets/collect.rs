//! Gathers a plan's secrets, so that their unmarked copies can be hidden too.

use serde_json::{Result, Value};

use super::known::KnownSecrets;
use super::mask::Masker;
use crate::plan::json::{self, Lazy};

pub fn collect(plan: &json::Plan, hints: &KnownSecrets, masker: &mut Masker) -> Result<()> {
    let root = &plan.configuration.root_module;
    for (name, variable) in &plan.variables {
        let declared = root.variables.get(name).is_some_and(|declared| declared.sensitive);
        if declared || hints.all_variables_secret || hints.secret_variables.contains(name) {
            masker.add_value(&variable.value.parse()?);
        }
    }
    literals(root, masker)?;
    for output in plan.prior_state.values.outputs.values().filter(|output| output.sensitive) {
        masker.add_value(&output.value.parse()?);
    }
    state(&plan.prior_state.values.root_module, hints, masker)?;
    for change in plan.changes() {
        let (mut sides, mut masks) = (
            vec![change.before, change.after],
            vec![change.before_sensitive, change.after_sensitive],
        );
        sides.dedup_by(|a, b| a.text() == b.text());
        masks.dedup_by(|a, b| a.text() == b.text());
        for side in sides {
            masks.iter().try_for_each(|mask| marked(side, *mask, masker))?;
        }
    }
    for invocation in &plan.action_invocations {
        marked(invocation.config_values, invocation.config_sensitive, masker)?;
    }
    if masker.knows_secrets() {
        let mut found = Vec::new();
        for change in plan.changes().filter(|change| change.before.text() != change.after.text()) {
            if change.before.text() != "null" && change.after.text() != "null" {
                counterparts(&change.before.parse()?, &change.after.parse()?, masker, &mut found);
            }
        }
        found.iter().for_each(|text| masker.add_text(text));
    }
    Ok(())
}

/// The constants that the code gives to sensitive variables and outputs.
fn literals(module: &json::Module, masker: &mut Masker) -> Result<()> {
    let declarations = module.variables.values().chain(module.outputs.values());
    for declaration in declarations.filter(|declaration| declaration.sensitive) {
        masker.add_value(&declaration.default.parse()?);
        masker.add_value(&declaration.expression.parse()?["constant_value"]);
    }
    for call in module.module_calls.values() {
        for (name, expression) in &call.expressions {
            if call.module.variables.get(name).is_some_and(|variable| variable.sensitive) {
                masker.add_value(&expression.parse()?["constant_value"]);
            }
        }
        literals(&call.module, masker)?;
    }
    Ok(())
}

fn state(module: &json::StateModule, hints: &KnownSecrets, masker: &mut Masker) -> Result<()> {
    for resource in &module.resources {
        marked(resource.values, resource.sensitive_values, masker)?;
        // This data source copies every output of the other state and marks none.
        if resource.r#type == "terraform_remote_state" {
            let values = resource.values.parse()?;
            for (name, value) in values["outputs"].as_object().into_iter().flatten() {
                if !hints.shows(&resource.address, name) {
                    masker.add_value(value);
                }
            }
        }
    }
    module.child_modules.iter().try_for_each(|child| state(child, hints, masker))
}

fn marked(value: Lazy, mask: Lazy, masker: &mut Masker) -> Result<()> {
    fn walk(value: &Value, mask: &Value, masker: &mut Masker) {
        match mask {
            Value::Bool(true) => masker.add_value(value),
            Value::Array(masks) => {
                masks.iter().enumerate().for_each(|(index, mask)| walk(&value[index], mask, masker))
            }
            Value::Object(masks) => {
                masks.iter().for_each(|(key, mask)| walk(&value[key], mask, masker))
            }
            _ => {}
        }
    }
    if mask.may_mark() {
        walk(&value.parse()?, &mask.parse()?, masker);
    }
    Ok(())
}

/// Finds what stands, on the other side of a change, where an unmarked secret does. When an
/// upstream's password is rotated, that is the only way to know the reader's old one.
fn counterparts(before: &Value, after: &Value, masker: &Masker, found: &mut Vec<String>) {
    match (before, after) {
        (Value::String(before), Value::String(after)) if before != after => {
            found.extend(counterpart(before, after, masker));
            found.extend(counterpart(after, before, masker));
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter().zip(after).for_each(|(a, b)| counterparts(a, b, masker, found));
        }
        (Value::Object(before), Value::Object(after)) => {
            before.iter().for_each(|(key, a)| {
                counterparts(a, after.get(key).unwrap_or(&Value::Null), masker, found)
            });
        }
        _ => {}
    }
}

/// The part of `other` that takes the place of the secrets in `text`; all of it, if unsure.
fn counterpart(text: &str, other: &str, masker: &Masker) -> Option<String> {
    let spans = masker.secrets_in(text);
    let (first, last) = (spans.first()?, spans.last()?);
    if masker.secrets_in(other).len() >= spans.len() {
        return None;
    }
    let part = other.strip_prefix(&text[..first.start]);
    let part = part.and_then(|rest| rest.strip_suffix(&text[last.end..]));
    Some(part.unwrap_or(other).to_owned())
}
