//! Units of one simple shape, their states, and an engine that plans and applies them.
//!
//! A unit has a `value`, a `hidden` value that no plan shows, and may read one other unit's output.
//! Its own output joins its value with what it reads.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::repo::Files;
use crate::preview::Preview;
use crate::preview::stand_in::Style;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    /// The name of its state.
    pub key: String,
    pub value: String,
    pub hidden: String,
    /// The name of the state that it reads.
    pub reads: Option<String>,
    pub has_output: bool,
}

impl Code {
    pub fn new(key: &str, reads: Option<&str>) -> Self {
        let (key, reads) = (key.to_owned(), reads.map(str::to_owned));
        Self { key, value: "v1".into(), hidden: "h1".into(), reads, has_output: true }
    }

    /// The values have files of their own, so that two pull requests can each change one.
    pub fn write(&self, dir: &str, files: &mut Files) {
        let key = &self.key;
        let mut main =
            format!("terraform {{\n  backend \"local\" {{ path = \"../{key}.state\" }}\n}}\n");
        if let Some(key) = &self.reads {
            main += &format!(
                "data \"terraform_remote_state\" \"up\" {{\n  backend = \"local\"\n  config = {{ path = \"../{key}.state\" }}\n}}\n\
                 resource \"thing\" \"read\" {{ input = data.terraform_remote_state.up.outputs.value }}\n"
            );
        }
        if self.has_output {
            main += "output \"value\" { value = local.value }\n";
        }
        files.insert(format!("{dir}/main.tf"), main);
        files.insert(
            format!("{dir}/value.tf"),
            format!("locals {{ value = \"{}\" }}\n", self.value),
        );
        files.insert(
            format!("{dir}/hidden.tf"),
            format!("locals {{ hidden = \"{}\" }}\n", self.hidden),
        );
    }

    /// `read` gives the text of a file of the unit's directory.
    pub fn parse(read: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let main = read("main.tf")?;
        let mut keys = main
            .split("\"../")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(".state")?.0.to_owned()));
        let quoted = |name| Some(read(name)?.split('"').nth(1)?.to_owned());
        Some(Self {
            key: keys.next()?,
            reads: keys.next(),
            value: quoted("value.tf")?,
            hidden: quoted("hidden.tf")?,
            has_output: main.contains("output \""),
        })
    }

    /// Every unit of `files`, by directory.
    pub fn all_in(files: &Files) -> BTreeMap<String, Self> {
        let dirs: BTreeSet<_> =
            files.keys().filter_map(|path| Some(path.split_once('/')?.0)).collect();
        let parse = |dir: &str| Self::parse(|name| files.get(&format!("{dir}/{name}")).cloned());
        dirs.into_iter().filter_map(|dir| Some((dir.to_owned(), parse(dir)?))).collect()
    }

    /// The state that applying it would leave; `None` when the output that it reads is missing.
    pub fn wanted(&self, cloud: &Cloud, preview: Option<&Preview>) -> Option<State> {
        let mut state =
            State::from([("value", self.value.clone()), ("hidden", self.hidden.clone())]);
        let mut output = self.value.clone();
        if let Some(key) = &self.reads {
            let now = cloud.get(key).and_then(|state| state.get(OUTPUT));
            let mut outputs: Map<_, _> =
                now.iter().map(|it| ("value".to_owned(), json!({"value": it}))).collect();
            for (id, upstream) in preview.iter().flat_map(|preview| &preview.upstreams) {
                upstream.overlay(id.as_str(), &mut outputs, Style::Text);
            }
            let read = outputs.get("value")?["value"].as_str()?.to_owned();
            output += &format!("+{read}");
            state.insert("read", read);
        }
        if self.has_output {
            state.insert(OUTPUT, output);
        }
        Some(state)
    }
}

pub const OUTPUT: &str = "output";

/// The value of each resource, and of the output.
pub type State = BTreeMap<&'static str, String>;

/// Each state, by its name.
pub type Cloud = BTreeMap<String, State>;

/// The names whose values differ, the output last.
pub fn changes(before: &State, after: &State) -> Vec<&'static str> {
    let names = ["value", "hidden", "read", OUTPUT].into_iter();
    names.filter(|name| before.get(name) != after.get(name)).collect()
}

/// What `show -json` would print of the plan from `before` to `after`.
pub fn plan_json(before: &State, after: &State) -> String {
    let actions = |name| match (before.get(name), after.get(name)) {
        (None, _) => "create",
        (_, None) => "delete",
        (old, new) if old == new => "no-op",
        _ => "update",
    };
    let resources = changes(before, after).into_iter().filter(|name| *name != OUTPUT).map(|name| {
        let object = |state: &State| state.get(name).map(|value| json!({"input": value}));
        let mut change = json!({"actions": [actions(name)], "before": object(before), "after": object(after)});
        if name == "hidden" && after.contains_key(name) {
            change["after"] = json!({});
            change["after_unknown"] = json!({"input": true});
        }
        json!({"address": format!("thing.{name}"), "mode": "managed", "type": "thing", "name": name, "change": change})
    });
    let mut outputs = json!({});
    if before.contains_key(OUTPUT) || after.contains_key(OUTPUT) {
        outputs["value"] = json!({"actions": [actions(OUTPUT)], "before": before.get(OUTPUT), "after": after.get(OUTPUT)});
    }
    let resources = Value::from_iter(resources);
    json!({"format_version": "1.2", "resource_changes": resources, "output_changes": outputs})
        .to_string()
}
