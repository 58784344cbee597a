//! What changed outside Terraform, and how much of that may be shown.
//!
//! A normal plan prints a drifted value only where the plan changes it or may depend on it. Any
//! other may be a secret that a pipeline set, so only its attribute's name is kept.

mod ignored;
mod leaves;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use ignored::IgnoredDrift;
use serde_json::{Result, Value};

use super::address::without_keys;
use super::json;
use super::model::{Action, Mode, ResourceChange};
use super::secrets::mask::Masker;
use super::secrets::redact::Names;
use super::sides::{Path, Sides, follow, visible_path};
use super::value::Redacted;

pub struct DriftReader<'a> {
    source: &'a json::Plan<'a>,
    mode: Mode,
    ignored: IgnoredDrift<'a>,
    masker: &'a Masker,
    /// By address, what the refresh found.
    drifted: BTreeMap<&'a str, &'a json::Resource<'a>>,
}

/// A value that the plan changes, as text on both sides.
struct Edit {
    before: String,
    after: String,
}

/// What the plan does, as far as drift may have caused it.
struct Effects<'a> {
    by_address: BTreeMap<&'a str, &'a json::Change<'a>>,
    /// By address, the attributes on which the engine says that the plan may depend.
    read: BTreeMap<&'a str, Vec<&'a [Value]>>,
    edits: Vec<Edit>,
}

impl<'a> DriftReader<'a> {
    pub fn new(
        source: &'a json::Plan<'a>,
        mode: Mode,
        ignored: IgnoredDrift<'a>,
        masker: &'a Masker,
    ) -> Self {
        let drifted = source.drifted().map(|drift| (drift.address.as_ref(), drift)).collect();
        Self { source, mode, ignored, masker, drifted }
    }

    pub fn drift(&self) -> Result<Vec<ResourceChange>> {
        if self.drifted.is_empty() {
            return Ok(Vec::new());
        }
        let effects = self.effects()?;
        let mut names = Names::default();
        let mut changes = Vec::new();
        for drift in self.source.drifted() {
            if let Some(mut change) = self.read(drift, &effects)? {
                change.address = names.distinct(self.masker.mask_address(&drift.address));
                change.deposed = drift.deposed.clone();
                changes.push(change);
            }
        }
        Ok(changes)
    }

    /// Hides in a planned change the values that were set outside Terraform and that it leaves
    /// alone. The engine prints those as "unchanged attributes hidden".
    pub fn hide_untouched(&self, address: &str, change: &mut ResourceChange) -> Result<()> {
        if change.action == Action::Destroy {
            return Ok(());
        }
        let mut paths = self.ignored.listed(address).to_vec();
        if let Some(drift) = self.drifted.get(address) {
            paths.extend(leaves::differing(
                &drift.change.before.parse()?,
                &drift.change.after.parse()?,
            ));
        }
        for path in paths.iter().filter(|path| !path.is_empty()) {
            leaves::hide_if_unchanged(&mut change.before, &mut change.after, path);
        }
        Ok(())
    }

    fn effects(&self) -> Result<Effects<'a>> {
        let acting =
            self.source.resources().filter(|it| it.does_something() && it.deposed.is_none());
        let by_address: BTreeMap<_, _> =
            acting.map(|it| (it.address.as_ref(), &it.change)).collect();
        let outputs = self.source.outputs().map(|(_, change)| change);
        let outputs = outputs.filter(|change| change.actions != ["no-op"]);
        let changes: Vec<_> = by_address.values().copied().chain(outputs).collect();
        let mut effects = Effects { by_address, read: BTreeMap::new(), edits: Vec::new() };
        // The engine shows no drift beside a plan that does nothing.
        if changes.is_empty() || self.source.relevant_attributes.is_empty() {
            return Ok(effects);
        }
        for relevant in &self.source.relevant_attributes {
            effects.read.entry(&relevant.resource).or_default().push(&relevant.attribute);
        }
        for change in changes.into_iter().filter(|change| change.is_edit()) {
            let (before, after) = (change.before.parse()?, change.after.parse()?);
            let paths = leaves::differing(&before, &after);
            effects.edits.extend(paths.iter().map(|path| Edit::at(path, &before, &after)));
        }
        Ok(effects)
    }

    /// `None` when all that drifted is noise or is ignored.
    fn read(&self, drift: &json::Resource, effects: &Effects) -> Result<Option<ResourceChange>> {
        let address = drift.address.as_ref();
        if self.ignored.covers_resource(address) {
            return Ok(None);
        }
        let mut sides = Sides::parse(address, &drift.change, self.masker)?;
        let planned = effects.by_address.get(address);
        let mut change = ResourceChange { action: drift.change.action(), ..Default::default() };
        if sides.after.is_null() {
            change.relevant = planned.is_some();
            if self.mode == Mode::RefreshOnly {
                change.before = sides.redacted_before(self.masker);
            }
            return Ok(Some(change));
        }
        let planned = planned.map(|it| Sides::parse(address, it, self.masker)).transpose()?;
        let (mut shown, mut causes, mut unshown) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
        for path in leaves::differing(&sides.before, &sides.after) {
            let Some(attribute) = path.first().and_then(Value::as_str).map(str::to_owned) else {
                continue;
            };
            let is_read = effects.reads(address, &path);
            let is_cause = planned.as_ref().is_some_and(|planned| sets(planned, &path))
                || (is_read && effects.carries(&Edit::at(&path, &sides.before, &sides.after)));
            let is_ignored = !is_cause && self.ignored.covers(address, &path);
            if !is_ignored && (is_cause || is_read || self.mode == Mode::RefreshOnly) {
                shown.insert(attribute);
                if is_cause {
                    causes.push(path);
                }
                continue;
            }
            if !is_ignored {
                unshown.insert(attribute);
            }
            leaves::erase(&mut sides.before, &path);
            leaves::erase(&mut sides.after, &path);
        }
        if shown.is_empty() && unshown.is_empty() {
            return Ok(None);
        }
        change.before = only(sides.redacted_before(self.masker), &shown);
        change.after = only(sides.redacted_after(self.masker), &shown);
        change.causes =
            causes.iter().map(|it| visible_path(it, &change.before, &change.after)).collect();
        change.relevant = !change.causes.is_empty();
        change.unshown = unshown.into_iter().collect();
        Ok(Some(change))
    }
}

/// Whether a planned change gives the value at `path` another, known value.
fn sets(planned: &Sides, path: &Path) -> bool {
    let [before, after] = [&planned.before, &planned.after].map(|side| follow(side, path));
    !planned.after.is_null()
        && !planned.is_unknown_at(path)
        && !leaves::differing(before, after).is_empty()
}

/// `object` with only the attributes that `kept` names.
fn only(mut object: Redacted, kept: &BTreeSet<String>) -> Redacted {
    if let Redacted::Object(fields) = &mut object {
        fields.retain(|name, _| kept.contains(name));
    }
    object
}

impl Edit {
    fn at(path: &Path, before: &Value, after: &Value) -> Self {
        let text = |side| match follow(side, path) {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Self { before: text(before), after: text(after) }
    }
}

impl Effects<'_> {
    fn reads(&self, address: &str, path: &[Value]) -> bool {
        let addresses = [address, &without_keys(address)];
        let mut read = addresses.iter().filter_map(|address| self.read.get(*address)).flatten();
        read.any(|attribute| path.starts_with(attribute))
    }

    /// Whether a planned change goes from the old value to the drifted one. The engine's own list
    /// holds all that a changed resource refers to, whatever it changes for.
    fn carries(&self, drift: &Edit) -> bool {
        self.edits
            .iter()
            .any(|it| it.before.contains(&drift.before) && it.after.contains(&drift.after))
    }
}
