//! The shell commands that do what `exec` does.

use std::path::Path;

use anyhow::{Context, Result};

use super::{arguments, programs, setup, terragrunt};
use crate::app::ports::RunPhase;
use crate::model::{Engine, Unit, Wrapper};

/// The commands for `words` in `unit`, for the repository at `root`. Nothing is run or installed.
pub fn script(unit: &Unit, root: &Path, init_args: &[String], words: &[String]) -> Result<String> {
    let join = |words: &[String]| {
        shlex::try_join(words.iter().map(String::as_str)).context("an argument holds a NUL")
    };
    let assign = |name: &str, value: &str| anyhow::Ok(format!("{name}={}", join(&[value.into()])?));
    let in_dir = |dir: &Path| join(&["cd".into(), dir.display().to_string()]);
    let mut lines = Vec::new();
    if let Some(stack) = &unit.stack {
        lines.extend([in_dir(&stack.on_disk(root))?, "terragrunt stack generate".into()]);
    }
    lines.push(in_dir(&unit.dir.on_disk(root))?);
    for (name, value) in &unit.env {
        lines.push(format!("export {}", assign(name, value)?));
    }
    if let Some((name, args)) = unit.setup.split_first() {
        let in_repository = Some(root.join(name)).filter(|path| path.is_file());
        let program = in_repository.map_or_else(|| name.clone(), |path| path.display().to_string());
        let told = setup::variables(unit, RunPhase::Exec, root);
        let told =
            told.iter().map(|(name, value)| assign(name, value)).collect::<Result<Vec<_>>>()?;
        let file = setup::FILE_VARIABLE;
        lines.extend([
            format!("export {file}=\"$(mktemp)\""),
            format!("{} {}", told.join(" "), join(&[&[program], args].concat())?),
            format!("while IFS= read -r line || [ -n \"$line\" ]; do [ -z \"$line\" ] || export \"$line\"; done < \"${file}\""),
            format!("rm \"${file}\""),
        ]);
    }
    if let Some(workspace) = &unit.workspace {
        lines.push(format!("export {}", assign("TF_WORKSPACE", workspace)?));
    }
    let engine = programs::engine_on_path(unit).unwrap_or(Engine::Terraform);
    let start = match unit.wrapper {
        Wrapper::None => engine.name().to_owned(),
        // Naming the engine would override the user's own `terraform_binary`.
        Wrapper::Terragrunt => {
            match (terragrunt::is_pinned_before_run(unit), &unit.terragrunt.binary) {
                (false, None) => format!("terragrunt run --tf-path {} --", engine.name()),
                (false, Some(_)) => "terragrunt run --".to_owned(),
                (true, None) => format!("TERRAGRUNT_TFPATH={} terragrunt", engine.name()),
                (true, Some(_)) => "terragrunt".to_owned(),
            }
        }
    };
    let init_args = [&arguments::for_init(unit, root), init_args].concat();
    if words.first().is_some_and(|name| name == "init") {
        lines.push(format!("{start} {}", join(&[words, &init_args].concat())?));
    } else {
        let words = arguments::with_variables(words, engine, arguments::variables(unit, root));
        lines.push(format!("{start} {}", join(&[&["init".into()], &init_args[..]].concat())?));
        lines.push(format!("{start} {}", join(&words)?));
    }
    Ok(lines.join("\n") + "\n")
}
