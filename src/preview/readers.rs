//! Lays planned outputs over what a `terraform_remote_state` or `tfe_outputs` block reads, and
//! planned attributes over what a look-up finds.
//!
//! The block still reads the real state, which is where unchanged outputs, and secrets, come from.
//! A module's code is shared by all its calls and instances, so the generated code picks each
//! instance's upstream while the engine evaluates it.

use super::model::{Preview, Site, Upstream};
use super::objects::PlannedObject;
use super::value::{UNKNOWN, list, object};
use crate::hcl::rewrite::{WrittenBlock, quote};

pub const REMOTE_STATE: &str = "terraform_remote_state";
pub const TFE: &str = "tfe_outputs";

/// A module variable: the name and instance key of each call that leads to this instance.
pub const CALLS: &str = "tfripple_calls";

/// A data block and the sites that may be instances of it.
pub struct Reading<'a> {
    pub preview: &'a Preview,
    pub block: &'a WrittenBlock,
    /// With each, whether an unknown instance key leaves it in doubt.
    pub sites: Vec<(&'a Site, bool)>,
    pub in_root: bool,
}

/// The local value that takes the place of the block with this header.
pub fn local_name(header: &[String]) -> String {
    format!("tfripple_{}", header[1..].join("_"))
}

/// The key of the instance, inside a block that may have `for_each` or `count`.
pub fn instance_key(block: &WrittenBlock) -> Option<&'static str> {
    let has = |name| block.arguments.contains_key(name);
    has("for_each").then_some("each.key").or(has("count").then_some("count.index"))
}

impl Reading<'_> {
    /// The block's whole value, with planned outputs.
    pub fn local(&self) -> String {
        let data = self.block.header.join(".");
        let instance = if self.objects().next().is_some() {
            self.with_planned_attributes()
        } else if self.is_tfe() {
            let (all, public) = (self.overlaid("values"), self.overlaid("nonsensitive_values"));
            format!("merge(read, {{ values = {all}, nonsensitive_values = {public} }})")
        } else {
            format!("merge(read, {{ outputs = {} }})", self.overlaid("outputs"))
        };
        let unread = r#"{ id = "", values = sensitive({}), nonsensitive_values = {} }"#;
        let skips = self.is_tfe() && self.is_new("key").is_some();
        let value = match (self.block.arguments.get("for_each"), instance_key(self.block)) {
            (Some(keys), _) if skips => format!(
                "{{ for key, read in merge({{ for key, _ in ({keys}) : key => {unread} }}, {data}) : key => {instance} }}"
            ),
            (Some(_), _) => format!("{{ for key, read in {data} : key => {instance} }}"),
            (None, Some(_)) => format!("[for key, read in {data} : {instance}]"),
            (None, None) if skips => {
                format!("[for key, read in concat({data}, [{unread}]) : {instance}][0]")
            }
            (None, None) => format!("[for key, read in [{data}] : {instance}][0]"),
        };
        format!("locals {{\n  {} = {value}\n}}\n", local_name(&self.block.header))
    }

    /// Each site of a look-up, with whether it is in doubt, and its object.
    fn objects(&self) -> impl Iterator<Item = (&Site, bool, &PlannedObject)> {
        self.sites
            .iter()
            .filter_map(|(site, doubtful)| Some((*site, *doubtful, site.object.as_ref()?)))
    }

    fn with_planned_attributes(&self) -> String {
        let sure = self.objects().filter(|(_, doubtful, _)| !doubtful);
        let sites = sure.map(|(site, _, object)| {
            format!("{{ applies = {}, set = {} }}", self.is_at(site, "key"), object.overlay())
        });
        format!("merge(read, [for site in {} : site.set if site.applies]...)", list(sites))
    }

    /// For a look-up: the argument that holds its name, and the texts to put around that so that
    /// the name is unknown. The engine then reads nothing, and knows the attributes' types.
    pub fn deferral(&self) -> Option<(&[String], String, String)> {
        let key = instance_key(self.block).unwrap_or("0");
        let deferred = self.objects().filter(|(_, doubtful, it)| *doubtful || it.is_deferred());
        let (conditions, arguments): (Vec<_>, Vec<_>) =
            deferred.map(|(site, _, it)| (self.is_at(site, key), &it.argument[..])).unzip();
        let after = format!(", {UNKNOWN}][{} ? 1 : 0]", conditions.join(" || "));
        Some((arguments.first()?, "[".to_owned(), after))
    }

    /// An override that keeps instances from reading a state that does not exist yet.
    pub fn redirect(&self, empty_state: &str) -> Option<String> {
        if self.objects().next().is_some() {
            return None;
        }
        let key = instance_key(self.block);
        let arguments = if self.is_tfe() {
            match (self.block.arguments.get("for_each"), key) {
                (Some(keys), _) => {
                    let is_new = self.is_new("key")?;
                    format!(
                        "for_each = {{ for key, value in ({keys}) : key => value if !{is_new} }}"
                    )
                }
                (None, Some(_)) => return None,
                (None, None) => format!("count = {} ? 0 : 1", self.is_new("0")?),
            }
        } else {
            let is_new = self.is_new(key.unwrap_or("0"))?;
            let config = format!("{{ path = {} }}", quote(empty_state));
            let redirected = [("backend", "\"local\""), ("config", &config), ("workspace", "null")];
            let lines = redirected.map(|(name, empty)| {
                let written = self.block.arguments.get(name).map_or("null", String::as_str);
                format!("{name} = [{written}, {empty}][{is_new} ? 1 : 0]")
            });
            lines.join("\n  ")
        };
        let [data_type, name] = [1, 2].map(|at| quote(&self.block.header[at]));
        Some(format!("data {data_type} {name} {{\n  {arguments}\n}}\n"))
    }

    fn is_tfe(&self) -> bool {
        self.block.header[1] == TFE
    }

    fn upstream(&self, site: &Site) -> &Upstream {
        &self.preview.upstreams[&site.upstream]
    }

    /// The condition that an instance is sure to read a new upstream, if any may.
    fn is_new(&self, key: &str) -> Option<String> {
        let new =
            self.sites.iter().filter(|(site, doubtful)| !doubtful && self.upstream(site).is_new());
        let conditions: Vec<_> = new.map(|(site, _)| self.is_at(site, key)).collect();
        (!conditions.is_empty()).then(|| format!("({})", conditions.join(" || ")))
    }

    fn is_at(&self, site: &Site, key: &str) -> String {
        let Some(place) = &site.block else { return "true".into() };
        let mut tests = Vec::new();
        if !self.in_root {
            tests.push(format!("length(var.{CALLS}) == {}", 2 * place.calls.len()));
            let parts = place.calls.iter().flat_map(|(name, key)| [Some(name), key.as_ref()]);
            let known = parts.enumerate().filter_map(|(at, part)| Some((at, part?)));
            tests.extend(known.map(|(at, part)| format!("var.{CALLS}[{at}] == {}", quote(part))));
        }
        tests.extend(place.key.iter().map(|own| format!("tostring({key}) == {}", quote(own))));
        all(tests)
    }

    /// The condition that `read` holds what the upstream's state does.
    fn reads(&self, upstream: &Upstream) -> String {
        let outputs = if self.is_tfe() { "nonsensitive(read.values)" } else { "read.outputs" };
        if upstream.is_new() {
            return all(vec![format!("length({outputs}) == 0")]);
        }
        let tests = upstream.current.iter().map(|(name, text)| match text {
            Some(text) => format!("{outputs}[{}] == {}", quote(name), quote(text)),
            None => format!("contains(keys({outputs}), {})", quote(name)),
        });
        all(tests.collect())
    }

    /// One attribute of `read`, with the changes of whichever sites it is at.
    fn overlaid(&self, attribute: &str) -> String {
        let sites = self.sites.iter().map(|(site, doubtful)| {
            let upstream = self.upstream(site);
            let mut applies = self.is_at(site, "key");
            if *doubtful {
                applies = format!("{applies} && {}", self.reads(upstream));
            }
            let changes =
                || site.outputs.iter().filter_map(|name| upstream.changes.get_key_value(name));
            let set = object(changes().filter_map(|(name, value)| {
                let real = format!("read.{attribute}[{}]", quote(name));
                Some((name.as_str(), value.as_ref()?.expression(&real)))
            }));
            let gone =
                list(changes().filter(|(_, value)| value.is_none()).map(|(name, _)| quote(name)));
            format!("{{ applies = {applies}, set = {set}, gone = {gone} }}")
        });
        format!(
            "[for sites in [[for site in {} : site if site.applies]] : \
             {{ for name, value in merge(read.{attribute}, [for site in sites : site.set]...) : name => value \
             if !contains(flatten([for site in sites : site.gone]), name) }}][0]",
            list(sites)
        )
    }
}

fn all(tests: Vec<String>) -> String {
    if tests.is_empty() { "true".into() } else { format!("try({}, false)", tests.join(" && ")) }
}
