//! The same edits for a file in JSON, whose strings are templates.

use serde_json::Value;

use super::references::interpolations;
use super::{Rules, WrittenBlock, quote};

pub fn blocks(file: &Value) -> Vec<WrittenBlock> {
    let mut found = Vec::new();
    for (kind, labels) in [("data", 2), ("module", 1), ("variable", 1)] {
        let mut level: Vec<_> = entries(file)
            .filter(|(key, _)| *key == kind)
            .map(|(_, value)| (vec![kind.to_owned()], value))
            .collect();
        for _ in 0..labels {
            let deeper = level.iter().flat_map(|(header, value)| {
                entries(value)
                    .map(move |(label, value)| ([&header[..], &[label.into()]].concat(), value))
            });
            level = deeper.collect();
        }
        found.extend(level.into_iter().map(|(header, body)| {
            let arguments = entries(body).map(|(name, value)| match (kind, name, value) {
                ("variable", "type", Value::String(written)) => (name.to_owned(), written.clone()),
                _ => (name.to_owned(), native(value)),
            });
            WrittenBlock { header, arguments: arguments.collect() }
        }));
    }
    found
}

pub fn remove(file: &mut Value, kind: &str, label: &str) {
    for group in objects(file).filter_map(|object| object.get_mut(kind)) {
        objects(group).for_each(|blocks| drop(blocks.remove(label)));
    }
}

pub fn wrap(value: &mut Value, path: &[String], (before, after): (&str, &str)) -> bool {
    let Some((first, rest)) = path.split_first() else {
        *value = format!("${{{before}{}{after}}}", native(value)).into();
        return true;
    };
    let mut inner = objects(value).filter_map(|object| object.get_mut(first));
    inner.any(|value| wrap(value, rest, (before, after)))
}

pub fn rewrite(value: &mut Value, rules: &Rules) {
    match value {
        Value::String(text) => *text = rules.apply_to_template(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, rules)),
        Value::Object(fields) => {
            for (key, mut value) in std::mem::take(fields) {
                if key != "depends_on" {
                    rewrite(&mut value, rules);
                }
                fields.insert(rules.apply_to_template(&key), value);
            }
        }
        _ => {}
    }
}

/// Each level of a block may be an object, or a list of objects.
fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let objects = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let fields = objects.iter().filter_map(Value::as_object).flatten();
    fields.map(|(key, value)| (key.as_str(), value)).filter(|(key, _)| *key != "//")
}

fn objects(value: &mut Value) -> impl Iterator<Item = &mut serde_json::Map<String, Value>> {
    let objects = match value {
        Value::Array(items) => items.as_mut_slice(),
        other => std::slice::from_mut(other),
    };
    objects.iter_mut().filter_map(Value::as_object_mut)
}

/// The expression in the native syntax.
fn native(value: &Value) -> String {
    match value {
        Value::String(template) => native_template(template),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(native).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{} = {}", native_template(key), native(value))
            };
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn native_template(template: &str) -> String {
    let literal = |text: &str| {
        let quoted = quote(&text.replace("$${", "${").replace("%%{", "%{"));
        quoted[1..quoted.len() - 1].to_owned()
    };
    let (mut native, mut copied) = (String::from('"'), 0);
    for code in interpolations(template, 0..template.len()) {
        native += &literal(&template[copied..code.start - 1]);
        native += &template[code.start - 1..code.end];
        copied = code.end;
    }
    native + &literal(&template[copied..]) + "\""
}
