//! Tells what a unit is doing while its engine runs.

use std::sync::LazyLock;

use regex::Regex;

use super::failure::{Cause, Failure};
use crate::app::ports::Ci;
use crate::model::UnitId;
use crate::plan::{Masked, Masker};
use crate::wire::result::Status;

/// Stores a unit's result while its engine still runs. The unit's real result replaces that one.
pub type StoreEarly<'a> = &'a (dyn Fn(&UnitId, Status) -> anyhow::Result<()> + Sync);

/// A resource's address and what it is at. The id that follows may be a secret, and is left out.
static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    let address = r#"(?:[\w.-]|\[(?:\d+|"(?:[^"\\\n]|\\.)*")\])+(?: \(deposed object \w+\))?"#;
    let begun = r"(?:Still )?(?i:creating|modifying|destroying|reading|importing)\.\.\.";
    let done = r"(?:Creation|Modifications|Destruction|Read|Import) complete(?: after \w+)?";
    let elapsed = r"(?:.*?(\w+ elapsed)\]$)?";
    Regex::new(&format!("^({address}: (?:{begun}|{done})){elapsed}")).expect("it is valid")
});

const STOPPING: &str = "interrupted, and its engine had not stopped yet\nIf the job ended first, \
                        its state may be locked or behind. The next run names the lock.";

pub struct Narrator<'a> {
    pub ci: &'a dyn Ci,
    pub quiet: bool,
    pub store_early: Option<StoreEarly<'a>>,
}

impl Narrator<'_> {
    pub fn say(&self, unit: &UnitId, text: &str) {
        self.ci.message(&format!("{unit}: {text}"));
    }

    /// Shows each resource's start, progress and end among the `lines` of an apply.
    pub fn progress(&self, unit: &UnitId, lines: &str, masker: &Masker) {
        if !self.quiet {
            lines.lines().filter_map(progress).for_each(|line| self.say(unit, &masker.mask(&line)));
        }
    }

    /// Leaves the log so far and a result, in case this process is killed before the engine ends.
    pub fn stopping(&self, unit: &UnitId, log: Masked) {
        let failure = Failure { cause: Cause::Other, message: STOPPING.into(), log };
        if let Some(Err(error)) = self.store_early.map(|store| store(unit, failure.status())) {
            self.ci.error(&error);
        }
        self.ci.message(&format!("\n── {unit}, so far ──\n{}\n", failure.log.trim_matches('\n')));
        self.say(unit, "interrupted; waiting for its engine to stop");
    }
}

fn progress(line: &str) -> Option<String> {
    let found = PROGRESS.captures(line)?;
    let elapsed = found.get(2).map(|time| format!(" [{}]", time.as_str())).unwrap_or_default();
    Some(format!("{}{elapsed}", &found[1]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn progress_has_the_address_and_the_time_and_no_value() {
        for (line, shown) in [
            (
                r#"module.a["x: y"].b.c[0]: Creating..."#,
                Some(r#"module.a["x: y"].b.c[0]: Creating..."#),
            ),
            (
                "a.b: Still modifying... [id=secret, 01m10s elapsed]",
                Some("a.b: Still modifying... [01m10s elapsed]"),
            ),
            (
                "a.b: Creation complete after 2s [id=secret]",
                Some("a.b: Creation complete after 2s"),
            ),
            ("a.b (local-exec): secret: Creating...", None),
        ] {
            assert_eq!(super::progress(line).as_deref(), shown);
        }
    }
}
