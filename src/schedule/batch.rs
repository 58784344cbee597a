//! A short reference to the units of one job.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::model::Unit;

/// Says how to deal the jobs out again, and which of them is meant: `w0-2.j5.m256.1a2b3c4d5e6f`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// `None` for removed units.
    pub(super) waves: Option<Range<usize>>,
    pub(super) job: usize,
    pub(super) max_jobs: usize,
    /// See `Schedule::pack`. It follows `max_jobs` as `p8`, unless it is 0.
    pub(super) pack: usize,
    /// Tells whether the job finds the same units as were meant.
    pub(super) digest: u64,
}

pub(super) fn digest(units: &[&Unit]) -> u64 {
    let hash = units
        .iter()
        .fold(Sha256::new(), |hash, unit| hash.chain_update(unit.id.as_str()).chain_update([0]));
    hash.finalize()[..6].iter().fold(0, |digest, byte| digest << 8 | u64::from(*byte))
}

impl fmt::Display for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.waves {
            Some(waves) => write!(f, "w{}-{}", waves.start, waves.end - 1)?,
            None => write!(f, "removed")?,
        }
        write!(f, ".j{}.m{}", self.job, self.max_jobs)?;
        if self.pack > 0 {
            write!(f, "p{}", self.pack)?;
        }
        write!(f, ".{:012x}", self.digest)
    }
}

impl FromStr for Batch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text)
            .ok_or("expected the `batch` of a matrix entry, such as w0-0.j0.m256.1a2b3c4d5e6f")
    }
}

fn parse(text: &str) -> Option<Batch> {
    let [waves, job, max_jobs, digest] = text.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
    let waves = match waves {
        "removed" => None,
        _ => {
            let (first, last) = waves.strip_prefix('w')?.split_once('-')?;
            let waves = number(first)?..number(last)?.checked_add(1)?;
            if waves.is_empty() {
                return None;
            }
            Some(waves)
        }
    };
    let (max_jobs, pack) = max_jobs.split_once('p').unwrap_or((max_jobs, "0"));
    Some(Batch {
        pack: number(pack)?,
        waves,
        job: number(job.strip_prefix('j')?)?,
        max_jobs: number(max_jobs.strip_prefix('m')?)?,
        digest: u64::from_str_radix(digest, 16).ok()?,
    })
}
