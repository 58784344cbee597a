//! Few globs that match some units and no others.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::Unit;

/// With more globs than this, it is worth naming the exceptions instead.
const FEW: usize = 8;

pub struct Cover<'a> {
    all: &'a [Unit],
    totals: OnceCell<UnitCounts<'a>>,
}

/// How many units each directory has.
#[derive(Default)]
struct UnitCounts<'a> {
    within: FxHashMap<&'a str, usize>,
    at_or_below: FxHashMap<&'a str, usize>,
}

impl<'a> UnitCounts<'a> {
    fn of(units: impl Iterator<Item = &'a Unit>) -> Self {
        let mut counts = Self::default();
        for unit in units {
            *counts.within.entry(unit.dir.as_str()).or_default() += 1;
            for dir in unit.dir.ancestor_names() {
                *counts.at_or_below.entry(dir).or_default() += 1;
            }
        }
        counts
    }
}

impl<'a> Cover<'a> {
    pub fn new(all: &'a [Unit]) -> Self {
        Self { all, totals: OnceCell::new() }
    }

    /// With `may_cover_more`, many globs give way to one for the directory above them all.
    pub fn globs(&self, chosen: &[&Unit], may_cover_more: bool) -> Vec<String> {
        let globs = self.exact(chosen);
        if globs.len() <= FEW {
            return globs;
        }
        let holds_all = |dir: &_| chosen.iter().all(|unit| unit.dir.starts_with(dir));
        let top = chosen[0].dir.ancestors().find(holds_all).unwrap_or_default();
        let mut wide = vec![everything_in(top.as_str())];
        if !may_cover_more {
            let ids: FxHashSet<_> = chosen.iter().map(|unit| &unit.id).collect();
            let others =
                self.all.iter().filter(|it| it.dir.starts_with(&top) && !ids.contains(&it.id));
            wide.extend(
                self.exact(&others.collect::<Vec<_>>()).iter().map(|glob| format!("!{glob}")),
            );
        }
        if wide.len() < globs.len() { wide } else { globs }
    }

    /// `live/**` where every unit below `live` is chosen; else directories, or else ids.
    fn exact(&self, chosen: &[&Unit]) -> Vec<String> {
        let totals = self.totals.get_or_init(|| UnitCounts::of(self.all.iter()));
        let counts = UnitCounts::of(chosen.iter().copied());
        let glob = |unit: &&Unit| {
            let own = counts.within[unit.dir.as_str()];
            let is_whole =
                |dir: &&str| !dir.is_empty() && counts.at_or_below[dir] == totals.at_or_below[dir];
            match unit.dir.ancestor_names().take_while(is_whole).last() {
                Some(top) if counts.at_or_below[top] > own => everything_in(top),
                _ if own < totals.within[unit.dir.as_str()] => globset::escape(unit.id.as_str()),
                _ => globset::escape(&unit.dir.to_string()),
            }
        };
        chosen.iter().map(glob).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

fn everything_in(dir: &str) -> String {
    if dir.is_empty() { "**".into() } else { format!("{}/**", globset::escape(dir)) }
}
