//! One CI job's view of the world: a checkout, a log, a results folder and an engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail};

use super::cloud::{self, Cloud, Code, OUTPUT, State};
use super::forge::Server;
use super::repo::History;
use crate::app::context::Context;
use crate::app::ports::*;
use crate::app::results::Results;
use crate::diagnostic::Diagnostic;
use crate::model::{RepoPath, UnitId};
use crate::store::Stores;
use crate::tree::Tree;
use crate::wire::result::Phase;

#[derive(Default)]
pub struct World {
    pub history: History,
    pub server: Server,
    pub cloud: Cloud,
    /// The states whose applies fail after their first change.
    pub failing: BTreeSet<String>,
    /// The states that Terragrunt excludes.
    pub frozen: BTreeSet<String>,
    /// All that engines have planned or done, oldest first.
    pub acts: Vec<Act>,
}

/// One change of one state.
#[derive(Clone, Debug)]
pub struct Act {
    pub is_applied: bool,
    pub unit: UnitId,
    pub key: String,
    pub name: &'static str,
    /// `None` when the resource is destroyed.
    pub value: Option<String>,
    pub is_destroy_plan: bool,
    /// The commit of the job.
    pub commit: String,
    pub run: u64,
    /// The pull request whose code is applied before its merge.
    pub pull: Option<u64>,
}

/// What goes wrong in a job.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    /// The job dies at this step: nothing after it has any effect.
    Crash { step: usize, takes_effect: bool },
    /// This step alone fails.
    Error { step: usize, takes_effect: bool },
    /// Every step of this kind fails.
    Outage(&'static str),
}

/// The files that the jobs of a run pass on.
pub type Artifacts = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

pub struct Job<'a> {
    pub world: &'a Mutex<World>,
    pub run: RunInfo,
    /// The commit that is checked out.
    pub checkout: String,
    pub store: StoreKind,
    pub artifacts: Artifacts,
    pub may_write: bool,
    /// The workflow was written for the ref.
    pub may_push: bool,
    pub mishap: Option<Mishap>,
    /// Runs between this job's read of the ledger and its write, once.
    pub rival: Mutex<Option<&'a (dyn Fn() + Sync)>>,
    pub log: Mutex<String>,
    pub outputs: Mutex<Vec<(String, String)>>,
    steps: AtomicUsize,
}

impl<'a> Job<'a> {
    pub fn new(world: &'a Mutex<World>, run: RunInfo, store: StoreKind) -> Self {
        let (artifacts, rival, log, outputs, steps) = Default::default();
        let may_push = store == StoreKind::Ref;
        Self {
            world,
            checkout: run.commit.clone().unwrap_or_default(),
            run,
            store,
            artifacts,
            may_write: true,
            may_push,
            mishap: None,
            rival,
            log,
            outputs,
            steps,
        }
    }

    pub fn with_context<T>(&self, work: impl FnOnce(Context) -> T) -> T {
        work(Context {
            repository: Some(self),
            run: &self.run,
            ci: self,
            forge: self,
            store: &Stores { refs: self, forge: self, preferred: self.store },
            engine: self,
            results: Results { folder: self, phase: Phase::Plan },
        })
    }

    /// Does something to the world, unless the job's mishap strikes.
    pub fn step<T>(&self, kind: &str, act: impl FnOnce(&mut World) -> T) -> Result<T> {
        let now = self.steps.fetch_add(1, Ordering::Relaxed);
        let act = || act(&mut self.world.lock().unwrap());
        match self.mishap {
            Some(Mishap::Crash { step, takes_effect } | Mishap::Error { step, takes_effect })
                if step == now =>
            {
                if takes_effect {
                    act();
                }
                bail!("{kind} failed")
            }
            Some(Mishap::Crash { step, .. }) if step < now => bail!("the job is dead"),
            Some(Mishap::Outage(down)) if down == kind => bail!("{kind} is down"),
            _ => Ok(act()),
        }
    }

    pub fn let_another_job_in(&self) {
        let rival = self.rival.lock().unwrap().take();
        if let Some(rival) = rival {
            rival();
        }
    }

    fn history<T>(&self, ask: impl FnOnce(&History) -> T) -> Result<T> {
        Ok(ask(&self.world.lock().unwrap().history))
    }

    fn commit(&self) -> &str {
        &self.checkout
    }
}

impl Repository for Job<'_> {
    fn head(&self) -> Result<Option<String>> {
        Ok(Some(self.checkout.clone()))
    }

    fn resolve(&self, revision: &str) -> Result<String> {
        self.ensure_commit(revision).map(|()| revision.to_owned())
    }

    fn default_branch(&self) -> Result<String> {
        self.history(|history| history.main.clone())
    }

    fn default_branch_name(&self) -> Result<Option<String>> {
        Ok(Some("main".into()))
    }

    fn branch_tip(&self, _: &str) -> Result<String> {
        self.default_branch()
    }

    fn ensure_commit(&self, commit: &str) -> Result<()> {
        self.parents(commit).map(drop)
    }

    fn parents(&self, commit: &str) -> Result<Vec<String>> {
        self.history(|history| history.parents(commit))?
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.history(|history| history.merge_base(one, other))
    }

    fn first_parent_history(&self, since: &str, head: &str) -> Result<Vec<String>> {
        self.history(|history| history.first_parent_history(since, head))
    }

    /// The stand-in for the forge merges whole files only.
    fn is_clean_merge(&self, _commit: &str, _one: &str, _other: &str) -> bool {
        false
    }

    fn tree(&self, commit: &str) -> Result<Tree> {
        self.history(|history| history.tree(commit))
    }

    fn work_tree(&self, _: Option<&str>) -> Result<Option<(Tree, bool)>> {
        Ok(Some((self.tree(self.commit())?, false)))
    }

    fn templates(&self, _: &RepoPath) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }
}

impl Ci for Job<'_> {
    fn data(&self, text: &str) -> Result<()> {
        self.message(text);
        Ok(())
    }

    fn print(&self, styled: &str) -> Result<()> {
        self.data(styled)
    }

    fn message(&self, text: &str) {
        *self.log.lock().unwrap() += &format!("{}\n", text.trim_end());
    }

    fn notice(&self, text: &str) {
        self.message(text);
    }

    fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| self.message(&diagnostic.with_severity()));
    }

    fn error(&self, error: &anyhow::Error) {
        self.message(&format!("error: {error:#}"));
    }

    fn read_answer(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn meter(&self, _: &str, _: usize) -> Box<dyn Meter + '_> {
        Box::new(Silent)
    }

    fn summary_room(&self) -> Option<usize> {
        None
    }

    fn append_summary(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn set_outputs(&self, outputs: &[(String, String)]) -> Result<bool> {
        self.step("outputs", |_| self.outputs.lock().unwrap().extend_from_slice(outputs))?;
        Ok(true)
    }
}

struct Silent;

impl Meter for Silent {
    fn started(&mut self, _: &UnitId) {}

    fn finished(&mut self, _: &UnitId, _: &UnitLog) {}
}

impl Folder for Job<'_> {
    fn path_of(&self, name: &str) -> String {
        name.to_owned()
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok(self.artifacts.lock().unwrap().keys().cloned().collect())
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.artifacts.lock().unwrap().get(name).cloned())
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        self.step("write", |_| {
            drop(self.artifacts.lock().unwrap().insert(name.into(), contents.into()))
        })
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.artifacts.lock().unwrap().remove(name);
        Ok(())
    }
}

impl Engine for Job<'_> {
    fn open(&self) -> Result<Box<dyn EngineSession + '_>> {
        Ok(Box::new(self))
    }

    fn interrupted(&self) -> bool {
        false
    }
}

impl EngineSession for &Job<'_> {
    fn root(&self) -> String {
        "/checkout".into()
    }

    fn start(&self, request: UnitRequest) -> Result<Box<dyn EngineRun + '_>> {
        let tree = self.tree(request.commit.map_or(self.commit(), |(_, commit)| commit))?;
        let code = Code::parse(|name| tree.read_text(&request.unit.dir.child(name)).ok());
        let code = code.ok_or_else(|| anyhow!("it has no code"))?;
        let destroys = request.plan_args.iter().any(|arg| arg == "-destroy");
        let (before, wanted) = self.step("plan", |world| {
            let before = world.cloud.get(&code.key).cloned().unwrap_or_default();
            (before, code.wanted(&world.cloud, request.preview.as_ref()))
        })?;
        let after = wanted.map(|wanted| if destroys { State::new() } else { wanted });
        let previewed =
            request.preview.iter().flat_map(|it| it.upstreams.keys().cloned()).collect();
        let unit = request.unit.id.clone();
        Ok(Box::new(Planned { job: self, unit, key: code.key, destroys, before, after, previewed }))
    }

    fn restore(&self) -> Vec<String> {
        Vec::new()
    }
}

struct Planned<'a, 'w> {
    job: &'a Job<'w>,
    unit: UnitId,
    key: String,
    destroys: bool,
    before: State,
    /// `None` when the plan fails.
    after: Option<State>,
    previewed: BTreeSet<UnitId>,
}

impl Planned<'_, '_> {
    fn act(&self, name: &'static str, after: &State, is_applied: bool) -> Act {
        Act {
            is_applied,
            unit: self.unit.clone(),
            key: self.key.clone(),
            name,
            value: after.get(name).cloned(),
            is_destroy_plan: self.destroys,
            commit: self.job.commit().to_owned(),
            run: self.job.run.id.unwrap_or_default(),
            pull: (self.job.run.pull_comment().map(|(pull, _)| pull))
                .filter(|_| self.job.run.commit.as_ref() != Some(&self.job.checkout)),
        }
    }
}

impl EngineRun for Planned<'_, '_> {
    fn engine(&self) -> &'static str {
        "tofu"
    }

    fn plan(&mut self, _: Watcher) -> PlanOutcome {
        if self.job.world.lock().unwrap().frozen.contains(&self.key) {
            return PlanOutcome {
                excluded: Some(crate::app::ports::Excluded::Wholly),
                ..PlanOutcome::default()
            };
        }
        let Some(after) = &self.after else {
            let stop = Stop::Failed("Error: Unsupported attribute".into());
            return PlanOutcome { stop: Some(stop), ..PlanOutcome::default() };
        };
        // A plan has the value of an output that stays too.
        let shown = cloud::changes(&self.before, after).into_iter().chain([OUTPUT]);
        let acts = shown.map(|it| self.act(it, after, false));
        self.job.world.lock().unwrap().acts.extend(acts);
        let json = Some(cloud::plan_json(&self.before, after));
        PlanOutcome { json, previewed: self.previewed.clone(), ..PlanOutcome::default() }
    }

    fn check_policy(&self, _: &str, _: &[String]) -> Result<(), Stop> {
        Ok(())
    }

    fn apply(&self, _: Watcher) -> ApplyOutcome {
        let after = self.after.as_ref().unwrap();
        for name in cloud::changes(&self.before, after) {
            let fails = self.job.step("apply", |world| {
                let state = world.cloud.entry(self.key.clone()).or_default();
                match after.get(name) {
                    Some(value) => state.insert(name, value.clone()),
                    None => state.remove(name),
                };
                world.acts.push(self.act(name, after, true));
                world.failing.contains(&self.key)
            });
            if fails.unwrap_or(true) {
                let stop = Stop::Failed("Error: the provider failed".into());
                return ApplyOutcome { stop: Some(stop), ..ApplyOutcome::default() };
            }
        }
        let output = after
            .get(OUTPUT)
            .map(|it| serde_json::json!({"value": {"value": it, "sensitive": false}}));
        let outputs = Some(output.map_or("{}".into(), |it| it.to_string()));
        ApplyOutcome { outputs, ..ApplyOutcome::default() }
    }

    fn log(&self) -> String {
        String::new()
    }

    fn take_trace(&self) -> String {
        String::new()
    }
}
