//! Compares the arguments of data sources that a review could not read yet.
//!
//! What such a data source gives is unknown in the review, so its arguments are all that the
//! reviewer saw: the statements of a policy document, for example.

use std::collections::BTreeMap;

use super::change::Change;
use super::cursor::{Coverage, Cursor, Difference};
use super::values;
use crate::plan::model::{Action, Plan, ResourceChange};
use crate::plan::value::Redacted;

pub fn deferred(plan: &Plan) -> impl Iterator<Item = &ResourceChange> {
    plan.resources.iter().filter(|change| change.action == Action::Read && !change.is_routine())
}

pub fn compare(fresh: &Plan, reviews: &[&Plan], volatile: &[String]) -> Vec<Difference> {
    let mut shown = BTreeMap::<&str, Vec<&Redacted>>::new();
    for read in reviews.iter().flat_map(|review| deferred(review)) {
        shown.entry(&read.address).or_default().push(&read.after);
    }
    // The results are unknown on both sides. Under unreviewed code, their users are held for that.
    let compare = |address: &str, now: &Redacted, reviewed: &[&Redacted]| {
        let cursor = Cursor::new(address.to_owned(), volatile, Coverage::ReviewedCode);
        let reviewed: Vec<_> = reviewed.iter().map(|value| Change::new(None, value)).collect();
        values::compare(Change::new(None, now), &reviewed, &cursor)
    };
    let mut differences = Vec::new();
    for read in deferred(fresh) {
        if let Some(reviewed) = shown.remove(read.address.as_str()) {
            differences.extend(compare(&read.address, &read.after, &reviewed));
        }
    }
    for (address, reviewed) in shown {
        if let Some(blocks) = fresh.data_blocks.get(address) {
            let reviewed: Vec<_> = reviewed.iter().map(|value| as_read(value, blocks)).collect();
            differences.extend(compare(address, blocks, &Vec::from_iter(&reviewed)));
        }
    }
    differences
}

/// The reviewed arguments that `read` has too. Reading fills in defaults, so an argument that was
/// not set matches any value.
fn as_read(reviewed: &Redacted, read: &Redacted) -> Redacted {
    fn opened(value: &Redacted) -> Redacted {
        match value {
            Redacted::Null => Redacted::Unknown,
            Redacted::List(items) => Redacted::List(items.iter().map(opened).collect()),
            Redacted::Object(fields) => {
                Redacted::Object(fields.iter().map(|(key, it)| (key.clone(), opened(it))).collect())
            }
            other => other.clone(),
        }
    }
    Redacted::Object(read.keys().map(|key| (key.to_owned(), opened(reviewed.field(key)))).collect())
}
