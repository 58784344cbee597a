//! A report on plans that the user made.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Args, Loaded};
use crate::commands::detect::{self, Detection, Snapshot};
use crate::commands::{output, results};
use crate::config::ReportSettings;
use crate::config::document::nearest;
use crate::model::{RepoPath, Unit, UnitId};
use crate::plan::{self, KnownSecrets, MAX_PLAN_BYTES, Masker, Mode};
use crate::tree::decode_text;
use crate::wire::manifest::{Expected, Manifest};
use crate::wire::result::{Status, UnitResult};

struct Given {
    /// The unit, or for a bare file a name made from its path.
    id: UnitId,
    is_named: bool,
    path: PathBuf,
    /// What came from a pipe, which can be read only once.
    piped: Option<Vec<u8>>,
}

pub fn load(args: &Args, in_repository: bool, settings: &ReportSettings) -> anyhow::Result<Loaded> {
    let plans = parse(&args.plan_json)?;
    let wants_units = in_repository && plans.iter().any(|plan| plan.is_named);
    let detection = match wants_units || args.expects() {
        true => Some(detect_or_snapshot(args)?),
        false => None,
    };
    let ids: BTreeSet<_> = plans.iter().map(|plan| &plan.id).collect();

    // What one plan marks as secret may turn up unmarked in another.
    let mut shared = Masker::new(settings);
    if plans.len() > 1 {
        let marks_only = KnownSecrets { show_foreign_state: true, ..KnownSecrets::default() };
        for plan in &plans {
            plan.read(|bytes| plan::learn_secrets(bytes, &marks_only, &mut shared))?;
        }
    }
    let mut manifest = match &detection {
        Some(detection) => results::manifest(detection)?,
        None => Manifest::new(results::origin_of_event()?),
    };
    let mut results = Vec::new();
    for given in &plans {
        let found = detection.as_ref().filter(|_| given.is_named).and_then(|d| find(d, &given.id));
        let mut hints = match found {
            Some((unit, snapshot)) => KnownSecrets::for_unit(unit, &snapshot.discovery, settings)
                .with_inputs(unit, &snapshot.discovery, &snapshot.tree, &ids),
            None => KnownSecrets {
                show_foreign_state: settings.show_foreign_state,
                ..KnownSecrets::default()
            },
        };
        if args.refresh_only {
            hints.mode = Mode::RefreshOnly;
        }
        let plan = given.read(|bytes| plan::read(bytes, &hints, &mut shared.clone()))?;
        let result = UnitResult::new(&given.id, &manifest.origin, Status::Planned);
        results.push(UnitResult { mode: plan.mode, plan: Some(plan), ..result });
    }

    let mut not_given = Vec::new();
    if !args.expects() {
        let absent = manifest.units.extract_if(.., |unit| !ids.contains(&unit.id));
        not_given.extend(absent.map(|unit| unit.id));
        manifest.removed.retain(|unit| !unit.destroy || ids.contains(&unit.id));
    }
    let mut readers = detection.map(|d| results::readers(&d.head.discovery)).unwrap_or_default();
    let listed: BTreeSet<_> = manifest.ids().cloned().collect();
    for id in ids.into_iter().filter(|id| !listed.contains(*id)) {
        let readers = readers.remove(id).unwrap_or_default();
        manifest.units.push(Expected { readers, ..Expected::bare(id) });
    }
    manifest.sort();
    Ok(Loaded { manifest, results, not_given })
}

/// The units are needed to hide secrets. The change only adds reasons, unless it was asked for.
fn detect_or_snapshot(args: &Args) -> anyhow::Result<Detection> {
    detect::detect(&args.change, None).or_else(|error| {
        if args.expects() {
            return Err(error);
        }
        let everything = detect::everything(&detect::open()?, None)?;
        Ok(Detection { selection: Default::default(), ..everything })
    })
}

fn find<'a>(detection: &'a Detection, id: &UnitId) -> Option<(&'a Unit, &'a Snapshot)> {
    let mut snapshots = std::iter::once(&detection.head).chain(&detection.base);
    let found =
        snapshots.find_map(|snapshot| Some((snapshot.discovery.unit(id.as_str())?, snapshot)));
    if found.is_none() {
        let ids = detection.head.discovery.units.iter().map(|unit| unit.id.as_str());
        let hint = nearest(id.as_str(), ids).map(|near| format!("; did you mean {near}?"));
        output::message(&format!(
            "warning: {id} is not a unit of this repository{}",
            hint.unwrap_or_default()
        ));
    }
    found
}

fn parse(arguments: &[String]) -> anyhow::Result<Vec<Given>> {
    let stem = |file: &str| match Path::new(file).file_stem() {
        Some(stem) if file != "-" => stem.to_string_lossy().into_owned(),
        _ => "plan".to_owned(),
    };
    let split: Vec<_> = arguments.iter().map(|argument| split(argument)).collect();
    let stems: BTreeSet<_> =
        split.iter().map(|(unit, file)| unit.map_or_else(|| stem(file), str::to_owned)).collect();
    let mut seen = BTreeSet::new();
    let plans = split.iter().map(|&(unit, file)| {
        let id = match unit {
            // `./app/` and `app` are one unit.
            Some(unit) => {
                RepoPath::new(unit).map_or_else(|| unit.to_owned(), |dir| dir.to_string())
            }
            None if stems.len() == split.len() => stem(file),
            None => file.to_owned(),
        };
        ensure!(seen.insert(id.clone()), "--plan-json names {id} twice; give each unit one plan");
        let path = PathBuf::from(file);
        let piped = piped(&path).with_context(|| format!("cannot read the plan {file}"))?;
        Ok(Given { id: id.as_str().into(), is_named: unit.is_some(), path, piped })
    });
    plans.collect()
}

/// A unit and a path may each hold `=`, so the file that exists decides.
fn split(argument: &str) -> (Option<&str>, &str) {
    let splits =
        || argument.match_indices('=').map(|(at, _)| (&argument[..at], &argument[at + 1..]));
    let is_file = |file: &str| file == "-" || Path::new(file).exists();
    match splits().find(|(_, file)| is_file(file)).or(splits().next()) {
        Some((unit, file)) if !is_file(argument) => {
            (Some(unit).filter(|unit| !unit.is_empty()), file)
        }
        _ => (None, argument),
    }
}

fn piped(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    let source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false if path.metadata()?.is_file() => return Ok(None),
        false => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_PLAN_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

impl Given {
    fn read<T>(&self, read: impl FnOnce(&[u8]) -> Result<T, plan::ReadError>) -> anyhow::Result<T> {
        let load = || -> anyhow::Result<Cow<[u8]>> {
            if let Some(bytes) = &self.piped {
                return Ok(bytes.into());
            }
            plan::check_size(self.path.metadata()?.len())?;
            Ok(std::fs::read(&self.path)?.into())
        };
        let read = load().and_then(|bytes| match bytes.get(..2) {
            // Windows PowerShell redirects to UTF-16.
            Some([0xFF, 0xFE] | [0xFE, 0xFF]) => {
                Ok(read(decode_text(bytes.into_owned()).as_bytes())?)
            }
            _ => Ok(read(&bytes)?),
        });
        read.with_context(|| format!("cannot read the plan {}", self.path.display()))
    }
}
