//! On one machine, finds the units in which the branch is behind its base.
//!
//! The base's newer commits may be applied already. The branch's plan then undoes them, though its
//! diff says nothing of that.

use std::collections::BTreeSet;

use anyhow::Result;

use super::context::Context;
use super::detect::{self, Detection, Snapshot};
use super::ports::Trigger;
use super::runner::{RunTarget, Runner};
use crate::diagnostic::some_of;
use crate::model::{Reason, UnitId};
use crate::plan::guard::Difference;
use crate::plan::{Mode, Plan};
use crate::rollout::Verdict;

pub struct Behind {
    /// The base, as a person knows it.
    base: String,
    /// The commit at which the branch left the base.
    fork: Snapshot,
    /// The affected units that the base has changed since.
    units: BTreeSet<UnitId>,
}

impl Behind {
    /// Warns if the branch is behind the revision `base`, or else behind the default branch.
    pub fn find(cx: Context, base: Option<&str>, detection: &Detection) -> Result<Option<Self>> {
        let (Trigger::Local, Some(head)) = (&cx.run.trigger, &detection.head.commit) else {
            return Ok(None);
        };
        let repo = cx.repo()?;
        // With --all there need be no default branch.
        let Ok(tip) = base.map_or_else(|| repo.default_branch(), |it| repo.resolve(it)) else {
            return Ok(None);
        };
        let Some(fork) = repo.merge_base(&tip, head)?.filter(|fork| *fork != tip) else {
            return Ok(None);
        };
        let base = base.unwrap_or("the default branch").to_owned();
        let (fork, since) = match detect::between(repo, &fork, Some(&tip)) {
            Ok(Detection { base: Some(fork), selection, .. }) => (fork, selection),
            Ok(_) => return Ok(None),
            Err(error) => {
                cx.ci.warn(format!("{base} has moved on, and cannot be read: {error:#}"));
                return Ok(None);
            }
        };
        let is_own = |reason: &Reason| !reason.is_upstream();
        let changed = since.units.into_iter().filter(|(_, reasons)| reasons.iter().any(is_own));
        let removed = since.removed.into_iter().map(|removed| removed.id);
        let mut units: BTreeSet<_> = changed.map(|(id, _)| id).chain(removed).collect();
        let affected = &detection.selection;
        units.retain(|id| {
            affected.units.contains_key(id) || affected.removed.iter().any(|it| it.id == *id)
        });
        if units.is_empty() {
            return Ok(None);
        }
        cx.ci.warn(format!(
            "this branch is behind {base}, which has changed {} since. A plan may undo \
             those changes: merge or rebase first",
            some_of(&units)
        ));
        Ok(Some(Self { base, fork, units }))
    }

    /// What a reviewer should know of the plan of `unit`.
    pub fn note(&self, unit: &UnitId) -> Option<String> {
        let note =
            format!("The branch is behind {} here, so the plan may undo newer changes.", self.base);
        self.units.contains(unit).then_some(note)
    }

    /// Holds `plan` if it destroys or replaces an object because the branch is behind. A plan of the
    /// fork point, which has none of the branch's own edits, tells which objects those are.
    pub fn hold(&self, runner: &Runner, unit: &UnitId, plan: &Plan) -> Option<Verdict> {
        let mut destroyed: Vec<_> =
            plan.resources.iter().filter(|it| it.action.destroys()).collect();
        if destroyed.is_empty() || !self.units.contains(unit) {
            return None;
        }
        let at_fork = RunTarget::removed(&self.fork, unit);
        if let Some(Ok(without_edits)) = at_fork.map(|it| runner.plan(&it, Mode::Normal, None)) {
            let also = without_edits.plan.resources.iter().filter(|it| it.action.destroys());
            let also: BTreeSet<_> = also.map(|change| &change.address).collect();
            destroyed.retain(|change| also.contains(&change.address));
        }
        if destroyed.is_empty() {
            return None;
        }
        let reason = format!(
            "it would destroy what {} has gained since the branch left it; merge or rebase first",
            self.base
        );
        let differences = destroyed.into_iter().map(|change| Difference {
            address: change.address.clone(),
            attribute: None,
            reviewed: "without the base's newer commits".to_owned(),
            now: change.action.name().to_owned(),
            destructive: true,
        });
        Some(Verdict::Hold { reason, differences: differences.collect() })
    }
}
