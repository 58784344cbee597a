use super::args::filled_in;
use super::world::World;
use crate::app::command::{self, CommandRequest};
use crate::app::ports::StoreKind;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The branch whose merges are applied, which must be the default branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// As the run's last job: free the units that it has not changed, and say what is left
    #[arg(long)]
    finish: bool,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let request = CommandRequest { branch: filled_in(args.branch), finish: args.finish };
    World { store: StoreKind::Ref, ..World::default() }.run(|cx| command::run(cx, &request))
}
