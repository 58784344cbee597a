//! The drift that users have said they do not care for.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::plan::address::without_keys;
use crate::plan::pattern::{self, COPIES};
use crate::plan::sides::{Path, extended};

#[derive(Clone, Copy)]
pub struct IgnoredDrift<'a> {
    /// What each `ignore_changes` lists, by the resource's address without instance keys.
    pub by_code: &'a BTreeMap<String, Vec<Path>>,
    /// The patterns of `report.ignore_drift`.
    pub patterns: &'a [String],
}

impl IgnoredDrift<'_> {
    /// The paths that the `ignore_changes` of the resource at `address` lists.
    pub fn listed(&self, address: &str) -> &[Path] {
        self.by_code.get(&without_keys(address)).map_or(&[], Vec::as_slice)
    }

    pub fn covers_resource(&self, address: &str) -> bool {
        pattern::any_names(self.patterns, address)
    }

    /// Whether `path`, or an attribute that holds it, is ignored. Ignoring a tag ignores its copy
    /// in `tags_all` too.
    pub fn covers(&self, address: &str, path: &[Value]) -> bool {
        let mut original = path.to_vec();
        if let Some((_, name)) =
            COPIES.iter().find(|(copy, _)| path.first().is_some_and(|it| it == copy))
        {
            original[0] = Value::from(*name);
        }
        let is_listed = |listed: &Path| path.starts_with(listed) || original.starts_with(listed);
        let mut spelt = address.to_owned();
        self.listed(address).iter().any(is_listed)
            || path.iter().any(|step| {
                spelt = extended(&spelt, step);
                pattern::any_names(self.patterns, &spelt)
            })
    }
}
