//! The text of a unit's diff, and how it shrinks.

use super::attributes::{lines, one_line};
use super::unit::{Output, Resource, Unit};
use crate::plan::{Action, Mode, ResourceChange, attribute_changes};

/// The most of a value that a table shows.
pub const CELL_CHARS: usize = 80;

/// One resource or output.
#[derive(Debug, Hash)]
pub struct Block {
    head: String,
    body: String,
}

impl Block {
    fn new(sign: char, name: &str, note: &str, body: String) -> Self {
        Self { head: format!("{sign} {name}  # {note}\n"), body }
    }
}

/// A diff that has been cut to size.
#[derive(Default)]
pub struct Cut {
    pub text: String,
    /// Blocks that are not in it at all.
    pub dropped: usize,
    /// Blocks that lack some or all of their attributes.
    pub abridged: usize,
}

/// The unit's own changes, the most dangerous first.
pub fn changes<'a>(unit: &'a Unit) -> impl Iterator<Item = Block> + 'a {
    let mut resources = unit.resources.clone();
    resources.sort_by_key(|resource| match resource.0.action {
        Action::Destroy => 0,
        Action::Replace { .. } => 1,
        Action::Other(_) | Action::Forget => 2,
        Action::Update => 3,
        Action::Create => 4,
        Action::NoOp | Action::Read => 5,
    });
    let refreshed = unit.drift.iter().filter(|_| unit.mode == Mode::RefreshOnly);
    let invoked = unit.plan.into_iter().flat_map(|plan| &plan.invocations).map(|action| {
        let cause = action.trigger.as_ref().map(|address| format!(", set off by {address}"));
        let arguments = ResourceChange {
            action: Action::Create,
            after: action.config.clone(),
            ..Default::default()
        };
        let note = format!("invoke{}", cause.unwrap_or_default());
        let body = lines(&arguments.attribute_changes(), &[]);
        Block::new('!', &one_line(&action.address), &note, body)
    });
    // An output gets a diff only where the table of outputs cannot show its change.
    let outputs = unit.outputs.iter().filter(|output| {
        let is_long = |value: &String| value.len() > CELL_CHARS || value.contains("\\n");
        output.change.before == *output.value
            || output.before.iter().chain(&output.after).any(is_long)
    });
    let resources = resources.into_iter().map(resource);
    resources.chain(refreshed.copied().map(drifted)).chain(invoked).chain(outputs.map(output))
}

/// What changed outside Terraform, unless that is the unit's whole plan.
pub fn drift<'a>(unit: &'a Unit) -> impl Iterator<Item = Block> + 'a {
    unit.drift.iter().filter(|_| unit.mode != Mode::RefreshOnly).copied().map(drifted)
}

fn sign(action: &Action) -> char {
    match action {
        Action::Create => '+',
        Action::Destroy | Action::Replace { .. } => '-',
        Action::NoOp | Action::Read => ' ',
        Action::Update | Action::Forget | Action::Other(_) => '!',
    }
}

fn resource(resource: Resource) -> Block {
    let change = resource.0;
    let mut notes = vec![match &change.action {
        Action::Replace { create_first: true } => "replace, creating the new one first".into(),
        Action::Forget => "forget: it leaves the state and is not destroyed".into(),
        Action::Read => "read during apply".into(),
        _ => resource.action().to_owned(),
    }];
    notes.extend(resource.reason());
    notes.extend(change.deposed.iter().map(|key| format!("deposed object {key}")));
    notes.extend(change.moved_from.iter().map(|address| format!("moved from {address}")));
    if change.imported && change.action != Action::NoOp {
        notes.push("imported first".into());
    }
    let attributes = resource.attributes();
    let mut body = match change.action {
        Action::Update if attributes.is_empty() => {
            "#     only a value's type or sensitivity changes\n".into()
        }
        _ => lines(&attributes, &[]),
    };
    let own_edit = lines(&change.own_edit_changes(), &[]);
    if !own_edit.is_empty() {
        body += "#     Within what is not known yet, and with the upstreams' present outputs:\n";
        body += &own_edit;
    }
    Block::new(sign(&change.action), &one_line(&change.address), &one_line(&notes.join("; ")), body)
}

fn drifted(resource: Resource) -> Block {
    let change = resource.0;
    let is_gone = change.action == Action::Destroy;
    let what = if is_gone { "deleted" } else { "changed" };
    // Where single attributes explain a change, their own lines say so.
    let is_cause = change.relevant && change.causes.is_empty();
    let effect = if is_cause { "; explains a planned change" } else { "" };
    let mut body =
        if is_gone { String::new() } else { lines(&resource.attributes(), &change.causes) };
    if !change.unshown.is_empty() {
        let names = one_line(&change.unshown.join(", "));
        body += &format!("!     {names}  # values left out, as the plan does not depend on them\n");
    }
    Block::new(' ', &one_line(&change.address), &format!("{what} outside Terraform{effect}"), body)
}

fn output(output: &Output) -> Block {
    let change = output.change;
    let attributes = attribute_changes("value", &change.before, output.value);
    let body = match change.action {
        Action::Update if attributes.is_empty() => {
            "#     only its type or sensitivity changes\n".into()
        }
        _ => lines(&attributes, &[]),
    };
    let name = format!("output.{}", one_line(output.name));
    Block::new(sign(&change.action), &name, &one_line(output.action), body)
}

/// Takes every block, but no more attributes than `bytes` could show.
pub fn collect(blocks: impl Iterator<Item = Block>, mut bytes: usize) -> Vec<Block> {
    let kept = blocks.map(|mut block| {
        if bytes == 0 && !block.body.is_empty() {
            block.body = UNSHOWN.into();
        }
        bytes = bytes.saturating_sub(block.body.len());
        block
    });
    kept.collect()
}

const UNSHOWN: &str = "#     …\n";

pub fn size(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.head.len() + block.body.len()).sum()
}

/// Addresses come before attributes, and early blocks before late ones.
pub fn cut(blocks: &[Block], bytes: usize) -> Cut {
    let all_heads: usize = blocks.iter().map(|block| block.head.len()).sum();
    let for_heads = if all_heads <= bytes { all_heads } else { bytes - bytes / 4 };
    let mut heads = 0;
    let fitting = blocks.iter().take_while(|block| {
        heads += block.head.len();
        heads <= for_heads
    });
    let shown = &blocks[..fitting.count()];
    let sizes: Vec<_> = shown.iter().map(|block| block.body.len()).collect();
    let mut cut = Cut { dropped: blocks.len() - shown.len(), ..Cut::default() };
    for (block, share) in shown.iter().zip(shares(&sizes, bytes - for_heads)) {
        cut.text += &block.head;
        if block.body.len() <= share && block.body != UNSHOWN {
            cut.text += &block.body;
            continue;
        }
        cut.abridged += 1;
        let room = &block.body.as_bytes()[..share.saturating_sub(UNSHOWN.len())];
        if let Some(end) = room.iter().rposition(|byte| *byte == b'\n') {
            cut.text += &block.body[..=end];
            cut.text += UNSHOWN;
        }
    }
    cut
}

/// Divides `budget` so that small claims are met in full and large ones get the same. Where that
/// would leave each too little to be of use, the first ones get enough and the rest nothing.
pub fn shares(claims: &[usize], budget: usize) -> Vec<usize> {
    const USEFUL: usize = 400;
    let mut ascending = claims.to_vec();
    ascending.sort_unstable();
    let (mut left, mut level) = (budget, usize::MAX);
    for (index, claim) in ascending.iter().enumerate() {
        let equal = left / (claims.len() - index);
        if *claim > equal {
            level = equal.max(USEFUL);
            break;
        }
        left -= claim;
    }
    let mut left = budget;
    let shares = claims.iter().map(|claim| {
        let share = (*claim).min(level).min(left);
        left -= share;
        share
    });
    shares.collect()
}
