//! Says what a parsed plan means, once its secrets are known.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::secrets::known::without_keys;
use super::secrets::redact::{Names, Side, marks_any};
use super::{
    Action, FailedCheck, Invocation, Masker, Mode, OutputChange, Plan, Redacted, ResourceChange,
    json,
};

pub fn convert(source: &json::Plan, mode: Mode, masker: &Masker) -> serde_json::Result<Plan> {
    let errored = source.errored == Some(true);
    let acting = source.resources().filter(|resource| does_something(resource));
    let mut plan = Plan {
        mode,
        errored,
        incomplete: !errored && source.complete == Some(false),
        updates_state: false,
        resources: resources(acting, masker)?,
        outputs: outputs(source, masker)?,
        drift: drift(source, masker)?,
        invocations: invocations(source, masker)?,
        failed_checks: failed_checks(source, masker),
        data_blocks: data_blocks(source, masker)?,
    };
    if mode == Mode::Normal && !errored && looks_refresh_only(source, &plan) {
        plan.mode = Mode::RefreshOnly;
    }
    plan.updates_state =
        source.applyable == Some(true) && plan.resources.is_empty() && !plan.has_changes();
    Ok(plan)
}

/// A normal plan lists every resource, if only as a no-op. One that lists none has drift only when
/// the resources are gone from the code too, and then Terraform does not call it applyable.
fn looks_refresh_only(source: &json::Plan, plan: &Plan) -> bool {
    source.resources().next().is_none()
        && !plan.drift.is_empty()
        && source.applyable != Some(false)
        && plan.drift.iter().any(|change| {
            let address = without_keys(&change.address);
            change.action != Action::Destroy || source.configuration.root_module.declares(&address)
        })
}

fn does_something(resource: &json::Resource) -> bool {
    resource.mode != "ephemeral"
        && (resource.change.actions != ["no-op"]
            || resource.change.importing.is_some()
            || resource.previous_address.as_ref().is_some_and(|from| *from != resource.address))
}

fn action(actions: &[String]) -> Action {
    Action::from_engine(&actions.join(","))
}

fn sides(change: &json::Change, masker: &Masker) -> serde_json::Result<(Redacted, Redacted)> {
    let (before, after) = (change.before.parse()?, change.after.parse()?);
    let marks = [&change.before_sensitive.parse()?, &change.after_sensitive.parse()?];
    let unknown = &change.after_unknown.parse()?;
    Ok((
        Side { marks, ..Side::plain(&before) }.redact(masker),
        Side { value: &after, was: Some(&before), unknown, marks }.redact(masker),
    ))
}

fn resources<'a>(
    source: impl Iterator<Item = &'a json::Resource<'a>>,
    masker: &Masker,
) -> serde_json::Result<Vec<ResourceChange>> {
    let mut names = Names::default();
    let changes = source.map(|resource| {
        let change = &resource.change;
        let (before, after) = sides(change, masker)?;
        let moved_from = resource.previous_address.as_ref().filter(|a| **a != resource.address);
        let forced_by = change.replace_paths.iter().map(|path| visible_path(path, &before, &after));
        Ok(ResourceChange {
            address: names.distinct(masker.mask_address(&resource.address)),
            deposed: resource.deposed.clone(),
            action: action(&change.actions),
            moved_from: moved_from.map(|address| masker.mask_address(address)),
            imported: change.importing.is_some(),
            reason: resource.action_reason.clone(),
            forced_by: forced_by.collect(),
            relevant: false,
            before,
            after,
        })
    });
    changes.collect()
}

/// Spells a path as far as either side shows it, since a key within a hidden value is secret too.
fn visible_path(steps: &[Value], before: &Redacted, after: &Redacted) -> String {
    let mut path = String::new();
    let mut sides = [Some(before), Some(after)];
    for step in steps {
        sides = sides.map(|side| match (side?, step) {
            (Redacted::Object(fields), Value::String(key)) => fields.get(key),
            (Redacted::List(items), _) => items.get(usize::try_from(step.as_u64()?).ok()?),
            _ => None,
        });
        match step {
            _ if sides == [None, None] && !path.is_empty() => break,
            Value::String(key) => path = super::path_to_key(&path, key),
            index => path = format!("{path}[{}]", index.as_u64().unwrap_or_default()),
        }
    }
    path
}

fn drift(source: &json::Plan, masker: &Masker) -> serde_json::Result<Vec<ResourceChange>> {
    let mut read: BTreeMap<&str, Vec<&[Value]>> = BTreeMap::new();
    for relevant in &source.relevant_attributes {
        read.entry(&relevant.resource).or_default().push(&relevant.attribute);
    }
    let acting: BTreeSet<_> = source
        .resources()
        .filter(|resource| does_something(resource))
        .map(|r| &r.address)
        .collect();
    let drifted = || source.resource_drift.iter().filter(|drift| drift.change.actions != ["no-op"]);
    let mut changes = resources(drifted(), masker)?;
    for (change, drift) in changes.iter_mut().zip(drifted()) {
        let (before, after) = (drift.change.before.parse()?, drift.change.after.parse()?);
        let addresses = [drift.address.as_ref(), &without_keys(&drift.address)];
        let mut paths = addresses.iter().filter_map(|address| read.get(*address)).flatten();
        change.relevant = acting.contains(&drift.address)
            || paths.any(|path| after.is_null() || follow(&before, path) != follow(&after, path));
    }
    Ok(changes)
}

fn follow<'a>(value: &'a Value, path: &[Value]) -> &'a Value {
    path.iter().fold(value, |value, step| match (step.as_str(), step.as_u64()) {
        (Some(key), _) => &value[key],
        (_, Some(index)) => &value[index as usize],
        _ => value,
    })
}

fn outputs(source: &json::Plan, masker: &Masker) -> serde_json::Result<Vec<OutputChange>> {
    let changes = source.outputs().map(|(name, change)| {
        let (before, after) = sides(change, masker)?;
        let planned = source.planned_values.as_ref().and_then(|values| values.outputs.get(name));
        let value_type = planned.and_then(|output| output.r#type).filter(|_| !after.is_masked());
        Ok(OutputChange {
            name: name.clone(),
            action: action(&change.actions),
            sensitive: marks_any(&change.before_sensitive.parse()?)
                || marks_any(&change.after_sensitive.parse()?),
            value_type: value_type.map(|raw| raw.get().to_owned()),
            before,
            after,
        })
    });
    changes.collect()
}

fn invocations(source: &json::Plan, masker: &Masker) -> serde_json::Result<Vec<Invocation>> {
    let invocations = source.action_invocations.iter().map(|invocation| {
        let (config, unknown) =
            (invocation.config_values.parse()?, invocation.config_unknown.parse()?);
        let sensitive = invocation.config_sensitive.parse()?;
        let marks = [&sensitive; 2];
        let trigger = invocation.lifecycle_action_trigger.as_ref();
        let trigger = trigger.and_then(|trigger| trigger.triggering_resource_address.as_deref());
        Ok(Invocation {
            address: masker.mask_address(&invocation.address),
            trigger: trigger.map(|address| masker.mask_address(address)),
            config: Side { value: &config, was: None, unknown: &unknown, marks }.redact(masker),
        })
    });
    invocations.collect()
}

fn data_blocks(
    source: &json::Plan,
    masker: &Masker,
) -> serde_json::Result<BTreeMap<String, Redacted>> {
    let mut found = BTreeMap::new();
    for resource in source.prior_state.values.root_module.all_resources() {
        if resource.mode != "data" || !resource.values.text().contains("[{") {
            continue;
        }
        let Value::Object(mut blocks) = resource.values.parse()? else { continue };
        blocks.retain(|_, value| value[0].is_object());
        let (blocks, marks) = (Value::Object(blocks), resource.sensitive_values.parse()?);
        let side = Side { marks: [&marks; 2], ..Side::plain(&blocks) };
        found.insert(masker.mask_address(&resource.address), side.redact(masker));
    }
    Ok(found)
}

fn failed_checks(source: &json::Plan, masker: &Masker) -> Vec<FailedCheck> {
    let instances = source.checks.iter().flat_map(|check| match check.instances.is_empty() {
        true => std::slice::from_ref(check),
        false => &check.instances,
    });
    let failed = instances.filter(|check| matches!(check.status.as_str(), "fail" | "error"));
    let checks = failed.map(|check| {
        // A message may quote any value.
        let problems = check.problems.iter().filter(|_| !masker.addresses_only());
        FailedCheck {
            address: masker.mask_address(&check.address.to_display),
            messages: problems.map(|problem| masker.mask(&problem.message).into_owned()).collect(),
        }
    });
    checks.collect()
}
