//! Compares a fresh plan with what was reviewed, by structure.

mod change;
mod cursor;
mod digest;
mod outputs;
mod reads;
mod resources;
mod sets;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

use change::Change;
pub use cursor::{Coverage, Difference};
use cursor::{Cursor, NO_CHANGE};
pub use digest::digest;

use super::model::{Invocation, Plan, Providers, ResourceChange};
pub use super::noise::same;

/// A plan and the providers that made it.
#[derive(Clone, Copy)]
pub struct Planned<'a> {
    pub plan: &'a Plan,
    pub providers: &'a Providers,
}

/// What `fresh` would do that none of `reviews`, which are in merge order, showed.
///
/// `volatile` holds patterns over `address.attribute` for values to leave out.
pub fn compare(
    fresh: Planned,
    reviews: &[Planned],
    volatile: &[String],
    coverage: Coverage,
) -> Vec<Difference> {
    let fresh = fresh.plan;
    let reviews: Vec<_> =
        reviews.iter().map(|review| review.plan).filter(|plan| plan.mode == fresh.mode).collect();
    let at = |address: String| Cursor::new(address, volatile, coverage);

    let mut shown: BTreeMap<&str, Vec<&ResourceChange>> = BTreeMap::new();
    for change in reviews.iter().flat_map(|review| resources::effects(review)) {
        shown.entry(&change.address).or_default().push(change);
    }
    let mut differences = reads::compare(fresh, &reviews, volatile);
    for change in resources::effects(fresh) {
        let shown = shown.get(change.address.as_str()).map_or(&[][..], Vec::as_slice);
        differences.extend(resources::compare(change, shown, &at(change.address.clone())));
    }
    for output in fresh.changed_outputs() {
        let shown: Vec<_> =
            reviews.iter().filter_map(|review| review.output(&output.name)).collect();
        let cursor = at(format!("output.{}", output.name));
        differences.extend(outputs::compare(output, &shown, &cursor));
    }
    for invocation in &fresh.invocations {
        let all = reviews.iter().flat_map(|review| &review.invocations);
        differences.extend(compare_invocation(invocation, all, &at(invocation.address.clone())));
    }
    with_doubts_last(differences)
}

/// Under unreviewed code, an unknown or hidden value differs though it reads the same on both sides.
/// A new resource has dozens, so they become one difference for each address, after the real ones.
fn with_doubts_last(differences: Vec<Difference>) -> Vec<Difference> {
    let (mut real, mut doubts) = (Vec::new(), Vec::<Difference>::new());
    for difference in differences {
        if difference.reviewed != difference.now {
            real.push(difference);
        } else if let Some(doubt) = doubts.last_mut().filter(|it| it.address == difference.address)
        {
            let names = [doubt.attribute.take(), difference.attribute];
            doubt.attribute = Some(names.into_iter().flatten().collect::<Vec<_>>().join(", "));
        } else {
            let reviewed = "unknown or hidden".to_owned();
            let now = "made by code that no review saw".to_owned();
            doubts.push(Difference { reviewed, now, ..difference });
        }
    }
    real.extend(doubts);
    real
}

/// An action can do anything, so an unreviewed one counts as destructive.
fn compare_invocation<'a>(
    fresh: &Invocation,
    shown: impl Iterator<Item = &'a Invocation>,
    cursor: &Cursor,
) -> Vec<Difference> {
    let shown: Vec<_> = shown
        .filter(|review| review.address == fresh.address && review.trigger == fresh.trigger)
        .map(|review| Change::new(None, &review.config))
        .collect();
    let differences = if shown.is_empty() {
        vec![cursor.difference(NO_CHANGE.to_owned(), "invoke".to_owned())]
    } else {
        values::compare(Change::new(None, &fresh.config), &shown, cursor)
    };
    differences.into_iter().map(|found| Difference { destructive: true, ..found }).collect()
}

/// The providers whose version no review had. One that is new altogether only adds resources,
/// which [`compare`] sees.
pub fn compare_providers(fresh: Planned, reviews: &[Planned]) -> Vec<Difference> {
    let differs = |(source, version): (&String, &String)| {
        let seen: Vec<_> = reviews.iter().filter_map(|it| it.providers.get(source)).collect();
        let reviewed = seen.last().filter(|_| !seen.contains(&version))?;
        let cursor = Cursor::new(source.clone(), &[], Coverage::UnreviewedCode);
        Some(cursor.difference(reviewed.to_string(), version.clone()))
    };
    fresh.providers.iter().filter_map(differs).collect()
}
