//! The account, project and region in which each provider configuration puts its objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scope::Instance;
use crate::discover::names::Place;
use crate::hcl::Value;
use crate::hcl::syntax::{Block, Body, Expr};

/// A provider, an environment variable that it reads, and the setting that this gives.
const VARIABLES: [(&str, &str, &str); 7] = [
    ("aws", "AWS_DEFAULT_REGION", "region"),
    ("aws", "AWS_PROFILE", "profile"),
    ("aws", "AWS_REGION", "region"),
    ("azurerm", "ARM_SUBSCRIPTION_ID", "account"),
    ("google", "GOOGLE_PROJECT", "project"),
    ("google", "GOOGLE_REGION", "region"),
    ("kubernetes", "KUBE_CTX", "cluster"),
];

/// By the name that code uses for a configuration: `aws`, or `aws.west`.
#[derive(Clone, Default)]
pub struct Places(BTreeMap<String, Place>);

impl Places {
    /// `role` is the AWS role that Terragrunt assumes.
    pub fn of_environment(env: &BTreeMap<String, String>, role: Option<&Value>) -> Self {
        let mut places = Self::default();
        for (provider, variable, setting) in VARIABLES {
            if let Some(text) = env.get(variable) {
                places.set(provider, setting, Some(text.as_str().into()));
            }
        }
        role_settings(role).into_iter().for_each(|(it, text)| places.set("aws", &it, text));
        places
    }

    /// A setting whose text is not known is left out.
    fn set(&mut self, configuration: &str, setting: &str, text: Option<Arc<str>>) {
        let place = self.0.entry(configuration.into()).or_default();
        place.retain(|(other, _)| other != setting);
        place.extend(text.map(|text| (setting.into(), text)));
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
                for (setting, text) in settings(block, &argument) {
                    self.set(&name, &setting, text);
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

/// Settings, each with its text if that is known.
type Settings = Vec<(String, Option<Arc<str>>)>;

fn known(value: &Value) -> Option<Arc<str>> {
    value.to_text().filter(|_| !value.is_uncertain())
}

/// The settings that a `provider` block gives.
fn settings(block: &Block, argument: &dyn Fn(&Body, &str) -> Option<Value>) -> Settings {
    let arguments: &[(&str, &str)] = match block.name() {
        "aws" => {
            &[("region", "region"), ("profile", "profile"), ("account", "allowed_account_ids")]
        }
        "azurerm" => &[("account", "subscription_id")],
        "google" | "google-beta" => &[("project", "project"), ("region", "region")],
        "kubernetes" => &[("cluster", "config_context"), ("host", "host")],
        _ => &[],
    };
    let mut found = Settings::new();
    for (setting, name) in arguments {
        found.extend(argument(&block.body, name).map(|value| match value.as_items() {
            Some([only]) => ((*setting).into(), known(only)),
            _ => ((*setting).into(), known(&value)),
        }));
    }
    for role in block.body.blocks_of("assume_role") {
        found.extend(role_settings(argument(&role.body, "role_arn").as_ref()));
    }
    for tags in block.body.blocks_of("default_tags").filter_map(|it| argument(&it.body, "tags")) {
        let tags = tags.as_fields().into_iter().flatten();
        found.extend(tags.map(|(tag, value)| (format!("tag:{tag}"), known(value))));
    }
    found
}

/// With a role, its ARN says which account it is, and the profile no longer does.
fn role_settings(arn: Option<&Value>) -> Settings {
    let Some(arn) = arn.and_then(Value::to_text) else { return Settings::new() };
    let account = arn.split(':').nth(4).and_then(|account| known(&Value::text(account)));
    let account = account.map(|account| ("account".into(), Some(account)));
    account.into_iter().chain([("profile".into(), None)]).collect()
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
