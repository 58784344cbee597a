//! The one command that approves all the held plans of a run.

use super::request::{ApplyRequest, Prepared};
use super::rows::Row;
use super::wording;
use crate::rollout::NextAction;
use crate::wire::result::Status;

/// Empty for fewer than two held plans. Plans that one apply cannot reach together, such as a
/// refresh-only plan and a normal one, get a command for each kind.
pub fn commands(prepared: &Prepared, request: &ApplyRequest, rows: &[Row]) -> Vec<String> {
    let mut joined: Vec<NextAction> = Vec::new();
    let mut held_count = 0;
    for Row { step, result } in rows {
        let is_held = |status: &Status| matches!(status, Status::Held { command: Some(_), .. });
        let Some(held) = result.as_ref().filter(|result| is_held(&result.status)) else { continue };
        held_count += 1;
        let next = wording::approval(&prepared.rollout, request, step, held);
        match joined.iter_mut().find(|other| go_together(other, &next)) {
            Some(other) => {
                other.approve.extend(next.approve);
                other.units.extend(next.units);
                other.stage = next.stage;
            }
            None => joined.push(next),
        }
    }
    if joined.len() == held_count {
        return Vec::new();
    }
    joined.iter().map(|next| next.spell(&prepared.invocation)).collect()
}

/// An apply that names no stage and no unit reaches every stage that is not explicit.
fn go_together(one: &NextAction, other: &NextAction) -> bool {
    let is_open = |next: &NextAction| !next.must_name_stage && next.units.is_empty();
    let same_stage = one.stage == other.stage && one.must_name_stage == other.must_name_stage;
    one.refresh_only == other.refresh_only && (same_stage || (is_open(one) && is_open(other)))
}
