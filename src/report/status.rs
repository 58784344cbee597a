//! The answer of `status`, for a terminal and for a job's summary.

use indexmap::IndexSet;

use super::markdown;
use crate::diagnostic::some_of;
use crate::text::{counted, short};
use crate::wire::status::{LockStatus, StageStatus, StatusReport, UnitState, UnitStatus};

pub fn text(status: &StatusReport) -> String {
    let width = status.units.iter().map(|unit| unit.id.as_str().chars().count()).max().unwrap_or(0);
    let mut text = format!("{}\n", headline(status));
    for (stage, units) in by_stage(status) {
        text += &format!("\n{}\n", stage_line(stage));
        for unit in &units {
            let line = format!("  {:width$}  {:7}  {}", unit.id, commit(unit), condition(unit));
            text += &format!("{}\n", line.replace(char::is_control, "\u{FFFD}"));
        }
        for command in commands(&units) {
            text += &format!("  To go on: {command}\n");
        }
    }
    text
}

/// Only the units that are outstanding or locked, and at most about `limit` bytes of those.
pub fn markdown(status: &StatusReport, limit: usize) -> String {
    let mut text = format!("### {}\n", markdown::text(&headline(status)));
    for (stage, mut units) in by_stage(status) {
        text += &format!("\n{}\n", markdown::text(&stage_line(stage)));
        units.retain(|unit| unit.outstanding || unit.lock.is_some());
        if !units.is_empty() {
            text += "\n| Unit | Applied at | State |\n|---|---|---|\n";
        }
        for unit in &units {
            if text.len() > limit {
                return text + "\nThe rest does not fit here; `tfripple status` prints it.\n";
            }
            let (id, condition) =
                (markdown::text(unit.id.as_str()), markdown::text(&condition(unit)));
            text += &format!("| {id} | {} | {condition} |\n", markdown::text(commit(unit)));
        }
        for command in commands(&units) {
            text += &format!("\nTo go on: {}\n", markdown::code(command));
        }
    }
    text
}

fn headline(status: &StatusReport) -> String {
    let place = format!("{} at {}", status.branch, short(&status.head));
    match status.units.iter().filter(|unit| unit.outstanding).count() {
        0 => format!("{place}: every unit is applied"),
        count => format!("{place}: {} outstanding", counted(count, "unit")),
    }
}

fn by_stage(status: &StatusReport) -> impl Iterator<Item = (&StageStatus, Vec<&UnitStatus>)> {
    let of_stage =
        |stage: &StageStatus| status.units.iter().filter(|it| it.stage == stage.name).collect();
    let stages = status.stages.iter().map(move |stage| (stage, of_stage(stage)));
    stages.filter(|(_, units): &(_, Vec<_>)| !units.is_empty())
}

fn stage_line(stage: &StageStatus) -> String {
    let name = &stage.name;
    match (stage.outstanding, &stage.commit) {
        (0, _) => format!("Stage {name}: up to date"),
        (count, None) => format!("Stage {name}: {count} outstanding"),
        (count, Some(commit)) => {
            format!("Stage {name}: {count} outstanding, last whole at {}", short(commit))
        }
    }
}

fn commit(unit: &UnitStatus) -> &str {
    unit.commit.as_deref().map_or("never", short)
}

/// Such as `held: app/main.tf changed; pull request #4; waits for vpc`.
fn condition(unit: &UnitStatus) -> String {
    let pulls = |numbers: &[u64]| some_of(numbers.iter().map(|number| format!("#{number}")));
    let mut clauses = Vec::new();
    if unit.state != UnitState::Applied {
        clauses.push(some_of(&unit.reasons));
    }
    if let Some(LockStatus { holder, commit, waiting }) = &unit.lock {
        clauses.push(format!("locked by {holder}"));
        clauses.extend(commit.iter().map(|it| format!("which has applied {}", short(it))));
        if !waiting.is_empty() {
            clauses.push(format!("wanted by {}", pulls(waiting)));
        }
    }
    if !unit.pull_requests.is_empty() {
        clauses.push(format!("from {}", pulls(&unit.pull_requests)));
    }
    if !unit.waits_for.is_empty() {
        clauses.push(format!("waits for {}", some_of(&unit.waits_for)));
    }
    if clauses.is_empty() {
        return unit.state.name().to_owned();
    }
    format!("{}: {}", unit.state.name(), clauses.join("; "))
}

/// The commands of the units that wait for no other.
fn commands<'a>(units: &[&'a UnitStatus]) -> IndexSet<&'a String> {
    let free = units.iter().filter(|unit| unit.waits_for.is_empty());
    free.filter_map(|unit| unit.command.as_ref()).collect()
}
