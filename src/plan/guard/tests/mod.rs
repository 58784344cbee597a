mod attributes;
mod changes;
mod coverage;
mod providers;
mod recorded;

use serde_json::{Value, json};

use super::*;
use crate::model::UnitId;
use crate::plan::{Action, Masker, Mode, OutputChange, Reading, Redacted, read};

const REPLACE: Action = Action::Replace { create_first: false };
const CREATE_FIRST: Action = Action::Replace { create_first: true };

/// `"?"` is unknown, `"old secret"` an unchanged secret and `"new secret"` a changed one.
fn value(json: Value) -> Redacted {
    match json {
        Value::Null => Redacted::Null,
        Value::Bool(value) => Redacted::Bool(value),
        Value::Number(number) => Redacted::Number(number.to_string()),
        Value::String(text) => match text.as_str() {
            "?" => Redacted::Unknown,
            "old secret" => Redacted::Sensitive { changed: false },
            "new secret" => Redacted::Sensitive { changed: true },
            _ => Redacted::String(text),
        },
        Value::Array(items) => Redacted::List(items.into_iter().map(value).collect()),
        Value::Object(map) => {
            Redacted::Object(map.into_iter().map(|(k, v)| (k, value(v))).collect())
        }
    }
}

fn change(action: Action, before: Value, after: Value) -> ResourceChange {
    let (before, after) = (value(before), value(after));
    ResourceChange { address: "a.b".to_owned(), action, before, after, ..Default::default() }
}

fn of(change: ResourceChange) -> Plan {
    Plan { resources: vec![change], ..Plan::default() }
}

fn plan(action: Action, before: Value, after: Value) -> Plan {
    of(change(action, before, after))
}

fn create(after: Value) -> Plan {
    plan(Action::Create, json!(null), after)
}

fn update(before: Value, after: Value) -> Plan {
    plan(Action::Update, before, after)
}

fn output(action: Action, before: Value, after: Value) -> Plan {
    let output = OutputChange {
        name: "o".to_owned(),
        action,
        before: value(before),
        after: value(after),
        ..Default::default()
    };
    Plan { outputs: vec![output], ..Plan::default() }
}

fn beyond_with(fresh: &Plan, reviews: &[&Plan], volatile: &[&str]) -> Vec<String> {
    beyond_under(Coverage::ReviewedCode, fresh, reviews, volatile)
}

fn beyond_under(
    coverage: Coverage,
    fresh: &Plan,
    reviews: &[&Plan],
    volatile: &[&str],
) -> Vec<String> {
    let providers = &Providers::new();
    let reviews: Vec<_> = reviews.iter().map(|plan| Planned { plan, providers }).collect();
    let volatile: Vec<_> = volatile.iter().map(ToString::to_string).collect();
    let differences = compare(Planned { plan: fresh, providers }, &reviews, &volatile, coverage);
    differences.iter().map(ToString::to_string).collect()
}

fn beyond(fresh: &Plan, review: &Plan) -> Vec<String> {
    beyond_with(fresh, &[review], &[])
}

fn passes(fresh: &Plan, review: &Plan) -> bool {
    beyond(fresh, review).is_empty()
}
