//! Asks Terragrunt what detection cannot know: whether it excludes the unit, and which program it runs.

use std::path::Path;
use std::process::Command;

use anyhow::Context;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::UnitRun;
use crate::app::ports::{Excluded, RunPhase, Stop, Watcher};
use crate::engine::job::JobFile;
use crate::engine::job::read_text;
use crate::engine::{overlay, programs};
use crate::model::{Binary, Exclusion};

/// An entry of `find --json`, or the whole of `render --json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Evaluated {
    path: String,
    exclude: Option<ExcludeBlock>,
    skip: Option<bool>,
    terraform_binary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExcludeBlock {
    r#if: bool,
    actions: Option<Vec<String>>,
    exclude_dependencies: Option<bool>,
}

impl ExcludeBlock {
    fn covers(&self, action: &str) -> bool {
        let names = [action, "all", "all_except_output"];
        let is_named = |listed: &String| names.iter().any(|name| listed.eq_ignore_ascii_case(name));
        self.r#if && self.actions.iter().flatten().any(is_named)
    }
}

impl UnitRun<'_> {
    /// What `terragrunt run --all` would leave the unit out of. A run of one unit ignores most of
    /// that, so it must be asked for.
    pub(super) fn exclusion(&self, watcher: Watcher) -> Result<Option<Excluded>, Stop> {
        let destroys = self.plan_args.iter().any(|arg| arg == "-destroy");
        let mut excluded = None;
        for exclusion in &self.unit.terragrunt.exclusions {
            let block = match exclusion {
                Exclusion::Own => self.exclude_block(&self.job.own.dir, watcher)?,
                Exclusion::ByDependent { dir, .. } => self
                    .exclude_block(&dir.on_disk(&self.root), watcher)?
                    .filter(|block| block.exclude_dependencies == Some(true)),
                Exclusion::ByFilters(dir) => {
                    if !self.passes_filters(&dir.on_disk(&self.root), watcher)? {
                        return Ok(Some(Excluded::Wholly));
                    }
                    None
                }
            };
            let Some(block) = block else { continue };
            let is_never_applied = block.covers("apply") || (destroys && block.covers("destroy"));
            if block.covers("plan") || (is_never_applied && self.phase == RunPhase::Apply) {
                return Ok(Some(Excluded::Wholly));
            }
            if is_never_applied {
                excluded = Some(Excluded::FromApply);
            }
        }
        Ok(excluded)
    }

    /// Whether a Terragrunt that ran nothing meant to. It may also have ignored a failed hook.
    pub(super) fn is_skipped(&self, watcher: Watcher) -> Result<bool, Stop> {
        let config = self.render(&self.job.own.dir, watcher)?;
        Ok(config.skip == Some(true) || config.exclude.is_some_and(|block| block.covers("plan")))
    }

    /// Takes the program that a computed `terraform_binary` comes to.
    pub(super) fn resolve_binary(&mut self, watcher: Watcher) -> Result<(), Stop> {
        if self.unit.terragrunt.binary != Some(Binary::Computed) {
            return Ok(());
        }
        let name = self.render(&self.job.own.dir, watcher)?.terraform_binary;
        self.unit.terragrunt.binary = name.filter(|name| !name.is_empty()).map(Binary::Named);
        (self.job.engine, self.job.own.program) = programs::engine_for(&self.unit, &self.root)?;
        Ok(())
    }

    fn exclude_block(&self, dir: &Path, watcher: Watcher) -> Result<Option<ExcludeBlock>, Stop> {
        if !self.has_run() {
            return Ok(self.render(dir, watcher)?.exclude);
        }
        // Unlike `render`, this reads no dependency, and those of an excluded unit may not exist.
        let mut find = self.bare_command(dir)?;
        let found: Vec<Evaluated> =
            self.ask(find.args(["find", "--json", "--exclude"]), watcher)?;
        let own = found.into_iter().filter(|entry| entry.path == ".");
        let own = own.max_by_key(|entry| entry.exclude.is_some());
        let own =
            own.context("`terragrunt find` does not list the unit, so its `exclude` is not known")?;
        match own.exclude {
            Some(block) => Ok(Some(block)),
            // `find` drops a block that it cannot evaluate, such as one that reads a dependency.
            None => Ok(self.render(dir, watcher)?.exclude),
        }
    }

    fn passes_filters(&self, dir: &Path, watcher: Watcher) -> Result<bool, Stop> {
        let mut find = self.bare_command(dir)?;
        find.args(["find", "--json"]).env_remove("TG_NO_FILTERS_FILE");
        let found: Vec<Evaluated> = self.ask(&mut find, watcher)?;
        Ok(found.iter().any(|entry| dir.join(&entry.path) == self.job.own.dir))
    }

    fn render(&self, dir: &Path, watcher: Watcher) -> Result<Evaluated, Stop> {
        let _caches = self.take_caches()?;
        let (mut render, answer) = (self.bare_command(dir)?, self.job.path(JobFile::Answer));
        if self.has_run() {
            render.args(["render", "--json", "--write", "--no-color", "--out"]);
        } else {
            render.args(["render-json", "--terragrunt-no-color", "--terragrunt-json-out"]);
        }
        self.supervise(render.arg(&answer), watcher, || {})?;
        self.take_answer()
    }

    /// Runs a command that prints its answer.
    fn ask<T: DeserializeOwned>(&self, command: &mut Command, watcher: Watcher) -> Result<T, Stop> {
        self.supervise_to(command.arg("--no-color"), Some(JobFile::Answer), watcher, || {})?;
        self.take_answer()
    }

    /// The answer may hold the unit's inputs, so it is removed and never quoted.
    fn take_answer<T: DeserializeOwned>(&self) -> Result<T, Stop> {
        let path = self.job.path(JobFile::Answer);
        let text = read_text(&path);
        overlay::unlink(&path).context("cannot remove Terragrunt's answer")?;
        // A `run_cmd` may print first.
        let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let answer = starts.find_map(|start| serde_json::from_str(&text[start..]).ok());
        Ok(answer.context("Terragrunt printed no JSON when asked for the unit's configuration")?)
    }

    fn has_run(&self) -> bool {
        self.terragrunt.as_ref().is_some_and(|terragrunt| terragrunt.has_run)
    }
}
