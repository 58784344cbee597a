//! Keeps the ledger in a git ref, one commit for each event, and each pull request's reviews in a
//! ref of their own.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::app::ports::{LedgerPlace, LedgerWrite, RefWrite, Refs, StoreKind, Stored};
use crate::fault::fault;
use crate::text::url_encoded;
use crate::wire::ledger::Ledger;
use crate::wire::result::UnitResult;
use crate::wire::stored::{self, SCHEMA, StoredError};

const REVIEWS_FILE: &str = "reviews.json";

#[derive(Serialize, Deserialize)]
struct KeptReviews<T> {
    schema: u32,
    results: Vec<T>,
}

fn ledger_file(place: &LedgerPlace) -> String {
    match &place.branch {
        None => "ledger.json".to_owned(),
        Some(branch) => format!("ledger-{}.json", url_encoded(branch)),
    }
}

fn reviews_ref(pull: u64) -> String {
    format!("refs/tfripple/reviews/{pull}")
}

pub fn read(refs: &dyn Refs, name: &str, place: &LedgerPlace) -> Result<Stored> {
    let file = ledger_file(place);
    let found = refs.read(&[name.to_owned()], &file);
    let found = found.with_context(|| format!("cannot read the ledger in {name}"))?.remove(name);
    let contents = found.as_ref().and_then(|found| found.contents.as_deref());
    let ledger = contents.map(Ledger::parse).transpose().map_err(|error| match error {
        StoredError::Damaged(cause) => fault(
            format!("{file} in {name} is damaged: {cause}"),
            format!("find the last good commit with `git log`, and push that to {name}"),
        ),
        error => anyhow::Error::new(error).context(format!("cannot read {file} in {name}")),
    })?;
    let version = found.map(|found| found.commit);
    Ok(Stored { kind: StoreKind::Ref, version, ledger, ..Stored::default() })
}

pub fn swap(
    refs: &dyn Refs,
    place: &LedgerPlace,
    read: &Stored,
    write: &LedgerWrite,
) -> Result<bool> {
    let contents = Some(serde_json::to_vec_pretty(write.ledger)?);
    let mut writes =
        vec![RefWrite { name: place.ref_name.clone(), file: ledger_file(place), contents }];
    let of_reviews = |pull, contents| RefWrite {
        name: reviews_ref(pull),
        file: REVIEWS_FILE.to_owned(),
        contents,
    };
    for (pull, results) in &write.reviews {
        let kept = KeptReviews { schema: SCHEMA, results: results.clone() };
        writes.push(of_reviews(*pull, Some(serde_json::to_vec(&kept)?)));
    }
    let kept_before = read.ledger.as_ref().map(Ledger::kept_pulls).unwrap_or_default();
    let spent = &kept_before - &write.ledger.kept_pulls();
    writes.extend(spent.into_iter().map(|pull| of_reviews(pull, None)));

    let message = format!("{}\n\n{}", write.title, write.details);
    refs.push(read.version.as_deref(), &message, &writes).map_err(|error| {
        fault(
            format!("cannot write the ledger in {}: {error:#}", place.ref_name),
            "give the run's first and last job `contents: write`, as the workflows that \
             `tfripple init` writes do",
        )
    })
}

/// A copy that cannot be parsed is left out, so that the artifacts are tried.
pub fn kept_reviews(refs: &dyn Refs, pulls: &[u64]) -> Result<BTreeMap<u64, Vec<UnitResult>>> {
    let names: Vec<_> = pulls.iter().copied().map(reviews_ref).collect();
    let found = refs.read(&names, REVIEWS_FILE).context("cannot read the kept reviews")?;
    let kept = pulls.iter().filter_map(|pull| {
        let contents = found.get(&reviews_ref(*pull))?.contents.as_ref()?;
        Some((*pull, stored::parse::<KeptReviews<UnitResult>>(contents).ok()?.results))
    });
    Ok(kept.collect())
}
