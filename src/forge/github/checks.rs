//! Required checks, which are check runs or commit statuses.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::client::Client;
use super::error::Error;
use crate::app::ports::{Check, CheckState};
use crate::text::url_encoded;

#[derive(Deserialize)]
struct CheckRun {
    /// Ids rise with time.
    #[serde(default)]
    id: u64,
    #[serde(default)]
    app: Value,
    name: String,
    /// `None` until it has ended.
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct CommitStatus {
    context: String,
    state: String,
}

impl Client {
    /// A required check that never started is listed nowhere for the commit, so this starts from
    /// the rules.
    pub fn required_checks(&self, branch: &str, commit: &str) -> Result<Vec<Check>, Error> {
        let names = self.required_names(branch)?;
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let mut runs: Vec<CheckRun> =
            self.list(&format!("/commits/{commit}/check-runs"), Some("check_runs"))?;
        runs.sort_by_key(|run| run.id);
        let statuses: Vec<CommitStatus> =
            self.list(&format!("/commits/{commit}/status"), Some("statuses"))?;
        let check = |name: String| {
            // A commit keeps the check runs of earlier workflow runs, so each app's newest counts.
            let named = runs.iter().filter(|run| run.name == name);
            let newest: BTreeMap<_, _> = named.map(|run| (run.app["id"].as_u64(), run)).collect();
            let of_runs = newest.into_values();
            let of_runs =
                of_runs.map(|run| state_of(run.conclusion.as_deref().unwrap_or("pending")));
            let of_statuses = statuses.iter().filter(|status| status.context == name);
            let worst = of_runs.chain(of_statuses.map(|status| state_of(&status.state))).max();
            Check { name, state: worst.unwrap_or(CheckState::Absent) }
        };
        Ok(names.into_iter().map(check).collect())
    }

    /// Those of the branch's protection, and those of its rulesets.
    fn required_names(&self, branch: &str) -> Result<BTreeSet<String>, Error> {
        let branch = url_encoded(branch);
        let about: Value = self.get(&format!("/branches/{branch}"))?;
        let rules = match self.list::<Value>(&format!("/rules/branches/{branch}"), None) {
            // An older server has no rulesets, and nor has a private repository on a free plan.
            Err(error) if error.status() == Some(404) || error.asks_for_upgrade() => Vec::new(),
            rules => rules?,
        };
        let protected = items(&about["protection"]["required_status_checks"]["contexts"]);
        let ruled =
            rules.iter().flat_map(|rule| items(&rule["parameters"]["required_status_checks"]));
        let names = protected.chain(ruled.map(|check| &check["context"]));
        Ok(names.filter_map(Value::as_str).map(str::to_owned).collect())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn state_of(word: &str) -> CheckState {
    match word {
        "success" | "neutral" | "skipped" => CheckState::Passed,
        "pending" => CheckState::Pending,
        _ => CheckState::Failed,
    }
}
