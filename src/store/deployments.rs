//! Keeps the ledger in the payload of deployments, for workflows that cannot push.
//!
//! Each deployment is in the environment `tfripple/STAGE`, at that stage's commit, and holds the
//! whole ledger. A list cannot be swapped, so each one names the newest that its writer had seen.
//! One that overlooked an earlier write has lost the race, and readers pass it by.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::app::ports::{
    Deployment, Forge, ForgeError, ForgeErrorKind, LedgerPlace, LedgerWrite, NewDeployment,
    StoreKind, Stored,
};
use crate::wire::ledger::Ledger;
use crate::wire::stored::SCHEMA;

/// How many of a branch's deployments are compared. So many runs never write at once.
const COMPARED: usize = 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Payload {
    schema: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    /// The id of the newest deployment that the writer had seen.
    after: u64,
    /// `None` in the deployments of versions that had no ledger.
    ledger: Option<serde_json::Value>,
}

fn environment(stage: &str) -> String {
    format!("tfripple/{stage}")
}

fn payload_of(deployment: &Deployment) -> Payload {
    Payload::deserialize(&deployment.payload).unwrap_or_default()
}

/// The branch's newest deployments that hold a ledger, oldest first, less those that lost a race.
fn winners(forge: &dyn Forge, place: &LedgerPlace) -> Result<Vec<(u64, Payload)>, ForgeError> {
    let mut found = Vec::new();
    forge.deployments(None, &mut |deployment| {
        let payload = payload_of(&deployment);
        let has_ledger = payload.ledger.is_some();
        if has_ledger && payload.branch == place.branch {
            found.push((deployment.id, payload));
        }
        has_ledger && found.len() < COMPARED
    })?;
    let mut winners: Vec<(u64, Payload)> = Vec::new();
    for (id, payload) in found.into_iter().rev() {
        if winners.last().is_none_or(|(last, _)| payload.after >= *last) {
            winners.push((id, payload));
        }
    }
    Ok(winners)
}

/// A server that has no deployments holds nothing for a ref to take over.
pub fn read(forge: &dyn Forge, place: &LedgerPlace, preferred: StoreKind) -> Result<Stored> {
    let unreadable = "cannot read what is recorded as applied, which takes `deployments: read`";
    let newest = match winners(forge, place) {
        Err(error) if error.kind == ForgeErrorKind::NotFound && preferred == StoreKind::Ref => {
            return Ok(Stored::default());
        }
        winners => winners.context(unreadable)?.pop(),
    };
    if let Some((id, Payload { ledger: Some(ledger), .. })) = newest {
        let ledger = Ledger::parse(ledger.to_string().as_bytes())
            .with_context(|| format!("cannot read the ledger in the deployment {id}"))?;
        let version = Some(id.to_string());
        return Ok(Stored { version, ledger: Some(ledger), ..Stored::default() });
    }
    let mut stage_records = BTreeMap::new();
    for stage in &place.stages {
        let mut take_newest = |deployment: Deployment| {
            let payload = payload_of(&deployment);
            if payload.ledger.is_none() || payload.branch == place.branch {
                stage_records.insert(stage.clone(), deployment.commit);
            }
            false
        };
        forge.deployments(Some(&environment(stage)), &mut take_newest).context(unreadable)?;
    }
    Ok(Stored { stage_records, ..Stored::default() })
}

/// Makes a deployment for each stage whose commit has moved, and at least one.
pub fn swap(
    forge: &dyn Forge,
    place: &LedgerPlace,
    read: &Stored,
    write: &LedgerWrite,
) -> Result<bool> {
    let ledger = write.ledger;
    let before = read.ledger.as_ref().map_or(&read.stage_records, |ledger| &ledger.stages);
    let mut stages: Vec<_> =
        ledger.stages.iter().filter(|(stage, commit)| before.get(*stage) != Some(commit)).collect();
    if stages.is_empty() {
        let unmoved = place.stages.iter().find_map(|stage| ledger.stages.get_key_value(stage));
        stages.extend(unmoved.or(place.stages.first().zip(ledger.floor.as_ref())));
    }
    let mut payload = Payload {
        schema: SCHEMA,
        branch: place.branch.clone(),
        after: read.version.as_ref().and_then(|id| id.parse().ok()).unwrap_or_default(),
        ledger: Some(serde_json::to_value(ledger)?),
    };
    let unwritable = "cannot record what is applied, which takes `deployments: write`";
    for (index, (stage, commit)) in stages.into_iter().enumerate() {
        let deployment = NewDeployment {
            environment: &environment(stage),
            commit,
            description: write.title,
            payload: serde_json::to_value(&payload)?,
        };
        payload.after = forge.create_deployment(&deployment).context(unwritable)?;
        // The first deployment is the write. The others only show their stages' commits.
        if index == 0 && winners(forge, place)?.iter().all(|(id, _)| *id != payload.after) {
            return Ok(false);
        }
    }
    Ok(true)
}
