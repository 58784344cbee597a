//! `apply`, on one machine and after merges.

mod commands;
pub mod hub;
mod ledger_ref;
mod records;
mod with_tools {
    mod drift;
    mod gitea;
    mod guard;
    mod merges;
    mod one_machine;
    mod order;
    mod recovery;
    mod removal;
    mod stages;
}

use std::fs;

use serde_json::Value;

use super::engines::Tool;
use crate::support::{Ran, Sandbox};

const STAGES: &str = "stages:
  - {name: dev, match: dev}
  - {name: prod, match: prod, apply: explicit}
";

/// A unit's code that stores `expression`, and gives it as the output `value`.
fn holding(expression: &str) -> String {
    format!(
        "resource \"terraform_data\" \"it\" {{ input = {expression} }}\n\
         output \"value\" {{ value = terraform_data.it.input }}\n"
    )
}

/// Units on `main`, each [`holding`] an expression, all applied.
fn applied(tool: Tool, config: &str, units: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_engine(tool);
    units.iter().for_each(|(name, expression)| sandbox.unit(tool, name, &holding(expression)));
    sandbox.commit(&[("tfripple.yaml", config)]);
    sandbox.apply_by_hand(tool, &units.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    sandbox
}

impl Sandbox {
    fn plan_change(&self) -> Ran {
        self.tfripple(&["plan", "--base", "main"]).success()
    }

    fn apply_change(&self, flags: &[&str]) -> Ran {
        self.tfripple(&[&["apply", "--base", "main", "--yes"], flags].concat())
    }

    /// `Null` if it was never applied.
    fn state_of(&self, unit: &str) -> Value {
        let bytes = fs::read(self.root().join(format!(".state/{unit}.tfstate")));
        bytes.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn value_of(&self, unit: &str) -> Value {
        self.state_of(unit)["outputs"]["value"]["value"].clone()
    }

    fn resources_of(&self, unit: &str) -> usize {
        self.state_of(unit)["resources"].as_array().map_or(0, Vec::len)
    }
}

impl Ran {
    /// Asserts that the summary's line for `unit` goes on with `start`.
    #[track_caller]
    fn unit_is(self, unit: &str, start: &str) -> Self {
        let line = self.stdout.lines().find_map(|line| line.strip_prefix(&format!("{unit} ")));
        let found = line.is_some_and(|line| line.trim_start().starts_with(start));
        assert!(found, "{unit} is not `{start}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The digest in the command that approves the first held plan.
    #[track_caller]
    fn digest(&self) -> String {
        let (_, rest) = self.stdout.split_once("--approve ").expect(&self.stdout);
        rest.split_whitespace().next().unwrap().to_owned()
    }
}
