//! What a team does in a pull request: approve it, comment on it, close it.

use super::forge::time_of;
use super::job::Job;
use super::team::{Ran, Run, Task, Team};
use crate::app::context::Context;
use crate::app::ports::{CommentTrigger, Opinion, PullState, Trigger};

impl Team {
    /// Approves the present head.
    pub fn approve(&self, number: u64) {
        let mut world = self.world();
        let pull = world.server.pulls.get_mut(&number).unwrap();
        let commit = Some(pull.head.clone());
        pull.opinions = vec![Opinion { login: "approver".into(), approves: true, commit }];
    }

    pub fn close(&self, number: u64) {
        self.world().server.pulls.get_mut(&number).unwrap().state = PullState::Closed;
    }

    /// The run that a comment starts.
    pub fn write(&self, number: u64, login: &str, body: &str) -> Run {
        let mut run = self.run(Trigger::Other, "issue_comment");
        let id = run.info.id.unwrap();
        run.info.trigger = Trigger::Comment(CommentTrigger {
            id,
            pull: Some(number),
            login: login.into(),
            body: body.into(),
            created_at: time_of(id),
            is_new: true,
        });
        run
    }

    /// Comments, and plays the whole run.
    pub fn say(&self, number: u64, body: &str) -> Ran {
        self.carry_out(&self.write(number, "writer", body))
    }

    pub fn carry_out(&self, run: &Run) -> Ran {
        let first = self.begin(run);
        self.go_on(run, first)
    }

    /// The first job of a comment's run.
    pub fn begin(&self, run: &Run) -> Ran {
        self.world().server.going.insert(run.info.id.unwrap());
        self.job(run, &Task::Command, |_| {})
    }

    /// The jobs after `first`. The log is that of all.
    pub fn go_on(&self, run: &Run, mut first: Ran) -> Ran {
        if let Some(stages) = first.stages.take() {
            let mut jobs: Vec<_> = stages.iter().map(|stage| self.apply_in_jobs(stage)).collect();
            jobs.push(self.job(run, &Task::WrapUp, |_| {}));
            for job in jobs {
                first.ok &= job.ok;
                first.log += &job.log;
            }
        }
        self.world().server.going.remove(&run.info.id.unwrap());
        first
    }

    /// A command in somebody's clone.
    pub fn by_hand(&self, work: impl FnOnce(Context) -> anyhow::Result<()>) -> anyhow::Result<()> {
        Job::new(&self.world, self.run(Trigger::Local, "").info, self.store).with_context(work)
    }
}
