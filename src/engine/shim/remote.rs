//! Refuses a workspace whose runs HCP Terraform or Terraform Enterprise executes.
//!
//! There a plan with `-out` is a run that stays on the server and can be applied by anyone, merged
//! or not. The engine does not tell the execution mode before it starts the run, so the API is asked.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use fs_err as fs;
use serde_json::Value;

use super::call::Call;
use super::workspace::RECORD;
use crate::hcl;
use crate::system::{http, variable};
use crate::text::url_encoded;

pub fn refuse_remote_execution(call: &Call) -> Result<()> {
    let record = fs::read(call.data_dir().join(RECORD)).unwrap_or_default();
    let backend = serde_json::from_slice::<Value>(&record).unwrap_or_default()["backend"].take();
    let is_hosted = matches!(backend["type"].as_str(), Some("cloud" | "remote"));
    if !is_hosted || variable("TF_FORCE_LOCAL_BACKEND").is_some() {
        return Ok(());
    }
    match execution_mode(call, &backend["config"]) {
        Ok(mode) if mode == "local" => Ok(()),
        Ok(mode) => bail!(
            "its workspace has the execution mode `{mode}`, and tfripple supports only `local`: a \
             plan would leave a run on the server. Set the workspace to local execution, or \
             `exclude` the unit in tfripple.yaml"
        ),
        // With this backend the engine itself refuses `-out` before it starts a run.
        Err(_) if backend["type"] == "remote" => Ok(()),
        Err(error) => bail!(
            "cannot tell whether its workspace uses local execution, which tfripple needs: \
             {error:#}. If it does, set TF_FORCE_LOCAL_BACKEND=1"
        ),
    }
}

fn execution_mode(call: &Call, config: &Value) -> Result<String> {
    let setting = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
    let host = setting(&config["hostname"]).or_else(|| variable("TF_CLOUD_HOSTNAME"));
    let host = host.unwrap_or_else(|| "app.terraform.io".into());
    let organization = setting(&config["organization"])
        .or_else(|| variable("TF_CLOUD_ORGANIZATION"))
        .context("no organization is named")?;
    let selected = (call.place.workspace.clone())
        .or_else(|| variable("TF_WORKSPACE"))
        .or_else(|| fs::read_to_string(call.data_dir().join("environment")).ok());
    let prefix = setting(&config["workspaces"]["prefix"]).unwrap_or_default();
    let workspace = setting(&config["workspaces"]["name"])
        .or_else(|| Some(prefix + selected?.trim()))
        .context("no workspace is selected")?;
    let token = setting(&config["token"]).or_else(|| token_for(&host));
    let token = token.with_context(|| format!("no token for {host} is found"))?;
    let [organization, workspace] = [organization, workspace].map(|name| url_encoded(&name));
    let url = format!("https://{host}/api/v2/organizations/{organization}/workspaces/{workspace}");
    let answer: Value = serde_json::from_slice(&http::get(&url, Some(&token))?)?;
    let attributes = &answer["data"]["attributes"];
    // Older servers have only `operations`.
    let by_operations =
        attributes["operations"].as_bool().map(|on| if on { "remote" } else { "local" });
    let mode = attributes["execution-mode"].as_str().or(by_operations);
    Ok(mode.context("the server does not say")?.to_owned())
}

/// The token that the engine would send to `host`, unless a credentials helper has it.
fn token_for(host: &str) -> Option<String> {
    let from_environment = std::env::vars_os().find_map(|(name, token)| {
        let named = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".");
        named.eq_ignore_ascii_case(host).then(|| token.into_string().ok()).flatten()
    });
    let home = PathBuf::from(variable("HOME").or_else(|| variable("APPDATA")).unwrap_or_default());
    let usual = [".terraformrc", ".tofurc", "terraform.rc", ".terraform.d/credentials.tfrc.json"];
    let files = variable("TF_CLI_CONFIG_FILE").map(PathBuf::from).into_iter();
    let mut files = files.chain(usual.map(|name| home.join(name)));
    from_environment
        .or_else(|| files.find_map(|path| token_in(&fs::read_to_string(path).ok()?, host)))
}

fn token_in(settings: &str, host: &str) -> Option<String> {
    if let Ok(json) = serde_json::from_str::<Value>(settings) {
        return json["credentials"][host]["token"].as_str().map(str::to_owned);
    }
    let body = hcl::parse(settings).body;
    let block = body.blocks_of("credentials").find(|block| block.name() == host)?;
    block.body.attribute("token")?.value.as_literal_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::token_in;

    #[test]
    fn a_token_is_taken_only_for_its_own_host() {
        let native = "credentials \"a.example\" {\n  token = \"t\"\n}\n";
        for settings in [native, r#"{"credentials": {"a.example": {"token": "t"}}}"#] {
            assert_eq!(token_in(settings, "a.example").as_deref(), Some("t"));
            assert_eq!(token_in(settings, "b.example"), None);
        }
    }
}
