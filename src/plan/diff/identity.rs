//! What tells one block of a list from the others: a rule's ports, or a statement's effect.

use crate::plan::value::Redacted;

/// The fields that make a block the same block, by the first group that it has.
const NAMES: &[&[&str]] = &[
    &["from_port", "to_port"],
    &["Sid"],
    &["sid"],
    &["name"],
    &["Name"],
    &["key"],
    &["device_name"],
    &["origin_id"],
    &["path_pattern"],
];

/// The fields of a network rule. A resource that is one rule is described by them too.
const RULE_FIELDS: &[&str] = &["type", "from_port", "to_port", "protocol", "ip_protocol"];

/// The fields that describe a block, in the order in which they are shown. Case does not matter.
const DESCRIBING: &[&str] = &[
    "sid",
    "name",
    "key",
    "device_name",
    "origin_id",
    "path_pattern",
    "rule_no",
    "priority",
    "type",
    "direction",
    "from_port",
    "to_port",
    "port",
    "ports",
    "containerport",
    "destination_port_range",
    "protocol",
    "cidr_block",
    "cidr_blocks",
    "effect",
    "action",
    "actions",
    "notaction",
    "resource",
    "resources",
    "notresource",
    "principal",
    "role",
];

/// A block with no describing field is told by this many of its plain values.
const PLAIN_FIELDS: usize = 3;

/// A block's naming fields with their values; empty if it has none.
pub fn name_of(block: &Redacted) -> Vec<(&'static str, &Redacted)> {
    let Some(keys) = NAMES.iter().find(|keys| is_telling(block.field(keys[0]))) else {
        return Vec::new();
    };
    keys.iter().map(|key| (*key, block.field(key))).collect()
}

pub fn is_rule(block: &Redacted) -> bool {
    is_telling(block.field("from_port"))
}

fn is_telling(value: &Redacted) -> bool {
    let is_open = |part: &Redacted| matches!(part, Redacted::Unknown | Redacted::Sensitive { .. });
    !value.is_empty() && !value.any(&is_open)
}

/// The unchanged fields by which a reader knows a changed block: `from_port = 443, …`.
pub fn describe_block(before: &Redacted, after: &Redacted, has_siblings: bool) -> String {
    let rank = |key: &str| DESCRIBING.iter().position(|known| key.eq_ignore_ascii_case(known));
    let mut keys: Vec<_> = after.keys().filter(|key| rank(key).is_some()).collect();
    keys.sort_by_key(|key| rank(key));
    let described = spell(keys.into_iter(), before, after, usize::MAX);
    if !described.is_empty() || !has_siblings {
        return described;
    }
    let says_little = |part: &Redacted| matches!(part, Redacted::Object(_) | Redacted::Bool(_));
    let is_plain = |key: &&str| !after.field(key).any(&says_little);
    spell(after.keys().filter(is_plain), before, after, PLAIN_FIELDS)
}

/// The same for a resource, whose address already names it. Only a rule needs more.
pub fn describe_resource(before: &Redacted, after: &Redacted) -> String {
    if !is_rule(after) {
        return String::new();
    }
    spell(RULE_FIELDS.iter().copied(), before, after, usize::MAX)
}

fn spell<'a>(
    keys: impl Iterator<Item = &'a str>,
    before: &Redacted,
    after: &Redacted,
    most: usize,
) -> String {
    let stays = |key: &&str| before.field(key) == after.field(key) && is_telling(after.field(key));
    let fields = keys.filter(stays).take(most).map(|key| format!("{key} = {}", after.field(key)));
    fields.collect::<Vec<_>>().join(", ")
}
