//! Installs the versions of terraform, tofu and Terragrunt that a unit asks for.
//!
//! Nothing is installed unless `TFRIPPLE_INSTALL_DIR` names a directory, as the action does.

mod release;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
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

fn version_of(program: &Path) -> Option<String> {
    let mut command = Command::new(program);
    let output = command
        .arg("--version")
        .env("CHECKPOINT_DISABLE", "1")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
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
    let version = match wanted.trim_start_matches(['=', ' ', 'v']) {
        exact if is_exact(exact) => exact.to_owned(),
        _ => {
            let releases =
                publisher.versions()?.into_iter().filter(|it| is_exact(it) && !it.contains('-'));
            releases
                .filter(|it| allows(wanted, it))
                .max_by(|a, b| order(a, b))
                .context("no release has such a version")?
        }
    };
    let path = store.join(publisher.program).join(&version).join(publisher.file_name());
    if !path.exists() {
        publisher.download(&version, &path)?;
    }
    Ok(path)
}
