//! The promises, judged from what the engines did. Nothing here looks at the ledger.

use std::collections::{BTreeMap, BTreeSet};

use crate::app::tests::cloud::Code;
use crate::app::tests::job::{Act, World};
use crate::model::UnitId;

/// A state, one of its values, and what that becomes.
type Change = (String, &'static str, Option<String>);

#[derive(Default)]
pub struct Oracle {
    /// When each commit last became the tip of `main`.
    landed: BTreeMap<String, usize>,
    landings: usize,
    /// What the merged pull requests showed.
    reviewed: BTreeSet<Change>,
    /// The units whose held plans each run was told to approve.
    pub approved: BTreeMap<u64, BTreeSet<UnitId>>,
    /// The states of removed units that a run has said it leaves alone.
    pub left_alone: BTreeSet<String>,
    /// For each state, the landing of the newest commit that was applied to it, and that commit.
    applied: BTreeMap<String, (usize, String)>,
    judged: usize,
    pub allows_unreviewed: bool,
    /// For each state, the pull request that has changed it and has not let go.
    holders: BTreeMap<String, u64>,
    /// The pull requests that were merged, closed or told to unlock.
    let_go: BTreeSet<u64>,
    /// For each state that was changed before a merge, the landing of that merge.
    merged: BTreeMap<String, usize>,
    /// The state that a person has frozen.
    pub frozen: Option<String>,
}

impl Oracle {
    pub fn note_landing(&mut self, commit: &str) {
        self.landings += 1;
        self.landed.insert(commit.to_owned(), self.landings);
    }

    /// `landed` is the commit that its merge made, if it was merged.
    pub fn note_letting_go(&mut self, number: u64, landed: Option<&str>) {
        self.let_go.insert(number);
        let own = self.holders.iter().filter(|(_, holder)| **holder == number);
        for ((key, _), commit) in own.zip(landed.into_iter().cycle()) {
            self.merged.insert(key.clone(), self.landed[commit]);
        }
        self.holders.retain(|_, holder| *holder != number);
    }

    /// Notes what the plan run of the pull request `number` showed, now that it is merged or
    /// approved. A hidden value counts only where the pull request itself set it, or makes again what
    /// it has destroyed.
    pub fn note_review(&mut self, world: &World, number: u64) {
        let pull = &world.server.pulls[&number];
        let run = pull.plan_run.as_ref().unwrap().id;
        let hidden_in = |commit: &str| {
            let units = Code::all_in(&world.history.files(commit)).into_values();
            units.map(|code| (code.key, "hidden", Some(code.hidden))).collect::<BTreeSet<_>>()
        };
        self.reviewed.extend(&hidden_in(&pull.head) - &hidden_in(&pull.fork));
        let shown = world.acts.iter().filter(|act| act.run == run);
        let has_destroyed = |key: &String| {
            let mut own =
                world.acts.iter().filter(|act| act.is_applied && act.pull == Some(number));
            own.any(|act| act.is_destroy_plan && act.key == *key)
        };
        let visible = shown
            .filter(|act| act.name != "hidden" || act.value.is_none() || has_destroyed(&act.key));
        self.reviewed.extend(visible.map(|act| (act.key.clone(), act.name, act.value.clone())));
    }

    /// Judges what was applied since the last call.
    pub fn judge(&mut self, world: &World) -> Result<(), String> {
        let new = &world.acts[std::mem::replace(&mut self.judged, world.acts.len())..];
        for act in new.iter().filter(|act| act.is_applied) {
            self.judge_one(world, act).map_err(|fault| format!("{fault}: {act:?}"))?;
        }
        Ok(())
    }

    fn judge_one(&mut self, world: &World, act: &Act) -> Result<(), &'static str> {
        let is_anothers = self.holders.get(&act.key).is_some_and(|it| Some(*it) != act.pull);
        if is_anothers || self.frozen.as_ref() == Some(&act.key) {
            return Err("a unit was applied over another's lock");
        }
        match act.pull {
            Some(number) if self.let_go.contains(&number) => {}
            Some(number) => _ = self.holders.insert(act.key.clone(), number),
            None => {
                let landing = self.landed[&act.commit];
                let before = self.applied.insert(act.key.clone(), (landing, act.commit.clone()));
                let newest =
                    before.map(|(landing, _)| landing).max(self.merged.get(&act.key).copied());
                if Some(landing) < newest {
                    return Err("a unit went back to older code");
                }
            }
        }
        let is_approved = self.allows_unreviewed
            || self.approved.get(&act.run).is_some_and(|units| units.contains(&act.unit));
        if !is_approved && !self.reviewed.contains(&(act.key.clone(), act.name, act.value.clone()))
        {
            return Err("an unreviewed change was applied");
        }
        let newest_applied = self.applied.values().max().map(|(_, commit)| commit);
        let newest_applied = newest_applied.filter(|_| act.pull.is_none());
        let is_used_at = |commit: &String| {
            let units = Code::all_in(&world.history.files(commit));
            units.values().any(|code| code.key == act.key || code.reads.as_ref() == Some(&act.key))
        };
        if act.is_destroy_plan && newest_applied.into_iter().chain([&act.commit]).any(is_used_at) {
            return Err("a state in use was destroyed");
        }
        Ok(())
    }

    /// Once the faults have stopped and the holds are approved.
    pub fn judge_the_end(&self, world: &World) -> Result<(), String> {
        let units = Code::all_in(&world.history.files(&world.history.main));
        for code in units.values() {
            if world.cloud.get(&code.key) != code.wanted(&world.cloud, None).as_ref() {
                return Err(format!("{} differs from main: {:?}", code.key, world.cloud));
            }
        }
        let is_known = |key: &String| {
            self.left_alone.contains(key) || units.values().any(|code| code.key == *key)
        };
        match world.cloud.iter().find(|(key, state)| !state.is_empty() && !is_known(key)) {
            Some((key, _)) => {
                Err(format!("{key} differs from main: it was left behind in silence"))
            }
            None => Ok(()),
        }
    }
}
