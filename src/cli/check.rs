use super::{output, world};
use crate::app::detect::{self, Files, Snapshot};
use crate::app::ports::Repository;
use crate::check::{self, LockFiles, render};
use crate::ci::{self, actions};
use crate::config::Config;
use crate::diagnostic::{Diagnostic, Severity};
use crate::discover::Discovery;
use crate::git::Repo;
use crate::wire::findings::{Findings, LockedUnit, SCHEMA};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Read this commit from git [default: the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// Leave out notes, and the text's list of lock files
    #[arg(long, short)]
    quiet: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// Snippets; in Actions, annotations too
    Text,
    /// Annotations for GitHub Actions
    Github,
    Json,
    /// For code scanning
    Sarif,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let repo = world::open_repo()?;
    let head = Snapshot::read(&repo, args.head.as_deref());
    let head = head.or_else(|error| with_only(error.downcast()?, &repo, args.head.as_deref()))?;
    let locks = LockFiles::read(&head.tree, &head.discovery.units);
    let mut findings = check::findings(head.side(), &locks);
    detect::ensure_readable(&head.tree)?;
    findings.retain(|finding| !args.quiet || finding.severity != Severity::Note);

    let annotations =
        || findings.iter().map(|one| actions::annotation(one) + "\n").collect::<String>();
    match args.format {
        Format::Text => {
            ci::current().print(&as_text(&head, &locks, &findings, args.quiet))?;
            if actions::is_active() {
                ci::current().data(&annotations())?;
            }
        }
        Format::Github => ci::current().data(&annotations())?,
        Format::Json => output::json(&as_json(&head.discovery, &locks, &findings))?,
        Format::Sarif => output::json(&render::sarif(&findings))?,
    }
    let least = if args.strict { Severity::Warning } else { Severity::Error };
    Ok(findings.iter().all(|finding| finding.severity > least))
}

/// A tree whose configuration is at fault has no units, and that one finding.
fn with_only(fault: Diagnostic, repo: &Repo, head: Option<&str>) -> anyhow::Result<Snapshot> {
    let commit = head.map(|revision| repo.resolve(revision)).transpose()?;
    let discovery = Discovery { diagnostics: vec![fault], ..Discovery::default() };
    Files::read(repo, commit.as_deref())?.with(Config::default(), discovery)
}

fn as_text(head: &Snapshot, locks: &LockFiles, findings: &[Diagnostic], quiet: bool) -> String {
    let discovery = &head.discovery;
    [
        if quiet { String::new() } else { render::lock_table(discovery) },
        render::snippets(findings, &head.tree),
        render::skew_tables(discovery, locks, findings),
        render::summary(discovery.units.len(), findings),
    ]
    .concat()
}

fn as_json<'a>(
    discovery: &'a Discovery,
    locks: &'a LockFiles,
    findings: &'a [Diagnostic],
) -> Findings<'a> {
    let units = discovery.units.iter().map(|unit| LockedUnit {
        id: &unit.id,
        module: unit.module.as_ref(),
        lock: unit.locks.effective.as_ref(),
        hidden_lock: unit.locks.hidden.as_ref(),
        providers: locks.versions(unit),
    });
    let diagnostics = findings.iter().map(Into::into).collect();
    Findings { schema: SCHEMA, units: units.collect(), diagnostics }
}
