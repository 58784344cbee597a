//! What one `apply` has to do. `apply --list` stores it for the later jobs of its run.

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::locks::Holder;
use super::result::{Origin, Phase, Status, UnitResult};
use super::stored::{self, StoredError};
use crate::model::UnitId;
use crate::plan::Mode;

/// The stage of the units that are in no other.
pub const DEFAULT_STAGE: &str = "default";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    pub schema: u32,
    pub origin: Origin,
    /// The workflow run that it belongs to.
    pub run: Option<u64>,
    #[serde(rename = "after_merge")]
    pub source: Source,
    pub refresh_only: bool,
    /// A person named the stage, so an earlier explicit stage is a refusal and not just a wait.
    #[serde(rename = "insists")]
    pub stage_was_named: bool,
    /// An earlier run may have applied some of it.
    pub retry: bool,
    /// In their order, the default stage first.
    pub stages: Vec<RolloutStage>,
    /// By stage, and within one by wave.
    pub steps: Vec<Step>,
    /// The ledger as the first job left it, or would have if it could write.
    #[serde(default)]
    pub ledger: Option<Ledger>,
    /// The first job has written which units the run opens.
    #[serde(default)]
    pub is_opened: bool,
}

/// The index among a rollout's stages of the configured stage at `position`, or of the default one.
pub fn stage_index(position: Option<usize>) -> usize {
    position.map_or(0, |position| position + 1)
}

/// Where an apply's work and its reviews come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Option<bool>", into = "Option<bool>")]
pub enum Source {
    /// One change, and the results that `plan` left for it on this machine.
    #[default]
    Local,
    /// All that is merged and not yet applied, and the results of the merged pull requests.
    Merged,
    /// The head of an open pull request, and its own results. It is stored as `null`.
    Unmerged,
}

impl From<Option<bool>> for Source {
    fn from(after_merge: Option<bool>) -> Self {
        match after_merge {
            Some(false) => Self::Local,
            Some(true) => Self::Merged,
            None => Self::Unmerged,
        }
    }
}

impl From<Source> for Option<bool> {
    fn from(source: Source) -> Self {
        (source != Source::Unmerged).then_some(source == Source::Merged)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RolloutStage {
    pub name: String,
    pub explicit: bool,
    #[serde(rename = "wanted")]
    pub in_this_run: bool,
    /// The last commit at which it had nothing outstanding, when the run began.
    pub recorded: Option<String>,
    /// The same commit, under the name that earlier versions gave to where their walk began.
    pub start: Option<String>,
}

/// A unit that is still to be applied or destroyed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub unit: UnitId,
    /// The address of its state, where that is known.
    #[serde(default)]
    pub state: Option<String>,
    /// An index into the stages.
    pub stage: usize,
    pub wave: usize,
    pub group: Option<i64>,
    #[serde(rename = "wanted")]
    pub in_this_run: bool,
    /// Why it is selected, as a person reads it.
    pub reasons: Vec<String>,
    /// It is selected only because of `upstreams`.
    pub dependent: bool,
    /// The selected units that it needs, also those that are applied already.
    pub upstreams: Vec<UnitId>,
    /// An earlier run may have changed what it reads and not got to it, so it is never skipped.
    #[serde(default)]
    pub unfinished: bool,
    /// Terragrunt kept it from the last run, so a run that leaves it out does not wait for it.
    #[serde(default)]
    pub was_excluded: bool,
    /// It has applied all of its merges that it can while an upstream is excluded.
    #[serde(default)]
    pub is_caught_up: bool,
    /// Another run has seen it done since this rollout was made.
    #[serde(skip)]
    pub is_closed: bool,
    /// What keeps this run from it, whatever becomes of the other steps.
    #[serde(default)]
    pub bar: Option<Bar>,
    /// It is removed, and a surviving unit waits for its destroy.
    #[serde(default)]
    pub goes_early: bool,
    /// It takes back what a pull request applied and never merged, which no setting lets pass.
    #[serde(default)]
    pub takes_back: bool,
    /// Earlier steps.
    pub waits_for: Vec<UnitId>,
    pub removal: Option<Removal>,
    /// The first-parent commits that affect it, oldest first.
    pub commits: Vec<String>,
    /// The pull requests that brought those commits.
    pub pulls: Vec<u64>,
    /// In merge order.
    pub reviews: Vec<UnitResult>,
    /// Those that a freeze has left half used. Each lists as previews the upstreams that it waits for.
    #[serde(default)]
    pub deferred_reviews: Vec<UnitResult>,
    /// A clause for each of its changes that has no reviewed result.
    #[serde(rename = "gaps")]
    pub missing_reviews: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    /// The last commit that has the unit.
    pub base: String,
    /// Why it must not be destroyed.
    pub kept: Option<String>,
    pub successor: Option<UnitId>,
    /// It is kept only until a reader lets go of its state, and so stays outstanding.
    #[serde(default)]
    pub is_put_off: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bar {
    /// A newer commit's run has applied the unit, or is to.
    Overtaken,
    ReviewsNotFetched,
    /// The branch's tip may have the removed unit again.
    TipUnread,
    Locked(Holder),
    /// The pull request has been closed or pushed to since its commit was pinned.
    PullMoved,
    /// Before a merge, the run does not hold the unit any more.
    NotClaimed,
}

impl Rollout {
    pub fn parse(bytes: &[u8]) -> Result<Self, StoredError> {
        let rollout: Self = stored::parse(bytes)?;
        if rollout.steps.iter().any(|step| step.stage >= rollout.stages.len()) {
            return Err(StoredError::Damaged(serde::de::Error::custom("a step has no stage")));
        }
        Ok(rollout)
    }

    /// The serial of the first job's write.
    pub fn serial(&self) -> u64 {
        self.ledger.as_ref().map_or(0, |ledger| ledger.serial)
    }

    pub fn stage_of(&self, step: &Step) -> &RolloutStage {
        &self.stages[step.stage]
    }

    /// The name of the step's stage; `None` for the default stage.
    pub fn named_stage_of(&self, step: &Step) -> Option<String> {
        (step.stage > 0).then(|| self.stage_of(step).name.clone())
    }

    /// The steps that this run is to apply or destroy.
    pub fn steps_to_run(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.in_this_run && !step.is_kept())
    }

    /// A result for `step` that holds nothing but `status`.
    pub fn result_of(&self, step: &Step, status: Status) -> UnitResult {
        let mode = match step.removal {
            Some(_) => Mode::Destroy,
            None if self.refresh_only => Mode::RefreshOnly,
            None => Mode::Normal,
        };
        UnitResult {
            phase: Phase::Apply,
            mode,
            ..UnitResult::new(&step.unit, &self.origin, status)
        }
    }
}

impl Step {
    pub fn new(unit: UnitId, stage: usize) -> Self {
        Self {
            unit,
            state: None,
            stage,
            wave: 0,
            group: None,
            in_this_run: false,
            reasons: Vec::new(),
            dependent: false,
            upstreams: Vec::new(),
            unfinished: false,
            is_closed: false,
            bar: None,
            goes_early: false,
            takes_back: false,
            was_excluded: false,
            is_caught_up: false,
            waits_for: Vec::new(),
            removal: None,
            commits: Vec::new(),
            pulls: Vec::new(),
            reviews: Vec::new(),
            deferred_reviews: Vec::new(),
            missing_reviews: Vec::new(),
        }
    }

    /// Whether `result` leaves it with a change to apply once Terragrunt stops excluding it. A unit
    /// that was excluded from every review has none.
    pub fn is_frozen(&self, result: &UnitResult) -> bool {
        let was_never_planned = !self.reviews.is_empty()
            && self.missing_reviews.is_empty()
            && self.reviews.iter().all(|review| review.is_excluded);
        result.is_excluded && !was_never_planned
    }

    /// It is removed from the repository, and its resources stay.
    pub fn is_kept(&self) -> bool {
        self.removal.as_ref().is_some_and(|removal| removal.kept.is_some())
    }
}
