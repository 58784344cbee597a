//! What a report is asked for, and what there is to report on.

use std::borrow::Cow;

use crate::app::detect::Change;
use crate::model::UnitId;
use crate::wire::manifest::Manifest;
use crate::wire::result::UnitResult;

#[derive(Default)]
pub struct ReportRequest {
    /// With none, the report is on the stored results.
    pub plans: Vec<PlanFile>,
    /// The given plans were made with `-refresh-only`.
    pub refresh_only: bool,
    pub change: Change,
    /// Detect the change again, and fail if an affected unit has no result.
    pub expect: bool,
    pub drift: bool,
    pub as_json: bool,
    pub max_bytes: Option<usize>,
    pub post: bool,
    pub pull: Option<u64>,
}

/// The JSON of a plan that the user made.
pub struct PlanFile {
    /// The unit, or for a bare file a name made from its path.
    pub id: UnitId,
    pub is_named: bool,
    pub source: Box<dyn PlanSource>,
}

/// A plan may be large, so it is loaded each time that it is needed.
pub trait PlanSource {
    fn name(&self) -> String;

    fn load(&self) -> anyhow::Result<Cow<'_, [u8]>>;
}

pub struct Loaded {
    pub manifest: Manifest,
    pub results: Vec<UnitResult>,
    /// Affected units for which the user gave no plan.
    pub not_given: Vec<UnitId>,
}
