//! One unit's plan, and the apply of that plan.

mod exec;
mod outcome;
mod paths;
mod policy;
mod prepare;
mod step;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::dir_locks::DirLock;
use super::job::{JobFile, ShimJob, ShimUnit};
use super::restore::SetAside;
use super::session::Session;
use super::{arguments, programs};
use crate::app::ports::{RunPhase, Stop, UnitRequest};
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
    terragrunt: Option<PathBuf>,
    /// The records of the dependencies that Terragrunt reads last.
    direct_dependencies: Vec<PathBuf>,
    init_first: bool,
    plan_args: Vec<String>,
    deadline: Instant,
    set_aside: Option<SetAside>,
    _dir_lock: Option<DirLock<'a>>,
    _private: TempDir,
}

impl<'a> UnitRun<'a> {
    pub fn new(session: &'a Session, request: UnitRequest) -> Result<Self> {
        let unit = request.unit;
        let is_plain = unit.wrapper == Wrapper::None;
        let terragrunt = (!is_plain).then(|| programs::terragrunt_for(unit)).transpose()?;
        let (engine, program) = programs::engine_for(unit)?;
        let root = session.prepare(&request)?;
        let private = tempfile::tempdir_in(&session.dir)?;

        let mut own = place(unit, &root, program.clone());
        own.init_args.extend_from_slice(request.init_args);
        let upstreams = request.upstreams.iter().map(|upstream| {
            let found = programs::engine_for(upstream).map(|(_, program)| program);
            place(upstream, &root, found.unwrap_or_else(|_| program.clone()))
        });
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
        };
        fs_err::create_dir(job.path(JobFile::Dependencies))?;

        // A remote module's `path.module` is below the data directory and can reach a resource, so
        // such a unit needs the usual name. Any other gets a private one and may share its directory.
        let in_place = is_plain && unit.has_unseen_code;
        let dir = &job.own.dir;
        // One variant's `setup` may write files that another's must not replace meanwhile.
        let needs_dir = in_place || !is_plain || !unit.setup.is_empty();
        let dir_lock = needs_dir.then(|| session.dir_locks.take([dir.clone()].into()));
        let set_aside = in_place.then(|| SetAside::new(dir)).transpose();
        let set_aside =
            set_aside.with_context(|| format!("cannot move {}/.terraform", unit.dir))?;

        let direct = job.upstreams.iter().filter(|place| {
            let mut edges = unit.edges.iter().filter(|edge| edge.source == EdgeSource::Dependency);
            edges.any(|edge| edge.upstream.as_str() == place.id)
        });
        let mut plan_args = arguments::variables(unit, &root);
        plan_args.extend(request.plan_args);
        Ok(Self {
            direct_dependencies: direct.map(|place| job.dependency_file(&place.dir)).collect(),
            // Terragrunt would take a cache that another variant initialised as ready.
            init_first: is_plain || arguments::may_change_backend(unit),
            deadline: Instant::now() + request.time_limit.min(Duration::from_secs(u32::MAX.into())),
            session,
            job,
            root,
            unit: unit.clone(),
            phase: request.phase,
            environment: unit.env.clone(),
            terragrunt,
            plan_args,
            set_aside,
            _dir_lock: dir_lock,
            _private: private,
        })
    }

    /// Afterwards [`Self::plan_json`] gives nothing if Terragrunt excludes the unit.
    fn run_plan(&mut self) -> Result<(), Stop> {
        self.run_setup()?;
        let preview = self.job.preview.as_ref();
        let must_read = preview.map(|preview| preview.dependencies.clone()).unwrap_or_default();
        if preview.is_some_and(|preview| preview.probe) {
            self.job.probing = true;
            self.init_and_plan()?;
            self.job.probing = false;
        }
        self.init_and_plan()?;
        if self.terragrunt.is_none() && self.plan_json().is_none() {
            return Err(Stop::Failed("the engine wrote no plan: check its arguments".to_owned()));
        }
        let previewed = self.previewed();
        match must_read
            .iter()
            .find(|id| !previewed.contains(*id))
            .filter(|_| self.plan_json().is_some())
        {
            Some(id) => Err(Stop::NoPreview(format!(
                "Terragrunt did not ask the engine for the outputs of {id}"
            ))),
            None => Ok(()),
        }
    }

    fn init_and_plan(&self) -> Result<(), Stop> {
        if self.init_first {
            self.step(&["init", "-input=false", "-no-color"], Some(self.deadline))?;
        }
        let out = format!("-out={}", self.job.path(JobFile::Plan).display());
        let mut args = vec!["plan", "-input=false", "-no-color", "-lock-timeout=1m"];
        args.extend(self.plan_args.iter().map(String::as_str));
        if self.job.preview.is_some() {
            args.push("-lock=false");
        }
        args.push(&out);
        self.step(&args, Some(self.deadline))
    }

    /// Applies the plan, with no time limit.
    fn run_apply(&self) -> Result<(), Stop> {
        self.session.work_tree().mark_applied(&self.job.own.dir);
        let plan = self.job.path(JobFile::Plan).display().to_string();
        let mut args = vec!["apply", "-input=false", "-no-color", "-lock-timeout=1m"];
        let carries_over =
            |arg: &&str| arg.starts_with("-lock") || arg.starts_with("-parallelism=");
        args.extend(self.plan_args.iter().map(String::as_str).filter(carries_over));
        args.push(&plan);
        self.step(&args, None)
    }
}

fn place(unit: &Unit, root: &Path, program: PathBuf) -> ShimUnit {
    let init_args = arguments::for_init(unit, root);
    let (id, dir) = (unit.id.to_string(), unit.dir.on_disk(root));
    let pinned = unit.engine_version.as_ref().map(|pin| pin.version.clone());
    ShimUnit { id, dir, program, pinned, workspace: unit.workspace.clone(), init_args }
}
