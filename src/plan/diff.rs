//! What differs between two redacted values, attribute by attribute.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde_json::Value;
use similar::{Algorithm, DiffTag};

use super::secrets::redact::Side;
use super::{Masker, Redacted, path_to_key};

/// Unchanged lines shown on each side of a changed one.
const CONTEXT: usize = 2;
/// Aligning costs the product of the lengths, so longer lists are compared by position.
const MAX_ALIGNED: usize = 4_000_000;
/// A longer list of plain values is shown item by item.
const INLINE_ITEMS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct AttributeChange {
    /// `tags.Name`, `ports[0]` or `jsondecode(policy).Version`; empty for the whole value.
    pub path: String,
    /// As HCL on one line; `None` where it is null or absent, or `lines` has it.
    pub before: Option<String>,
    pub after: Option<String>,
    /// For a text of several lines: each begins with `+`, `-` or a space, or is `…`.
    pub lines: Vec<String>,
    pub forces_replacement: bool,
}

/// The changes below `path`. Those at or within `forced_by` come first.
pub fn attribute_changes(
    path: &str,
    before: &Redacted,
    after: &Redacted,
    forced_by: &[String],
) -> Vec<AttributeChange> {
    let mut walk = Walk { forced_by, changes: Vec::new() };
    walk.value(path, before, after, false);
    walk.changes.sort_by_key(|change| !change.forces_replacement);
    walk.changes
}

struct Walk<'a> {
    forced_by: &'a [String],
    changes: Vec<AttributeChange>,
}

impl Walk<'_> {
    fn value(&mut self, path: &str, before: &Redacted, after: &Redacted, forced: bool) {
        use Redacted::{List, Null, Object};
        if before == after {
            return;
        }
        let forced = forced || self.forced_by.iter().any(|forcing| forcing == path);
        let found = self.changes.len();
        match (before, after) {
            (Object(_) | Null, Object(_) | Null) => self.fields(path, before, after, forced),
            (List(before), List(after)) => self.items(path, before, after, forced),
            (Null, List(items)) if !is_short(items) => self.items(path, &[], items, forced),
            (List(items), Null) if !is_short(items) => self.items(path, items, &[], forced),
            (Redacted::String(_) | Null, Redacted::String(_) | Null) => {
                self.text(path, before, after, forced);
            }
            _ => {}
        }
        let is_bare_resource =
            path.is_empty() && matches!((before, after), (Object(_) | Null, Object(_) | Null));
        if self.changes.len() == found && !is_bare_resource {
            let spelt = |value: &Redacted| (!value.is_null()).then(|| value.to_string());
            let (before, after) = (spelt(before), spelt(after));
            self.push(path, forced, AttributeChange { before, after, ..Default::default() });
        }
    }

    fn push(&mut self, path: &str, forced: bool, change: AttributeChange) {
        // The forcing attribute may lie within a value that is shown whole.
        let within = |forcing: &String| {
            forcing.strip_prefix(path).is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        let forces_replacement = forced || self.forced_by.iter().any(within);
        self.changes.push(AttributeChange { path: path.to_owned(), forces_replacement, ..change });
    }

    fn fields(&mut self, path: &str, before: &Redacted, after: &Redacted, forced: bool) {
        let fields = [before, after].map(|side| match side {
            Redacted::Object(fields) => Some(fields),
            _ => None,
        });
        let mut keys: Vec<_> = fields.iter().flatten().flat_map(|fields| fields.keys()).collect();
        keys.sort();
        keys.dedup();
        for key in keys {
            let [before, after] = fields.map(|side| side.and_then(|fields| fields.get(key)));
            let null = Redacted::Null;
            let (before, after) = (before.unwrap_or(&null), after.unwrap_or(&null));
            if before != after {
                self.value(&path_to_key(path, key), before, after, forced);
            }
        }
    }

    fn items(&mut self, path: &str, before: &[Redacted], after: &[Redacted], forced: bool) {
        let null = Redacted::Null;
        for (old, new) in differing(before, after) {
            for offset in 0..old.len().max(new.len()) {
                let (old, new) = (old.clone().nth(offset), new.clone().nth(offset));
                let path = format!("{path}[{}]", new.or(old).unwrap_or_default());
                let (old, new) =
                    (old.map_or(&null, |i| &before[i]), new.map_or(&null, |i| &after[i]));
                self.value(&path, old, new, forced);
            }
        }
    }

    fn text(&mut self, path: &str, before: &Redacted, after: &Redacted, forced: bool) {
        let [old, new] = [before, after].map(|side| match side {
            Redacted::String(text) => text.as_str(),
            _ => "",
        });
        let decode =
            |side: &Redacted, text| if side.is_null() { Some(Redacted::Null) } else { json(text) };
        if let (Some(old), Some(new)) = (decode(before, old), decode(after, new))
            && old != new
        {
            self.value(&format!("jsondecode({path})"), &old, &new, forced);
        } else if [old, new].iter().any(|text| text.trim_end_matches('\n').contains('\n')) {
            self.push(
                path,
                forced,
                AttributeChange { lines: lines(old, new), ..Default::default() },
            );
        }
    }
}

fn is_short(items: &[Redacted]) -> bool {
    let is_plain = |item: &Redacted| match item {
        Redacted::String(text) => text.len() < 60 && !text.contains('\n'),
        Redacted::List(_) | Redacted::Object(_) => false,
        _ => true,
    };
    items.len() <= INLINE_ITEMS && items.iter().all(is_plain)
}

/// The structure of a text that is a JSON object or list.
fn json(text: &str) -> Option<Redacted> {
    let text = Some(text.trim_start()).filter(|text| text.starts_with(['{', '[']))?;
    let value: Value = serde_json::from_str(text).ok()?;
    Some(Side::plain(&value).redact(&Masker::default()))
}

fn lines(before: &str, after: &str) -> Vec<String> {
    // An added or removed final line end is a change too, so it shows as an empty line.
    let alike =
        before.is_empty() || after.is_empty() || before.ends_with('\n') == after.ends_with('\n');
    let [before, after] = [before, after].map(|text| match alike {
        true => text.split_terminator('\n').collect::<Vec<_>>(),
        false => text.split('\n').collect(),
    });
    let mut shown = Vec::new();
    let mut next = 0;
    let unchanged = |shown: &mut Vec<String>, run: &[&str], lead: usize, trail: usize| {
        for (index, line) in run.iter().enumerate() {
            if index < lead || index + trail >= run.len() || run.len() == lead + trail + 1 {
                shown.push(format!(" {line}"));
            } else if index == lead {
                shown.push("…".into());
            }
        }
    };
    for (old, new) in differing(&before, &after) {
        let lead = if shown.is_empty() { 0 } else { CONTEXT };
        unchanged(&mut shown, &before[next..old.start], lead, CONTEXT);
        next = old.end;
        shown.extend(before[old].iter().map(|line| format!("-{line}")));
        shown.extend(after[new].iter().map(|line| format!("+{line}")));
    }
    unchanged(&mut shown, &before[next..], CONTEXT, 0);
    shown
}

/// The runs of `before` that give way to runs of `after`.
fn differing<T: Hash + Eq>(before: &[T], after: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let start = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let (before, after) = (&before[start..], &after[start..]);
    let end = before.iter().rev().zip(after.iter().rev()).take_while(|(a, b)| a == b).count();
    let (before, after) = (&before[..before.len() - end], &after[..after.len() - end]);
    let shifted = |range: Range<usize>| range.start + start..range.end + start;
    if before.len().saturating_mul(after.len()) > MAX_ALIGNED {
        return vec![(shifted(0..before.len()), shifted(0..after.len()))];
    }
    let hashes = [before, after]
        .map(|side| side.iter().map(|item| FxBuildHasher.hash_one(item)).collect::<Vec<_>>());
    let (mut old_at, mut new_at) = (0, 0);
    let mut runs = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, &hashes[0], &hashes[1]) {
        let (tag, old, new) = operation.as_tag_tuple();
        let (old, new) = (old_at..old_at + old.len(), new_at..new_at + new.len());
        (old_at, new_at) = (old.end, new.end);
        if tag != DiffTag::Equal || before[old.clone()] != after[new.clone()] {
            runs.push((shifted(old), shifted(new)));
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn diff(before: Value, after: Value) -> Vec<String> {
        let [before, after] = [before, after].map(|side| serde_json::from_value(side).unwrap());
        let changes = attribute_changes("", &before, &after, &[]).into_iter();
        let spelt = changes.map(|change| match change.lines.is_empty() {
            true => {
                let [before, after] = [change.before, change.after].map(Option::unwrap_or_default);
                format!("{}: {before} > {after}", change.path)
            }
            false => format!("{}: {}", change.path, change.lines.join("|")),
        });
        spelt.collect()
    }

    #[test]
    fn leaves_out_what_stays() {
        let changes = diff(
            json!({"id": "a", "tags": {"Name": "x", "cost centre": "1"}, "gone": true}),
            json!({"id": "a", "tags": {"Name": "x", "cost centre": "2"}, "new": []}),
        );
        assert_eq!(changes, ["gone: true > ", "new:  > []", r#"tags["cost centre"]: "1" > "2""#]);
    }

    #[test]
    fn an_inserted_item_does_not_shift_the_others() {
        let changes = diff(json!({"l": [1, 2, 3, 4]}), json!({"l": [0, 1, 2, 4]}));
        assert_eq!(changes, ["l[0]:  > 0", "l[2]: 3 > "]);
    }

    #[test]
    fn a_long_text_is_compared_by_line() {
        let changes = diff(json!({"t": "a\nb\nc\nd\ne\nf\n"}), json!({"t": "a\nb\nc\nd\nE\nf\n"}));
        assert_eq!(changes, ["t: …| c| d|-e|+E| f"]);
        assert_eq!(diff(json!({"t": "a\nb"}), json!({"t": "a\nb\n"})), ["t:  a| b|+"]);
    }

    #[test]
    fn a_json_text_is_compared_by_structure() {
        let policy = |effect| json!({"p": json!({"Statement": [{"Effect": effect, "Sid": "s"}]}).to_string()});
        let changes = diff(policy("Deny"), policy("Allow"));
        assert_eq!(changes, [r#"jsondecode(p).Statement[0].Effect: "Deny" > "Allow""#]);
    }

    #[test]
    fn a_change_of_layout_alone_still_shows() {
        assert_eq!(
            diff(json!({"p": "[1,2]"}), json!({"p": "[1, 2]"})),
            [r#"p: "[1,2]" > "[1, 2]""#]
        );
    }
}
