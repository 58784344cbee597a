//! Keeps each stage's record as a deployment in the environment `tfripple/STAGE`.

use anyhow::{Context, Result};

use crate::app::ports::{Forge, Store};

pub struct Deployments<'a>(pub &'a dyn Forge);

impl Store for Deployments<'_> {
    fn recorded(&self, stage: &str) -> Result<Option<String>> {
        self.0.deployed_commit(&format!("tfripple/{stage}")).with_context(|| {
            format!("cannot read the record of stage {stage}, which takes `deployments: read`")
        })
    }

    fn record(&self, stage: &str, commit: &str, description: &str) -> Result<()> {
        self.0.create_deployment(&format!("tfripple/{stage}"), commit, description).with_context(
            || {
                format!(
                    "cannot write the record of stage {stage}, which takes `deployments: write`"
                )
            },
        )
    }
}
