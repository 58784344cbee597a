//! What running a plan needs from its JSON that a review does not.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RunFacts {
    pub terraform_version: Option<String>,
    /// Each root variable as `{"value": ...}`, secret or not.
    pub variables: BTreeMap<String, Value>,
    configuration: Modules,
    prior_state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    values: Modules,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Modules {
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    variables: BTreeMap<String, IgnoredAny>,
    resources: Vec<Resource>,
    child_modules: Vec<Module>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    mode: String,
    values: Option<Attributes>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    output_path: Value,
}

impl RunFacts {
    /// The files that data sources, such as `archive_file`, wrote while planning.
    pub fn written_files(&self) -> Vec<&str> {
        let data = self.prior_resources().into_iter().filter(|resource| resource.mode == "data");
        data.filter_map(|data| data.values.as_ref()?.output_path.as_str()).collect()
    }

    /// Whether the state held any managed resource before the plan.
    pub fn had_resources(&self) -> bool {
        self.prior_resources().iter().any(|resource| resource.mode == "managed")
    }

    fn prior_resources(&self) -> Vec<&Resource> {
        let mut resources = Vec::new();
        let mut modules = vec![&self.prior_state.values.root_module];
        while let Some(module) = modules.pop() {
            resources.extend(&module.resources);
            modules.extend(&module.child_modules);
        }
        resources
    }

    /// An ephemeral variable is declared, and the plan holds no value for it.
    pub fn has_ephemeral_variables(&self) -> bool {
        let mut declared = self.configuration.root_module.variables.keys();
        declared.any(|name| !self.variables.contains_key(name))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_data_source_writes_while_planning() {
        let json = r#"{"prior_state":{"values":{"root_module":{
            "resources":[{"mode":"managed","values":{"output_path":"kept.zip"}}],
            "child_modules":[{"resources":[{"mode":"data","values":{"output_path":"built.zip"}}]}]}}}}"#;
        let facts: super::RunFacts = serde_json::from_str(json).unwrap();
        assert_eq!(facts.written_files(), ["built.zip"]);
    }
}
