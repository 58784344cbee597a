use anyhow::{Result, ensure};

use super::args::filled_in;
use super::world::World;
use crate::app::locks::{self, Unlock};
use crate::app::ports::StoreKind;
use crate::model::UnitId;
use crate::system;
use crate::wire::locks::Holder;

#[derive(Debug, clap::Args)]
pub struct LockArgs {
    /// The units to freeze, all or none
    #[arg(value_name = "UNIT", required = true)]
    units: Vec<String>,

    /// Why; everyone who meets the lock reads it
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// The branch whose merges are applied [default: the default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct UnlockArgs {
    /// Units that were locked by hand
    #[arg(value_name = "UNIT", required_unless_present = "pr", conflicts_with = "pr")]
    units: Vec<String>,

    /// Free all the units of this pull request; what it has applied becomes outstanding
    #[arg(long, value_name = "N")]
    pr: Option<u64>,

    /// The branch whose merges are applied [default: the default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

pub fn lock(args: LockArgs) -> Result<bool> {
    let reason = args.reason.split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(!reason.is_empty(), "--reason is empty; say why the units are frozen");
    world().run(|cx| {
        let login = cx
            .run
            .actor
            .clone()
            .or_else(|| ["USER", "USERNAME"].into_iter().find_map(system::variable));
        let holder = Holder::Person { login: login.unwrap_or_else(|| "somebody".into()), reason };
        locks::lock(cx, filled_in(args.branch).as_deref(), &ids(&args.units), &holder)
    })?;
    Ok(true)
}

pub fn unlock(args: UnlockArgs) -> Result<bool> {
    let what = args.pr.map_or_else(|| Unlock::Units(ids(&args.units)), Unlock::Pull);
    world().run(|cx| locks::unlock(cx, filled_in(args.branch).as_deref(), &what))?;
    Ok(true)
}

fn world() -> World {
    World { store: StoreKind::Ref, ..World::default() }
}

fn ids(typed: &[String]) -> Vec<UnitId> {
    typed.iter().map(|text| UnitId::as_typed(text)).collect()
}
