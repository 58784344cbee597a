//! Cuts one change's part out of a plan, for tests/fixtures/aws/recorded.

use serde_json::{Value, json};

use super::change::Change;

pub fn part_of(mut plan: Value, change: &Change) -> Value {
    let keep_items = |list: &mut Value, field: &str| {
        if let Some(items) = list.as_array_mut() {
            items.retain(|item| change.is_named_in(&format!("{}.", item[field].as_str().unwrap())));
        }
    };
    let keep_keys = |map: &mut Value| {
        if let Some(fields) = map.as_object_mut() {
            fields.retain(|key, _| *key == change.name || change.is_named_in(key));
        }
    };
    keep_items(&mut plan["resource_changes"], "address");
    keep_items(&mut plan["resource_drift"], "address");
    keep_items(&mut plan["relevant_attributes"], "resource");
    keep_keys(&mut plan["output_changes"]);
    // tfripple reads only the outputs' types from this copy of every `after`.
    plan["planned_values"] = json!({"outputs": plan["planned_values"]["outputs"]});
    keep_keys(&mut plan["planned_values"]["outputs"]);

    let state = &mut plan["prior_state"]["values"];
    keep_keys(&mut state["outputs"]);
    keep_items(&mut state["root_module"]["child_modules"], "address");
    for reader in state["root_module"]["resources"].as_array_mut().into_iter().flatten() {
        keep_keys(&mut reader["values"]["outputs"]);
        reader["sensitive_values"].take();
    }
    plan["configuration"]["provider_config"].take();
    keep_keys(&mut plan["configuration"]["root_module"]["outputs"]);
    keep_keys(&mut plan["configuration"]["root_module"]["module_calls"]);
    plan
}
