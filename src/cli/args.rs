//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::value_parser;

use crate::app::detect::Change;
use crate::app::matrix::MatrixLimits;
use crate::app::runner::RunOptions;
use crate::model::UnitId;
use crate::schedule::{Batch, MAX_JOBS};

#[derive(Debug, clap::Args)]
pub struct ChangeArgs {
    /// Compare from the merge base with REV [default: from the event, or the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// Select every unit
    #[arg(long)]
    all: bool,
}

impl From<ChangeArgs> for Change {
    fn from(args: ChangeArgs) -> Self {
        Self { base: filled_in(args.base), all: args.all }
    }
}

#[derive(Debug, clap::Args)]
pub struct ResultsArgs {
    /// The directory of results [default: .tfripple at the top of the repository]
    #[arg(long, value_name = "DIR", env = "TFRIPPLE_RESULTS")]
    pub results: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct MatrixArgs {
    /// Fold the waves into at most N matrices
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u16).range(1..=1000))]
    max_waves: u16,

    /// Batch the units of a matrix into at most N jobs
    #[arg(long, value_name = "N", default_value_t = MAX_JOBS as u16, value_parser = value_parser!(u16).range(1..=MAX_JOBS as i64))]
    max_jobs: u16,

    /// Pack up to N connected units into one job
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pack: Option<u16>,
}

impl From<MatrixArgs> for MatrixLimits {
    fn from(args: MatrixArgs) -> Self {
        let pack = args.pack.map(usize::from).filter(|size| *size > 1);
        Self { max_waves: args.max_waves.into(), max_jobs: args.max_jobs.into(), pack }
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct RunArgs {
    /// Run only this unit; repeat the flag for several
    #[arg(long = "unit", value_name = "ID")]
    units: Vec<String>,

    /// Run only the units of one matrix entry
    #[arg(long, value_name = "REF")]
    batch: Option<Batch>,

    /// How many units may run at once [default: the number of cores, and at least 2]
    #[arg(long, short = 'j', value_name = "N", env = "TFRIPPLE_JOBS")]
    jobs: Option<NonZeroUsize>,

    /// Leave the engines' text out of the log, except for failures
    #[arg(long, short)]
    quiet: bool,

    /// More arguments for the engine's `plan`, such as -var-file=FILE
    #[arg(last = true, value_name = "ENGINE_ARGS")]
    engine_args: Vec<String>,
}

impl From<RunArgs> for RunOptions {
    fn from(args: RunArgs) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self {
            units: args.units.iter().map(|text| UnitId::as_typed(text)).collect(),
            batch: args.batch,
            jobs: args.jobs.map_or_else(|| cores().max(2), NonZeroUsize::get),
            quiet: args.quiet,
            engine_args: args.engine_args,
        }
    }
}

/// A workflow passes an input that nobody filled in as the empty string.
pub fn filled_in(value: Option<String>) -> Option<String> {
    value.filter(|text| !text.is_empty())
}
