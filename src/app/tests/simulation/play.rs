//! One history: people change `main` while jobs run, fail, get lost and are run again.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::oracle::Oracle;
use super::{Dice, edits};
use crate::app::ports::StoreKind;
use crate::app::tests::job::Mishap;
use crate::app::tests::repo::Files;
use crate::app::tests::team::{MergeBy, Ran, Run, Task, Team};
use crate::config::DEFAULT_LEDGER_REF;
use crate::model::UnitId;
use crate::wire::ledger::Ledger;

pub(super) const STAGES: [&str; 3] = ["default", "dev", "prod"];

/// Breaks a rule on purpose, in the stored ledger.
#[derive(Clone, Copy)]
pub enum Sabotage {
    AfterEachJob(fn(&mut Ledger)),
    BeforeOldJobs(fn(&mut Ledger)),
}

pub struct Simulation {
    pub(super) team: Team,
    /// Whether a run has a first job, parts and a last job, and not just one job.
    has_jobs: bool,
    /// Whether people apply before they merge.
    pub(super) has_commands: bool,
    /// Whether Terragrunt excludes units from applies for a while.
    has_exclusions: bool,
    sabotage: Option<Sabotage>,
    state: Mutex<Scene>,
}

pub(super) struct Scene {
    pub(super) dice: Dice,
    pub(super) oracle: Oracle,
    /// The open pull requests.
    pub(super) open: Vec<u64>,
    /// The runs that have jobs to go, oldest first.
    queue: Vec<Going>,
    /// The jobs that have run, and so can be run again.
    past: Vec<(Run, Task)>,
    /// The earlier tips of `main`.
    tips: Vec<String>,
    /// The log of the last job that held something.
    pub(super) held: String,
    pub(super) story: String,
    tickets: usize,
    /// The unit that was last locked by hand.
    pub(super) frozen_unit: UnitId,
}

/// A comment's run, or one stage's part of another run.
struct Going {
    ticket: usize,
    run: Run,
    jobs: VecDeque<(Run, Task)>,
    is_running: bool,
}

impl Simulation {
    pub fn new(seed: u64, store: StoreKind, sabotage: Option<Sabotage>) -> Self {
        let mut dice = Dice(seed);
        let units = [("u0", None), ("u1", Some("u0")), ("u2", dice.pick(&["u0", "u1"]))];
        // The guard would hide a fault of the ledger, by holding the older code that it let through.
        let has_guard = !dice.one_in(4);
        let team = Team::new(store, &edits::config(&mut dice, has_guard), &units);
        let mut oracle = Oracle::default();
        oracle.allows_unreviewed = !has_guard;
        oracle.note_landing(&team.main());
        let (has_jobs, tips) = (dice.one_in(2), vec![team.main()]);
        if has_jobs && store == StoreKind::Deployments {
            // Only a record of such a run tells that a lost one may have left no trace.
            team.apply_in_jobs(&team.dispatch("default")).succeeds();
        }
        let has_commands = has_jobs && store == StoreKind::Ref && !dice.one_in(4);
        let (open, queue, past, held, story, tickets, frozen_unit) = Default::default();
        let state = Mutex::new(Scene {
            dice,
            oracle,
            open,
            queue,
            past,
            tips,
            held,
            story,
            tickets,
            frozen_unit,
        });
        Self { team, has_jobs, has_commands, has_exclusions: seed % 7 == 1, sabotage, state }
    }

    pub fn story(&self) -> String {
        self.scene().story.clone()
    }

    pub fn play(&self) -> Result<(), String> {
        for turn in 0..if self.has_commands { 8 } else { 6 } {
            self.team.world().frozen.clear();
            self.act(&format!("t{turn}"));
            if self.has_exclusions {
                let key = format!("u{}", self.scene().dice.below(3));
                self.scene().story += &format!("\n{key} is excluded\n");
                self.team.world().frozen.insert(key);
            }
            while !self.scene().dice.one_in(if self.has_jobs { 7 } else { 3 }) && self.run_a_job() {
            }
            self.scene().oracle.judge(&self.team.world())?;
        }
        self.team.world().failing.clear();
        self.team.world().frozen.clear();
        self.abandon_all();
        self.settle()?;
        self.repeat_old_jobs()?;
        self.scene().oracle.judge_the_end(&self.team.world())
    }

    pub(super) fn scene(&self) -> MutexGuard<'_, Scene> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One thing that a person does.
    fn act(&self, token: &str) {
        let (team, mut scene) = (&self.team, self.scene());
        let scene = &mut *scene;
        let mut files = team.files();
        match scene.dice.below(8) {
            0 => {
                files = Files::clone(
                    &team.world().history.files(&scene.dice.pick(&scene.tips).unwrap()),
                )
            }
            1 => (0..2).for_each(|_| edits::change(&mut files, &mut scene.dice, token)),
            _ => edits::change(&mut files, &mut scene.dice, token),
        }
        if !edits::is_sound(&files) {
            files = team.files();
        }
        let stage = scene.dice.pick(&STAGES).unwrap();
        let pushed = match scene.dice.below(16) {
            _ if self.has_commands && !scene.dice.one_in(3) => {
                self.act_in_a_pull(scene, files, token)
            }
            0..=7 => {
                scene.open.push(team.open(|new| *new = files).0);
                if scene.dice.one_in(4) { None } else { self.merge_one(scene) }
            }
            8..=10 => Some(team.push(|new| *new = files)),
            // Where only a last job writes, a lost run at a dropped commit leaves no trace at all.
            11 if team.store == StoreKind::Ref || !self.has_jobs => {
                let back = scene.dice.pick(&scene.tips).unwrap();
                let commit = team.world().history.commit(&[&back], files);
                Some(team.move_main(if scene.dice.one_in(2) { commit } else { back }))
            }
            12 | 13 => {
                let run = self.approving(scene, stage);
                self.enqueue(scene, run, None);
                None
            }
            _ => {
                if let Some((run, task)) = scene.dice.pick(&scene.past) {
                    self.enqueue(scene, run.again(), Some(task));
                }
                None
            }
        };
        let Some(run) = pushed else { return };
        scene.oracle.note_landing(&team.main());
        let main = team.main();
        let merged = team.world().server.brought_by.get(&main).copied();
        if let Some(number) = merged {
            scene.oracle.note_letting_go(number, Some(&main));
        }
        scene.tips.push(team.main());
        let units = crate::app::tests::cloud::Code::all_in(&team.files());
        scene.story +=
            &format!("\nmain is {}: {units:?}\n{}", team.main(), team.files()["tfripple.yaml"]);
        if scene.dice.one_in(5) {
            let key = format!("u{}", scene.dice.below(edits::MAX_UNITS));
            team.world().failing.insert(key);
        }
        if !scene.dice.one_in(6) {
            self.enqueue(scene, run.of_stage("default"), None);
            self.enqueue(scene, run.of_stage("dev"), None);
        }
    }

    pub(super) fn merge_one(&self, scene: &mut Scene) -> Option<Run> {
        let number = scene.dice.pick(&scene.open)?;
        self.team.merged_files(number).filter(edits::is_sound)?;
        scene.open.retain(|open| *open != number);
        let by = scene.dice.pick(&[MergeBy::Commit, MergeBy::Squash, MergeBy::Rebase])?;
        scene.oracle.note_review(&self.team.world(), number);
        scene.story += &format!("\n#{number} is merged by {by:?}");
        Some(self.team.merge(number, by))
    }

    /// A dispatch that approves what was last held.
    fn approving(&self, scene: &mut Scene, stage: &str) -> Run {
        let run = self.team.dispatch(stage).approving(&scene.held);
        let held = units_that_are(&scene.held, "held").map(Into::into).collect();
        scene.oracle.approved.insert(run.info.id.unwrap(), held);
        run
    }

    /// `again` is the job from which an earlier run is repeated.
    pub(super) fn enqueue(&self, scene: &mut Scene, run: Run, again: Option<Task>) {
        let is_comment = run.info.pull_comment().is_some();
        let mut tasks = match again {
            Some(Task::Part(batch)) => vec![Task::Part(batch), Task::Finish],
            Some(task) => vec![task],
            None if is_comment => vec![Task::Command],
            None if self.has_jobs => vec![Task::List],
            None => vec![Task::Whole],
        };
        if run.request.pinned.is_some() {
            tasks.push(Task::WrapUp);
        }
        // GitHub runs a job again only once its run has ended.
        if run.info.is_repeated
            && is_comment
            && scene.queue.iter().any(|it| it.run.info.id == run.info.id)
        {
            return;
        }
        scene.tickets += 1;
        let jobs = tasks.into_iter().map(|task| (run.clone(), task)).collect();
        scene.queue.push(Going { ticket: scene.tickets, run, jobs, is_running: false });
    }

    /// The position of a run that may go on. With deployments, a stage's runs go one after another,
    /// as the workflows' concurrency groups have them. With the ref, any may overlap.
    fn choose(&self, scene: &mut Scene) -> Option<usize> {
        let mut stages = BTreeSet::new();
        let free = scene.queue.iter().enumerate().filter(|(_, going)| {
            let is_first = stages.insert(going.run.request.stage.clone());
            !going.is_running && (is_first || self.team.store == StoreKind::Ref)
        });
        let free: Vec<_> = free.map(|(position, _)| position).collect();
        if scene.dice.one_in(3) { scene.dice.pick(&free) } else { free.first().copied() }
    }

    /// Returns whether there was a job to run.
    fn run_a_job(&self) -> bool {
        let mut scene = self.scene();
        let Some(position) = self.choose(&mut scene) else { return false };
        self.team.world().server.going =
            scene.queue.iter().filter_map(|it| it.run.info.id).collect();
        let going = &mut scene.queue[position];
        let (ticket, (run, task)) = (going.ticket, going.jobs.pop_front().unwrap());
        going.is_running = true;
        let (step, takes_effect) = (
            scene.dice.below(if matches!(task, Task::Command) { 22 } else { 14 }),
            scene.dice.one_in(2),
        );
        let mishap = match scene.dice.below(12) {
            0 => Some(Mishap::Crash { step: 0, takes_effect: false }),
            1 => Some(Mishap::Crash { step, takes_effect }),
            2 => Some(Mishap::Error { step, takes_effect }),
            _ => None,
        };
        let has_rival = scene.dice.one_in(6);
        drop(scene);

        let rival = || {
            self.run_a_job();
        };
        let ran = self.team.job(&run, &task, |job| {
            job.mishap = mishap;
            job.rival = has_rival.then_some(&rival as _).into();
        });
        self.note(&run, &task, mishap, &ran);

        let mut scene = self.scene();
        let position = scene.queue.iter().position(|going| going.ticket == ticket).unwrap();
        let going = &mut scene.queue[position];
        going.is_running = false;
        if matches!(task, Task::List) && ran.ok {
            for task in ran.parts.into_iter().map(Task::Part).chain([Task::Finish]).rev() {
                going.jobs.push_front((run.clone(), task));
            }
        }
        if let Some(stages) = ran.stages {
            going.jobs.extend(stages.into_iter().map(|stage| (stage, Task::List)));
            going.jobs.push_back((run.clone(), Task::WrapUp));
        }
        if going.jobs.is_empty() {
            scene.queue.remove(position);
        }
        scene.past.push((run, task));
        true
    }

    pub(super) fn note(&self, run: &Run, task: &Task, mishap: Option<Mishap>, ran: &Ran) {
        let mut scene = self.scene();
        let (info, request) = (&run.info, &run.request);
        scene.story += &format!(
            "-- run {:?} at {:?}, {:?}, {task:?}, again: {}, {mishap:?}\n{}",
            info.id, info.commit, request.stage, info.is_repeated, ran.log
        );
        if ran.log.contains("To apply this plan") {
            scene.held.clone_from(&ran.log);
        }
        let left = units_that_are(&ran.log, "removed, and not destroyed");
        scene.oracle.left_alone.extend(left.map(|dir| dir[..2].to_owned()));
        if let Some(Sabotage::AfterEachJob(edit)) = self.sabotage {
            self.edit_ledger(edit);
        }
    }

    fn edit_ledger(&self, edit: fn(&mut Ledger)) {
        let mut world = self.team.world();
        let file =
            world.server.refs.get_mut(DEFAULT_LEDGER_REF).and_then(|it| it.contents.as_mut());
        if let Some(file) = file {
            let mut ledger = Ledger::parse(file).unwrap();
            edit(&mut ledger);
            *file = serde_json::to_vec(&ledger).unwrap();
        }
    }

    /// Runs some of the jobs that start engines again, long after their time.
    fn repeat_old_jobs(&self) -> Result<(), String> {
        if let Some(Sabotage::BeforeOldJobs(edit)) = self.sabotage {
            self.edit_ledger(edit);
        }
        let mut old = self.scene().past.clone();
        old.retain(|(_, task)| matches!(task, Task::Whole | Task::Part(_)));
        for _ in 0..3 {
            let Some((run, task)) = self.scene().dice.pick(&old) else { break };
            // A job that is run again also looks at the branch. One that merely starts late has
            // only the ledger to stop it.
            let is_late = matches!(self.sabotage, Some(Sabotage::BeforeOldJobs(_)));
            let run = if is_late { run } else { run.again() };
            self.note(&run, &task, None, &self.team.job(&run, &task, |_| {}));
        }
        self.scene().oracle.judge(&self.team.world())
    }

    /// Dispatches each stage with something outstanding, approves what is held, and forgets a unit
    /// whose destroy cannot work, until nothing is left.
    fn settle(&self) -> Result<(), String> {
        let mut forget = Vec::new();
        for _ in 0..12 {
            let status = self.team.status();
            if status.units.iter().all(|unit| !unit.outstanding) {
                return Ok(());
            }
            for stage in status.stages.iter().filter(|stage| stage.outstanding > 0) {
                let mut run = self.approving(&mut self.scene(), &stage.name);
                run.request.forget.clone_from(&forget);
                let ran = self.team.apply(&run);
                self.note(&run, &Task::Whole, None, &ran);
                self.scene().oracle.judge(&self.team.world())?;
                let offered =
                    ran.log.split("--forget ").skip(1).filter_map(|rest| rest.split(' ').next());
                forget.extend(offered.map(Into::into));
                if ran.log.contains("--approve") {
                    break;
                }
            }
        }
        Err("it never settles".to_owned())
    }
}

/// The units whose lines in a job's `log` go on with `state`.
pub(super) fn units_that_are<'a>(log: &'a str, state: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = log.lines().filter_map(|line| line.split_once(' '));
    lines.filter(move |(_, rest)| rest.trim_start().starts_with(state)).map(|(unit, _)| unit)
}
