use std::path::Path;

use super::args::ChangeArgs;
use super::world::{self, World};
use crate::app::detect::{self, Detection, Snapshot};
use crate::ci;
use crate::fault::fault;
use crate::model::{RepoPath, Unit};
use crate::select::{self, explain};
use crate::text::counted;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A unit's id or directory, or the path of any file or directory
    #[arg(value_name = "UNIT|PATH")]
    subject: String,

    #[command(flatten)]
    change: ChangeArgs,

    /// Read this commit from git [default: the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let repo = world::open_repo()?;
    let change = args.change.into();
    let detect = || {
        World::default().run_in(Some(&repo), |cx| detect::detect(cx, &change, args.head.as_deref()))
    };
    let head = Snapshot::read(&repo, args.head.as_deref())?;
    let path = resolve(&args.subject, &repo.root(), &head)?;
    let is_unit = head.discovery.units.iter().any(|unit| is_named(unit, &path));
    let text = if is_unit {
        about_units(&detect()?, &path)
    } else if head.tree.exists(&path) {
        about_path(&head, &path)
    } else {
        // It may be a unit that the change removes. With no base to ask, it is just a path.
        let detection = detect().ok();
        let removed = detection.map(|detection| about_units(&detection, &path));
        removed.filter(|text| !text.is_empty()).unwrap_or_else(|| about_path(&head, &path))
    };
    ci::current().print(&text)?;
    Ok(true)
}

/// A name counts from the current directory if it is found there, and else from the root.
fn resolve(subject: &str, root: &Path, head: &Snapshot) -> anyhow::Result<RepoPath> {
    let root = root.canonicalize().unwrap_or_else(|_| root.to_path_buf());
    let here = std::env::current_dir()
        .and_then(|dir| dir.canonicalize())
        .unwrap_or_default()
        .join(subject);
    let from_here = here
        .strip_prefix(&root)
        .ok()
        .and_then(|path| RepoPath::new(&path.to_string_lossy().replace('\\', "/")));
    let from_root = RepoPath::new(subject).filter(|_| Path::new(subject).is_relative());
    let is_found = |path: &RepoPath| {
        head.tree.exists(path) || head.discovery.unit(&path.to_string()).is_some()
    };
    from_here.clone().filter(is_found).or(from_root).or(from_here).ok_or_else(|| {
        let remedy =
            format!("name a unit as `tfripple graph` does, or a path in {}", root.display());
        fault(format!("{subject} is outside the repository"), remedy)
    })
}

fn is_named(unit: &Unit, name: &RepoPath) -> bool {
    unit.dir == *name || unit.is_called(name.as_str())
}

fn about_units(detection: &Detection, name: &RepoPath) -> String {
    let (head, selection) = (&detection.head.discovery, &detection.selection);
    let present = head.units.iter().filter(|unit| is_named(unit, name)).map(|unit| {
        if selection.units.contains_key(&unit.id) {
            let (chains, by_value) =
                (explain::chains(head, selection, unit), explain::by_value(selection, unit));
            format!("{} is affected:\n{chains}{by_value}", unit.id)
        } else if selection.left_out.contains_key(&unit.id) {
            format!("{} is not affected.\n{}", unit.id, explain::by_value(selection, unit))
        } else {
            format!("{} is not affected.\n{}", unit.id, explain::triggers(unit))
        }
    });
    let earlier = detection.base.iter().flat_map(|base| &base.discovery.units);
    let is_removed = |unit: &&Unit| {
        is_named(unit, name) && selection.removed.iter().any(|removed| removed.id == unit.id)
    };
    let removed = earlier.filter(is_removed).map(|unit| {
        format!("{} is removed: the change deletes {}.\n", unit.id, unit.declared_at.path)
    });
    present.chain(removed).collect::<Vec<_>>().join("\n")
}

fn about_path(head: &Snapshot, path: &RepoPath) -> String {
    let is_new = !head.tree.exists(path);
    let mut paths: Vec<_> = head.tree.files_below(path).cloned().collect();
    if paths.is_empty() {
        paths.push(path.clone());
    }
    let selection = select::would_select(&head.discovery, &paths, is_new);
    let subject = if is_new {
        format!("{path} is no unit and does not exist. Creating it")
    } else {
        format!("A change to {path}")
    };
    match selection.units.len() {
        0 if head.discovery.governs_by_settings(path) => {
            format!("{subject} would affect the units whose settings it changes.\n")
        }
        0 => format!("{subject} would affect no unit.\n"),
        count => {
            let reach = explain::reach(&head.discovery, &selection);
            format!("{subject} would affect {}:\n{reach}", counted(count, "unit"))
        }
    }
}
