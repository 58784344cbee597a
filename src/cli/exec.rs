use std::time::Duration;

use anyhow::anyhow;

use super::world;
use crate::app::detect::Snapshot;
use crate::app::ports::{Event, RunPhase, UnitRequest};
use crate::app::runner::RunTarget;
use crate::model::UnitId;
use crate::{ci, engine, select};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The unit's id, as `tfripple graph` shows it
    unit: String,

    /// Show the commands, and run nothing
    #[arg(long)]
    print: bool,

    /// The engine's command and its arguments, such as `state list`
    #[arg(last = true, required = true, value_name = "ARGS")]
    words: Vec<String>,
}

/// Returns the engine's exit code.
pub fn run(args: Args) -> anyhow::Result<u8> {
    let repo = world::open_repo()?;
    let head = Snapshot::read(&repo, None)?;
    let name = UnitId::as_typed(&args.unit);
    let unit = head.discovery.unit_called(name.as_str());
    let unit = unit.ok_or_else(|| head.no_such_unit(name.as_str()))?;
    if let Some(refusal) = &unit.refusal {
        return Err(anyhow!("{} cannot be run: {refusal}", unit.id));
    }
    ci::current().diagnostics(&head.worth_showing(select::doubts_about(&head.discovery, unit)));
    let init_args = &head.config.plan.init_args;
    let words = engine::with_variables_of_plan(&args.words, &head.config.plan.args);
    if args.print {
        ci::current().data(&engine::script(unit, &repo.root(), init_args, &words)?)?;
        return Ok(0);
    }
    let target = RunTarget { unit, discovery: &head.discovery, from_commit: None };
    let request = UnitRequest {
        unit,
        phase: RunPhase::Exec,
        upstreams: target.read_by_terragrunt(),
        commit: None,
        init_args,
        plan_args: Vec::new(),
        time_limit: Duration::MAX,
        preview: None,
        has_policy: false,
    };
    engine::exec(&repo.root(), request, &words, &|event| {
        if let Event::Notice(text) = event {
            ci::current().message(&format!("{}: {text}", unit.id));
        }
    })
}
