//! Gathers a plan's secrets, so that their unmarked copies can be hidden too.

use serde_json::{Result, Value};

use super::known::KnownSecrets;
use super::marked::{MarkFinder, MarkedValue};
use super::mask::Masker;
use super::previous;
use super::redact::marks_any;
use crate::plan::address::without_keys;
use crate::plan::json;

pub fn collect(plan: &json::Plan, known: &KnownSecrets, masker: &mut Masker) -> Result<()> {
    let root = &plan.configuration.root_module;
    // The upstreams' secrets that may have reached the unit with no mark.
    let mut unmarked = known.inherited.clone();
    for (name, variable) in &plan.variables {
        let declared = root.variables.get(name).is_some_and(|declared| declared.sensitive);
        if declared || known.all_variables_secret || known.secret_variables.contains(name) {
            masker.add_value(&variable.value.parse()?);
        }
        if declared {
            // The engine marks whatever this variable has ever put into the state.
            let value = variable.value.parse()?;
            unmarked.retain(|secret| *secret != value);
        } else if known.secret_variables.contains(name) {
            unmarked.push(variable.value.parse()?);
        }
    }
    literals(root, masker)?;
    unmarked.extend(remote_outputs(&plan.prior_state, known, masker)?);
    previous::in_stored_state(known).iter().for_each(|secret| masker.add_value(secret));

    let marked = marked_in_plan(plan, masker)?;
    for exempt in marked.iter().filter(|marked| marked.is_exempt) {
        masker.exemptions.add(&exempt.value);
    }
    for marked in marked.iter().filter(|marked| !marked.is_exempt) {
        if !(masker.exemptions.has(&marked.value) && may_inherit_mark(marked, root)?) {
            masker.add_value(&marked.value);
        }
    }
    if masker.knows_secrets() {
        previous::replaced(plan, masker)?.iter().for_each(|text| masker.add_text(text));
    }
    if previous::may_lag(plan, &unmarked) {
        previous::dropped(plan, masker)?.iter().for_each(|text| masker.add_secret(text));
    }
    for change in plan.resources().map(|it| &it.change).filter(|it| it.after_sensitive.may_mark()) {
        masker.awaits_state |=
            overlap(&change.after_sensitive.parse()?, &change.after_unknown.parse()?);
    }
    Ok(())
}

/// Adds the secrets of the state that an apply has left. A value is exempt only if it was so in the
/// plan: a `String` parameter may just have been given a new password.
pub fn collect_state(state: &json::State, masker: &mut Masker) -> Result<()> {
    let mut finder = MarkFinder::new(&masker.exemptions);
    marked_in_state(state, &mut finder)?;
    for marked in finder.found {
        if !marked.is_exempt && !masker.exemptions.has(&marked.value) {
            masker.add_value(&marked.value);
        }
    }
    masker.awaits_state = false;
    Ok(())
}

/// Whether two masks both mark some part of a value.
fn overlap(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(ones), Value::Array(others)) => {
            ones.iter().zip(others).any(|(a, b)| overlap(a, b))
        }
        (Value::Object(ones), Value::Object(_)) => {
            ones.iter().any(|(key, it)| overlap(it, &other[key]))
        }
        _ => marks_any(one) && marks_any(other),
    }
}

fn marked_in_state(state: &json::State, finder: &mut MarkFinder) -> Result<()> {
    for (name, output) in state.values.outputs.iter().filter(|(_, output)| output.sensitive) {
        finder.add_output(name, &output.value.parse()?);
    }
    for resource in state.values.root_module.all_resources() {
        finder.add(&resource.address, resource.values, resource.sensitive_values)?;
    }
    Ok(())
}

fn marked_in_plan(plan: &json::Plan, masker: &Masker) -> Result<Vec<MarkedValue>> {
    let mut finder = MarkFinder::new(&masker.exemptions);
    marked_in_state(&plan.prior_state, &mut finder)?;
    for (address, change) in plan.changes() {
        let mut sides = vec![change.before, change.after];
        let mut marks = vec![change.before_sensitive, change.after_sensitive];
        sides.dedup_by(|a, b| a.text() == b.text());
        marks.dedup_by(|a, b| a.text() == b.text());
        for side in sides {
            marks.iter().try_for_each(|marks| finder.add(&address, side, *marks))?;
        }
    }
    for action in &plan.action_invocations {
        finder.add(&action.address, action.config_values, action.config_sensitive)?;
    }
    Ok(finder.found)
}

/// Whether a mark may have come from something that the code refers to. One on an attribute that
/// the provider computes, such as a `random_password`'s result, is the attribute's own.
fn may_inherit_mark(marked: &MarkedValue, code: &json::Module) -> Result<bool> {
    if marked.address.starts_with("output.") {
        return Ok(true);
    }
    let (Some(block), Some(attribute)) =
        (code.resource(&without_keys(&marked.address)), &marked.attribute)
    else {
        return Ok(false);
    };
    Ok(block.expressions.parse()?[attribute].to_string().contains("\"references\""))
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

/// A `terraform_remote_state` copies every output of the other state, and marks none. Returns the
/// secrets of which the unit may hold an older value that nothing else would reveal.
fn remote_outputs(
    state: &json::State,
    known: &KnownSecrets,
    masker: &mut Masker,
) -> Result<Vec<Value>> {
    let mut unmarked = Vec::new();
    let resources = state.values.root_module.all_resources();
    for reader in resources.iter().filter(|it| it.r#type == "terraform_remote_state") {
        let values = reader.values.parse()?;
        for (name, value) in values["outputs"].as_object().into_iter().flatten() {
            if !known.shows(&reader.address, name) {
                masker.add_value(value);
            }
            if known
                .secret_outputs
                .get(name)
                .is_some_and(|is_read| *is_read || known.stored_state.is_none())
            {
                unmarked.push(value.clone());
            }
        }
    }
    Ok(unmarked)
}
