//! A selection's reasons as chains that a person can check: file, module, unit, dependent.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{LeftOut, Proof, Selection};
use crate::diagnostic::first_of;
use crate::discover::Discovery;
use crate::model::{
    EdgeKind, Input, InputRole, Location, LookupEdge, NameChange, Reason, Target, Unit, UnitId,
};
use crate::text::counted;

/// The most files or values that a proof names.
const NAMED: usize = 8;

/// One chain for each reason that a selected unit has.
pub fn chains(head: &Discovery, selection: &Selection, unit: &Unit) -> String {
    let reasons = selection.units.get(&unit.id).into_iter().flatten();
    let chain = |reason: &Reason| match reason.upstream() {
        Some(upstream) => {
            [from_cause(head, selection, upstream, &unit.id), direct_steps(unit, reason)].concat()
        }
        None => direct_steps(unit, reason),
    };
    reasons.map(|reason| format!("  {}\n", chain(reason).join("\n    -> "))).collect()
}

/// The selected units: each changed one with its chains, then each dependent with its edges.
pub fn reach(head: &Discovery, selection: &Selection) -> String {
    let (mut direct, mut downstream) = (String::new(), String::new());
    for (id, reasons) in &selection.units {
        let Some(unit) = head.unit(id.as_str()) else { continue };
        for reason in reasons {
            match reason {
                Reason::Upstream { unit: upstream } => {
                    downstream += &format!("  {}\n", edge_step(unit, upstream))
                }
                reason => {
                    direct += &format!("  {}\n", direct_steps(unit, reason).join("\n    -> "))
                }
            }
        }
    }
    if downstream.is_empty() { direct } else { format!("{direct}and downstream:\n{downstream}") }
}

/// Why `select: values` leaves the unit out, or does not.
pub fn by_value(selection: &Selection, unit: &Unit) -> String {
    match (selection.left_out.get(&unit.id), selection.kept.get(&unit.id)) {
        (Some(LeftOut::Proven(proof)), _) => {
            format!("`select: values` leaves it out:\n{}", proof_lines(proof))
        }
        (Some(LeftOut::Downstream), _) => {
            "`select: values` leaves out each upstream that the change touches.\n".into()
        }
        (None, Some(obstacle)) => format!("`select: values` keeps it, since {obstacle}.\n"),
        (None, None) => String::new(),
    }
}

fn proof_lines(proof: &Proof) -> String {
    let changed = format!("  changed: {}\n", first_of(&proof.files, NAMED));
    if proof.are_tests {
        return changed + "  only tests read that, and no plan does\n";
    }
    let unused = match &proof.unused[..] {
        [] => "no value that it has differs".to_owned(),
        names => format!("different, where it uses none of it: {}", first_of(names, NAMED)),
    };
    let same = counted(proof.compared, "block");
    format!("{changed}  {unused}\n  the same on both sides: all that it runs with ({same})\n")
}

/// What would have had to change for a unit to be selected.
pub fn triggers(unit: &Unit) -> String {
    let inputs = unit.inputs.iter().map(|input| {
        let place = input.at.as_ref().map_or_else(String::new, |at| format!(", {at}"));
        format!("  {} ({}{place})\n", describe(input), input.role.name())
    });
    let mut text = format!("None of its inputs changed:\n{}", inputs.collect::<String>());
    let upstreams = unit.upstreams(EdgeKind::Needs);
    if upstreams.is_empty() {
        text += "It needs no other unit.\n";
    } else {
        text += "None of its upstreams is affected:\n";
        text.extend(upstreams.iter().map(|id| format!("  {}\n", edge_step(unit, id))));
    }
    if !unit.lookups.is_empty() {
        text += "The change reaches nothing that it looks up by name:\n";
        text.extend(unit.lookups.iter().map(|link| format!("  {}\n", lookup_step(unit, link))));
    }
    text
}

fn describe(input: &Input) -> String {
    match &input.target {
        Target::File(path) | Target::Below(path) => path.to_string(),
        Target::Owned(dir) => format!("the files of {dir}"),
        Target::Pattern { matcher, .. } => matcher.globs().join(", "),
    }
}

/// The steps from the nearest changed unit down to `last`, which do not pass through `avoided`.
fn from_cause(
    head: &Discovery,
    selection: &Selection,
    last: &UnitId,
    avoided: &UnitId,
) -> Vec<String> {
    let mut next_down = FxHashMap::from_iter([(last, None), (avoided, None)]);
    let mut pending = VecDeque::from([last]);
    while let Some(id) = pending.pop_front() {
        let reasons = selection.units.get(id).map_or(&[][..], Vec::as_slice);
        if let Some((unit, reason)) =
            head.unit(id.as_str()).zip(reasons.iter().find(|reason| !reason.is_upstream()))
        {
            let path: Vec<_> = std::iter::successors(Some(id), |id| next_down[id]).collect();
            let edges = path.windows(2).filter_map(|pair| {
                let mut reasons = selection.units.get(pair[1])?.iter();
                let reason = reasons.find(|reason| reason.upstream() == Some(pair[0]))?;
                direct_steps(head.unit(pair[1].as_str())?, reason).pop()
            });
            return direct_steps(unit, reason).into_iter().chain(edges).collect();
        }
        for reason in reasons {
            if let Some(upstream) = reason.upstream()
                && !next_down.contains_key(upstream)
            {
                next_down.insert(upstream, Some(id));
                pending.push_back(upstream);
            }
        }
    }
    if selection.removed.iter().any(|removed| removed.id == *last) {
        return vec![format!("unit {last}, which is removed")];
    }
    vec![format!("unit {last}, which is downstream of this one too")]
}

fn direct_steps(unit: &Unit, reason: &Reason) -> Vec<String> {
    let (path, role, at, others) = match reason {
        Reason::File { path, role, at, others } => (path, role, at, others),
        Reason::Upstream { unit: upstream } => return vec![edge_step(unit, upstream)],
        Reason::Lookup { link, change: NameChange::Lost } => {
            return vec![format!("unit {} {reason} ({})", unit.id, link.edge.at)];
        }
        Reason::Lookup { link, .. } => return vec![lookup_step(unit, link)],
        _ => return vec![format!("unit {}: {reason}", unit.id)],
    };
    let more = if *others > 0 { format!(" and {others} more") } else { String::new() };
    let mut steps = vec![format!("{path}{more}")];
    let mut place = at.clone();
    match (role, at) {
        (InputRole::Own, _) => {}
        (InputRole::Module, _) => place = Some(Location::new(path, 1)),
        (_, Some(at)) => steps.push(format!("{} ({at})", role.describe())),
        (_, None) => steps.push(role.describe().into()),
    }
    // Each file is brought in from another, until one of the unit's own is reached.
    while let Some(input) =
        place.take().and_then(|at| bringer(unit, &at)).filter(|_| steps.len() <= unit.inputs.len())
    {
        let Some(at) = &input.at else { break };
        steps.push(match input.role {
            InputRole::Module => format!("module {} (called at {at})", input.target.anchor()),
            role => format!("{} is {} ({at})", input.target.anchor(), role.describe()),
        });
        place = Some(at.clone());
    }
    steps.push(format!("unit {}", unit.id));
    steps
}

/// The input through which the file at `at` belongs to the unit.
fn bringer<'a>(unit: &'a Unit, at: &Location) -> Option<&'a Input> {
    let holds = |input: &&Input| match &input.target {
        Target::File(path) => *path == at.path && input.role != InputRole::LookedFor,
        Target::Owned(dir) => at.path.starts_with(dir),
        _ => false,
    };
    unit.inputs.iter().filter(holds).max_by_key(|input| input.target.anchor().as_str().len())
}

fn edge_step(unit: &Unit, upstream: &UnitId) -> String {
    let edge =
        unit.edges.iter().find(|edge| edge.upstream == *upstream && edge.kind == EdgeKind::Needs);
    let Some(edge) = edge else {
        return format!("unit {} read the state that {upstream} wrote", unit.id);
    };
    let rule = edge.source.rule_note();
    let verb = if edge.ambiguous { "may need" } else { "needs" };
    format!("unit {} {verb} {upstream} ({} at {}{rule})", unit.id, edge.source.name(), edge.at)
}

fn lookup_step(unit: &Unit, link: &LookupEdge) -> String {
    let verb = if link.edge.ambiguous { "may read from" } else { "reads from" };
    format!("unit {} {verb} {} ({})", unit.id, link.edge.upstream, link.evidence())
}
