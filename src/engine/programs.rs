//! Finds the programs that a unit needs.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::install;
use crate::model::{Engine, Unit, Wrapper};

/// The engine that `PATH` offers to a plain root.
pub fn installed_engine() -> Option<Engine> {
    [Engine::Terraform, Engine::Tofu].into_iter().find(|engine| on_path(engine.name()).is_some())
}

/// The unit's engine and its program. Where the repository does not say, the choice is the one
/// that the unit would get without tfripple.
pub fn engine_for(unit: &Unit) -> Result<(Engine, PathBuf)> {
    let under_terragrunt = unit.wrapper == Wrapper::Terragrunt;
    let chosen = under_terragrunt.then(chosen_for_terragrunt).flatten();
    if let Some(chosen) = chosen.filter(|(engine, _)| unit.engine.is_none_or(|e| e == *engine)) {
        return Ok(chosen);
    }
    let candidates = candidates(unit);
    let found = candidates.iter().find_map(|engine| Some((*engine, on_path(engine.name())?)));
    let engine = found.as_ref().map_or(candidates[0], |(engine, _)| *engine);
    let program = install::choose(engine.name(), unit, found.map(|(_, program)| program))?;
    program.map(|program| (engine, program)).with_context(|| match unit.engine {
        Some(engine) => format!(
            "{} needs {}, which is not on PATH: install it, or set `engine` in tfripple.yaml",
            unit.id,
            engine.name()
        ),
        None => format!("neither terraform nor tofu is on PATH: install one to run {}", unit.id),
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

fn chosen_for_terragrunt() -> Option<(Engine, PathBuf)> {
    let name = crate::system::variable("TG_TF_PATH")?;
    let program = on_path(&name).or_else(|| std::path::absolute(&name).ok())?;
    let is_tofu = program.file_name()?.to_string_lossy().contains("tofu");
    Some((if is_tofu { Engine::Tofu } else { Engine::Terraform }, program))
}

fn on_path(name: &str) -> Option<PathBuf> {
    std::path::absolute(which::which(name).ok()?).ok()
}
