//! Makes real unknowns of the Terragrunt inputs that hold stand-ins.
//!
//! An input travels in `TF_VAR_name`, which cannot be unknown. So the variable is replaced by a
//! module that passes a value through a variable of the same type, which keeps the conversions and
//! the defaults of optional attributes.

use serde_json::Value;

use super::stand_in;
use super::value::{UNKNOWN, list, object};
use crate::hcl::rewrite::{WrittenBlock, quote};

/// An input with unknown parts.
#[derive(Clone, Debug, PartialEq)]
pub struct UnknownInput {
    pub name: String,
    /// Its known parts, if it is a list or an object.
    known: Value,
    /// An expression for it, given its known parts as `known`. It quotes no value.
    expression: String,
}

/// Compares what `TF_VAR_name` holds with what it held for other stand-ins.
pub fn unknown_input(name: &str, text: &str, probed: &str) -> Option<UnknownInput> {
    if text == probed && !stand_in::occurs_in(text) {
        return None;
    }
    let collection =
        |text| serde_json::from_str(text).ok().filter(|v: &Value| v.is_array() || v.is_object());
    let (mut known, probed) = (collection(text).unwrap_or_default(), collection(probed));
    let expression = match probed.filter(|_| !known.is_null()) {
        Some(probed) => patch(&mut known, &probed, "known"),
        None => UNKNOWN.to_owned(),
    };
    Some(UnknownInput { name: name.to_owned(), known, expression })
}

/// Takes the unknown parts out of `value`, and returns the expression that puts them back.
fn patch(value: &mut Value, probed: &Value, place: &str) -> String {
    if value == probed && !stand_in::occurs_in(&value.to_string()) {
        return place.to_owned();
    }
    match (&mut *value, probed) {
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            let pairs = items.iter_mut().zip(others).enumerate();
            list(
                pairs
                    .map(|(index, (item, other))| patch(item, other, &format!("{place}[{index}]"))),
            )
        }
        (Value::Object(fields), Value::Object(others))
            if fields.keys().eq(others.keys())
                && !fields.keys().any(|key| stand_in::occurs_in(key)) =>
        {
            object(fields.iter_mut().map(|(key, field)| {
                (key.as_str(), patch(field, &others[key], &format!("{place}[{}]", quote(key))))
            }))
        }
        _ => {
            *value = Value::Null;
            UNKNOWN.to_owned()
        }
    }
}

impl UnknownInput {
    /// The name of the module call, and of its directory.
    pub(super) fn module(&self) -> String {
        format!("tfripple_input_{}", self.name)
    }

    /// The new value of `TF_VAR_name`. Its wrapping tells it from a var file's, which would win.
    pub(super) fn environment(&self) -> String {
        serde_json::json!({ "tfripple": self.known }).to_string()
    }

    /// The code for the root module, and the code of the module that it calls.
    pub(super) fn code(&self, variable: &WrittenBlock) -> (String, String) {
        let argument = |name| variable.arguments.get(name).map(String::as_str);
        let value_type = argument("type").unwrap_or("any");
        // Such a variable takes the text of `TF_VAR_name` as it is, even where that is JSON.
        let takes_text = matches!(argument("type"), Some("string" | "number" | "bool") | None);
        let expression = if takes_text { UNKNOWN } else { &self.expression };
        let (name, module) = (&self.name, self.module());
        let root = format!(
            "variable \"{name}\" {{\n  type = any\n  sensitive = {}\n}}\n\
             module \"{module}\" {{\n  source = \"./{module}\"\n  \
             value = concat([for known in try([var.{name}.tfripple], []) : {expression}], [var.{name}])[0]\n}}\n",
            argument("sensitive").unwrap_or("false")
        );
        let child = format!(
            "variable \"value\" {{\n  type = {value_type}\n}}\noutput \"value\" {{\n  value = var.value\n}}\n"
        );
        (root, child)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_that_follow_a_stand_in_are_unknown() {
        let (text, probed) =
            (r#"{"hash":"a","key":"SECRET","n":[1]}"#, r#"{"hash":"b","key":"SECRET","n":[1,2]}"#);
        let input = unknown_input("x", text, probed).unwrap();
        assert_eq!(
            input.expression,
            format!(r#"{{ "hash" = {UNKNOWN}, "key" = known["key"], "n" = {UNKNOWN} }}"#)
        );
        assert_eq!(input.environment(), r#"{"tfripple":{"hash":null,"key":"SECRET","n":null}}"#);
        assert_eq!(unknown_input("x", text, text), None);
    }
}
