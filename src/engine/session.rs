//! What the units of one run share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::dir_locks::DirLocks;
use super::restore::WorkTreeGuard;
use super::session_dir::SessionDir;
use super::terragrunt::Terragrunt;
use super::{base, overlay, programs, providers, signals};
use crate::app::ports::UnitRequest;
use crate::model::{Engine, Exclusion, RepoPath, Unit, Wrapper};
use crate::tree::Tree;

/// Puts the work tree back when it is dropped.
pub struct Session {
    /// The top of the work tree, as the engines see it.
    pub(super) root: PathBuf,
    work_tree: Mutex<WorkTreeGuard>,
    generated_stacks: Mutex<BTreeSet<PathBuf>>,
    commits: Mutex<BTreeMap<String, PathBuf>>,
    /// Held from a unit's `setup` to the end of its apply. A run holds one at most.
    pub(super) claims: DirLocks,
    /// Held while Terragrunt runs. Whoever holds any waits for nothing else.
    pub(super) caches: DirLocks,
    idle_views: Mutex<Vec<PathBuf>>,
    pub(super) provider_store: Option<PathBuf>,
    pub(super) dir: PathBuf,
    temp: SessionDir,
}

impl Session {
    /// From here on, a signal to stop is passed to the engines and this process goes on.
    pub fn new(root: &Path) -> Result<Self> {
        signals::catch().context("cannot handle signals")?;
        let root = real_path(root)?;
        let temp = SessionDir::new(&root)?;
        let started = temp.path().metadata()?.modified()?;
        let session = Self {
            work_tree: Mutex::new(WorkTreeGuard::new(started).beside_other_runs(&root)),
            root,
            generated_stacks: Mutex::default(),
            commits: Mutex::default(),
            claims: DirLocks::default(),
            caches: DirLocks::default(),
            idle_views: Mutex::default(),
            provider_store: providers::store(),
            dir: real_path(temp.path())?,
            temp,
        };
        let this = env::current_exe().context("cannot find tfripple's own program")?;
        for shim in [Engine::Terraform, Engine::Tofu].map(|engine| session.shim(engine)) {
            overlay::link(&this, &shim).or_else(|_| fs::copy(&this, &shim).map(drop))?;
        }
        Ok(session)
    }

    pub(super) fn shim(&self, engine: Engine) -> PathBuf {
        self.dir.join(format!("{}{}", engine.name(), env::consts::EXE_SUFFIX))
    }

    /// See [`SessionDir::input`].
    pub(super) fn input(&self) -> std::io::Result<fs::File> {
        self.temp.input()
    }

    /// The top of a view that no other unit uses until it is given back.
    pub(super) fn take_view(&self) -> Result<PathBuf> {
        match self.idle_views.lock().unwrap_or_else(PoisonError::into_inner).pop() {
            Some(view) => Ok(view),
            None => Ok(tempfile::tempdir_in(&self.dir)?.keep().join("view")),
        }
    }

    pub(super) fn give_back_view(&self, view: PathBuf) {
        self.idle_views.lock().unwrap_or_else(PoisonError::into_inner).push(view);
    }

    pub(super) fn work_tree(&self) -> MutexGuard<'_, WorkTreeGuard> {
        self.work_tree.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the files that `request` runs in, and returns their repository root.
    pub(super) fn prepare(&self, request: &UnitRequest) -> Result<PathBuf> {
        let root = match request.commit {
            Some((tree, commit)) => self.lay_out(tree, commit)?,
            None => self.root.clone(),
        };
        let units = || std::iter::once(request.unit).chain(request.upstreams.iter().copied());
        for unit in units().filter(|unit| unit.wrapper == Wrapper::Terragrunt) {
            self.generate_stack(unit.stack.as_ref(), unit, &root)?;
        }
        for exclusion in &request.unit.terragrunt.exclusions {
            if let Exclusion::ByDependent { stack, .. } = exclusion {
                self.generate_stack(stack.as_ref(), request.unit, &root)?;
            }
        }
        let mut work_tree = self.work_tree();
        units().for_each(|unit| work_tree.watch_unit(&unit.dir.on_disk(&root)));
        Ok(root)
    }

    fn lay_out(&self, tree: &Tree, commit: &str) -> Result<PathBuf> {
        let mut commits = self.commits.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(root) = commits.get(commit) {
            return Ok(root.clone());
        }
        let top = tempfile::tempdir_in(&self.dir)?.keep().join("base");
        let root = base::lay_out(tree, &self.root, top)?;
        commits.insert(commit.to_owned(), root.clone());
        Ok(root)
    }

    /// Generates `stack`, if there is one, with the programs of `unit`.
    fn generate_stack(&self, stack: Option<&RepoPath>, unit: &Unit, root: &Path) -> Result<()> {
        let Some(stack) = stack else { return Ok(()) };
        let dir = stack.on_disk(root);
        let mut generated = self.generated_stacks.lock().unwrap_or_else(PoisonError::into_inner);
        if generated.contains(&dir) {
            return Ok(());
        }
        let before: BTreeSet<_> = overlay::entries(&dir).collect();
        let engine = programs::engine_for(unit, root)?.1;
        let mut command = Terragrunt::of(unit, &dir)?.command(&dir, &engine, &BTreeMap::new());
        let output =
            command.args(["stack", "generate", "--no-color", "--non-interactive"]).output()?;
        let made = overlay::entries(&dir).filter(|path| path.is_dir() && !before.contains(path));
        self.work_tree().adopt_generated_dirs(made);
        ensure!(
            output.status.success(),
            "`terragrunt stack generate` failed in {stack}:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        generated.insert(dir);
        Ok(())
    }
}

/// The path as a program that runs there sees it. Windows would add a prefix that engines reject.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let real = if cfg!(windows) { std::path::absolute(path) } else { path.canonicalize() };
    real.with_context(|| format!("cannot find {}", path.display()))
}
