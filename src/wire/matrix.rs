//! The step outputs of `--format github`.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde_json::Value;

use crate::config::Config;
use crate::schedule::{Job, MAX_JOBS, MAX_MATRIX_BYTES, Work};

/// GitHub allows a job 1 MB of outputs, counted in UTF-16. The rest is left to the user's own.
pub const MAX_OUTPUT_BYTES: usize = 900_000;

/// One job. A text that does not apply is empty, which is what workflow keys take for "none".
#[derive(Serialize)]
struct Entry<'a> {
    /// Empty when the job has several units, as are `dir` and `workspace`.
    id: &'a str,
    dir: String,
    tool: &'a str,
    workspace: &'a str,
    stage: &'a str,
    environment: &'a str,
    plan_environment: &'a str,
    /// The labels, or an empty text: an empty list would count as true in `runs_on || default`.
    runs_on: Value,
    values: &'a BTreeMap<String, String>,
    slug: String,
    name: String,
    count: usize,
    batch: String,
}

impl<'a> Entry<'a> {
    fn new(job: &Job<'a>, config: &'a Config) -> Self {
        let (first, count) = (job.units[0], job.units.len());
        let only = (count == 1).then_some(first);
        let stage = config.stages.iter().find(|stage| Some(stage.name.as_str()) == job.stage());
        let settings = job.settings();
        let environment = settings.environment.as_ref().or_else(|| stage?.environment.as_ref());
        let is_one_tool = job.units.iter().all(|unit| unit.tool() == first.tool());
        Self {
            id: only.map_or("", |unit| unit.id.as_str()),
            dir: only.map(|unit| unit.dir.to_string()).unwrap_or_default(),
            tool: if is_one_tool { first.tool() } else { "" },
            workspace: only.and_then(|unit| unit.workspace.as_deref()).unwrap_or_default(),
            stage: job.stage().unwrap_or_default(),
            environment: environment.map_or("", String::as_str),
            plan_environment: settings.plan_environment.as_deref().unwrap_or_default(),
            runs_on: if settings.runs_on.is_empty() {
                "".into()
            } else {
                settings.runs_on.clone().into()
            },
            values: &settings.values,
            slug: job.slug(),
            name: only.map_or_else(
                || format!("{} and {} more", first.id, count - 1),
                |unit| unit.id.to_string(),
            ),
            count,
            batch: job.batch.to_string(),
        }
    }
}

/// The outputs for `spans` of waves, with `wave-N` for each N below `matrices`. Jobs take more units
/// each until the outputs fit; `None` when they never do.
pub fn outputs(
    work: &Work,
    config: &Config,
    spans: &[Range<usize>],
    matrices: usize,
    max_jobs: usize,
) -> Option<Vec<(String, String)>> {
    let json = |jobs: Vec<Job>| {
        let entries: Vec<_> = jobs.iter().map(|job| Entry::new(job, config)).collect();
        serde_json::to_string(&entries)
            .ok()
            .filter(|json| jobs.len() <= MAX_JOBS && json.len() <= MAX_MATRIX_BYTES)
    };
    let units: usize = work.schedule.waves.iter().map(Vec::len).sum();
    let each_alone =
        || (0..work.schedule.waves.len()).flat_map(|wave| work.jobs(wave..wave + 1, MAX_JOBS));
    let flat = (units <= MAX_JOBS).then(|| json(each_alone().collect())).flatten();
    let with_jobs = |max_jobs| {
        let mut waves: Vec<_> =
            spans.iter().flat_map(|it| work.matrices(it.clone(), max_jobs)).collect();
        let mut earlier_removed = work.removed_matrices(max_jobs);
        let mut removed = earlier_removed.pop().unwrap_or_default();
        if waves.len() + earlier_removed.len() <= matrices {
            waves.extend(earlier_removed);
        } else {
            // A unit whose dependents are destroyed beside it waits for the next run.
            removed = work.removed_jobs(max_jobs);
        }
        if waves.len() > matrices {
            return None;
        }
        let mut outputs = vec![
            ("has-affected".to_owned(), (units > 0).to_string()),
            ("has-removed".into(), (!work.removed.is_empty()).to_string()),
            ("unit-count".into(), units.to_string()),
            ("wave-count".into(), waves.len().to_string()),
            // Empty and not `[]`, so that a workflow which relies on it fails rather than idles.
            ("matrix".into(), flat.clone().unwrap_or_default()),
            ("removed".into(), json(removed)?),
        ];
        waves.resize_with(matrices, Vec::new);
        for (number, jobs) in waves.into_iter().enumerate() {
            outputs.push((format!("wave-{number}"), json(jobs)?));
        }
        (size(&outputs) <= MAX_OUTPUT_BYTES).then_some(outputs)
    };
    std::iter::successors(Some(max_jobs), |jobs| (*jobs > 1).then_some(jobs * 2 / 3))
        .find_map(with_jobs)
}

pub fn size(outputs: &[(String, String)]) -> usize {
    outputs.iter().map(|(name, value)| 2 * (name.len() + value.encode_utf16().count())).sum()
}
