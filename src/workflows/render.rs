//! Fills the templates of `templates/workflows`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::document::Document;
use super::{File, Settings, Workflow};
use crate::config::{Config, JobRule, Stage};

const TEMPLATES: [(&str, &str); 6] = [
    ("parts", include_str!("../../templates/workflows/parts.yml.j2")),
    ("plan", include_str!("../../templates/workflows/plan.yml.j2")),
    ("apply", include_str!("../../templates/workflows/apply.yml.j2")),
    ("stage", include_str!("../../templates/workflows/stage.yml.j2")),
    ("drift", include_str!("../../templates/workflows/drift.yml.j2")),
    ("command", include_str!("../../templates/workflows/command.yml.j2")),
];

/// Each job uploads an artifact and downloads the earlier ones, so more would mostly add traffic.
const MAX_JOBS: usize = 64;

pub fn render(
    file: File,
    settings: &Settings,
    config: &Config,
    own_steps: &BTreeMap<&str, &str>,
) -> Result<String> {
    let default = Stage { name: "default".into(), ..Stage::default() };
    let stages: Vec<_> =
        [&default].into_iter().chain(&config.stages).map(stage).collect::<Result<_>>()?;
    let runs_on: Vec<_> =
        settings.runs_on.iter().map(|label| scalar(label)).collect::<Result<_>>()?;
    let runs_on = match &runs_on[..] {
        [label] => label.clone(),
        labels => format!("[{}]", labels.join(", ")),
    };
    let jobs = || config.units.iter().map(|rule| &rule.job);
    ensure!(
        !settings.single_job || jobs().all(|job| *job == JobRule::default()),
        "tfripple.yaml has `job` settings, which one job for all units cannot follow; \
         run `tfripple init --matrix`, or log in with `setup` instead"
    );
    let has_commands = settings.workflows.contains(&Workflow::Command);
    if has_commands {
        ensure!(
            settings.workflows.contains(&Workflow::Apply),
            "the command workflow calls the apply workflow's jobs; add `apply` to --workflows"
        );
        ensure!(
            !settings.single_job,
            "comment commands take the multi-job form, in which no engine can write the ledger; \
             run `tfripple init --matrix --workflows command`"
        );
    }
    let has_runners = jobs().any(|job| job.runs_on.is_some());
    // The version is the user's own choice, and `init` advises a pin.
    let excuse = if settings.action.is_pinned() { "" } else { " # zizmor: ignore[unpinned-uses]" };
    let context = json!({
        "action": format!("{}{excuse}", settings.action),
        "before_merge": has_commands && config.apply.before_merge,
        "branch": scalar(&settings.branch)?,
        "branch_pattern": scalar(&literal_pattern(&settings.branch))?,
        "has_commands": has_commands,
        "has_plan_environments": jobs().any(|job| job.plan_environment.is_some()),
        "max_jobs": MAX_JOBS.to_string(),
        "pack": settings.pack.map(|size| size.to_string()),
        "runs_on": runs_on,
        "unit_runs_on": if has_runners { runs_on_of_entry(&settings.runs_on) } else { runs_on.clone() },
        "schedule": scalar(&settings.schedule)?,
        "secrets": secrets(own_steps.get("apply").unwrap_or(&"")),
        "single_job": settings.single_job,
        "stages": stages,
        "waves": (0..settings.max_waves).map(|wave| format!("wave-{wave}")).collect::<Vec<_>>(),
    });
    let generated = fill(file.name(), &context).map_err(|error| anyhow!("{error:#}"))?;
    Ok(Document::write(&generated, settings, own_steps)?)
}

fn fill(name: &str, context: &Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build()?);
    for (name, source) in TEMPLATES {
        // GitHub's expressions open as ours do, after a dollar sign.
        environment.add_template_owned(name, source.replace("${{", "{{ '${{' }}"))?;
    }
    environment.get_template(name)?.render(minijinja::value::Serde(context))
}

fn stage(stage: &Stage) -> Result<Value> {
    Ok(json!({
        "name": stage.name,
        "quoted": scalar(&stage.name)?,
        "job": format!("stage-{}", stage.name),
        "explicit": stage.explicit,
        "environment": stage.environment.as_deref().map(scalar).transpose()?,
    }))
}

/// `text` as a YAML string that GitHub takes literally.
fn scalar(text: &str) -> Result<String> {
    let is_control = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    ensure!(
        !text.contains("${{") && !text.contains(is_control),
        "{text:?} cannot stand in a workflow: it holds an expression or a control character"
    );
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    let keywords = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = is_word && !keywords.contains(&text.to_ascii_lowercase().as_str());
    Ok(if is_plain { text.to_owned() } else { Value::from(text).to_string() })
}

/// The labels of a matrix entry, or else `labels`, as a YAML string that holds one expression.
fn runs_on_of_entry(labels: &[String]) -> String {
    let literal = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let default = match labels {
        [label] => literal(label),
        _ => format!("fromJSON({})", literal(&Value::from(labels).to_string())),
    };
    let expression = format!("${{{{ matrix.runs_on || {default} }}}}");
    let is_plain = !expression.contains(": ") && !expression.contains(" #");
    if is_plain { expression } else { Value::from(expression).to_string() }
}

/// `branches:` takes patterns, and git allows two of their operators in a name.
fn literal_pattern(branch: &str) -> String {
    branch.replace('+', "\\+").replace('!', "\\!")
}

/// The secrets that `steps` use. A called workflow sees only those that are passed to it.
fn secrets(steps: &str) -> BTreeSet<String> {
    let expressions = steps.split("${{").skip(1).filter_map(|rest| rest.split("}}").next());
    let name = |rest: &str| {
        let rest = rest.strip_prefix('.').or_else(|| rest.strip_prefix("['"))?;
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .map(str::to_ascii_uppercase)
    };
    let names =
        expressions.flat_map(|expression| expression.split("secrets").skip(1)).filter_map(name);
    names.filter(|name| !name.is_empty()).collect()
}
