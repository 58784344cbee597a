//! Differences that providers make by themselves, and that mean nothing.

use super::value::Redacted;

/// Whether one value is `null` and the other is how a provider stores "not set". Providers turn
/// `null` into `false` or `0`, and never the other way, so those count in that direction only.
pub fn is_unset(earlier: &Redacted, later: &Redacted) -> bool {
    (earlier.is_null() && is_zero(later)) || (later.is_null() && earlier.is_empty())
}

/// Whether a value is empty, `false` or `0`.
pub fn is_zero(value: &Redacted) -> bool {
    match value {
        Redacted::Bool(value) => !value,
        Redacted::Number(digits) => digits == "0",
        other => other.is_empty(),
    }
}

/// Whether `after` is known to mean what `before` did. `null` may have become `{}`, and a JSON text
/// may have another layout.
pub fn means_the_same(before: &Redacted, after: &Redacted) -> bool {
    all_parts_alike(before, after, |old, new| {
        old == new
            || is_unset(old, new)
            || old.decoded().is_some_and(|old| Some(old) == new.decoded())
    })
}

/// Whether `after` is known to be exactly what `before` was.
pub fn same(before: &Redacted, after: &Redacted) -> bool {
    all_parts_alike(before, after, Redacted::eq)
}

/// Compares two lists or two objects part by part, and any other visible values by `are_alike`.
fn all_parts_alike(
    before: &Redacted,
    after: &Redacted,
    are_alike: fn(&Redacted, &Redacted) -> bool,
) -> bool {
    let is_alike = |(old, new)| all_parts_alike(old, new, are_alike);
    match (before, after) {
        (_, Redacted::Unknown) => false,
        (_, Redacted::Sensitive { changed }) => !changed,
        (Redacted::List(old), Redacted::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(is_alike)
        }
        (Redacted::Object(old), Redacted::Object(new)) => {
            old.keys().eq(new.keys()) && old.values().zip(new.values()).all(is_alike)
        }
        _ => are_alike(before, after),
    }
}
