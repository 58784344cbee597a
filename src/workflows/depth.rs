//! How many wave jobs a repository's workflows should have.

use super::MAX_WAVES;
use crate::config::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::Discovery;
use crate::model::Reason;
use crate::schedule::{self, Purpose, Work};
use crate::select::Selection;

/// For a change to every unit, over the plan and each stage's apply.
#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    /// The most waves. One that is too wide for a matrix counts for each that it fills.
    pub waves: usize,
    /// The fewest matrices into which they can be folded.
    pub folded: usize,
}

impl Depth {
    pub fn of(head: &Discovery, config: &Config) -> Self {
        let phases = schedule::stage_of_each(head, config);
        let measure = |purpose, takes: &dyn Fn(Option<usize>) -> bool| {
            let units = head.units.iter().zip(&phases).filter(|(_, phase)| takes(**phase));
            let units = units.map(|(unit, _)| (unit.id.clone(), vec![Reason::Requested])).collect();
            let selection = Selection { units, ..Selection::default() };
            let schedule = schedule::schedule(head, config, &selection, purpose);
            let work = Work { head, schedule: &schedule, removed: Vec::new() };
            let waves = (0..schedule.waves.len()).map(|wave| work.fewest_matrices(wave..wave + 1));
            Self { waves: waves.sum(), folded: work.fold(0).err().unwrap_or(0) }
        };
        let stages = std::iter::once(None).chain((0..config.stages.len()).map(Some));
        let applies = stages.map(|stage| measure(Purpose::Apply, &|phase| phase == stage));
        applies.fold(measure(Purpose::Plan, &|_| true), |most, next| Self {
            waves: most.waves.max(next.waves),
            folded: most.folded.max(next.folded),
        })
    }

    /// Keeps `current` while it is enough. Otherwise there is one to spare, for the graph to grow.
    pub fn wave_jobs(self, current: usize) -> usize {
        if current > 0 && self.finding(current).is_none() {
            current
        } else {
            (self.waves + 1).clamp(2, MAX_WAVES)
        }
    }

    pub fn finding(self, wave_jobs: usize) -> Option<Diagnostic> {
        let Self { waves, folded } = self;
        let (message, remedy) = if wave_jobs < folded {
            let remedy = if folded > MAX_WAVES {
                "run `tfripple init --single-job`"
            } else {
                "run `tfripple init`"
            };
            (
                format!(
                    "a change can need {folded} wave jobs, since units of two stages or `job` settings share no job, and fails with these {wave_jobs}"
                ),
                remedy,
            )
        } else if wave_jobs < waves.min(MAX_WAVES) {
            (
                format!(
                    "the graph has {waves} waves and the workflows have {wave_jobs} wave jobs, so some waves share a job"
                ),
                "run `tfripple init`",
            )
        } else {
            return None;
        };
        Some(Diagnostic::warning(Code::ShallowWorkflow, message).remedy(remedy))
    }
}
