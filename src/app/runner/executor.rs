//! Runs units in parallel, each as soon as its upstreams have finished.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{OnceLock, mpsc};

use crate::app::context::Context;
use crate::app::ports::UnitLog;
use crate::model::UnitId;

/// The values of the units that have finished.
pub struct Done<T>(BTreeMap<UnitId, OnceLock<T>>);

impl<T> Done<T> {
    pub fn get(&self, id: &UnitId) -> Option<&T> {
        self.0.get(id)?.get()
    }
}

/// Calls `work` for each unit of `order`, once those of its `waits_for` that are in `order` have
/// finished, well or badly. After a signal nothing more is started, and the rest get no value.
pub fn execute<T: Send + Sync>(
    cx: Context,
    order: &[UnitId],
    waits_for: &BTreeMap<UnitId, Vec<UnitId>>,
    jobs: usize,
    verb: &str,
    work: impl Fn(&UnitId, &Done<T>) -> (T, UnitLog) + Sync,
) -> BTreeMap<UnitId, T> {
    let done = Done(order.iter().map(|id| (id.clone(), OnceLock::new())).collect());
    let mut queue = Queue::new(order, waits_for);
    let mut meter = cx.ci.meter(verb, order.len());
    std::thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        let mut running = 0;
        loop {
            while running < jobs.max(1)
                && !cx.engine.interrupted()
                && let Some(index) = queue.ready.pop_first()
            {
                running += 1;
                meter.started(&order[index]);
                let (sender, work, done) = (sender.clone(), &work, &done);
                scope.spawn(move || {
                    let outcome = catch_unwind(AssertUnwindSafe(|| work(&order[index], done)));
                    let _ = sender.send((index, outcome));
                });
            }
            let Some(Ok((index, outcome))) = (running > 0).then(|| finished.recv()) else { break };
            running -= 1;
            let (value, log) = outcome.unwrap_or_else(|panic| resume_unwind(panic));
            meter.finished(&order[index], &log);
            done.0[&order[index]].get_or_init(|| value);
            queue.release(index);
        }
    });
    done.0.into_iter().filter_map(|(id, value)| Some((id, value.into_inner()?))).collect()
}

/// Units by their position in the order.
struct Queue {
    ready: BTreeSet<usize>,
    unmet: Vec<usize>,
    dependents: Vec<Vec<usize>>,
}

impl Queue {
    fn new(order: &[UnitId], waits_for: &BTreeMap<UnitId, Vec<UnitId>>) -> Self {
        let position: BTreeMap<_, _> = order.iter().zip(0..).collect();
        let (mut unmet, mut dependents) = (vec![0; order.len()], vec![Vec::new(); order.len()]);
        for (index, id) in order.iter().enumerate() {
            let upstreams = waits_for.get(id).into_iter().flatten();
            for upstream in upstreams.filter_map(|upstream| position.get(upstream).copied()) {
                unmet[index] += 1;
                Vec::push(&mut dependents[upstream], index);
            }
        }
        let ready = (0..order.len()).filter(|index| unmet[*index] == 0).collect();
        Self { ready, unmet, dependents }
    }

    fn release(&mut self, index: usize) {
        for &dependent in &self.dependents[index] {
            self.unmet[dependent] -= 1;
            if self.unmet[dependent] == 0 {
                self.ready.insert(dependent);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::app::tests::job::Job;

    #[test]
    fn a_unit_starts_when_its_own_upstreams_finish_and_not_its_whole_wave() {
        let [slow, quick, next] = ["slow", "quick", "next"].map(UnitId::from);
        let waits_for = [(next.clone(), vec![quick.clone(), "elsewhere".into()])].into();
        let both_running = Barrier::new(2);

        let world = Default::default();
        let job = Job::new(&world, Default::default(), Default::default());
        let order = [slow, quick.clone(), next.clone()];
        let saw_quick = job.with_context(|cx| {
            execute(cx, &order, &waits_for, 2, "testing", |id, done| {
                if *id != quick {
                    both_running.wait();
                }
                (done.get(&quick).is_some(), UnitLog::default())
            })
        });

        assert_eq!((saw_quick.len(), saw_quick[&next], saw_quick[&quick]), (3, true, false));
    }
}
