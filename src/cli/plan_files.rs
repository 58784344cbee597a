//! The plans that `--plan-json` names.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use crate::app::context::Context;
use crate::app::detect;
use crate::app::report::{PlanFile, PlanSource};
use crate::model::RepoPath;
use crate::plan::{self, MAX_PLAN_BYTES};

struct FileOrPipe {
    path: PathBuf,
    /// What came from a pipe, which can be read only once.
    piped: Option<Vec<u8>>,
}

impl PlanSource for FileOrPipe {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn load(&self) -> anyhow::Result<Cow<'_, [u8]>> {
        if let Some(bytes) = &self.piped {
            return Ok(bytes.into());
        }
        plan::check_size(self.path.metadata()?.len())?;
        Ok(std::fs::read(&self.path)?.into())
    }
}

pub fn parse(cx: Context, arguments: &[String]) -> anyhow::Result<Vec<PlanFile>> {
    let stem = |file: &str| match Path::new(file).file_stem() {
        Some(stem) if file != "-" => stem.to_string_lossy().into_owned(),
        _ => "plan".to_owned(),
    };
    let split: Vec<_> = arguments.iter().map(|argument| split(argument)).collect();
    let stems: BTreeSet<_> =
        split.iter().map(|(unit, file)| unit.map_or_else(|| stem(file), str::to_owned)).collect();
    let plans = split.iter().map(|&(unit, file)| {
        let id = match unit {
            // `./app/` and `app` are one unit.
            Some(unit) => {
                RepoPath::new(unit).map_or_else(|| unit.to_owned(), |dir| dir.to_string())
            }
            None if stems.len() == split.len() => stem(file),
            None => file.to_owned(),
        };
        let path = PathBuf::from(file);
        let piped = piped(&path).with_context(|| format!("cannot read the plan {file}"))?;
        let source = Box::new(FileOrPipe { path, piped });
        Ok(PlanFile { id: id.as_str().into(), is_named: unit.is_some(), source })
    });
    let mut plans = plans.collect::<anyhow::Result<Vec<_>>>()?;
    detect::resolve_aliases(cx, plans.iter_mut().filter(|it| it.is_named).map(|it| &mut it.id));
    let mut seen = BTreeSet::new();
    for PlanFile { id, .. } in &plans {
        ensure!(seen.insert(id), "--plan-json names {id} twice; give each unit one plan");
    }
    Ok(plans)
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
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else if path.metadata()?.is_file() {
        return Ok(None);
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_PLAN_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
