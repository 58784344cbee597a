//! Shows which units are running, and each one's log whole when it finishes.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::app::ports::{Ci, Meter, UnitLog};
use crate::model::UnitId;

/// What is drawn on the terminal. Any thread that logs a line first takes it away.
pub static DRAWN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Logs a text folded under a title.
type Fold = fn(title: &str, text: &str);

pub struct Spinner<'a> {
    ci: &'a dyn Ci,
    fold: Option<Fold>,
    /// It draws only on a terminal.
    bar: ProgressBar,
    verb: String,
    running: BTreeSet<UnitId>,
}

impl<'a> Spinner<'a> {
    pub fn new(ci: &'a dyn Ci, verb: &str, total: usize, fold: Option<Fold>) -> Self {
        let bar = DRAWN.add(ProgressBar::new(total as u64));
        if let Ok(style) =
            ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}")
        {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { ci, fold, bar, verb: verb.to_owned(), running: BTreeSet::new() }
    }

    fn show_running(&self) {
        let running: Vec<_> = self.running.iter().map(UnitId::as_str).collect();
        self.bar.set_message(format!("{} {}", self.verb, running.join(", ")));
    }
}

impl Meter for Spinner<'_> {
    fn started(&mut self, id: &UnitId) {
        self.running.insert(id.clone());
        if self.bar.is_hidden() {
            self.ci.message(&format!("{} {id}", self.verb));
        }
        self.show_running();
    }

    fn finished(&mut self, id: &UnitId, log: &UnitLog) {
        self.running.remove(id);
        let title = format!("{id}: {}", log.summary);
        let text = log.text.trim_matches('\n');
        match self.fold {
            _ if text.is_empty() => self.ci.message(&title),
            Some(fold) if !log.failed => fold(&title, text),
            _ => self.ci.message(&format!("\n── {id} ──\n{text}\n\n{title}")),
        }
        self.bar.inc(1);
        self.show_running();
    }
}

impl Drop for Spinner<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
