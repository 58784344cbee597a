//! SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use crate::diagnostic::{Code, Diagnostic, some_of};
use crate::model::RepoPath;
use crate::text::url_encoded;

pub fn sarif(findings: &[Diagnostic]) -> Value {
    let rule =
        |code: &Code| json!({"id": code.name(), "shortDescription": {"text": code.summary()}});
    let driver = json!({
        "name": "tfripple",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Code::ALL.iter().map(rule).collect::<Value>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": findings.iter().map(result).collect::<Value>()}],
    })
}

fn result(finding: &Diagnostic) -> Value {
    let mut text = finding.message.clone();
    if !finding.units.is_empty() {
        text += &format!("\nUnits: {}", some_of(&finding.units));
    }
    text.extend(finding.remedy.iter().map(|remedy| format!("\nRemedy: {remedy}")));
    // Code scanning refuses a result with no location.
    let path = finding.path.clone().unwrap_or_default();
    json!({
        "ruleId": finding.code.name(),
        "level": finding.severity.name(),
        // Square brackets would make a link.
        "message": {"text": text.replace('[', "\\[").replace(']', "\\]")},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&path), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": finding.line.unwrap_or(1)},
        }}],
        "properties": {"units": finding.units},
    })
}

fn uri(path: &RepoPath) -> String {
    path.to_string().split('/').map(url_encoded).collect::<Vec<_>>().join("/")
}
