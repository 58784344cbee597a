//! What Terragrunt hands to the engine, where the stand-ins for unknown outputs arrive.

use std::collections::BTreeMap;
use std::env;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::call::Call;
use crate::discover::is_code;
use crate::engine::job::JobFile;
use crate::engine::overlay;
use crate::preview::{self, UnknownInput, stand_in};

/// Larger files are not generated ones.
const MAX_GENERATED_BYTES: u64 = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct EngineInputs {
    args: Vec<String>,
    environment: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
}

impl EngineInputs {
    /// It is empty for a unit that has no dependency to read.
    pub fn observe(call: &Call) -> Self {
        if call.job.upstreams.is_empty() {
            return Self::default();
        }
        let environment = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        // The rest of the environment holds credentials, which must not reach the probe's file.
        let environment = environment
            .filter(|(name, value)| name.starts_with("TF_VAR_") || stand_in::occurs_in(value));
        let files = overlay::entries(&call.dir).filter_map(|path| {
            let name = path.file_name()?.to_str()?;
            let is_bookkeeping = name.starts_with(".terra") || name.contains(".tfstate");
            path.metadata()
                .ok()
                .filter(|file| !is_bookkeeping && file.len() <= MAX_GENERATED_BYTES)?;
            Some((name.to_owned(), fs::read_to_string(&path).ok()?))
        });
        Self { args: call.args.clone(), environment: environment.collect(), files: files.collect() }
    }

    pub fn record(&self, call: &Call) -> Result<()> {
        Ok(fs::write(call.job.path(JobFile::Probe), serde_json::to_vec(self)?)?)
    }

    /// `init` would then look for the state in the wrong place.
    pub fn reaches_backend(&self) -> bool {
        let blocks = self.with_stand_ins().flat_map(|(_, text)| text.split("backend \"").skip(1));
        let in_block = blocks.map(|rest| rest.split("\n}").next().unwrap_or(rest));
        in_block.chain(self.args.iter().map(String::as_str)).any(stand_in::occurs_in)
    }

    /// The error says where an unknown arrives that cannot hold one.
    pub fn unknown_inputs(&self, call: &Call) -> Result<Vec<UnknownInput>, String> {
        let probe = fs::read(call.job.path(JobFile::Probe)).ok();
        let probe: Option<Self> = probe.and_then(|json| serde_json::from_slice(&json).ok());
        let other = probe.as_ref().unwrap_or(self);
        let refuse = |place: &str| Err(format!("a value that is not known yet reaches {place}"));

        if self.args != other.args || self.args.iter().any(|arg| stand_in::occurs_in(arg)) {
            return refuse("the engine's arguments");
        }
        for (name, text) in &self.files {
            let computed = other
                .files
                .get(name)
                .is_none_or(|probed| stand_in::replace(text, "") != stand_in::replace(probed, ""));
            if computed || (stand_in::occurs_in(text) && !is_code(name)) {
                return refuse(&format!("the generated file {name}"));
            }
        }
        let mut inputs = Vec::new();
        for (name, text) in &self.environment {
            if let Some(variable) = name.strip_prefix("TF_VAR_") {
                let probed = other.environment.get(name).map_or("", String::as_str);
                inputs.extend(preview::unknown_input(variable, text, probed));
            } else if stand_in::occurs_in(text) {
                return refuse(&format!("the environment variable {name}"));
            }
        }
        Ok(inputs)
    }

    /// Keeps stand-ins out of Terragrunt's cache, where a later real run could find them.
    pub fn discard_stand_ins(&self, call: &Call) -> Result<()> {
        Ok(self.with_stand_ins().try_for_each(|(name, _)| overlay::unlink(&call.dir.join(name)))?)
    }

    fn with_stand_ins(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().filter(|(_, text)| stand_in::occurs_in(text))
    }
}
