//! The results and manifests that `plan` and `apply` leave for later jobs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;

use super::ports::{Ci, Folder};
use crate::model::UnitId;
use crate::plan::Masked;
use crate::wire::manifest::Manifest;
use crate::wire::result::{Origin, Phase, Status, UnitResult};
use crate::wire::stored::StoredError;

/// The results of one phase.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub folder: &'a dyn Folder,
    pub phase: Phase,
}

impl Results<'_> {
    pub fn of(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }

    pub fn write(&self, result: &UnitResult) -> Result<()> {
        self.write_json(&result.phase.file_name(&result.unit), result)
    }

    /// Every result, of whatever commit, sorted by unit. A damaged one fails its unit at `origin`,
    /// if that is one of `units`; any other is left out with a warning.
    pub fn read_all<'u>(
        &self,
        units: impl IntoIterator<Item = &'u UnitId>,
        origin: &Origin,
        ci: &dyn Ci,
    ) -> Result<Vec<UnitResult>> {
        let mut results = Vec::new();
        let mut damaged = BTreeMap::new();
        for name in self.result_names()? {
            match self.read_file(&name, UnitResult::parse) {
                Ok(result) => results.extend(result),
                Err(error) => {
                    ci.warn(format!("{error:#}"));
                    damaged.insert(name, format!("{error:#}"));
                }
            }
        }
        for id in units {
            if damaged.is_empty() {
                break;
            }
            if let Some(cause) = damaged.remove(&self.phase.file_name(id)) {
                let failed = UnitResult::new(id, origin, Status::failed(Masked::own_words(cause)));
                results.push(UnitResult { phase: self.phase, ..failed });
            }
        }
        results.sort_by(|a, b| a.unit.cmp(&b.unit));
        Ok(results)
    }

    /// The manifest of an apply goes too, since it no longer describes the latest run.
    pub fn remove(&self, unit: &UnitId) -> Result<()> {
        if self.phase == Phase::Apply {
            self.folder.remove(&self.phase.manifest_name())?;
        }
        self.folder.remove(&self.phase.file_name(unit))
    }

    /// Removes every result and the manifest, and nothing else.
    pub fn clear(&self) -> Result<()> {
        for name in self.result_names()? {
            self.folder.remove(&name)?;
        }
        self.folder.remove(&self.phase.manifest_name())
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        self.write_json(&manifest.phase.manifest_name(), manifest)
    }

    pub fn read_manifest(&self) -> Result<Option<Manifest>> {
        self.read_file(&self.phase.manifest_name(), Manifest::parse)
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let mut json = serde_json::to_vec(value)?;
        json.push(b'\n');
        self.folder.write(name, &json)
    }

    /// Reads a file of the folder, if it is there.
    pub fn read_file<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, StoredError>,
    ) -> Result<Option<T>> {
        let read = self.folder.read(name).and_then(|bytes| match bytes {
            Some(bytes) => Ok(Some(parse(&bytes)?)),
            None => Ok(None),
        });
        read.with_context(|| format!("cannot read {}", self.folder.path_of(name)))
    }

    fn result_names(&self) -> Result<Vec<String>> {
        let names = self.folder.names()?.into_iter();
        Ok(names.filter(|name| self.phase.is_file_name(name)).collect())
    }
}
