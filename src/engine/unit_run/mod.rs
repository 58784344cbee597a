//! One unit's plan, and the apply of that plan.

mod claim;
mod exec;
mod outcome;
mod paths;
mod policy;
mod prepare;
mod questions;
mod step;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;

use super::dir_locks::DirLock;
use super::job::{JobFile, ShimJob, ShimUnit};
use super::restore::SetAside;
use super::session::Session;
use super::terragrunt::{self, Terragrunt};
use super::{arguments, overlay, programs};
use crate::app::ports::{Event, Excluded, RunPhase, Stop, UnitRequest, Watcher};
use crate::model::{EdgeSource, Unit, Wrapper};

/// Its plan file is deleted when it is dropped.
pub struct UnitRun<'a> {
    session: &'a Session,
    job: ShimJob,
    /// The repository root that it runs in.
    root: PathBuf,
    unit: Unit,
    phase: RunPhase,
    /// The unit's `env`, and what its `setup` adds.
    environment: BTreeMap<String, String>,
    terragrunt: Option<Terragrunt>,
    /// The records of the dependencies that Terragrunt reads last.
    direct_dependencies: Vec<PathBuf>,
    init_first: bool,
    plan_args: Vec<String>,
    time_limit: Duration,
    deadline: Option<Instant>,
    excluded: Option<Excluded>,
    is_applying: Cell<bool>,
    /// How often its cache had been taken when the plan was made.
    cache_writes: u64,
    set_aside: Option<SetAside>,
    claim_among_processes: Option<File>,
    claim: Option<DirLock<'a>>,
    _private: TempDir,
}

impl<'a> UnitRun<'a> {
    pub fn new(session: &'a Session, request: UnitRequest) -> Result<Self> {
        let unit = request.unit;
        let is_plain = unit.wrapper == Wrapper::None;
        let root = session.prepare(&request)?;
        let terragrunt =
            (!is_plain).then(|| Terragrunt::of(unit, &unit.dir.on_disk(&root))).transpose()?;
        let (engine, program) = programs::engine_for(unit, &root)?;
        let private = tempfile::tempdir_in(&session.dir)?;

        let mut own = place(unit, &root, program.clone());
        own.init_args.extend_from_slice(request.init_args);
        let upstreams = request.upstreams.iter().map(|upstream| {
            let found = programs::engine_for(upstream, &root).map(|(_, program)| program);
            place(upstream, &root, found.unwrap_or_else(|_| program.clone()))
        });
        let unsaved_state = match &unit.variant {
            Some(variant) => format!("errored.{variant}.tfstate"),
            None => "errored.tfstate".to_owned(),
        };
        let job = ShimJob {
            private: private.path().to_owned(),
            session: session.dir.clone(),
            provider_store: session.provider_store.clone(),
            upstreams: upstreams.collect(),
            own,
            engine,
            preview: request.preview,
            probing: false,
            verbose: tracing::enabled!(tracing::Level::DEBUG),
            assumes_default_workspace: unit.doubts.assumes_default_workspace,
            is_interactive: false,
            is_read_only: request.phase == RunPhase::Plan,
            has_policy: request.has_policy,
            shares_dir: is_plain && unit.alias().is_none() && unit.variant.is_some(),
            view: session.take_view()?,
            unsaved_state: unit.dir.on_disk(&session.root).join(unsaved_state),
        };
        fs_err::create_dir(job.path(JobFile::Dependencies))?;

        let direct = job.upstreams.iter().filter(|place| {
            let mut edges = unit.edges.iter().filter(|edge| edge.source == EdgeSource::Dependency);
            edges.any(|edge| edge.upstream.as_str() == place.id)
        });
        let mut plan_args = arguments::variables(unit, &root);
        plan_args.extend(request.plan_args);
        Ok(Self {
            direct_dependencies: direct.map(|place| job.dependency_file(&place.dir)).collect(),
            // Terragrunt would take a cache that another variant initialised as ready.
            init_first: is_plain || arguments::may_change_backend(unit) || unit.workspace.is_some(),
            time_limit: request.time_limit,
            deadline: None,
            session,
            job,
            root,
            unit: unit.clone(),
            phase: request.phase,
            environment: unit.env.clone(),
            terragrunt,
            plan_args,
            excluded: None,
            is_applying: Cell::new(false),
            cache_writes: 0,
            set_aside: None,
            claim_among_processes: None,
            claim: None,
            _private: private,
        })
    }

    fn run_plan(&mut self, watcher: Watcher) -> Result<(), Stop> {
        self.claim(watcher)?;
        self.run_setup(watcher)?;
        if self.terragrunt.is_some()
            && let Some(name) = terragrunt::queue_variable(&self.environment)
        {
            let text = format!(
                "{name} is ignored, since it is for `run --all`; use `.terragrunt-filters`"
            );
            watcher(Event::Notice(&text));
        }
        self.excluded = self.exclusion(watcher)?;
        if self.excluded == Some(Excluded::Wholly) {
            return Ok(());
        }
        self.resolve_binary(watcher)?;
        let preview = self.job.preview.as_ref();
        let must_read = preview.map(|preview| preview.dependencies.clone()).unwrap_or_default();
        if preview.is_some_and(|preview| preview.probe) {
            self.job.probing = true;
            self.init_and_plan(watcher)?;
            self.job.probing = false;
        }
        self.init_and_plan(watcher)?;
        if self.plan_json().is_none() {
            return self.explain_missing_plan(watcher);
        }
        let previewed = self.previewed();
        match must_read.iter().find(|id| !previewed.contains(*id)) {
            Some(id) => Err(Stop::NoPreview(format!(
                "Terragrunt did not ask the engine for the outputs of {id}"
            ))),
            None => Ok(()),
        }
    }

    /// A run may end well and have no plan. That is no failure only if Terragrunt's configuration
    /// says to run nothing, as `skip` does.
    fn explain_missing_plan(&mut self, watcher: Watcher) -> Result<(), Stop> {
        if self.job.path(JobFile::Errors).exists() {
            return Err(Stop::Failed(super::log::read(&self.job.path(JobFile::Errors), 0)));
        }
        if self.terragrunt.is_none() || self.job.path(JobFile::CodeFacts).exists() {
            return Err(Stop::Failed("the engine wrote no plan: check its arguments".to_owned()));
        }
        if self.job.path(JobFile::Plan).exists() {
            return Err(Stop::Failed(
                "Terragrunt planned without the program that tfripple gave it, so the plan cannot \
                 be checked: remove the `engine` block, or `exclude` the unit in tfripple.yaml"
                    .to_owned(),
            ));
        }
        let log = self.read_log(&self.job.path(JobFile::Log));
        if !log.contains("due to skip = true") && !self.is_skipped(watcher)? {
            return Err(Stop::Failed(format!("Terragrunt ended without planning\n{log}")));
        }
        self.excluded = Some(Excluded::Wholly);
        Ok(())
    }

    fn init_and_plan(&mut self, watcher: Watcher) -> Result<(), Stop> {
        let out = format!("-out={}", self.job.path(JobFile::Plan).display());
        let mut words = vec!["plan", "-input=false", "-no-color"];
        words.extend(self.plan_args.iter().map(String::as_str));
        words.push(&out);
        let caches = self.take_caches()?;
        self.cache_writes = self.session.caches.writes(&self.job.own.dir);
        self.step(caches, self.init_first, &words, watcher)
    }

    /// Applies the plan, with no time limit.
    fn run_apply(&self, watcher: Watcher) -> Result<(), Stop> {
        self.is_applying.set(true);
        self.session.work_tree().mark_applied(&self.job.own.dir);
        let plan = self.job.path(JobFile::Plan).display().to_string();
        let flags = arguments::flags(&self.plan_args);
        let carries_over =
            |flag: &&str| flag.starts_with("-lock-timeout=") || flag.starts_with("-parallelism=");
        let mut words = vec!["apply", "-input=false", "-no-color"];
        words.extend(flags.iter().map(String::as_str).filter(carries_over));
        words.push(&plan);
        let caches = self.take_caches()?;
        // A reader of another variant's outputs may have initialised the cache since the plan.
        let was_lent = self.session.caches.writes(&self.job.own.dir) > self.cache_writes + 1;
        self.step(caches, self.init_first && was_lent, &words, watcher)?;
        if !self.job.path(JobFile::Applied).exists() {
            return Err(Stop::Failed("Terragrunt ended without applying the plan".to_owned()));
        }
        Ok(())
    }
}

impl Drop for UnitRun<'_> {
    fn drop(&mut self) {
        for copy in super::job::read_text(&self.job.path(JobFile::PlanCopy)).lines() {
            let _ = overlay::unlink(Path::new(copy));
            let _ = std::fs::copy(self.job.replaced_file(Path::new(copy)), copy);
        }
        self.session.give_back_view(self.job.view.clone());
    }
}

fn place(unit: &Unit, root: &Path, program: PathBuf) -> ShimUnit {
    ShimUnit {
        id: unit.id.to_string(),
        dir: unit.dir.on_disk(root),
        program,
        pinned: unit.engine_version.as_ref().map(|pin| pin.version.clone()),
        workspace: unit.workspace.clone(),
        init_args: arguments::for_init(unit, root),
        shares_cache: unit.variant.is_some() && arguments::may_change_backend(unit),
        is_read_from_state: unit.terragrunt.is_read_from_state,
    }
}
