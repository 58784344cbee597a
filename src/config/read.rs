//! From the YAML tree of tfripple.yaml to [`Config`]. docs/tfripple.schema.json mirrors it.

use std::collections::HashSet;

use super::document::{Document, Read, Section};
use super::{
    ApplySettings, Config, Globs, Labels, LockPlace, PlanSettings, RemovedPolicy, ReportSettings,
    Silence, Stage, UnitRule, Unreviewed, Written,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Engine, RepoPath};
use crate::yaml::Node;

const ENGINES: &[(&str, Engine)] =
    &[("terraform", Engine::Terraform), ("tofu", Engine::Tofu), ("opentofu", Engine::Tofu)];

const MAX_REDACTIONS: usize = 100;

/// A week.
const MAX_TIMEOUT_MINUTES: u64 = 10_080;

pub fn config(file: &Document, node: &Node) -> Read<Config> {
    // A later version may have other keys, so its number is the first thing to complain of.
    if let Some(version) = node.get("version").filter(|version| version.as_str() != Some("1")) {
        let message = format!("this tfripple reads version 1, not {}", version.describe());
        return Err(file.fault(version, message, "upgrade tfripple, or write `version: 1`"));
    }
    let keys = [
        "version", "root", "engine", "ignore", "locks", "removed", "units", "stages", "plan",
        "apply", "report", "silence",
    ];
    let top = file.section(node, "the file", &keys)?;
    let locks = [("module", LockPlace::Module), ("unit", LockPlace::Unit), ("any", LockPlace::Any)];
    let removed = [("report", RemovedPolicy::Report), ("destroy", RemovedPolicy::Destroy)];
    Ok(Config {
        root: directory(&top, "root")?.unwrap_or_default(),
        engine: top.choice("engine", ENGINES)?,
        ignore: globs(&top, "ignore")?,
        locks: top.choice("locks", &locks)?.unwrap_or_default(),
        removed: top.choice("removed", &removed)?.unwrap_or_default(),
        units: each(&top, "units", unit_rule)?,
        stages: stages(&top)?,
        plan: nested(&top, "plan", plan)?,
        apply: nested(&top, "apply", apply)?,
        report: nested(&top, "report", report)?,
        silence: each(&top, "silence", silence)?,
    })
}

fn unit_rule(file: &Document, node: &Node) -> Read<UnitRule> {
    let keys = [
        "match",
        "force",
        "exclude",
        "engine",
        "needs",
        "after",
        "cut",
        "watch",
        "workspaces",
        "var_files",
        "backend_config",
    ];
    let entry = file.section(node, "an entry of `units`", &keys)?;
    entry.require("match")?;
    let patterns = |key| globs(&entry, key).map(|globs| globs.patterns);
    let rule = UnitRule {
        matches: globs(&entry, "match")?,
        force: entry.flag("force")?.unwrap_or_default(),
        exclude: entry.flag("exclude")?.unwrap_or_default(),
        engine: entry.choice("engine", ENGINES)?,
        needs: patterns("needs")?,
        after: patterns("after")?,
        cut: patterns("cut")?,
        watch: patterns("watch")?,
        workspaces: workspaces(&entry)?,
        var_files: filled_texts(&entry, "var_files")?,
        backend_config: filled_texts(&entry, "backend_config")?,
    };
    if rule.force && rule.exclude {
        return Err(file.fault(node, "`force` and `exclude` contradict each other", "keep one"));
    }
    Ok(rule)
}

fn workspaces(entry: &Section) -> Read<Vec<String>> {
    let names = filled_texts(entry, "workspaces")?;
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "/\\:".contains(c);
    if let Some(odd) = names.iter().find(|name| name.text.contains(is_odd)) {
        let message = format!("`{}` cannot name a workspace", odd.text.escape_debug());
        return Err(fault(odd, message, "leave out spaces, slashes and colons"));
    }
    distinct(&names, "workspace")?;
    Ok(names.into_iter().map(|name| name.text).collect())
}

fn stages(top: &Section) -> Read<Vec<Stage>> {
    let (names, stages): (Vec<_>, _) = each(top, "stages", stage)?.into_iter().unzip();
    let lowered = |name: Written| Written { text: name.text.to_lowercase(), ..name };
    distinct(&names.into_iter().map(lowered).collect::<Vec<_>>(), "stage")?;
    Ok(stages)
}

fn stage(file: &Document, node: &Node) -> Read<(Written, Stage)> {
    let keys = ["name", "match", "apply", "environment"];
    let entry = file.section(node, "an entry of `stages`", &keys)?;
    let name = filled(file.written(entry.require("name")?, "name")?, "name")?;
    // It becomes part of job ids and artifact names.
    let is_plain = name.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_plain || name.text.eq_ignore_ascii_case("default") {
        let remedy = "use letters, digits, `-` and `_`, and a name other than `default`";
        return Err(fault(&name, format!("`{}` cannot name a stage", name.text), remedy));
    }
    entry.require("match")?;
    let stage = Stage {
        name: name.text.clone(),
        matches: globs(&entry, "match")?,
        explicit: entry.choice("apply", &[("auto", false), ("explicit", true)])?.unwrap_or(false),
        environment: filled_text(&entry, "environment")?,
    };
    Ok((name, stage))
}

fn plan(file: &Document, node: &Node) -> Read<PlanSettings> {
    let keys = ["skip_unaffected", "previews", "timeout_minutes", "args", "init_args", "policy"];
    let section = file.section(node, "`plan`", &keys)?;
    let defaults = PlanSettings::default();
    let expected = format!("a whole number from 1 to {MAX_TIMEOUT_MINUTES}");
    let timeout = section.typed("timeout_minutes", &expected, |node| {
        u64::try_from(node.as_integer()?).ok().filter(|n| (1..=MAX_TIMEOUT_MINUTES).contains(n))
    })?;
    Ok(PlanSettings {
        skip_unaffected: section.flag("skip_unaffected")?.unwrap_or(defaults.skip_unaffected),
        previews: section.flag("previews")?.unwrap_or(defaults.previews),
        timeout_minutes: timeout.unwrap_or(defaults.timeout_minutes),
        args: strings(section.texts("args")?),
        init_args: strings(section.texts("init_args")?),
        policy: strings(section.texts("policy")?),
    })
}

fn apply(file: &Document, node: &Node) -> Read<ApplySettings> {
    let section = file.section(node, "`apply`", &["unreviewed", "volatile"])?;
    let choices = [
        ("hold", Unreviewed::Hold),
        ("non-destructive", Unreviewed::NonDestructive),
        ("allow", Unreviewed::Allow),
    ];
    Ok(ApplySettings {
        unreviewed: section.choice("unreviewed", &choices)?.unwrap_or_default(),
        volatile: strings(filled_texts(&section, "volatile")?),
    })
}

fn report(file: &Document, node: &Node) -> Read<ReportSettings> {
    let keys = ["key", "redact", "addresses_only", "show_foreign_state", "templates", "labels"];
    let section = file.section(node, "`report`", &keys)?;
    let redact = section.texts("redact")?;
    if let Some(extra) = redact.get(MAX_REDACTIONS) {
        let message = format!("`redact` holds more than {MAX_REDACTIONS} expressions");
        return Err(fault(extra, message, "join some of them with `|`"));
    }
    for pattern in &redact {
        regex::Regex::new(&pattern.text).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let remedy = "correct it; the syntax is that of Rust's regex crate";
            fault(pattern, format!("invalid regular expression: {cause}"), remedy)
        })?;
    }
    Ok(ReportSettings {
        key: filled_text(&section, "key")?,
        redact: strings(redact),
        addresses_only: section.flag("addresses_only")?.unwrap_or_default(),
        show_foreign_state: section.flag("show_foreign_state")?.unwrap_or_default(),
        templates: directory(&section, "templates")?,
        labels: nested(&section, "labels", labels)?,
    })
}

fn labels(file: &Document, node: &Node) -> Read<Labels> {
    let section = file.section(node, "`labels`", &["destroy", "change", "fail"])?;
    Ok(Labels {
        destroy: filled_text(&section, "destroy")?,
        change: filled_text(&section, "change")?,
        fail: filled_text(&section, "fail")?,
    })
}

fn silence(file: &Document, node: &Node) -> Read<Silence> {
    let codes: Vec<_> = Code::ALL.iter().map(|code| (code.name(), *code)).collect();
    if !node.is_map() {
        return Ok(Silence { code: file.choice(node, "silence", &codes)?, matches: None });
    }
    let entry = file.section(node, "an entry of `silence`", &["code", "match"])?;
    Ok(Silence {
        code: file.choice(entry.require("code")?, "code", &codes)?,
        matches: node.get("match").map(|_| globs(&entry, "match")).transpose()?,
    })
}

type Reader<T> = fn(&Document, &Node) -> Read<T>;

fn each<T>(section: &Section, key: &str, read: Reader<T>) -> Read<Vec<T>> {
    section.items(key).iter().map(|node| read(section.document, node)).collect()
}

fn nested<T: Default>(section: &Section, key: &str, read: Reader<T>) -> Read<T> {
    section.node.get(key).map_or_else(|| Ok(T::default()), |node| read(section.document, node))
}

fn globs(section: &Section, key: &str) -> Read<Globs> {
    Globs::new(filled_texts(section, key)?)
}

fn directory(section: &Section, key: &str) -> Read<Option<RepoPath>> {
    let inside = |written: Written| {
        RepoPath::new(&written.text).ok_or_else(|| {
            let message = format!("`{}` is outside the repository", written.text);
            fault(&written, message, "give a path from the repository's root")
        })
    };
    section.text(key)?.map(inside).transpose()
}

/// Refuses an empty text, and one that would not stay on a line.
fn filled(written: Written, key: &str) -> Read<Written> {
    if written.text.trim().is_empty() || written.text.contains(char::is_control) {
        let message = format!("`{key}` holds an empty text, a line break or a control character");
        return Err(fault(&written, message, "give it one line of text, or leave it out"));
    }
    Ok(written)
}

fn filled_text(section: &Section, key: &str) -> Read<Option<String>> {
    section.text(key)?.map(|written| Ok(filled(written, key)?.text)).transpose()
}

fn filled_texts(section: &Section, key: &str) -> Read<Vec<Written>> {
    section.texts(key)?.into_iter().map(|written| filled(written, key)).collect()
}

fn strings(texts: Vec<Written>) -> Vec<String> {
    texts.into_iter().map(|written| written.text).collect()
}

fn distinct(names: &[Written], what: &str) -> Read<()> {
    let mut seen = HashSet::new();
    names.iter().find(|name| !seen.insert(&name.text)).map_or(Ok(()), |name| {
        Err(fault(name, format!("the {what} `{}` is given twice", name.text), "keep one"))
    })
}

fn fault(written: &Written, message: String, remedy: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(Code::InvalidConfig, message).at(&written.at).remedy(remedy))
}
