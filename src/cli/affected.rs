use super::args::{ChangeArgs, MatrixArgs};
use super::output;
use super::world::World;
use crate::app::context::Context;
use crate::app::{detect, matrix};
use crate::check;
use crate::schedule::{self, Purpose};
use crate::wire::detection::{Affected, Commits};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,

    /// Read this commit from git [default: the work tree; in Actions, the commit checked out]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

    /// What the order is for
    #[arg(long = "for", value_name = "PURPOSE", default_value = "apply")]
    purpose: For,

    /// How to print the units
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    matrix: MatrixArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum For {
    /// Every edge, the stages and the order groups
    Apply,
    /// Only the `needs` edges and look-ups
    Plan,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// Matrices as step outputs, and the waves as the step summary
    Github,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    World::default().run(|cx| list(cx, args))
}

fn list(cx: Context, args: Args) -> anyhow::Result<bool> {
    let change = args.change.into();
    let head = match args.head {
        None => detect::pull_request_elsewhere(cx, &change)?,
        given => given,
    };
    let mut detection = detect::detect_with_savings(cx, &change, head.as_deref())?;
    if let Some(base) = &detection.base {
        let lost = check::lost_outputs(&base.discovery, &detection.head.discovery);
        detection.selection.diagnostics.extend(lost);
    }
    let purpose = match args.purpose {
        For::Apply => Purpose::Apply,
        For::Plan => Purpose::Plan,
    };
    let schedule = detection.schedule(purpose, cx.ci)?;
    let (head, selection) = (&detection.head, &detection.selection);
    match args.format {
        Format::Text => cx.ci.print(&schedule::as_text(&schedule, selection))?,
        Format::Json => {
            let base = detection.base.as_ref().and_then(|base| base.commit.as_deref());
            let commits = Commits { base, head: head.commit.as_deref(), dirty: head.dirty };
            let (waves, diagnostics) = (&schedule.waves, &schedule.diagnostics);
            output::json(&Affected::new(commits, &head.discovery, selection, waves, diagnostics))?;
        }
        Format::Github => {
            matrix::publish(cx.ci, &detection, &detection.work(&schedule), args.matrix.into())?
        }
    }
    // The process is about to end, which frees it all at once.
    std::mem::forget(detection);
    Ok(true)
}
