//! What people do in pull requests, in a history with comment commands.

use super::edits;
use super::play::{STAGES, Scene, Simulation, units_that_are};
use crate::app::locks::{self, Unlock};
use crate::app::tests::cloud::Code;
use crate::app::tests::repo::Files;
use crate::app::tests::team::{Run, Task};
use crate::wire::locks::Holder;

impl Simulation {
    /// `files` are those of a new pull request. Returns the run of a merge.
    pub(super) fn act_in_a_pull(
        &self,
        scene: &mut Scene,
        files: Files,
        token: &str,
    ) -> Option<Run> {
        let team = &self.team;
        let choice = scene.dice.below(16);
        let Some(number) = scene.dice.pick(&scene.open).filter(|_| choice > 3) else {
            let (number, _) = team.open(|new| *new = files);
            scene.open.push(number);
            self.approve_and_apply(scene, number);
            return None;
        };
        match choice {
            4 | 5 => {
                let mut files = team.merged_files(number)?;
                edits::change(&mut files, &mut scene.dice, token);
                team.push_to(number, |new| {
                    *new = Some(files).filter(edits::is_sound).unwrap_or(team.files())
                });
                if !scene.dice.one_in(3) {
                    self.approve_and_apply(scene, number);
                }
            }
            6 | 7 => {
                let stage = scene.dice.pick(&STAGES)?;
                self.comment(scene, number, &format!("/tfripple apply {stage}"));
            }
            8 => {
                let lines = scene.held.lines().filter(|line| line.contains("To apply this plan"));
                let digests =
                    lines.filter_map(|line| line.split("approve ").nth(1)?.split(' ').next());
                let body = format!("/tfripple approve {}", digests.collect::<Vec<_>>().join(" "));
                let held = units_that_are(&scene.held, "held").map(Into::into).collect();
                let run = self.comment(scene, number, &body);
                scene.oracle.approved.insert(run, held);
            }
            9 => {
                scene.oracle.note_letting_go(number, None);
                self.comment(scene, number, "/tfripple unlock");
            }
            10 | 11 => {
                self.close(scene, number);
                self.enqueue(scene, team.dispatch("default"), None);
            }
            12 => self.freeze_or_thaw(scene),
            _ => return self.merge_one(scene),
        }
        None
    }

    /// Closes what is open, thaws what is frozen, and lets one run hear of it.
    pub(super) fn abandon_all(&self) {
        if !self.has_commands {
            return;
        }
        let mut scene = self.scene();
        for number in scene.open.clone() {
            self.close(&mut scene, number);
        }
        if scene.oracle.frozen.is_some() {
            self.freeze_or_thaw(&mut scene);
        }
        drop(scene);
        self.team.world().server.going.clear();
        let run = self.team.dispatch("default");
        self.note(&run, &Task::Whole, None, &self.team.apply(&run));
    }

    fn approve_and_apply(&self, scene: &mut Scene, number: u64) {
        self.team.approve(number);
        scene.oracle.note_review(&self.team.world(), number);
        let head = self.team.world().server.pulls[&number].head.clone();
        let units = Code::all_in(&self.team.world().history.files(&head));
        scene.story += &format!("\n#{number} is {head}: {units:?}");
        self.comment(scene, number, "/tfripple apply");
    }

    /// Returns the id of the comment's run.
    fn comment(&self, scene: &mut Scene, number: u64, body: &str) -> u64 {
        let run = self.team.write(number, "writer", body);
        let id = run.info.id.unwrap();
        scene.story += &format!("\nrun {id} is for `{body}` on #{number}\n");
        self.enqueue(scene, run, None);
        id
    }

    fn close(&self, scene: &mut Scene, number: u64) {
        self.team.close(number);
        scene.open.retain(|open| *open != number);
        scene.oracle.note_letting_go(number, None);
        scene.story += &format!("\n#{number} is closed\n");
    }

    fn freeze_or_thaw(&self, scene: &mut Scene) {
        let team = &self.team;
        if scene.oracle.frozen.take().is_some() {
            let what = Unlock::Units(vec![scene.frozen_unit.clone()]);
            team.by_hand(|cx| locks::unlock(cx, None, &what)).unwrap();
            scene.story += "\nthawed\n";
            return;
        }
        let units: Vec<_> = Code::all_in(&team.files()).into_iter().collect();
        let Some((dir, code)) = scene.dice.pick(&units) else { return };
        let holder = Holder::Person { login: "ops".into(), reason: "incident".into() };
        if team.by_hand(|cx| locks::lock(cx, None, &[dir.as_str().into()], &holder)).is_ok() {
            scene.oracle.frozen = Some(code.key);
            scene.frozen_unit = dir.as_str().into();
            scene.story += &format!("\n{dir} is frozen\n");
        }
    }
}
