use super::args::{ChangeArgs, ResultsArgs, RunArgs};
use super::world::World;
use crate::app::detect;
use crate::app::plan::{self, PlanRequest};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,

    /// Plan only to update the state; a dependent whose inputs change gets a full plan
    #[arg(long)]
    refresh_only: bool,

    #[command(flatten)]
    results: ResultsArgs,

    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let mut request = PlanRequest {
        change: args.change.into(),
        refresh_only: args.refresh_only,
        options: args.run.into(),
    };
    World { results: args.results.results, ..World::default() }.run(|cx| {
        detect::resolve_aliases(cx, &mut request.options.units);
        plan::run(cx, &request)
    })
}
