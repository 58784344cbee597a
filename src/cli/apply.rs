use super::args::{ChangeArgs, MatrixArgs, ResultsArgs, RunArgs, filled_in};
use super::world::World;
use crate::app::apply::{self, ApplyRequest};
use crate::app::detect;
use crate::app::ports::StoreKind;
use crate::model::UnitId;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,

    /// Apply this stage alone; `default` is the units in no stage [default: all but explicit stages]
    #[arg(long, value_name = "NAME")]
    stage: Option<String>,

    /// Apply the held plan that has this digest; repeat the flag for several
    #[arg(long, value_name = "DIGEST")]
    approve: Vec<String>,

    /// Accept drift into the state, and pass changed outputs on to dependents
    #[arg(long)]
    refresh_only: bool,

    /// Take this removed unit off the ledger, and leave its resources; repeat the flag for several
    #[arg(long, value_name = "ID")]
    forget: Vec<String>,

    /// Where to begin the ledger; once its ref exists, that is used whatever this says
    #[arg(long, env = "TFRIPPLE_STORE", default_value = "deployments")]
    store: Store,

    /// Do not ask before starting
    #[arg(long, short = 'y')]
    yes: bool,

    /// In Actions, the branch whose merges are applied [default: the default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// In Actions, apply what `plan` left in the results directory, and keep no record
    #[arg(long)]
    local: bool,

    /// In a comment's run, the commit that `tfripple command` has pinned
    #[arg(long, value_name = "COMMIT", conflicts_with_all = ["local", "refresh_only", "base", "all", "units", "forget"])]
    pinned: Option<String>,

    /// Apply nothing: write the matrices and the reviews for a workflow's later jobs
    #[arg(long, conflicts_with_all = ["finish", "batch"])]
    list: bool,

    /// Apply nothing: check the results of a workflow's jobs, then record and report them
    #[arg(long, conflicts_with = "batch")]
    finish: bool,

    #[command(flatten)]
    matrix: MatrixArgs,

    #[command(flatten)]
    results: ResultsArgs,

    #[command(flatten)]
    run: RunArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Store {
    /// GitHub's deployments
    Deployments,
    /// A git ref, which takes `contents: write`
    Ref,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let results = args.results.results;
    // A workflow's input holds several digests in one value.
    let digests = args.approve.iter().flat_map(|text| text.split([',', ' ', '\n']));
    let store = match args.store {
        Store::Deployments => StoreKind::Deployments,
        Store::Ref => StoreKind::Ref,
    };
    let mut request = ApplyRequest {
        forget: args.forget.iter().map(|text| UnitId::as_typed(text)).collect(),
        change: args.change.into(),
        stage: filled_in(args.stage),
        approvals: digests.filter(|word| !word.is_empty()).map(str::to_lowercase).collect(),
        refresh_only: args.refresh_only,
        yes: args.yes,
        branch: args.branch,
        local: args.local,
        pinned: filled_in(args.pinned),
        results_flag: results.as_ref().map(|dir| dir.display().to_string()),
        options: args.run.into(),
    };
    World { results, store }.run(|cx| {
        detect::resolve_aliases(cx, &mut request.options.units);
        if args.list {
            apply::list(cx, &request, args.matrix.into()).map(|()| true)
        } else if args.finish {
            apply::finish(cx, &request)
        } else {
            apply::run(cx, &request)
        }
    })
}
