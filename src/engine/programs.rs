//! Finds the programs that a unit needs.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::install;
use crate::model::{Binary, Engine, Unit, Wrapper};
use crate::system::variable;

/// The engine that `PATH` offers to a plain root.
pub fn installed_engine() -> Option<Engine> {
    [Engine::Terraform, Engine::Tofu].into_iter().find(|engine| on_path(engine.name()).is_some())
}

/// The unit's engine and its program, for the repository at `root`. Where the repository does not
/// say, the choice is the one that the unit would get without tfripple.
pub fn engine_for(unit: &Unit, root: &Path) -> Result<(Engine, PathBuf)> {
    let under_terragrunt = unit.wrapper == Wrapper::Terragrunt;
    let chosen = under_terragrunt.then(|| chosen_for_terragrunt(unit)).flatten();
    if let Some(chosen) = chosen.filter(|(engine, _)| unit.engine.is_none_or(|e| e == *engine)) {
        return Ok(chosen);
    }
    if let Some(program) = own_binary(unit, root)? {
        return Ok((engine_behind(&program, unit), program));
    }
    let candidates = candidates(unit);
    let found = candidates.iter().find_map(|engine| Some((*engine, on_path(engine.name())?)));
    let engine = found.as_ref().map_or(candidates[0], |(engine, _)| *engine);
    let program = match found {
        None if !unit.asks_for_an_engine() => None,
        found => install::choose(engine.name(), unit, found.map(|(_, program)| program))?,
    };
    program.map(|program| (engine, program)).with_context(|| match unit.engine {
        Some(engine) => format!(
            "{} needs {}, which is not on PATH: install it, or set `engine` in tfripple.yaml",
            unit.id,
            engine.name()
        ),
        None => format!(
            "neither terraform nor tofu is on PATH, and nothing says which of them {} uses: set \
             `engine` in tfripple.yaml, or install one",
            unit.id
        ),
    })
}

/// The unit's engine, if the repository names one or one is installed.
pub fn engine_on_path(unit: &Unit) -> Option<Engine> {
    unit.engine.or_else(|| candidates(unit).into_iter().find(|it| on_path(it.name()).is_some()))
}

fn candidates(unit: &Unit) -> Vec<Engine> {
    match unit.engine {
        Some(engine) => vec![engine],
        None if unit.wrapper == Wrapper::Terragrunt => vec![Engine::Tofu, Engine::Terraform],
        None => vec![Engine::Terraform, Engine::Tofu],
    }
}

pub fn terragrunt_for(unit: &Unit) -> Result<PathBuf> {
    install::choose("terragrunt", unit, on_path("terragrunt"))?
        .with_context(|| format!("{} needs terragrunt, which is not on PATH: install it", unit.id))
}

/// The program that the environment gives Terragrunt. It wins over `terraform_binary`.
fn chosen_for_terragrunt(unit: &Unit) -> Option<(Engine, PathBuf)> {
    let given = |name: &str| unit.env.get(name).cloned().or_else(|| variable(name));
    let name = ["TG_TF_PATH", "TERRAGRUNT_TFPATH"].into_iter().find_map(given)?;
    let program = on_path(&name).or_else(|| std::path::absolute(&name).ok())?;
    Some((engine_behind(&program, unit), program))
}

/// The wrapper or other program that `terraform_binary` names.
fn own_binary(unit: &Unit, root: &Path) -> Result<Option<PathBuf>> {
    let (name, found) = match &unit.terragrunt.binary {
        None | Some(Binary::Computed) => return Ok(None),
        Some(Binary::InRepository(path)) => (path.to_string(), Some(path.on_disk(root))),
        Some(Binary::Named(name)) if name.contains('/') => {
            // A relative path starts in Terragrunt's cache, which has the unit's and the module's files.
            let in_unit = unit.dir.on_disk(root).join(name);
            (name.clone(), Some(if in_unit.exists() { in_unit } else { name.into() }))
        }
        Some(Binary::Named(name)) => (name.clone(), on_path(name)),
    };
    let missing = || format!("the `terraform_binary` of {}, `{name}`, is not on PATH", unit.id);
    found.with_context(missing).map(Some)
}

/// The engine that `program` is, or runs.
fn engine_behind(program: &Path, unit: &Unit) -> Engine {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let by_name = [Engine::Tofu, Engine::Terraform].into_iter().find(|it| name.contains(it.name()));
    by_name.or(unit.engine).unwrap_or_else(|| {
        let is_tofu = install::version_text(program).is_some_and(|text| text.contains("OpenTofu"));
        if is_tofu { Engine::Tofu } else { Engine::Terraform }
    })
}

/// The setup actions put a wrapper on `PATH`, with the real program beside it as `NAME-bin`. The
/// wrapper dies at an interrupt, and so leaves the state locked.
fn on_path(name: &str) -> Option<PathBuf> {
    let found = std::path::absolute(which::which(name).ok()?).ok()?;
    let real = found.with_file_name(format!("{}-bin{EXE_SUFFIX}", found.file_stem()?.display()));
    Some(if real.is_file() { real } else { found })
}
