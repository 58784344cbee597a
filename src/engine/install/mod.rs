//! Installs the versions of terraform, tofu and Terragrunt that a unit asks for.
//!
//! Nothing is installed unless `TFRIPPLE_INSTALL_DIR` names a directory, as the action does.

mod release;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::model::version::{order, satisfies};
use crate::model::{Unit, VersionPin};
use release::Publisher;

/// The program to run for `unit`: `on_path` if its version suits, or else one that is installed.
pub fn choose(program: &str, unit: &Unit, on_path: Option<PathBuf>) -> Result<Option<PathBuf>> {
    /// Holding the lock also keeps two units from downloading the same release.
    static CHOSEN: Mutex<BTreeMap<(String, String), PathBuf>> = Mutex::new(BTreeMap::new());

    let Some(store) = std::env::var_os("TFRIPPLE_INSTALL_DIR").filter(|dir| !dir.is_empty()) else {
        return Ok(on_path);
    };
    let pins = pins(program, unit);
    let wanted = pins.iter().map(|pin| pin.version.trim()).collect::<Vec<_>>().join(", ");
    let key = (program.to_owned(), wanted.clone());
    let mut chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(path) = chosen.get(&key) {
        return Ok(Some(path.clone()));
    }
    let suits = |path: &PathBuf| {
        wanted.is_empty() || version_of(path).is_some_and(|it| allows(&wanted, &it))
    };
    let path = match on_path.filter(suits) {
        Some(path) => path,
        None => install(&Publisher::of(program), &wanted, &std::path::absolute(store)?).with_context(|| {
            let asked = pins.first().map(|pin| format!(" {wanted} ({})", pin.at)).unwrap_or_default();
            format!("{} needs {program}{asked}, which cannot be installed; put it on PATH in an earlier step", unit.id)
        })?,
    };
    Ok(Some(chosen.entry(key).or_insert(path).clone()))
}

/// A version file decides. Where there is none, every `required_version` has a say.
fn pins<'a>(program: &str, unit: &'a Unit) -> Vec<&'a VersionPin> {
    // Version managers also take words such as `latest`, which leave the choice open.
    let is_version = |pin: &&VersionPin| {
        pin.version
            .trim_start_matches(|c| "<>=!~v ".contains(c))
            .starts_with(|c: char| c.is_ascii_digit())
    };
    if program == "terragrunt" {
        return unit.terragrunt_version.iter().filter(is_version).collect();
    }
    match unit.engine_version.as_ref().filter(is_version) {
        Some(pin) => vec![pin],
        None => unit.required_versions.iter().filter(is_version).collect(),
    }
}

fn allows(wanted: &str, version: &str) -> bool {
    // A bare `1.9` stands for any 1.9.x in version files.
    let is_series = wanted.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && version.starts_with(&format!("{wanted}."));
    wanted.is_empty() || is_series || satisfies(version, wanted) == Some(true)
}

/// What `program --version` prints. It is asked once.
pub fn version_text(program: &Path) -> Option<String> {
    static ASKED: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());

    let ask = || {
        let mut command = super::process::command(program);
        command.arg("--version").env("CHECKPOINT_DISABLE", "1").stdin(Stdio::null());
        Some(String::from_utf8_lossy(&command.output().ok()?.stdout).into_owned())
    };
    let mut asked = ASKED.lock().unwrap_or_else(PoisonError::into_inner);
    asked.entry(program.to_owned()).or_insert_with(ask).clone()
}

fn version_of(program: &Path) -> Option<String> {
    let text = version_text(program)?;
    let mut words =
        text.lines().next()?.split_whitespace().map(|word| word.trim_start_matches('v'));
    words.find(|word| is_exact(word)).map(str::to_owned)
}

/// Such as `1.9.8` or `1.10.0-rc1`. It is safe in a path and in a URL.
fn is_exact(version: &str) -> bool {
    let numbers: Vec<_> = version.split('-').next().unwrap_or_default().split('.').collect();
    numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u32>().is_ok())
        && version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
}

fn install(publisher: &Publisher, wanted: &str, store: &Path) -> Result<PathBuf> {
    let fetch = |version: &str| {
        let path = store.join(publisher.program).join(version).join(publisher.file_name());
        if !path.exists() {
            publisher.download(version, &path)?;
        }
        anyhow::Ok(path)
    };
    let exact = wanted.trim_start_matches(['=', ' ', 'v']);
    if is_exact(exact) {
        return fetch(exact);
    }
    let mut releases = publisher.versions()?;
    releases.retain(|it| is_exact(it) && !it.contains('-') && allows(wanted, it));
    releases.sort_by(|a, b| order(a, b));
    let newest = releases.pop().context("no release has such a version")?;
    match (fetch(&newest), releases.pop()) {
        // A release is tagged some time before its files are there.
        (Err(error), Some(previous)) if error.to_string().contains("404 Not Found") => {
            fetch(&previous)
        }
        (fetched, _) => fetched,
    }
}
