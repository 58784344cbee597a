//! Says what a parsed plan means, once its secrets are known.

use std::collections::BTreeMap;

use serde_json::Value;

use super::address::without_keys;
use super::drift::{DriftReader, IgnoredDrift};
use super::json;
use super::model::{FailedCheck, Invocation, Mode, OutputChange, Plan, ResourceChange};
use super::secrets::mask::Masker;
use super::secrets::redact::{Names, Side};
use super::sides::{Sides, visible_path};
use super::value::Redacted;

pub fn convert(
    source: &json::Plan,
    mut mode: Mode,
    ignored: IgnoredDrift,
    masker: &Masker,
) -> serde_json::Result<Plan> {
    let errored = source.errored == Some(true);
    if mode == Mode::Normal && !errored && looks_refresh_only(source) {
        mode = Mode::RefreshOnly;
    }
    let drift = DriftReader::new(source, mode, ignored, masker);
    let mut plan = Plan {
        mode,
        errored,
        incomplete: !errored && source.complete == Some(false),
        updates_state: false,
        resources: resources(source, &drift, masker)?,
        outputs: outputs(source, masker)?,
        drift: drift.drift()?,
        invocations: invocations(source, masker)?,
        failed_checks: failed_checks(source, masker),
        data_blocks: data_blocks(source, masker)?,
    };
    plan.updates_state =
        source.applyable == Some(true) && plan.resources.is_empty() && !plan.has_changes();
    Ok(plan)
}

/// A normal plan lists every resource, if only as a no-op. One that lists none has drift only when
/// the resources are gone from the code too, and then Terraform does not call it applyable.
fn looks_refresh_only(source: &json::Plan) -> bool {
    let code = &source.configuration.root_module;
    source.resources().next().is_none()
        && source.applyable != Some(false)
        && source.drifted().any(|drift| {
            drift.change.actions != ["delete"]
                || code.resource(&without_keys(&drift.address)).is_some()
        })
}

fn resources(
    source: &json::Plan,
    drift: &DriftReader,
    masker: &Masker,
) -> serde_json::Result<Vec<ResourceChange>> {
    let mut names = Names::default();
    let changes = source.resources().filter(|it| it.does_something()).map(|resource| {
        let sides = Sides::parse(&resource.address, &resource.change, masker)?;
        let (before, after) = (sides.redacted_before(masker), sides.redacted_after(masker));
        let forcing = resource.change.replace_paths.iter();
        let mut change = ResourceChange {
            address: names.distinct(masker.mask_address(&resource.address)),
            deposed: resource.deposed.clone(),
            action: resource.change.action(),
            moved_from: resource.moved_from().map(|address| masker.mask_address(address)),
            imported: resource.change.importing.is_some(),
            reason: resource.action_reason.clone(),
            forced_by: forcing.map(|path| visible_path(path, &before, &after)).collect(),
            before,
            after,
            ..ResourceChange::default()
        };
        drift.hide_untouched(&resource.address, &mut change)?;
        Ok(change)
    });
    changes.collect()
}

fn outputs(source: &json::Plan, masker: &Masker) -> serde_json::Result<Vec<OutputChange>> {
    let changes = source.outputs().map(|(name, change)| {
        let sides = Sides::parse(&format!("output.{name}"), change, masker)?;
        let after = sides.redacted_after(masker);
        let planned = source.planned_values.as_ref().and_then(|values| values.outputs.get(name));
        let value_type = planned.and_then(|output| output.r#type).filter(|_| !after.is_masked());
        Ok(OutputChange {
            name: name.clone(),
            action: change.action(),
            sensitive: sides.is_marked(),
            value_type: value_type.map(|raw| raw.get().to_owned()),
            before: sides.redacted_before(masker),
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
    let instances = source.checks.iter().flat_map(|check| {
        if check.instances.is_empty() { std::slice::from_ref(check) } else { &check.instances }
    });
    let failed = instances.filter(|check| matches!(check.status.as_str(), "fail" | "error"));
    let checks = failed.map(|check| {
        // A message may quote any value.
        let problems = check.problems.iter().filter(|_| !masker.addresses_only());
        FailedCheck {
            address: masker.mask_address(&check.address.to_display),
            messages: problems
                .map(|problem| masker.replace(&problem.message).into_owned())
                .collect(),
        }
    });
    checks.collect()
}
