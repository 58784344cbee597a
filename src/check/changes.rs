//! What a change does to the findings and to the locked versions.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{LockFiles, findings};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::discover::{DOUBT_CODES, Discovery, Side};
use crate::model::{Reads, RepoPath, Unit, UnitId};
use crate::wire::manifest::ProviderChange;

/// The errors and warnings of `head` that `base` lacks, or has for fewer units.
pub fn new_findings(base: Side, head: Side) -> Vec<Diagnostic> {
    let of = |side: Side| findings(side, &LockFiles::read(side.tree, &side.discovery.units));
    let mut now = of(head);
    // The selection has its own account of what is in doubt.
    now.retain(|it| it.severity != Severity::Note && !DOUBT_CODES.contains(&it.code));
    if now.is_empty() {
        return now;
    }
    let mut known = HashMap::<_, HashSet<UnitId>>::new();
    for finding in of(base) {
        known.entry(identity(&finding)).or_default().extend(finding.units);
    }
    now.retain_mut(|finding| {
        known.get(&identity(finding)).is_none_or(|units| {
            finding.units.retain(|unit| !units.contains(unit));
            !finding.units.is_empty()
        })
    });
    now
}

/// A warning for each read of an output that `base` has and `head` lacks.
pub fn lost_outputs(base: &Discovery, head: &Discovery) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for unit in &head.units {
        for edge in unit.edges.iter().filter(|edge| !edge.ambiguous) {
            let upstream = &edge.upstream;
            let outputs_in = |side: &'_ Discovery| {
                side.unit(upstream.as_str()).filter(|it| !it.broken)?.outputs.clone()
            };
            let (Reads::Named { required, .. }, Some(had), Some(has)) =
                (edge.reads(), outputs_in(base), outputs_in(head))
            else {
                continue;
            };
            let lost =
                required.iter().filter(|(it, _)| had.contains_key(*it) && !has.contains_key(*it));
            found.extend(lost.map(|(name, at)| {
                let message = format!(
                    "{} still reads the output `{name}`, which this change removes from {upstream}",
                    unit.id
                );
                let warning =
                    Diagnostic::warning(Code::MissingOutput, message).at(at).about(&unit.id);
                warning.remedy("keep the output, or stop reading it in the same change")
            }));
        }
    }
    found
}

/// What stays of a finding when lines move: also those that its message cites as `file:12`.
fn identity(finding: &Diagnostic) -> (Code, Option<RepoPath>, String) {
    let pieces = finding.message.split(':');
    let message = pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()));
    (finding.code, finding.path.clone(), message.collect())
}

/// How the effective locks of the units in both trees differ, sorted by provider.
pub fn provider_changes(base: Side, head: Side) -> Vec<ProviderChange> {
    let content = |side: Side, unit: &Unit| side.tree.content_of(unit.locks.effective.as_ref()?);
    let pairs = head.discovery.units.iter().filter_map(|new| {
        let old = base.discovery.unit(new.id.as_str())?;
        (content(base, old) != content(head, new)).then_some((old, new))
    });
    let pairs: Vec<_> = pairs.collect();
    let before = LockFiles::read(base.tree, pairs.iter().map(|(old, _)| *old));
    let after = LockFiles::read(head.tree, pairs.iter().map(|(_, new)| *new));
    let is_readable = |locks: &LockFiles, unit: &Unit| {
        unit.locks.effective.is_none() || locks.effective(unit).is_some()
    };
    let mut changes = BTreeMap::<_, Vec<UnitId>>::new();
    for (old, new) in pairs {
        if !is_readable(&before, old) || !is_readable(&after, new) {
            continue;
        }
        let (from, to) = (before.versions(old), after.versions(new));
        for name in from.keys().chain(to.keys()).collect::<BTreeSet<_>>() {
            let versions = (from.get(name).copied(), to.get(name).copied());
            if versions.0 != versions.1 {
                changes.entry((*name, versions)).or_default().push(new.id.clone());
            }
        }
    }
    let changes = changes.into_iter().map(|((name, (from, to)), units)| ProviderChange {
        provider: name.into(),
        from: from.map(Into::into),
        to: to.map(Into::into),
        units,
    });
    changes.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::discover::discover;
    use crate::tree::Tree;

    const UNIT: &str = "terraform {\n  source = \"../m\"\n}\n";

    fn lock(host: &str, version: &str) -> String {
        format!("provider \"registry.{host}/hashicorp/null\" {{\n  version = \"{version}\"\n}}\n")
    }

    fn compare<T>(base: &[(&str, &str)], head: &[(&str, &str)], with: fn(Side, Side) -> T) -> T {
        let config = &Config::default();
        let shared =
            [("a/terragrunt.hcl", UNIT), ("b/terragrunt.hcl", UNIT), ("c/terragrunt.hcl", UNIT)];
        let trees = [base, head].map(|files| Tree::in_memory(&[files, &shared].concat()));
        let found = trees.each_ref().map(|tree| discover(tree, config));
        let side = |at: usize| Side { tree: &trees[at], config, discovery: &found[at] };
        with(side(0), side(1))
    }

    #[test]
    fn a_modules_upgrade_reaches_only_the_units_that_do_not_hide_it() {
        let (old, new) = (lock("terraform.io", "3.1.0"), lock("terraform.io", "3.2.0"));
        let other_engine = lock("opentofu.org", "3.1.0");
        let files = |module, unit| {
            [("m/main.tf", ""), ("m/.terraform.lock.hcl", module), ("c/.terraform.lock.hcl", unit)]
        };
        let changes =
            compare(&files(&*old, &*old), &files(&*new, &*other_engine), provider_changes);
        let expected = ProviderChange {
            provider: "hashicorp/null".into(),
            from: Some("3.1.0".into()),
            to: Some("3.2.0".into()),
            units: vec!["a".into(), "b".into()],
        };
        assert_eq!(changes, [expected]);
    }

    #[test]
    fn an_old_finding_is_new_only_for_the_units_that_it_reaches_now() {
        let code =
            "terraform {\n  required_providers {\n    null = { version = \"> 4\" }\n  }\n}\n";
        let (moved, pinned) = (format!("\n\n{code}"), lock("terraform.io", "3.1.0"));
        let lock = ("m/.terraform.lock.hcl", &*pinned);
        let base = [("m/main.tf", code), lock];
        assert_eq!(compare(&base, &[("m/main.tf", &moved), lock], new_findings), []);
        let found = compare(&base, &[base[0], lock, ("d/terragrunt.hcl", UNIT)], new_findings);
        let found: Vec<_> = found.into_iter().map(|one| (one.code, one.units)).collect();
        assert_eq!(found, [(Code::LockOutsideConstraint, vec!["d".into()])]);
    }
}
