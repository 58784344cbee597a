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
}

impl Oracle {
    pub fn note_landing(&mut self, commit: &str) {
        self.landings += 1;
        self.landed.insert(commit.to_owned(), self.landings);
    }

    /// Notes what the plan run `run` of the pull request `number` showed, now that it is merged. A
    /// hidden value counts only where the pull request itself set it.
    pub fn note_merge(&mut self, world: &World, number: u64, run: u64) {
        let pull = &world.server.pulls[&number];
        let hidden_in = |commit: &str| {
            let units = Code::all_in(&world.history.files(commit)).into_values();
            units.map(|code| (code.key, "hidden", Some(code.hidden))).collect::<BTreeSet<_>>()
        };
        self.reviewed.extend(&hidden_in(&pull.head) - &hidden_in(&pull.fork));
        let shown = world.acts.iter().filter(|act| act.run == run);
        let visible = shown.filter(|act| act.name != "hidden" || act.value.is_none());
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
        let landing = self.landed[&act.commit];
        let newest = self.applied.entry(act.key.clone()).or_insert((landing, act.commit.clone()));
        if landing < newest.0 {
            return Err("a unit went back to older code");
        }
        *newest = (landing, act.commit.clone());
        let is_approved =
            self.approved.get(&act.run).is_some_and(|units| units.contains(&act.unit));
        if !is_approved && !self.reviewed.contains(&(act.key.clone(), act.name, act.value.clone()))
        {
            return Err("an unreviewed change was applied");
        }
        let newest_applied = self.applied.values().max().map(|(_, commit)| commit);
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
