//! Spreads the jobs that one matrix cannot hold over several.

use rustc_hash::FxHashMap;

use super::job::Job;

/// The most jobs in one of GitHub's matrices.
pub const MAX_JOBS: usize = 256;

/// Linux starts no process that has a longer environment variable, and workflows put outputs there.
pub const MAX_MATRIX_BYTES: usize = 130_000;

/// The keys of a matrix entry, its slug and its batch take less than this.
const FIXED_ENTRY_BYTES: usize = 320;

/// Cuts `jobs` into runs that each fit one matrix.
pub(super) fn spill(jobs: Vec<Job>) -> Vec<Vec<Job>> {
    let mut matrices: Vec<Vec<Job>> = Vec::new();
    let mut bytes = 0;
    for job in jobs {
        let size = entry_bytes(&job);
        match matrices.last_mut() {
            Some(last) if last.len() < MAX_JOBS && bytes + size <= MAX_MATRIX_BYTES => {
                bytes += size;
                last.push(job);
            }
            _ => {
                bytes = size;
                matrices.push(vec![job]);
            }
        }
    }
    matrices
}

/// No less than the job's entry in a matrix takes.
fn entry_bytes(job: &Job) -> usize {
    let unit = job.units[0];
    let texts =
        (&unit.id, &unit.id, &unit.dir, &unit.workspace, &unit.stage, &unit.stage, &unit.job);
    FIXED_ENTRY_BYTES + serde_json::to_string(&texts).map_or(0, |json| json.len())
}

/// Puts each job of removed units in a later layer than the jobs of their dependents.
pub(super) fn in_destroy_order(jobs: Vec<Job>) -> Vec<Vec<Job>> {
    let numbered = jobs.iter().enumerate();
    let units =
        numbered.flat_map(|(number, job)| job.units.iter().map(move |unit| (*unit, number)));
    let job_of: FxHashMap<_, _> = units.clone().map(|(unit, job)| (&unit.id, job)).collect();
    let mut before = Vec::new();
    for (unit, job) in units {
        let upstream_jobs = unit.edges.iter().filter_map(|edge| job_of.get(&edge.upstream));
        before.extend(upstream_jobs.filter(|other| **other != job).map(|other| (job, *other)));
    }
    let mut levels = vec![0; jobs.len()];
    // Jobs may wait for each other in a ring, so the rounds are counted.
    for _ in 0..jobs.len().min(before.len()) {
        let earlier = levels.clone();
        for (first, then) in &before {
            levels[*then] = levels[*then].max(earlier[*first] + 1);
        }
        if levels == earlier {
            break;
        }
    }
    let mut layers: Vec<Vec<Job>> = Vec::new();
    for (job, level) in jobs.into_iter().zip(levels) {
        layers.resize_with(layers.len().max(level + 1), Vec::new);
        layers[level].push(job);
    }
    layers.retain(|layer| !layer.is_empty());
    layers
}
