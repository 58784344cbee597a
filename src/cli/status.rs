use super::args::filled_in;
use super::world::World;
use crate::app::status;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The branch whose merges are applied [default: the default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// How to print the units
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// An outstanding unit is no failure.
pub fn run(args: Args) -> anyhow::Result<bool> {
    let branch = filled_in(args.branch);
    World::default().run(|cx| status::run(cx, branch.as_deref(), args.format == Format::Json))?;
    Ok(true)
}
