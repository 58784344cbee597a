//! Writes the JSON of a plan with no changes from the two states in its plan file.
//!
//! `show -json` would start each provider again, only to learn its schema. This gives up wherever
//! the real JSON could say more: drift, a failed check, or a secret in an unmarked output.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::noise::means_the_same;
use super::secrets::redact::Side;
use super::{Masker, Redacted};

/// `stored` is the state before the refresh and `refreshed` the one after it, in the engine's own format.
pub fn unchanged_json(stored: &[u8], refreshed: &[u8]) -> Option<String> {
    let [stored, refreshed] =
        [stored, refreshed].map(|it| serde_json::from_slice::<Value>(it).ok());
    let (stored, refreshed) = (stored?, refreshed?);
    let (before, after) = (instances(&stored)?, instances(&refreshed)?);
    let passes = |check: &Value| check["status"] == "pass";
    if !items(&refreshed["check_results"]).all(passes)
        || stored["outputs"] != refreshed["outputs"]
        || has_drift(&before, &after)
    {
        return None;
    }
    let mut masker = Masker::default();
    let mut resources = Vec::new();
    for (address, (resource, instance)) in &after {
        let attributes = instance["attributes"].as_object()?.iter();
        let values: Map<_, _> =
            attributes.map(|(name, it)| (name.clone(), untyped(it).clone())).collect();
        // A mark on a part counts for its whole attribute.
        let mut marks = Map::new();
        for path in items(&instance["sensitive_attributes"]) {
            let name = path[0]["value"].as_str()?;
            masker.add_value(values.get(name).unwrap_or(&Value::Null));
            marks.insert(name.to_owned(), true.into());
        }
        if resource["mode"] == "data"
            && marks.keys().any(|name| values.get(name).is_some_and(Value::is_array))
        {
            return None;
        }
        resources.push(json!({
            "address": address, "mode": resource["mode"], "type": resource["type"],
            "values": values, "sensitive_values": marks,
        }));
    }
    let (mut outputs, mut changes) = (Map::new(), Map::new());
    for (name, output) in refreshed["outputs"].as_object()? {
        let (value, is_sensitive) = (&output["value"], output["sensitive"] == true);
        if !is_sensitive && Side::plain(value).redact(&masker) != Redacted::unmasked(value) {
            return None;
        }
        let typed = json!({ "value": value, "type": output["type"], "sensitive": is_sensitive });
        outputs.insert(name.clone(), typed);
        let change = json!({
            "actions": ["no-op"], "before": value, "after": value,
            "before_sensitive": is_sensitive, "after_sensitive": is_sensitive,
        });
        changes.insert(name.clone(), change);
    }
    let plan = json!({
        "format_version": "1.2",
        "terraform_version": refreshed["terraform_version"],
        "errored": false,
        "planned_values": { "outputs": outputs },
        "output_changes": changes,
        "prior_state": { "values": { "outputs": outputs, "root_module": { "resources": resources } } },
    });
    Some(plan.to_string())
}

/// Each instance and its resource, by address.
type Instances<'a> = BTreeMap<String, (&'a Value, &'a Value)>;

fn instances(state: &Value) -> Option<Instances<'_>> {
    let mut found = Instances::new();
    for resource in items(&state["resources"]) {
        let module = resource["module"].as_str().map(|path| format!("{path}.")).unwrap_or_default();
        let mode = if resource["mode"] == "data" { "data." } else { "" };
        let (kind, name) = (resource["type"].as_str()?, resource["name"].as_str()?);
        for instance in items(&resource["instances"]) {
            let key = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
            found.insert(format!("{module}{mode}{kind}.{name}{key}"), (resource, instance));
        }
    }
    (state["version"] == 4).then_some(found)
}

fn has_drift(before: &Instances, after: &Instances) -> bool {
    let plain = |instance: &Value| Redacted::unmasked(&instance["attributes"]);
    let mut managed = before.iter().filter(|(_, (resource, _))| resource["mode"] == "managed");
    managed.any(|(address, (_, old))| match after.get(address) {
        Some((_, new)) => {
            old["attributes"] != new["attributes"] && !means_the_same(&plain(old), &plain(new))
        }
        None => true,
    })
}

/// An attribute of any type is stored with the type that it has.
fn untyped(attribute: &Value) -> &Value {
    let is_typed = attribute
        .as_object()
        .is_some_and(|it| it.keys().eq(["type", "value"]) || it.keys().eq(["value", "type"]));
    if is_typed { &attribute["value"] } else { attribute }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(tags: Value, output: &str, check: &str) -> Vec<u8> {
        let instance = json!({
            "attributes": { "tags": tags, "password": "hunter2-hunter2" },
            "sensitive_attributes": [[{ "type": "get_attr", "value": "password" }]],
        });
        let state = json!({
            "version": 4,
            "outputs": { "url": { "value": output, "type": "string" } },
            "resources": [{ "mode": "managed", "type": "a", "name": "b", "instances": [instance] }],
            "check_results": [{ "status": check }],
        });
        state.to_string().into_bytes()
    }

    #[test]
    fn it_gives_up_where_the_engine_would_say_more() {
        let written = |tags, output, check| {
            unchanged_json(&state(Value::Null, output, "pass"), &state(tags, output, check))
                .is_some()
        };
        assert!(written(json!({}), "db", "pass"));
        assert!(!written(json!({ "set": "by hand" }), "db", "pass"));
        assert!(!written(json!({}), "db", "fail"));
        assert!(!written(json!({}), "db://me:hunter2-hunter2@host", "pass"));
    }
}
