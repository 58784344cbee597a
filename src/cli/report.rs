use std::path::PathBuf;

use super::args::{ChangeArgs, ResultsArgs, filled_in};
use super::plan_files;
use super::world::World;
use crate::app::detect::{Change, Files};
use crate::app::report::{self, ReportRequest, Style};
use crate::system::files;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Report on the output of `show -json PLANFILE`, and not on results; FILE may be - for stdin
    #[arg(long, value_name = "[UNIT=]FILE")]
    plan_json: Vec<String>,

    /// Keep the pull request's comment, or with --drift the drift issue, up to date
    #[arg(long)]
    post: bool,

    /// Detect the change again, and fail if an affected unit has no result (implied by --base, --all)
    #[arg(long)]
    expect: bool,

    /// Report what has drifted, and how to accept it
    #[arg(long)]
    drift: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    change: ChangeArgs,

    #[command(flatten)]
    results: ResultsArgs,

    /// The pull request to comment on [default: from the event]
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u64>,

    /// Tells this comment from others on the same pull request [default: report.key, or default]
    #[arg(long, value_name = "KEY")]
    key: Option<String>,

    /// A directory of templates that replace the built-in ones [default: report.templates]
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,

    /// Print at most this much Markdown [default: what fits in a comment]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(4000..))]
    max_bytes: Option<u32>,

    /// The given plans were made with -refresh-only
    #[arg(long, requires = "plan_json")]
    refresh_only: bool,

    /// Also hide whatever matches REGEX in the given plans
    #[arg(long, value_name = "REGEX", requires = "plan_json")]
    redact: Vec<regex::Regex>,

    /// Show no value of the given plans
    #[arg(long, requires = "plan_json")]
    addresses_only: bool,

    /// Show what the given plans read from states whose producer is unknown
    #[arg(long, requires = "plan_json")]
    show_foreign_state: bool,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Json,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    World { results: args.results.results, ..World::default() }.run(|cx| {
        let config = cx.repository.map(|repo| Files::read(repo, None)?.config()).transpose()?;
        let mut settings = config.unwrap_or_default().report;
        settings.key = filled_in(args.key).or(settings.key);
        settings.redact.extend(args.redact.iter().map(ToString::to_string));
        settings.addresses_only |= args.addresses_only;
        settings.show_foreign_state |= args.show_foreign_state;
        let style = match &args.templates {
            Some(dir) => {
                let read = files::read_templates(dir, None);
                Style::with_templates(settings, &dir.display().to_string(), read)?
            }
            None => Style::configured(cx, settings)?,
        };
        let change = Change::from(args.change);
        let request = ReportRequest {
            plans: plan_files::parse(cx, &args.plan_json)?,
            refresh_only: args.refresh_only,
            expect: args.expect || change.is_given(),
            change,
            drift: args.drift,
            as_json: matches!(args.format, Format::Json),
            max_bytes: args.max_bytes.map(|bytes| bytes as usize),
            post: args.post,
            pull: args.pr,
        };
        report::run(cx, &request, &style)
    })
}
