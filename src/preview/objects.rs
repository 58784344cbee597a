//! What a maker's plan does to the object that another unit looks up.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::value::{PlannedValue, UNKNOWN, list, object};
use crate::discover::names::{is_same_kind, is_same_name, mirrors};
use crate::hcl::rewrite::quote;
use crate::model::LookupEdge;
use crate::plan::{
    self, Action, Plan, Redacted, ResourceChange, has_keys, resource_type, without_keys,
};

pub enum Fate<'a> {
    Untouched,
    /// It is destroyed or renamed.
    Lost,
    /// One of these gives it its new attributes.
    Changed(Vec<&'a ResourceChange>),
}

pub fn fate<'a>(link: &LookupEdge, plan: &'a Plan) -> Fate<'a> {
    let LookupEdge { lookup, maker, .. } = link;
    let is_of_maker = |change: &&ResourceChange| {
        let address = without_keys(&change.address);
        let is_inside =
            maker.address.is_empty() || address.starts_with(&format!("{}.", maker.address));
        let is_of_kind =
            resource_type(&address).is_some_and(|it| is_same_kind(&lookup.data_type, &it));
        (address == maker.address || (maker.is_guess && is_inside && is_of_kind))
            && change.deposed.is_none()
            && !matches!(change.action, Action::NoOp | Action::Read | Action::Forget)
    };
    let may_have_name = |change: &ResourceChange, attributes: &Redacted| {
        let path = maker.attribute.iter();
        let name = path.fold(attributes, |it, key| it.items().first().unwrap_or(it).field(key));
        match name.visible_text() {
            Some(text) => is_same_name(&lookup.data_type, text, &lookup.name),
            // The plan does not show the name, so only the keys tell the instances apart.
            None => !attributes.is_null() && has_keys(&change.address, &maker.keys),
        }
    };
    let changes: Vec<_> = plan.resources.iter().filter(is_of_maker).collect();
    let survives =
        |it: &&ResourceChange| it.action != Action::Destroy && may_have_name(it, &it.after);
    let made: Vec<_> = changes.iter().copied().filter(survives).collect();
    if !made.is_empty() {
        Fate::Changed(made)
    } else if changes.iter().any(|change| may_have_name(change, &change.before)) {
        Fate::Lost
    } else {
        Fate::Untouched
    }
}

/// What a look-up will find once its maker is applied. The default knows nothing of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct PlannedObject {
    /// The argument of the data block that holds the name.
    pub argument: Vec<String>,
    /// Nothing has the name yet, so reading it would fail.
    pub is_new: bool,
    /// It is updated in place, so the block still reads what stays the same.
    is_read: bool,
    attributes: BTreeMap<String, PlannedValue>,
    /// Those of them that the engine must go on hiding.
    sensitive: BTreeSet<String>,
    /// The resource's attributes. Any other of the data source may follow from one that changes.
    mirrored: Option<Vec<String>>,
}

impl PlannedObject {
    pub fn unknown(link: &LookupEdge, is_new: bool) -> Self {
        Self { argument: link.lookup.argument.clone(), is_new, ..Self::default() }
    }

    /// `root` is the path of this job's checkout.
    pub fn of(link: &LookupEdge, changes: &[&ResourceChange], root: &str) -> Self {
        let is_named_anew = |change: &&ResourceChange| {
            let attribute = link.maker.attribute.first().map_or("", String::as_str);
            change.action == Action::Create
                || change.before.get(attribute) != change.after.get(attribute)
        };
        let mut planned = Self::unknown(link, changes.iter().any(is_named_anew));
        let is_mirrored = |change: &ResourceChange| {
            resource_type(&change.address).is_some_and(|it| mirrors(&link.lookup.data_type, &it))
        };
        let change = match changes {
            [only] if is_mirrored(only) && !link.edge.ambiguous => only,
            _ => return planned,
        };
        let Redacted::Object(after) = &change.after else { return planned };
        planned.is_read = change.action == Action::Update && !planned.is_new;
        for (name, value) in after {
            let is_same = match value {
                Redacted::Sensitive { changed } => !changed,
                value => value == change.before.field(name) && !value.is_masked(),
            };
            if planned.is_read && is_same {
                continue;
            }
            if value.is_sensitive() {
                planned.sensitive.insert(name.clone());
            }
            let is_unknown = planned.is_read || *value == Redacted::Unknown;
            let unknown = is_unknown.then(|| PlannedValue::Unknown(Default::default()));
            planned.attributes.extend(plain(value, root).or(unknown).map(|it| (name.clone(), it)));
        }
        // A new `value_wo_version` is all that a plan shows of a new write-only `value`.
        let is_new = |name: &&String| after[*name] != *change.before.field(name);
        for name in after.keys().filter(is_new).filter_map(|it| it.strip_suffix("_wo_version")) {
            planned.attributes.insert(name.into(), PlannedValue::Unknown(Default::default()));
            planned.sensitive.insert(name.into());
        }
        if planned.is_read && planned.attributes.keys().any(|name| !name.starts_with("tags")) {
            planned.mirrored = Some(after.keys().cloned().collect());
        }
        if link.lookup.data_type == "aws_ssm_parameter" {
            planned.add_parameter_value(link, &change.after);
        }
        planned
    }

    /// The data source gives the value of a parameter that is not encrypted under two names.
    fn add_parameter_value(&mut self, link: &LookupEdge, after: &Redacted) {
        let names = ["value", "insecure_value"];
        if self.is_read && names.iter().all(|name| !self.attributes.contains_key(*name)) {
            return;
        }
        let is_plain = matches!(after.field("type"), Redacted::String(it) if it != "SecureString");
        let shown = names.iter().find_map(|name| match self.attributes.get(*name) {
            Some(known @ PlannedValue::Scalar(_)) => Some(known.clone()),
            _ => None,
        });
        let written = link.maker.plain_value.as_deref().map(|it| PlannedValue::Scalar(it.into()));
        let value = shown.or(written).filter(|_| is_plain);
        let value = value.unwrap_or(PlannedValue::Unknown(Default::default()));
        self.attributes.extend(names.map(|name| (name.to_owned(), value.clone())));
        self.sensitive.insert("value".into());
        self.sensitive.remove("insecure_value");
    }

    /// The engine must put the reading off, and take every attribute for unknown.
    pub fn is_deferred(&self) -> bool {
        !self.is_read
    }

    pub fn has_unknown(&self) -> bool {
        self.is_deferred()
            || self.mirrored.is_some()
            || self.attributes.values().any(PlannedValue::has_unknown)
    }

    /// Lets each unknown keep its present value, or be a text if the object is new.
    pub fn drop_unknowns(&mut self) {
        self.mirrored = None;
        if self.is_new {
            let placeholder = PlannedValue::Scalar(plan::UNKNOWN.into());
            self.attributes.values_mut().for_each(|value| value.fill_unknowns(&placeholder));
        } else {
            self.is_read = true;
            self.attributes.retain(|_, value| !value.has_unknown());
        }
    }

    /// An expression for the attributes to lay over those of `read`.
    pub fn overlay(&self) -> String {
        let planned = object(self.attributes.iter().map(|(name, value)| {
            let value = value.expression("null");
            let is_hidden = self.sensitive.contains(name);
            (name.as_str(), if is_hidden { format!("sensitive({value})") } else { value })
        }));
        let Some(mirrored) = &self.mirrored else { return planned };
        let mirrored = list(mirrored.iter().map(|name| quote(name)));
        format!(
            "merge({{ for name in keys(read) : name => {UNKNOWN} if !contains({mirrored}, name) }}, {planned})"
        )
    }
}

/// A visible scalar, or map of texts. A plan does not say whether a list is a set, and a data source
/// may shape nested blocks in its own way.
fn plain(value: &Redacted, root: &str) -> Option<PlannedValue> {
    let is_text = |it: &Redacted| matches!(it, Redacted::String(_));
    let value_type = match value {
        _ if value.is_masked() => return None,
        Redacted::String(_) | Redacted::Number(_) | Redacted::Bool(_) => Default::default(),
        Redacted::Object(fields) if fields.values().all(is_text) => {
            serde_json::json!(["map", "string"])
        }
        _ => return None,
    };
    Some(PlannedValue::of(value, &Redacted::Null, &value_type, root))
}
