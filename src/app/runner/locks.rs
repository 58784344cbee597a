//! Compares a lock file from before `init` with the one after it.

use std::collections::BTreeMap;

use crate::check::Lock;

/// The locked version of each provider, by source.
pub fn versions(lock: &str) -> BTreeMap<String, String> {
    let pins = Lock::parse(lock).map(|lock| lock.pins).unwrap_or_default();
    pins.into_iter().map(|(source, pin)| (source, pin.version)).collect()
}

/// A sentence for each provider whose version `before` did not decide.
pub fn unpinned(before: &str, after: &str) -> Vec<String> {
    let pinned = versions(before);
    // OpenTofu keeps the versions of Terraform's lock under its own registry's name.
    let pin_of = |source: &str| {
        let twin = source.replace("registry.opentofu.org/", "registry.terraform.io/");
        pinned.get(source).or_else(|| pinned.get(&twin))
    };
    let sentences =
        versions(after).into_iter().filter_map(|(source, version)| match pin_of(&source) {
            Some(pin) if *pin == version => None,
            Some(pin) => {
                Some(format!("init chose {source} {version}, though the lock file pins {pin}"))
            }
            None => Some(format!("init chose {source} {version}, which no lock file pins")),
        });
    sentences.collect()
}
