//! One branch's ledger in the store.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};

use crate::app::context::Context;
use crate::app::ports::{LedgerPlace, LedgerWrite, Stored};
use crate::config::Config;
use crate::fault::fault;
use crate::model::UnitId;
use crate::rollout;
use crate::wire::ledger::Ledger;
use crate::wire::result::UnitResult;

/// How often a write is tried while other runs keep getting in first.
const MAX_SWAPS: usize = 40;

pub struct Book<'a> {
    cx: Context<'a>,
    pub place: LedgerPlace,
}

/// What a write is about, for the audit trail.
#[derive(Default)]
pub struct Event<'a> {
    pub title: String,
    /// Each unit, and a word on what happened to it.
    pub units: Vec<(&'a UnitId, &'a str)>,
    pub approvals: &'a [String],
    /// The reviews to keep, by pull request.
    pub reviews: BTreeMap<u64, Vec<&'a UnitResult>>,
}

impl Event<'_> {
    pub fn titled(title: String) -> Self {
        Self { title, ..Self::default() }
    }
}

impl<'a> Book<'a> {
    /// `branch` is the applied branch, where a flag has named it.
    pub fn new(cx: Context<'a>, config: &Config, branch: Option<&str>) -> Result<Self> {
        let ref_name = config.ledger.r#ref.clone();
        let default = cx.run.default_branch.as_deref();
        ensure!(
            ref_name
                .strip_prefix("refs/heads/")
                .is_none_or(|name| Some(name) != branch.or(default)),
            "`ledger.ref` names {ref_name}, the branch that is applied; give the ledger its own"
        );
        let default = match default {
            None if branch.is_some() => cx.repo()?.default_branch_name()?,
            default => default.map(str::to_owned),
        };
        let branch = branch.map(str::to_owned).filter(|branch| Some(branch) != default.as_ref());
        let stages = rollout::stages(config, None).into_iter().map(|stage| stage.name).collect();
        Ok(Self { cx, place: LedgerPlace { ref_name, former_ref_name: None, branch, stages } })
    }

    pub fn read(&self) -> Result<Stored> {
        self.cx.store.read(&self.place)
    }

    /// The ledger as it is stored; an empty one if there is none.
    pub fn ledger(&self) -> Result<Ledger> {
        Ok(self.read()?.ledger.unwrap_or_default())
    }

    /// Writes `ledger` as the successor of `read`, with the next serial. `false` when another run
    /// has written first.
    pub fn swap(&self, read: &Stored, ledger: &mut Ledger, event: Event) -> Result<bool> {
        ledger.serial = read.ledger.as_ref().map_or(0, |ledger| ledger.serial);
        if read.version.is_some() && read.ledger.as_ref() == Some(ledger) {
            return Ok(true);
        }
        ledger.serial += 1;
        let run = self.cx.run;
        let mut details = String::new();
        for (id, word) in &event.units {
            writeln!(details, "{word}: {}", id.as_str().escape_debug())?;
        }
        if !details.is_empty() {
            details.push('\n');
        }
        let approvals = event.approvals.iter().map(|digest| ("Approved", Some(digest)));
        let facts = [
            ("Actor", run.actor.as_ref()),
            ("Run", run.url.as_ref()),
            ("Event", run.event.as_ref()),
        ];
        for (name, value) in facts.into_iter().chain(approvals) {
            if let Some(value) = value {
                writeln!(details, "{name}: {}", value.escape_debug())?;
            }
        }
        tracing::debug!("ledger: {}", event.title);
        let Event { title, mut reviews, .. } = event;
        let needed = ledger.kept_pulls();
        reviews.retain(|pull, _| needed.contains(pull));
        let write = LedgerWrite { ledger, title: &title, details: &details, reviews };
        self.cx.store.swap(&self.place, read, &write)
    }

    /// Gives `attempt` a fresh reading, again for as long as its [`Self::swap`] loses to another
    /// run and it returns `None`.
    pub fn until_written<T>(
        &self,
        mut attempt: impl FnMut(Stored) -> Result<Option<T>>,
    ) -> Result<T> {
        for _ in 0..MAX_SWAPS {
            if let Some(done) = attempt(self.read()?)? {
                return Ok(done);
            }
        }
        Err(fault("other runs kept writing the ledger before this one could", "run this job again"))
    }

    /// Writes the ledger that `edit` gives, or nothing for `None`. Returns the ledger as it is then.
    pub fn update<'e>(
        &self,
        mut edit: impl FnMut(&Stored) -> Result<Option<(Ledger, Event<'e>)>>,
    ) -> Result<Option<Ledger>> {
        self.until_written(|read| {
            let Some((mut ledger, event)) = edit(&read)? else { return Ok(Some(read.ledger)) };
            Ok(self.swap(&read, &mut ledger, event)?.then_some(Some(ledger)))
        })
    }

    /// As [`Self::update`], for an edit that has nothing to do where there is no ledger.
    pub fn amend<'e>(
        &self,
        mut edit: impl FnMut(&mut Ledger) -> Option<Event<'e>>,
    ) -> Result<Option<Ledger>> {
        self.update(|stored| {
            let Some(mut ledger) = stored.ledger.clone() else { return Ok(None) };
            Ok(edit(&mut ledger).map(|event| (ledger, event)))
        })
    }
}
