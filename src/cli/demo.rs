//! `tfripple demo`: the real commands on a built-in sample.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};

use super::args::RunArgs;
use super::world::World;
use crate::app::context::Context;
use crate::app::detect::{self, Detection, Snapshot};
use crate::app::plan::{self, PlanRequest};
use crate::app::runner::{RunOptions, RunTarget, Runner};
use crate::app::{manifest, report};
use crate::git::{Access, Repo, sample};
use crate::plan::Mode;
use crate::schedule::{self, Purpose, Schedule};
use crate::wire::result::{Status, UnitResult};
use crate::{ci, engine};

macro_rules! units {
    ($($dir:literal),*) => {
        [$((
            $dir,
            include_str!(concat!("../../templates/demo/", $dir, "/main.tf")),
            include_str!(concat!("../../templates/demo/recorded/", $dir, ".json")),
        )),*]
    };
}

/// In apply order: each unit's directory, its code, and its result from a real run of the demo.
const UNITS: [(&str, &str, &str); 3] = units!["vpc", "network-rules", "worker"];

const OLD_RANGE: &str = "10.0.0.0/16";
const NEW_RANGE: &str = "10.1.0.0/16";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Build the sample in the new directory DIR and keep it, to try other commands there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<bool> {
    let temp = tempfile::tempdir().context("cannot make a temporary directory")?;
    let dir = args.keep.as_deref().unwrap_or(temp.path());
    let is_free = fs_err::read_dir(dir).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_free, "{} is not empty: give --keep a new directory", dir.display());

    ci::current()
        .message("The sample: a VPC, network rules that need it, and a worker that needs both.");
    let main = write_sample(dir).with_context(|| format!("cannot write to {}", dir.display()))?;
    let repo = Repo::find(dir, Access::default())?.context("the sample is not a repository")?;
    World::default().run_in(Some(&repo), |cx| show_change(cx, dir, &main))?;
    if args.keep.is_some() {
        ci::current().message(&format!("\nThe sample is in {}.", dir.display()));
    }
    Ok(true)
}

/// Edits the sample in `dir`, whose first commit is `main`, and shows what tfripple makes of that.
fn show_change(cx: Context, dir: &Path, main: &str) -> Result<()> {
    let applied = match engine::installed_engine() {
        Some(engine) => apply_sample(cx, engine.name()),
        None => Err(anyhow!("Neither terraform nor tofu is on PATH")),
    };
    ensure!(!cx.engine.interrupted(), "interrupted");

    fs_err::write(dir.join("vpc/main.tf"), UNITS[0].1.replace(OLD_RANGE, NEW_RANGE))?;
    let head = sample::commit_all(dir, "new-range", "Move the VPC to a new address range")?;
    cx.ci.message(&format!("A branch edits one line of vpc/main.tf: {OLD_RANGE} → {NEW_RANGE}.\n"));
    let detection = detect::between(cx.repo()?, main, Some(&head))?;
    let schedule = detection.schedule(Purpose::Plan, cx.ci)?;
    cx.ci.print(&schedule::as_text(&schedule, &detection.selection))?;

    let results = match applied {
        Ok(()) => plan_sample(cx, &detection, &schedule)?,
        Err(cause) => {
            cx.ci.message(&format!(
                "\n{cause:#}, so these plans are recorded from the same sample."
            ));
            recorded(cx, &detection)?
        }
    };
    cx.ci.message("\nThe pull request's comment:");
    let comment = report::markdown(cx, &manifest::of(&detection, cx.run), &results)?;
    cx.ci.print(&format!("\n{comment}"))
}

/// Returns the commit of `main`.
fn write_sample(dir: &Path) -> Result<String> {
    for (unit, code, _) in UNITS {
        fs_err::create_dir_all(dir.join(unit))?;
        fs_err::write(dir.join(unit).join("main.tf"), code)?;
    }
    fs_err::write(dir.join(".gitignore"), "*.tfstate*\n")?;
    sample::commit_all(dir, "main", "Add a VPC, its network rules and a worker")
}

fn apply_sample(cx: Context, engine: &str) -> Result<()> {
    cx.ci.message(&format!("Applying it with {engine}, to local state files."));
    let head = Snapshot::read(cx.repo()?, None)?;
    let runner = Runner::new(cx, &head.config, &RunOptions::default())?;
    for (id, ..) in UNITS {
        let target = RunTarget::present(&head, &id.into()).context("the sample lacks a unit")?;
        runner.plan(&target, Mode::Normal, None).and_then(|mut live| live.apply()).map_err(
            |failure| {
                let cause = failure.message.lines().next().unwrap_or_default();
                anyhow!("{engine} cannot apply the sample ({cause})")
            },
        )?;
    }
    Ok(())
}

fn plan_sample(cx: Context, detection: &Detection, schedule: &Schedule) -> Result<Vec<UnitResult>> {
    cx.ci.message("\nPlanning, with each dependent against its upstreams' planned outputs.");
    let options = RunArgs::default().into();
    let request =
        PlanRequest { options: RunOptions { quiet: true, ..options }, ..PlanRequest::default() };
    let order = plan::choose(cx, detection, schedule, &request)?;
    let results =
        Vec::from_iter(plan::plan(cx, detection, schedule, &order, &request)?.into_values());
    ensure!(!cx.engine.interrupted(), "interrupted");
    for result in &results {
        if let Status::Failed { message, .. } = &result.status {
            anyhow::bail!("cannot plan {}: {message}", result.unit);
        }
    }
    Ok(results)
}

fn recorded(cx: Context, detection: &Detection) -> Result<Vec<UnitResult>> {
    let origin = detection.origin(cx.run);
    let results = UNITS.iter().map(|(.., result)| {
        Ok(UnitResult { origin: origin.clone(), ..UnitResult::parse(result.as_bytes())? })
    });
    results.collect()
}
