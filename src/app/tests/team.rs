//! A team that opens and merges pull requests, and the workflows that follow.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::cloud::Code;
use super::forge::{PullRequest, time_of};
use super::job::{Artifacts, Job, World};
use super::repo::Files;
use crate::app::apply::{self, ApplyRequest};
use crate::app::command::{self, CommandRequest};
use crate::app::matrix::MatrixLimits;
use crate::app::plan::{self, PlanRequest};
use crate::app::ports::{Ci, PlanRun, PullState, PullTrigger, RunInfo, StoreKind, Trigger};
use crate::app::report::{self, ReportRequest, Style};
use crate::app::status;
use crate::schedule::Batch;
use crate::wire::result::Phase;
use crate::wire::status::StatusReport;

pub struct Team {
    pub world: Mutex<World>,
    pub store: StoreKind,
    runs: AtomicU64,
}

#[derive(Clone, Copy, Debug)]
pub enum MergeBy {
    Commit,
    Squash,
    Rebase,
}

/// A run of the apply workflow.
#[derive(Clone)]
pub struct Run {
    pub info: RunInfo,
    pub request: ApplyRequest,
    pub artifacts: Artifacts,
}

/// What one job of a run does.
#[derive(Clone, Debug)]
pub enum Task {
    Whole,
    List,
    Part(Batch),
    Finish,
    /// The first job of a comment's run.
    Command,
    /// Its last job.
    WrapUp,
}

/// What a job came to.
#[derive(Default)]
pub struct Ran {
    pub ok: bool,
    pub log: String,
    /// After the first job, the parts in their order.
    pub parts: Vec<Batch>,
    /// The environments of those parts that have one.
    pub environments: Vec<String>,
    /// After a command that goes on: the run as each of its stages has it.
    pub stages: Option<Vec<Run>>,
}

/// Changes the code of the unit in `dir`.
pub fn edit(files: &mut Files, dir: &str, change: impl FnOnce(&mut Code)) {
    let mut code = Code::all_in(files).remove(dir).unwrap();
    change(&mut code);
    code.write(dir, files);
}

pub fn set(dir: &str, value: &str) -> impl FnOnce(&mut Files) {
    move |files| edit(files, dir, |code| code.value = value.to_owned())
}

pub fn remove(files: &mut Files, dir: &str) {
    files.retain(|path, _| !path.starts_with(&format!("{dir}/")));
}

impl Team {
    /// `units` holds each unit and the one that it reads, upstreams first. All are applied by hand,
    /// and nothing is recorded.
    pub fn unrecorded(store: StoreKind, config: &str, units: &[(&str, Option<&str>)]) -> Self {
        let mut world = World::default();
        let mut files = Files::from([("tfripple.yaml".to_owned(), config.to_owned())]);
        for (dir, reads) in units {
            let code = Code::new(dir, *reads);
            code.write(dir, &mut files);
            world.cloud.insert(code.key.clone(), code.wanted(&world.cloud, None).unwrap());
        }
        world.history.main = world.history.commit(&[], files);
        Self { world: Mutex::new(world), store, runs: AtomicU64::new(1) }
    }

    /// As [`Self::unrecorded`], after a first run of the workflow.
    pub fn new(store: StoreKind, config: &str, units: &[(&str, Option<&str>)]) -> Self {
        let team = Self::unrecorded(store, config, units);
        assert!(team.apply(&team.push(|_| {})).ok);
        team
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn main(&self) -> String {
        self.world().history.main.clone()
    }

    pub fn files(&self) -> Files {
        let history = &self.world().history;
        Files::clone(&history.files(&history.main))
    }

    /// Opens a pull request, and plans it. Returns its number and the id of its plan run.
    pub fn open(&self, change: impl FnOnce(&mut Files)) -> (u64, u64) {
        let (fork, mut world) = (self.main(), self.world());
        let number = world.server.pulls.len() as u64 + 1;
        let pull = PullRequest { head: fork.clone(), fork, ..PullRequest::default() };
        world.server.pulls.insert(number, pull);
        drop(world);
        (number, self.push_to(number, change))
    }

    /// Pushes a commit that also merges `main`, and plans it. Returns the id of the plan run.
    pub fn push_to(&self, number: u64, change: impl FnOnce(&mut Files)) -> u64 {
        let (base, mut files) = (self.main(), self.merged_files(number).unwrap());
        change(&mut files);
        let mut world = self.world();
        let old = world.server.pulls[&number].head.clone();
        let parents = if old == base { vec![&old[..]] } else { vec![&old[..], &base] };
        let head = world.history.commit(&parents, files);
        let pull = world.server.pulls.get_mut(&number).unwrap();
        (pull.fork, pull.head) = (base, head);
        drop(world);
        self.plan(number).run.id.unwrap()
    }

    /// Plans the pull request on top of `main`.
    pub fn plan(&self, number: u64) -> Job<'_> {
        let (base, files) = (self.main(), self.merged_files(number).unwrap());
        let head = self.world().server.pulls[&number].head.clone();
        let merge = self.world().history.commit(&[&base, &head], files);
        let pull = PullTrigger { number: Some(number), head: Some(head), ..PullTrigger::default() };
        let info = self.run_info(Trigger::PullRequest(pull), "pull_request", merge);
        let job = self.planned(info);
        let files = job.artifacts.lock().unwrap().clone().into_iter();
        let results = files.filter(|(name, _)| Phase::Plan.is_file_name(name));
        let (mut world, id) = (self.world(), job.run.id.unwrap());
        let pull = world.server.pulls.get_mut(&number).unwrap();
        pull.review_files = results.map(|(_, bytes)| bytes).collect();
        pull.plan_run = Some(PlanRun { id, ended_at: Some(time_of(id)) });
        job
    }

    /// A plan that fails as a whole leaves no results.
    pub fn planned(&self, info: RunInfo) -> Job<'_> {
        let job = Job::new(&self.world, info, self.store);
        if job.with_context(|cx| plan::run(cx, &PlanRequest::default())).is_err() {
            job.artifacts.lock().unwrap().clear();
        }
        job
    }

    pub fn post(&self, planned: &Job) {
        let request = ReportRequest { post: true, ..ReportRequest::default() };
        let posted = planned.with_context(|cx| {
            report::run(cx, &request, &Style::configured(cx, Default::default())?)
        });
        posted.unwrap();
    }

    /// Plans the pull request, and posts the report. Returns the comment.
    pub fn plan_and_post(&self, number: u64) -> String {
        self.post(&self.plan(number));
        self.comment_on(number)
    }

    pub fn comment_on(&self, number: u64) -> String {
        self.world().server.pulls[&number].comment.clone().unwrap_or_default()
    }

    /// The files of `main` with the pull request merged; `None` if the two conflict.
    pub fn merged_files(&self, number: u64) -> Option<Files> {
        let mut files = self.files();
        let world = self.world();
        let pull = &world.server.pulls[&number];
        let (old, new) = (world.history.files(&pull.fork), world.history.files(&pull.head));
        let now = files.clone();
        for path in old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)) {
            if now.get(path) != old.get(path) {
                return None;
            }
            match new.get(path) {
                Some(text) => files.insert(path.clone(), text.clone()),
                None => files.remove(path),
            };
        }
        Some(files)
    }

    /// Returns the run that the merge starts.
    pub fn merge(&self, number: u64, by: MergeBy) -> Run {
        let (before, files) = (self.main(), self.merged_files(number).unwrap());
        let mut world = self.world();
        let head = world.server.pulls[&number].head.clone();
        let mut commits = vec![match by {
            MergeBy::Commit => world.history.commit(&[&before, &head], files.clone()),
            MergeBy::Squash => world.history.commit(&[&before], files.clone()),
            MergeBy::Rebase => {
                // The first of its two commits brings only the new values.
                let mut half = Files::clone(&world.history.files(&before));
                for (path, text) in half.iter_mut().filter(|(path, _)| path.ends_with("value.tf")) {
                    text.clone_from(files.get(path).unwrap_or(&text.clone()));
                }
                world.history.commit(&[&before], half)
            }
        }];
        if matches!(by, MergeBy::Rebase) {
            commits.push(world.history.commit(&[&commits[0]], files));
        }
        world.server.brought_by.extend(commits.iter().map(|commit| (commit.clone(), number)));
        let state = PullState::Merged { commit: commits.last().cloned() };
        world.server.pulls.get_mut(&number).unwrap().state = state;
        drop(world);
        self.move_main(commits.pop().unwrap())
    }

    /// Opens, plans and squashes a pull request.
    pub fn land(&self, change: impl FnOnce(&mut Files)) -> Run {
        self.merge(self.open(change).0, MergeBy::Squash)
    }

    /// Pushes a commit with no pull request.
    pub fn push(&self, change: impl FnOnce(&mut Files)) -> Run {
        let (before, mut files) = (self.main(), self.files());
        change(&mut files);
        let commit = self.world().history.commit(&[&before], files);
        self.move_main(commit)
    }

    pub fn move_main(&self, to: String) -> Run {
        let before = Some(std::mem::replace(&mut self.world().history.main, to));
        self.run(Trigger::Push { before, forced: false, deleted: false, by_forge: false }, "push")
    }

    pub fn dispatch(&self, stage: &str) -> Run {
        self.run(Trigger::Manual, "workflow_dispatch").of_stage(stage)
    }

    /// The run as one job.
    pub fn apply(&self, run: &Run) -> Ran {
        self.job(run, &Task::Whole, |_| {})
    }

    /// The run as a first job, its parts and a last job. The log is that of all.
    pub fn apply_in_jobs(&self, run: &Run) -> Ran {
        let first = self.job(run, &Task::List, |_| {});
        let tasks = first.parts.iter().cloned().map(Task::Part).chain([Task::Finish]);
        let ran = tasks.filter(|_| first.ok).map(|task| self.job(run, &task, |_| {}));
        let start = Ran { ok: first.ok, log: first.log.clone(), ..Ran::default() };
        ran.fold(start, |all, next| Ran { log: all.log + &next.log, ..next })
    }

    /// `adjust` may give the job a mishap or a rival.
    pub fn job<'a>(&'a self, run: &Run, task: &Task, adjust: impl FnOnce(&mut Job<'a>)) -> Ran {
        let mut job = Job::new(&self.world, run.info.clone(), self.store);
        job.artifacts = run.artifacts.clone();
        // The permissions are those that the generated workflows give.
        job.may_write = match task {
            Task::Whole | Task::Finish | Task::Command | Task::WrapUp => true,
            Task::List => self.store == StoreKind::Ref,
            Task::Part(_) => false,
        };
        if let (Task::Part(_), Some(pinned)) = (task, &run.request.pinned) {
            job.checkout.clone_from(pinned);
        }
        adjust(&mut job);
        let mut request = run.request.clone();
        let done = job.with_context(|cx| match task {
            Task::Whole => apply::run(cx, &request),
            Task::List => {
                apply::list(cx, &request, MatrixLimits { max_waves: 3, max_jobs: 2, pack: None })
                    .map(|()| true)
            }
            Task::Part(batch) => {
                request.options.batch = Some(batch.clone());
                apply::run(cx, &request)
            }
            Task::Finish => apply::finish(cx, &request),
            Task::Command => command::run(cx, &CommandRequest::default()),
            Task::WrapUp => command::run(cx, &CommandRequest { finish: true, branch: None }),
        });
        let ok = done.inspect_err(|error| job.error(error)).unwrap_or(false);
        let outputs = job.outputs.into_inner().unwrap();
        let matrices = ["wave-0", "wave-1", "wave-2", "removed"].into_iter();
        let matrices = matrices.filter_map(|name| outputs.iter().find(|(own, _)| own == name));
        let entries = matrices
            .flat_map(|(_, json)| serde_json::from_str::<Vec<serde_json::Value>>(json).unwrap());
        let entries: Vec<_> = entries.collect();
        let texts = |key| {
            entries.iter().filter_map(move |entry: &serde_json::Value| entry.get(key)?.as_str())
        };
        let parts = texts("batch").map(|batch| batch.parse().unwrap()).collect();
        let environments =
            texts("environment").filter(|it| !it.is_empty()).map(Into::into).collect();
        let output = |name| outputs.iter().find(|(own, _)| own == name).map(|(_, value)| value);
        let stages = output("stages").map(|names| {
            let mut run = run.clone();
            run.request.pinned = output("pinned").cloned();
            let names: Vec<String> = serde_json::from_str(names).unwrap();
            names.iter().map(|name| run.of_stage(name)).collect()
        });
        Ran { ok, log: job.log.into_inner().unwrap(), parts, environments, stages }
    }

    pub fn status(&self) -> StatusReport {
        let job = Job::new(
            &self.world,
            self.run_info(Trigger::Manual, "workflow_dispatch", self.main()),
            self.store,
        );
        job.with_context(|cx| status::gather(cx, None)).unwrap()
    }

    /// The value of a resource; `-` when there is none.
    pub fn value(&self, key: &str, name: &str) -> String {
        let world = self.world();
        world.cloud.get(key).and_then(|state| state.get(name)).map_or("-".into(), Clone::clone)
    }

    pub fn run(&self, trigger: Trigger, event: &str) -> Run {
        let request = ApplyRequest { yes: true, ..ApplyRequest::default() };
        Run {
            info: self.run_info(trigger, event, self.main()),
            request,
            artifacts: Artifacts::default(),
        }
    }

    fn run_info(&self, trigger: Trigger, event: &str, commit: String) -> RunInfo {
        RunInfo {
            trigger,
            event: Some(event.into()),
            commit: Some(commit),
            branch: Some("main".into()),
            default_branch: Some("main".into()),
            id: Some(self.runs.fetch_add(1, Ordering::Relaxed)),
            actor: Some("ada".into()),
            ..RunInfo::default()
        }
    }
}

impl Run {
    pub fn of_stage(&self, stage: &str) -> Self {
        let mut run = self.clone();
        run.request.stage = Some(stage.to_owned());
        run
    }

    /// The next attempt at the run, which has the files of the one before.
    pub fn again(&self) -> Self {
        Self { info: RunInfo { is_repeated: true, ..self.info.clone() }, ..self.clone() }
    }

    /// With every digest that `log` offers approved.
    pub fn approving(mut self, log: &str) -> Self {
        let digests =
            log.split("--approve ").skip(1).filter_map(|rest| rest.split_whitespace().next());
        self.request.approvals.extend(digests.map(str::to_owned));
        self
    }
}

impl Ran {
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let words =
            self.log.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        assert!(words.contains(text), "`{text}` is not in:\n{}", self.log);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.ok, "{}", self.log);
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(!self.ok, "{}", self.log);
        self
    }
}
