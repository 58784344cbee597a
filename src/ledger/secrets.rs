//! Which outputs carry a secret. A later run may plan a reader alone, and could not tell.

use std::collections::BTreeSet;

use crate::wire::ledger::Ledger;
use crate::wire::result::{Status, UnitResult};

impl Ledger {
    /// Only the result of a whole apply shows that an output holds no secret any more.
    pub fn note_secret_outputs(&mut self, result: &UnitResult) {
        let Some(plan) = &result.plan else { return };
        let is_declared = |name: &str| plan.output(name).is_some_and(|output| output.sensitive);
        let applied =
            result.outputs.iter().filter(|(name, it)| it.is_masked() && !is_declared(name));
        let mut names: BTreeSet<_> =
            plan.unmarked_secret_outputs().chain(applied.map(|(name, _)| name)).cloned().collect();
        let earlier = self.secret_outputs.remove(&result.unit).unwrap_or_default();
        if result.status != Status::Applied {
            names.extend(earlier);
        }
        if !names.is_empty() {
            self.secret_outputs.insert(result.unit.clone(), names);
        }
    }
}
