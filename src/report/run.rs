//! What a report is made from.

use serde::Serialize;

use crate::model::UnitId;
use crate::rollout::Invocation;
use crate::wire::manifest::Manifest;
use crate::wire::result::UnitResult;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plan,
    Apply,
    Drift,
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub kind: Kind,
    pub manifest: &'a Manifest,
    /// Those of other commits, and of units that the manifest lacks, are left out.
    pub results: &'a [UnitResult],
    pub url: Option<&'a str>,
    /// How a reader of a drift report starts an apply.
    pub invocation: &'a Invocation,
    pub given_plans: bool,
    /// Affected units for which the user gave no plan.
    pub not_given: &'a [UnitId],
}
