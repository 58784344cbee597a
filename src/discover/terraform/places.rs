//! The account, project and region in which each provider configuration puts its objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scope::Instance;
use crate::discover::names::Place;
use crate::hcl::Value;
use crate::hcl::syntax::{Block, Body, Expr};

/// A provider, an environment variable that it reads, and the setting that this gives.
const VARIABLES: [(&str, &str, &str); 4] = [
    ("aws", "AWS_DEFAULT_REGION", "region"),
    ("aws", "AWS_REGION", "region"),
    ("azurerm", "ARM_SUBSCRIPTION_ID", "account"),
    ("google", "GOOGLE_PROJECT", "project"),
];

/// By the name that code uses for a configuration: `aws`, or `aws.west`.
#[derive(Clone, Default)]
pub struct Places(BTreeMap<String, Place>);

impl Places {
    pub fn of_environment(env: &BTreeMap<String, String>) -> Self {
        let mut places = Self::default();
        for (provider, variable, setting) in VARIABLES {
            if let Some(text) = env.get(variable) {
                places.0.insert(provider.into(), vec![(setting.into(), text.as_str().into())]);
            }
        }
        places
    }

    pub fn with_providers_of(mut self, instance: &Instance) -> Self {
        for file in &instance.module.files {
            for block in &file.code.provider_blocks {
                let argument = |body: &Body, name: &str| {
                    Some(instance.evaluate(&body.attribute(name)?.value, &file.path, &[]))
                };
                let name = match argument(&block.body, "alias").as_ref().and_then(Value::as_str) {
                    Some(alias) => format!("{}.{alias}", block.name()),
                    None => block.name().to_owned(),
                };
                let place = self.0.entry(name).or_default();
                for (setting, text) in settings(block, &argument) {
                    place.retain(|(other, _)| other != setting);
                    place.extend(text.map(|text| (setting.into(), text)));
                }
            }
        }
        self
    }

    /// The configurations that a module call hands on.
    pub fn passed_by(&self, call: &Block) -> Self {
        let mut passed = self.clone();
        passed.0.retain(|name, _| !name.contains('.'));
        if let Some(Expr::Object(pairs)) = call.body.attribute("providers").map(|it| &it.value) {
            for (inner, outer) in pairs {
                let place = configuration(outer).and_then(|name| self.0.get(&name).cloned());
                passed.0.extend(configuration(inner).map(|name| (name, place.unwrap_or_default())));
            }
        }
        passed
    }

    pub fn of_block(&self, block: &Block) -> &Place {
        match block.body.attribute("provider").and_then(|it| configuration(&it.value)) {
            Some(name) => self.named(&name),
            None => self.of_type(&block.labels[0]),
        }
    }

    pub fn of_type(&self, block_type: &str) -> &Place {
        self.named(block_type.split('_').next().unwrap_or_default())
    }

    fn named(&self, name: &str) -> &Place {
        self.0.get(name).unwrap_or(const { &Place::new() })
    }
}

/// The settings that a `provider` block gives, each with its text if that is known.
fn settings(
    block: &Block,
    argument: &dyn Fn(&Body, &str) -> Option<Value>,
) -> Vec<(&'static str, Option<Arc<str>>)> {
    let known = |value: &Value| value.to_text().filter(|_| !value.is_uncertain());
    let mut found = Vec::new();
    let mut add = |setting, name| {
        found.extend(argument(&block.body, name).map(|value| match value.as_items() {
            Some([only]) => (setting, known(only)),
            _ => (setting, known(&value)),
        }));
    };
    match block.name() {
        "aws" => {
            add("region", "region");
            add("account", "allowed_account_ids");
        }
        "azurerm" => add("account", "subscription_id"),
        "google" | "google-beta" => add("project", "project"),
        _ => {}
    }
    for role in block.body.blocks_of("assume_role") {
        let arn = argument(&role.body, "role_arn").and_then(|arn| arn.to_text());
        let account = arn.as_ref().and_then(|arn| arn.split(':').nth(4));
        if let Some(account) = account.and_then(|account| known(&Value::text(account))) {
            found.push(("account", Some(account)));
        }
    }
    found
}

/// `aws.west`, as a reference or in quotes.
fn configuration(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Reference(name) => Some(match name.field(0) {
            Some(alias) => format!("{}.{alias}", name.root),
            None => name.root.to_string(),
        }),
        quoted => quoted.as_literal_str().map(str::to_owned),
    }
}
