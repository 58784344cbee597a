use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};

use super::world;
use crate::app::detect::Snapshot;
use crate::diagnostic::some_of;
use crate::discover::{self, Draft};
use crate::fault::fault;
use crate::git::Repo;
use crate::workflows::{ActionRef, Change, Depth, Existing, File, MAX_WAVES, Settings, Workflow};
use crate::{ci, config, system, tree};

/// A choice that is not given again stays as the workflows record it.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The action that the workflows use; a commit is the safest REF
    #[arg(long, value_name = "OWNER/REPO@REF")]
    action: Option<ActionRef>,

    /// Run all units in one job (when applying, one for each stage)
    #[arg(long, conflicts_with_all = ["matrix", "max_waves"])]
    single_job: bool,

    /// Run units in parallel jobs, wave by wave [default]
    #[arg(long)]
    matrix: bool,

    /// How many wave jobs to write [default: one more than the graph has waves]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MAX_WAVES as i64))]
    max_waves: Option<u8>,

    /// How many connected units may share a job; 1 gives each its own [default: 8]
    #[arg(long, value_name = "N", conflicts_with = "single_job", value_parser = clap::value_parser!(u16).range(1..))]
    pack: Option<u16>,

    /// Which workflows to write; `command` alone is added to the others [default: plan,apply,drift]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    workflows: Vec<Workflow>,

    /// The branch whose pushes are applied [default: the default branch]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    branch: Option<String>,

    /// The runners' labels [default: ubuntu-latest]
    #[arg(long, value_name = "LABELS", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    runs_on: Vec<String>,

    /// When to look for drift, in UTC [default: "23 5 * * *"]
    #[arg(long, value_name = "CRON", value_parser = cron)]
    schedule: Option<String>,

    /// Overwrite edits that are outside the places for your own steps
    #[arg(long)]
    force: bool,
}

impl clap::ValueEnum for Workflow {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}

fn cron(text: &str) -> Result<String, &'static str> {
    let fields: Vec<_> = text.split_whitespace().collect();
    let is_field = |field: &&str| {
        field.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"*,-/".contains(&byte))
    };
    (fields.len() == 5 && fields.iter().all(is_field))
        .then(|| fields.join(" "))
        .ok_or("expected five fields: minute, hour, day, month and weekday")
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let repo = world::open_repo()?;
    ensure!(!repo.is_bare(), "a bare repository has no work tree to write the workflows in");
    let mut head = Snapshot::read(&repo, None)?;
    let settings_file = repo.root().join(config::FILE_NAME);
    let existing = read(&repo.root())?;
    let recorded = match existing.settings() {
        Err(_) if args.force => None,
        recorded => recorded?,
    };
    let (is_first, force) = (recorded.is_none(), args.force);
    let draft =
        head.discovery.draft(is_first).filter(|_| settings_file.symlink_metadata().is_err());
    if let Some(draft) = &draft {
        // The workflows are sized for the units that the draft gives.
        head.config = config::read(&head.tree, &draft.text).map_err(|fault| anyhow!(*fault))?;
        head.discovery = discover::discover(&head.tree, &head.config);
    }
    let depth = Depth::of(&head.discovery, &head.config);
    let settings = args.settings(recorded, &repo, &head.config, depth)?;
    let default_branch = repo.likely_default_branch()?;
    if settings.workflows.contains(&Workflow::Command)
        && default_branch.is_some_and(|it| it != settings.branch)
    {
        ci::current().message(&format!(
            "warning: GitHub runs comments on the default branch, so their commands are refused unless that is {}",
            settings.branch
        ));
    }
    let changes = existing.changes(&settings, &head.config, force)?;
    let edited: Vec<_> = changes
        .iter()
        .filter(|change| change.loses_edits)
        .map(|change| change.file.path().to_string())
        .collect();
    if !edited.is_empty() && !force {
        return Err(fault(
            format!(
                "nothing was written, because your edits would be lost in {}",
                edited.join(", ")
            ),
            "move your steps between the `begin` and `end` lines; then `tfripple init --force` \
             discards the other edits",
        ));
    }
    // Deletions come last, since the user's steps may be moving out of those files.
    let (written, deleted): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.text.is_some());
    written.into_iter().chain(deleted).try_for_each(|change| carry_out(change, &repo.root()))?;
    if let Some(draft) = &draft {
        fs_err::write(&settings_file, &draft.text)?;
        ci::current().message(&about_draft(draft));
    }
    if !settings.single_job {
        ci::current().diagnostics(depth.finding(settings.max_waves).as_slice());
    }
    let units = head.discovery.units.iter();
    let unnamed: Vec<_> =
        units.filter(|unit| !unit.asks_for_an_engine()).map(|unit| &unit.id).collect();
    if !unnamed.is_empty() {
        ci::current().message(&format!(
            "warning: nothing says which engine runs {}, so the action installs none: set `engine` \
             in tfripple.yaml, or put one on PATH in your own steps",
            some_of(&unnamed)
        ));
    }
    if changes.is_empty() {
        ci::current().message("The workflows are up to date.");
    } else if is_first {
        ci::current().message(&next_steps(&head, &settings));
    }
    Ok(true)
}

impl Args {
    fn settings(
        self,
        recorded: Option<Settings>,
        repo: &Repo,
        config: &config::Config,
        depth: Depth,
    ) -> anyhow::Result<Settings> {
        let old = match recorded {
            Some(settings) => settings,
            None => {
                let action = self.action.clone().or_else(own_action).ok_or_else(|| {
                    fault(
                        "this build does not know where its action is published",
                        "pass --action OWNER/REPO@REF, naming the repository that you installed \
                     tfripple from",
                    )
                })?;
                Settings::new(
                    action,
                    repo.likely_default_branch()?.unwrap_or_else(|| "main".into()),
                )
            }
        };
        let mut workflows = match self.workflows[..] {
            [] if config.apply.before_merge => [old.workflows, vec![Workflow::Command]].concat(),
            [] | [Workflow::Command] => [old.workflows, self.workflows].concat(),
            _ => self.workflows,
        };
        workflows.sort();
        workflows.dedup();
        Ok(Settings {
            action: self.action.unwrap_or(old.action),
            branch: self.branch.unwrap_or(old.branch),
            workflows,
            single_job: self.single_job
                || (old.single_job && !self.matrix && self.max_waves.is_none()),
            max_waves: self.max_waves.map_or_else(|| depth.wave_jobs(old.max_waves), usize::from),
            pack: self.pack.or(old.pack).filter(|size| *size > 1),
            runs_on: if self.runs_on.is_empty() { old.runs_on } else { self.runs_on },
            schedule: self.schedule.unwrap_or(old.schedule),
        })
    }
}

/// The action that started this process, or else the one whose release built this program.
fn own_action() -> Option<ActionRef> {
    system::variable("TFRIPPLE_ACTION")
        .as_deref()
        .or(option_env!("TFRIPPLE_RELEASED_AS"))?
        .parse()
        .ok()
}

/// Reads from disk and not from the tree, where an ignored file would look absent.
fn read(root: &Path) -> anyhow::Result<Existing> {
    let mut texts = Vec::new();
    for file in File::ALL {
        let path = file.path();
        if let Some(link) =
            path.ancestors().find(|part| !part.is_root() && part.on_disk(root).is_symlink())
        {
            bail!("{link} is a symlink, and GitHub follows none to a workflow; replace it");
        }
        match fs::read(path.on_disk(root)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            bytes => texts.push((
                file,
                tree::decode_text(&bytes.with_context(|| format!("cannot read {path}"))?)
                    .into_owned(),
            )),
        }
    }
    Ok(Existing::new(texts))
}

fn carry_out(change: &Change, root: &Path) -> anyhow::Result<()> {
    let path = change.file.path();
    let (verb, done) = match &change.text {
        Some(text) => (
            "Wrote",
            fs::create_dir_all(path.dir().on_disk(root))
                .and_then(|()| fs::write(path.on_disk(root), text)),
        ),
        None => ("Deleted", fs::remove_file(path.on_disk(root))),
    };
    done.with_context(|| format!("cannot change {path}"))?;
    ci::current().message(&format!("{verb} {path}"));
    Ok(())
}

fn about_draft(draft: &Draft) -> String {
    let mut text =
        format!("Wrote a draft of {}. Check it before you commit it.", config::FILE_NAME);
    if !draft.unknowns.is_empty() {
        text += " The repository does not show:";
        text.extend(draft.unknowns.iter().map(|unknown| format!("\n  - {unknown}")));
    }
    text
}

fn next_steps(head: &Snapshot, settings: &Settings) -> String {
    let mut steps = vec![
        "Add your cloud login between the `begin` and `end` lines of each workflow.".to_owned(),
        format!("Commit them to {}. From then on, pull requests are planned.", settings.branch),
        "Make the job `tfripple` a required check.".into(),
    ];
    if head.config.apply.before_merge {
        steps
            .push("To merge only what is applied, require the status `tfripple/apply` too.".into());
    }
    let jobs = head.discovery.units.iter().map(|unit| &unit.job);
    let of_jobs = jobs.flat_map(|job| job.environment.iter().chain(&job.plan_environment));
    let of_stages = head.config.stages.iter().filter_map(|stage| stage.environment.as_ref());
    let environments: BTreeSet<_> = of_stages.chain(of_jobs).collect();
    if !environments.is_empty() {
        let noun = if environments.len() == 1 { "environment" } else { "environments" };
        let names = some_of(environments.iter().map(|name| format!("`{name}`")));
        steps.push(format!(
            "Protect the {noun} {names}. GitHub creates a missing one with no protection."
        ));
    }
    if !settings.action.is_pinned() {
        steps.push(
            "Consider a commit as the REF of --action: a tag or a branch can be moved.".into(),
        );
    }
    let numbered = steps.iter().zip(1..).map(|(step, number)| format!("\n  {number}. {step}"));
    format!("\nUnits found: {}. Next:{}", head.discovery.units.len(), numbered.collect::<String>())
}
