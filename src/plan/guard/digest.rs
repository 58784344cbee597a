//! The name of one plan, by which it is approved.

use sha2::{Digest, Sha256};

use super::change::{Change, describe};
use super::cursor::{Coverage, Cursor};
use super::{outputs, reads, resources};
use crate::model::{UnitId, hex};
use crate::plan::model::{Action, Mode, Plan, Providers};

const BYTES: usize = 10;

/// Names one unit's plan, for `--approve`. It covers the redacted form alone, so it tells nothing
/// of a secret, and only what changes, so that it outlives noise in other attributes.
pub fn digest(unit: &UnitId, plan: &Plan, providers: &Providers, volatile: &[String]) -> String {
    let at = |address| Cursor::new(address, volatile, Coverage::UnreviewedCode);
    let mut hash = Sha256::new();
    let mode = match plan.mode {
        Mode::Normal => "normal",
        Mode::RefreshOnly => "refresh-only",
        Mode::Destroy => "destroy",
    };
    feed(&mut hash, &["plan", unit.as_str(), mode]);
    for (source, version) in providers {
        feed(&mut hash, &["provider", source, version]);
    }
    let mut changes: Vec<_> = resources::effects(plan).chain(reads::deferred(plan)).collect();
    changes.sort_by_key(|change| (&change.address, &change.deposed));
    for change in changes {
        let cursor = at(change.address.clone());
        feed(&mut hash, &["resource", &cursor.path, &resources::describe(change)]);
        feed_values(&mut hash, resources::values_of(change), &cursor);
    }
    let mut outputs: Vec<_> = plan.changed_outputs().collect();
    outputs.sort_by_key(|output| &output.name);
    for output in outputs {
        let cursor = at(format!("output.{}", output.name));
        let action = if output.action == Action::Destroy { "remove" } else { "set" };
        feed(&mut hash, &["output", &cursor.path, action]);
        feed_values(&mut hash, outputs::edit(output), &cursor);
    }
    for invocation in &plan.invocations {
        let cursor = at(invocation.address.clone());
        feed(&mut hash, &["action", &cursor.path, invocation.trigger.as_deref().unwrap_or("")]);
        feed_values(&mut hash, Change::new(None, &invocation.config), &cursor);
    }
    hex(&hash.finalize()[..BYTES])
}

fn feed_values(hash: &mut Sha256, change: Change, cursor: &Cursor) {
    change.each_leaf(cursor, &mut |change, cursor| {
        let before = change.before.map(describe).unwrap_or_default();
        feed(hash, &["value", &cursor.path, &before, &describe(change.after)]);
    });
}

/// Each field follows its length, so that no text can pass for two.
fn feed(hash: &mut Sha256, fields: &[&str]) {
    for field in fields {
        hash.update((field.len() as u64).to_be_bytes());
        hash.update(field);
    }
}
