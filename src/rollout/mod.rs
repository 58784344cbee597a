//! The rules of applying: what is outstanding, what may go next, and what the review covers.

mod inputs;
mod next_action;
mod outstanding;
mod progress;
mod removals;
#[cfg(test)]
mod tests;
mod verdict;
mod wrong_guess;

use std::collections::{BTreeMap, BTreeSet};

pub use next_action::{APPLY_WORKFLOW, Invocation, NextAction, quoted};
pub use outstanding::Outstanding;
pub use progress::{Progress, Recent, Wait};
pub use removals::{Base, TAKES_DESTROY};
pub use verdict::{FreshPlan, Verdict, judge, repeats};
pub use wrong_guess::{RunEvidence, wrong_guess};

use crate::config::Config;
use crate::discover::Discovery;
use crate::model::UnitId;
use crate::schedule::{self, Schedule};
use crate::wire::rollout::{DEFAULT_STAGE, Rollout, RolloutStage, Step, stage_index};

/// The default stage and the configured ones. Without `named`, all but the explicit are wanted.
pub fn stages(config: &Config, named: Option<&str>) -> Vec<RolloutStage> {
    let configured = config.stages.iter().map(|stage| (stage.name.as_str(), stage.explicit));
    let stage = |(name, explicit): (&str, bool)| RolloutStage {
        name: name.to_owned(),
        explicit,
        in_this_run: named.map_or(!explicit, |named| named == name),
        ..RolloutStage::default()
    };
    std::iter::once((DEFAULT_STAGE, false)).chain(configured).map(stage).collect()
}

/// Each unit's index among the [`stages`].
pub fn stage_indexes<'a>(head: &'a Discovery, config: &Config) -> BTreeMap<&'a UnitId, usize> {
    let indexes = schedule::stage_of_each(head, config).into_iter().map(stage_index);
    head.units.iter().map(|unit| &unit.id).zip(indexes).collect()
}

/// As [`stages`], with an error for a name that no stage has.
pub fn stages_if_known(config: &Config, named: Option<&str>) -> Result<Vec<RolloutStage>, String> {
    let stages = stages(config, named);
    if let Some(name) = named
        && stages.iter().all(|stage| stage.name != name)
    {
        let names: Vec<_> = stages.iter().map(|stage| stage.name.as_str()).collect();
        return Err(format!("there is no stage `{name}`; the stages are {}", names.join(", ")));
    }
    Ok(stages)
}

/// Also wants the steps of the default stage that a wanted step waits for.
pub fn want_default_upstreams(rollout: &mut Rollout) {
    let mut awaited = BTreeSet::new();
    for step in rollout.steps.iter_mut().rev() {
        step.in_this_run |= step.stage == 0 && awaited.contains(&step.unit);
        if step.in_this_run {
            awaited.extend(step.waits_for.iter().cloned());
        }
    }
}

/// Splits `steps` into runs that follow one another. Within one, only `waits_for` gives the order.
pub fn rounds<'a, 'b>(
    steps: &'b [&'a Step],
    by_wave: bool,
) -> impl Iterator<Item = &'b [&'a Step]> {
    let by_wave = by_wave || steps.windows(2).any(|pair| pair[0].group != pair[1].group);
    let key = move |step: &Step| (step.stage, step.removal.is_some(), by_wave.then_some(step.wave));
    steps.chunk_by(move |one, next| key(one) == key(next))
}

/// Moves each destroy that a unit of an earlier stage waits for into that stage's turn.
pub fn put_in_running_order(steps: &mut [&Step]) {
    let early: BTreeSet<_> = steps.iter().filter(|it| it.goes_early).map(|it| &it.unit).collect();
    let waits =
        |step: &&&Step| !step.goes_early && step.waits_for.iter().any(|id| early.contains(id));
    let waiting: Vec<_> = steps.iter().filter(waits).map(|step| (step.stage, step.wave)).collect();
    steps.sort_by_cached_key(|step| {
        let later = waiting.iter().filter(|(_, wave)| step.goes_early && *wave > step.wave);
        (later.map(|(stage, _)| *stage).fold(step.stage, usize::min), step.wave)
    });
}

/// The waves of `steps`, with no empty wave, and without the removed units that go last.
pub fn schedule_of(steps: &[&Step]) -> Schedule {
    let mut schedule = Schedule::default();
    let mut waves = BTreeMap::<usize, BTreeSet<_>>::new();
    for step in steps.iter().filter(|step| step.removal.is_none() || step.goes_early) {
        waves.entry(step.wave).or_default().insert(step.unit.clone());
        schedule.waits_for.insert(step.unit.clone(), step.waits_for.clone());
    }
    schedule.waves = waves.into_values().map(Vec::from_iter).collect();
    schedule
}
