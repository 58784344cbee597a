//! Runs the engine's `plan`, and writes the plan's JSON.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use fs_err::{self as fs, File};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::call::{Call, pass_on_stream};
use super::code;
use super::flags::locking;
use crate::engine::arguments;
use crate::engine::job::JobFile;
use crate::model::Engine;
use crate::plan::unchanged_json;
use crate::system::{self, files::write_whole};

/// `adjust` may move the engine to another directory. `variables` are the plan's `-var` flags.
pub fn plan_and_show(
    call: &Call,
    variables: &[String],
    adjust: impl Fn(&mut Command),
) -> Result<u8> {
    let flags = call.all_flags();
    let mut plan = call.engine(&call.args);
    let asks_for_lock = arguments::values(&flags, "-lock").last() == Some("true");
    if call.job.preview.is_none() && (!call.job.is_read_only || asks_for_lock) {
        plan.args(locking(&flags));
    } else {
        plan.arg("-lock=false");
    }
    adjust(&mut plan);
    let mut says_no_changes = false;
    let code = call.run_and(plan.arg("-detailed-exitcode").stdout(Stdio::piped()), |engine| {
        says_no_changes = engine.stdout.take().is_some_and(pass_on_and_find_no_changes);
    })?;
    // A wrapper may turn the code for changes into 0, so the text must agree.
    let is_unchanged = code == 0 && says_no_changes;
    let code = if code == 2 { 0 } else { code };
    let (plan_file, json) = (call.job.path(JobFile::Plan), call.job.path(JobFile::PlanJson));
    if !plan_file.exists() {
        return Ok(code);
    }
    copy_for_hooks(call, &flags, &plan_file)?;
    if let Some(stored) = state_in(&plan_file, "tfstate-prev") {
        fs::write(call.job.path(JobFile::StoredState), &stored)?;
        if code == 0 {
            remember_outputs(call, &stored)?;
        }
        if is_unchanged
            && may_do_without_show(call, &flags)
            && let Some(refreshed) = state_in(&plan_file, "tfstate")
            && let Some(text) = unchanged_json(&stored, &refreshed)
        {
            fs::write(json, text)?;
            return Ok(0);
        }
    }

    // Even a failed plan tells which values are secret.
    let show = |variables: &[String]| {
        let mut show = call.engine(&["show", "-json"]);
        adjust(&mut show);
        call.capture(show.args(variables).arg(&plan_file).stdout(File::create(&json)?.into_file()))
    };
    let mut needs_variables = is_encrypted(call);
    let mut shown = show(if needs_variables { variables } else { &[] })?;
    // A module's source or the backend may use a variable. Older engines take none here.
    if !shown.status.success() && !needs_variables && !variables.is_empty() {
        let again = show(variables)?;
        if again.status.success() {
            (shown, needs_variables) = (again, true);
        }
    }
    if needs_variables {
        File::create(call.job.path(JobFile::EarlyVariables))?;
    }
    if !shown.status.success() {
        fs::remove_file(json)?;
        if code == 0 {
            return call.pass_on(&shown);
        }
    }
    Ok(code)
}

/// Repeats what the engine prints, and says whether that has its line for no changes.
fn pass_on_and_find_no_changes(printed: impl Read) -> bool {
    const LINE: &str = "No changes. Your infrastructure matches the configuration.";
    let (mut recent, mut is_found) = (Vec::new(), false);
    pass_on_stream(printed, |chunk| {
        recent.drain(..recent.len().saturating_sub(LINE.len()));
        recent.extend_from_slice(chunk);
        is_found |= String::from_utf8_lossy(&recent).contains(LINE);
    });
    is_found
}

/// OpenTofu's encrypted plan is no archive, and keeps its states to itself.
pub fn state_in(plan_file: &Path, name: &str) -> Option<Vec<u8>> {
    let mut archive = zip::ZipArchive::new(File::open(plan_file).ok()?).ok()?;
    let mut state = Vec::new();
    archive.by_name(name).ok()?.read_to_end(&mut state).ok().map(|_| state)
}

/// Spares the unit's readers an `init` and an `output -json`, whose answer is in the `stored` state.
fn remember_outputs(call: &Call, stored: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct State {
        outputs: BTreeMap<String, Map<String, Value>>,
    }
    let Ok(State { mut outputs }) = serde_json::from_slice(stored) else { return Ok(()) };
    for output in outputs.values_mut() {
        output.entry("sensitive").or_insert(false.into());
    }
    write_whole(&call.job.cached_outputs(&call.job.own), &serde_json::to_vec(&outputs)?, None)
}

/// Only the real JSON tells of a partial plan, of a stand-in that went astray, and of the secret
/// behind a `nonsensitive`.
fn may_do_without_show(call: &Call, flags: &[String]) -> bool {
    let is_partial = |flag: &String| {
        ["-target", "-exclude", "-destroy", "-refresh-only"].iter().any(|it| flag.starts_with(it))
    };
    let unmarks = || {
        let modules = code::read_modules(&call.dir, &code::module_records(call)).1;
        modules.iter().flat_map(|it| it.files.values()).any(|text| text.contains("nonsensitive"))
    };
    !call.job.has_policy
        && call.job.preview.is_none()
        && !flags.iter().any(is_partial)
        && !unmarks()
}

/// Whether OpenTofu's encryption is set up with variables. It might not fail without them, but
/// take a default for the key.
fn is_encrypted(call: &Call) -> bool {
    let is_set_up = |text: &String| text.contains("key_provider") && text.contains("var.");
    call.job.engine == Engine::Tofu
        && (system::variable("TF_ENCRYPTION").iter().any(is_set_up)
            || code::read_code(&call.dir).values().any(is_set_up))
}

/// Our `-out` comes last and wins, but a hook may look for the file that the user's own names.
fn copy_for_hooks(call: &Call, flags: &[String], plan_file: &Path) -> Result<()> {
    let named = arguments::values(flags, "-out").map(|path| call.dir.join(path));
    let Some(copy) = named.filter(|path| path != plan_file).last() else { return Ok(()) };
    // Units that run at once may name one path, and only the first finds the user's own file there.
    let original = call.job.replaced_file(&copy);
    let seen = File::options().create(true).append(true).open(original.with_extension("seen"))?;
    seen.file().lock()?;
    if seen.metadata()?.len() == 0 {
        if copy.is_file() {
            fs::copy(&copy, original)?;
        }
        seen.set_len(1)?;
    }
    fs::write(call.job.path(JobFile::PlanCopy), copy.as_os_str().as_encoded_bytes())?;
    fs::copy(plan_file, copy)?;
    Ok(())
}
