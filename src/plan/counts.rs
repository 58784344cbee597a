use serde::Serialize;

use super::model::{Action, Mode, Plan};

/// A resource that is moved or imported as well as changed counts under both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub destroy: usize,
    pub r#move: usize,
    pub import: usize,
    pub forget: usize,
    pub read: usize,
    pub invoke: usize,
    /// Actions that this version does not know.
    pub other: usize,
    pub outputs: usize,
    /// Resources that a refresh-only plan updates in the state.
    pub refresh: usize,
}

impl Counts {
    pub fn of(plan: &Plan) -> Self {
        let mut counts = Self::default();
        counts.add(plan);
        counts
    }

    pub fn add(&mut self, plan: &Plan) {
        for change in plan.resources.iter().filter(|change| !change.is_routine()) {
            self.r#move += usize::from(change.moved_from.is_some());
            self.import += usize::from(change.imported);
            match change.action {
                Action::NoOp => {}
                Action::Create => self.create += 1,
                Action::Update => self.update += 1,
                Action::Replace { .. } => self.replace += 1,
                Action::Destroy => self.destroy += 1,
                Action::Forget => self.forget += 1,
                Action::Read => self.read += 1,
                Action::Other(_) => self.other += 1,
            }
        }
        self.invoke += plan.invocations.len();
        self.outputs += plan.changed_outputs().count();
        if plan.mode == Mode::RefreshOnly {
            self.refresh += plan.drift.len();
        }
    }

    /// `1 to destroy, 2 to create`, or once it is `done`, `1 destroyed, 2 created`.
    pub fn summary(&self, done: bool) -> String {
        self.words(done, if self.outputs == 1 { "output change" } else { "output changes" })
    }

    /// As the log of `plan` has it: `2 to create, 1 output changes`.
    pub fn log_line(&self) -> String {
        self.words(false, if self.outputs == 1 { "output changes" } else { "outputs change" })
    }

    fn words(&self, done: bool, outputs: &str) -> String {
        let other = if self.other == 1 { "other change" } else { "other changes" };
        let parts = [
            (self.destroy, "to destroy", "destroyed"),
            (self.replace, "to replace", "replaced"),
            (self.update, "to update", "updated"),
            (self.create, "to create", "created"),
            (self.import, "to import", "imported"),
            (self.r#move, "to move", "moved"),
            (self.forget, "to forget", "forgotten"),
            (self.read, "to read", "read"),
            (self.invoke, "to invoke", "invoked"),
            (self.refresh, "to refresh", "refreshed"),
            (self.other, other, other),
            (self.outputs, outputs, outputs),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> = parts
            .map(|(count, to_do, did)| format!("{count} {}", if done { did } else { to_do }))
            .collect();
        if parts.is_empty() { "a state update".into() } else { parts.join(", ") }
    }
}
