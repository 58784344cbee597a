//! A unit's `setup` program: how it is started, and the variables that it hands to the engine.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::app::ports::RunPhase;
use crate::model::Unit;

/// Names the file to which the program writes `NAME=VALUE` lines.
pub const FILE_VARIABLE: &str = "TFRIPPLE_ENV";

/// The program at `name` from the top of the repository, or else on `PATH`.
pub fn program(name: &str, root: &Path) -> Result<PathBuf> {
    let in_repository = root.join(name);
    if in_repository.is_file() {
        if cfg!(unix) {
            ensure_runnable(name, &in_repository)?;
        }
        return Ok(in_repository);
    }
    let on_path = which::which(name).ok().filter(|_| !name.contains('/'));
    on_path.and_then(|path| std::path::absolute(path).ok()).with_context(|| {
        format!(
            "the setup program `{name}` is neither in the repository nor on PATH: give its path \
             from the top, and each argument as an item of its own"
        )
    })
}

/// The system's own errors for these two faults name no cause: for the second it says "No such file".
fn ensure_runnable(name: &str, path: &Path) -> Result<()> {
    if which::which(path).is_err() {
        bail!(
            "the setup program `{name}` is not executable: run `git add --chmod=+x` and `chmod +x` on it"
        );
    }
    let mut start = Vec::new();
    fs_err::File::open(path)?.take(256).read_to_end(&mut start)?;
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if first_line.starts_with(b"#!") && first_line.ends_with(b"\r") {
        bail!("the setup program `{name}` has Windows line ends: save it with LF");
    }
    Ok(())
}

/// What the program is told, besides [`FILE_VARIABLE`] and the unit's `env`.
pub fn variables(unit: &Unit, phase: RunPhase, root: &Path) -> [(&'static str, String); 6] {
    let phase = match phase {
        RunPhase::Plan => "plan",
        RunPhase::Apply => "apply",
        RunPhase::Exec => "exec",
    };
    [
        ("TFRIPPLE_UNIT", unit.id.to_string()),
        ("TFRIPPLE_VARIANT", unit.variant.clone().unwrap_or_default()),
        ("TFRIPPLE_WORKSPACE", unit.workspace.clone().unwrap_or_default()),
        ("TFRIPPLE_STAGE", unit.stage.clone().unwrap_or_default()),
        ("TFRIPPLE_PHASE", phase.to_owned()),
        ("TFRIPPLE_ROOT", root.display().to_string()),
    ]
}

/// Each value in the file's `text`, and the whole of a line that is no `NAME=VALUE`.
/// Of a line written for a shell, such as `export A="b"`, the bare `b` counts too.
pub fn secrets(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    for line in text.lines() {
        let value = assignment(line).map_or(line, |(_, value)| value);
        let after_name = line.split_once('=').map_or(line, |(_, rest)| rest);
        let bare = after_name.trim().trim_matches(['"', '\'']);
        secrets.push(value.to_owned());
        if bare != value {
            secrets.push(bare.to_owned());
        }
    }
    secrets.retain(|secret| !secret.trim().is_empty());
    secrets
}

/// The variables in the file's `text`. An error never quotes a value.
pub fn read_variables(text: &str, unit: &Unit) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let Some((name, value)) = assignment(line) else {
            bail!(
                "line {number} of what setup wrote to ${FILE_VARIABLE} is not NAME=VALUE: write \
                 one variable on each line, with no `export`; pass a longer value in a file"
            );
        };
        if name == "TF_WORKSPACE" {
            bail!("setup sets {name}, which detection cannot see: use the key `workspace`");
        }
        if name == "TF_DATA_DIR" {
            bail!(
                "setup sets {name}: leave it out, since each unit has a data directory of its own"
            );
        }
        if unit.env.get(name).is_some_and(|declared| declared != value) {
            bail!("setup changes {name}, which detection took from `env`: set it in one place");
        }
        variables.insert(name.to_owned(), value.to_owned());
    }
    Ok(variables)
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    line.split_once('=').filter(|(name, value)| is_name(name) && !value.contains('\0'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::RepoPath;

    #[test]
    fn a_bad_line_is_refused_by_its_number_and_still_counts_as_a_secret() {
        let mut unit = Unit::new(RepoPath::root(), None);
        unit.env.insert("TIER".into(), "dev".into());
        let read = read_variables("A=b=c\r\n\nTIER=dev\nEMPTY=\n", &unit).unwrap();
        assert_eq!(read.into_values().collect::<Vec<_>>(), ["b=c", "", "dev"]);
        for (text, says) in [
            ("A=1\nexport B=hunter2", "line 2"),
            ("TIER=hunter2", "took from `env`"),
            ("TF_WORKSPACE=hunter2", "`workspace`"),
        ] {
            let error = read_variables(text, &unit).unwrap_err().to_string();
            assert!(error.contains(says) && !error.contains("hunter2"), "{error}");
        }
        assert_eq!(secrets("A=one\n-----KEY-----\n"), ["one", "-----KEY-----"]);
    }

    #[test]
    fn a_value_that_is_written_for_a_shell_is_also_a_secret_when_bare() {
        for line in ["A=\"hunter2\"", "A='hunter2' ", "export A=hunter2", "A = \"hunter2\""] {
            assert!(secrets(line).contains(&"hunter2".to_owned()), "{line}");
        }
    }
}
