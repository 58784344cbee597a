//! From a backend's settings to the address of one state.

use crate::discover::reading::{CHECKOUT, without_checkout};
use crate::hcl::syntax::Block;
use crate::hcl::{self, Fields, Scope, Value};
use crate::model::{ReaderKind, RepoPath, StateAddress, UNKNOWN_PART, tidy_path};

const ANY: &str = "\u{FFFF}";

/// More alternatives than this for one address are cut off, and an unknown address stands for them.
const MAX_ADDRESSES: usize = 64;

#[derive(Clone, Debug)]
pub struct Backend {
    pub kind: String,
    pub config: Fields,
}

/// The addresses that one instance of a reading block may have.
pub fn read_addresses(kind: &ReaderKind, arguments: &Fields, dir: &RepoPath) -> Vec<StateAddress> {
    let argument = |name: &str| arguments.get(name).filter(|value| !matches!(value, Value::Null));
    let (kinds, config, workspaces) = match kind {
        ReaderKind::TfeOutputs => {
            let or_unknown = |name| argument(name).cloned().unwrap_or(Value::Unknown);
            let name = Value::object([("name", or_unknown("workspace"))]);
            let config = [("organization", or_unknown("organization")), ("workspaces", name)];
            (vec!["remote".to_owned()], Value::object(config), vec!["default".to_owned()])
        }
        _ => (
            texts(argument("backend"), ANY),
            argument("config").cloned().unwrap_or(Value::object::<&str>([])),
            texts(argument("workspace"), "default"),
        ),
    };
    let mut addresses = Vec::new();
    for (kind, config) in
        kinds.iter().flat_map(|kind| config.alternatives().iter().map(move |config| (kind, config)))
    {
        let mut backend =
            Backend { kind: kind.clone(), config: config.as_fields().cloned().unwrap_or_default() };
        if config.is_uncertain() {
            for name in ["path", "prefix", "schema_name"] {
                backend.config.entry(name.into()).or_insert(Value::Unknown);
            }
        }
        // A workspace of which nothing is known may be the default one.
        let default = workspaces.iter().any(|name| name == ANY).then_some("default");
        for workspace in workspaces.iter().map(String::as_str).chain(default) {
            addresses.extend(backend.addresses(workspace, dir));
        }
    }
    addresses.sort();
    addresses.dedup();
    addresses
}

/// The text of each alternative; `absent` for a missing value.
fn texts(value: Option<&Value>, absent: &str) -> Vec<String> {
    let alternatives = value.unwrap_or(&Value::Null).alternatives().iter();
    alternatives
        .map(|value| value.to_text().map_or_else(|| absent.to_owned(), |text| text.to_string()))
        .collect()
}

fn product(left: &[String], right: &[String], join: impl Fn(&str, &str) -> String) -> Vec<String> {
    if left.len() * right.len() > MAX_ADDRESSES {
        return vec![join(ANY, ANY)];
    }
    left.iter().flat_map(|left| right.iter().map(|right| join(left, right))).collect()
}

impl Backend {
    pub fn local() -> Self {
        Self { kind: "local".into(), config: Fields::new() }
    }

    /// From a `backend` or `cloud` block.
    pub fn declared_by(block: &Block, scope: &dyn Scope) -> Self {
        let kind = if block.kind == "cloud" { "remote" } else { block.name() };
        Self { kind: kind.into(), config: hcl::evaluate_body(&block.body, scope, &[]) }
    }

    fn setting(&self, name: &str, absent: &str) -> Vec<String> {
        texts(self.config.get(name), absent)
    }

    /// Whether a setting that tells its state from others is left to `init`.
    pub fn is_partial(&self) -> bool {
        let needed: &[&str] = match self.kind.as_str() {
            "s3" => &["bucket", "key"],
            "gcs" => &["bucket", "prefix"],
            "azurerm" => &["storage_account_name", "container_name", "key"],
            "http" => &["address"],
            "consul" | "local" => &["path"],
            "remote" => &["organization", "workspaces"],
            _ => return self.config.is_empty(),
        };
        needed.iter().any(|name| !self.config.contains_key(*name))
    }

    /// The absent setting without which the backend does not say which state it means.
    pub fn missing_key(&self) -> Option<&'static str> {
        let name = match self.kind.as_str() {
            "s3" | "azurerm" | "oci" => "key",
            "gcs" if !self.config.contains_key("bucket") => "prefix",
            "http" => "address",
            "consul" => "path",
            "kubernetes" => "secret_suffix",
            _ => return None,
        };
        Some(name).filter(|name| !self.config.contains_key(*name))
    }

    /// Whether the backend has no workspaces to choose from: `http`, or HCP Terraform with a name.
    pub fn has_one_workspace(&self) -> bool {
        let is_named =
            || self.cloud_workspaces(ANY).iter().all(|name| !name.contains(UNKNOWN_PART));
        self.kind == "http" || (self.kind == "remote" && is_named())
    }

    /// Where the state of `workspace` may be, for an engine that runs in `dir`.
    pub fn addresses(&self, workspace: &str, dir: &RepoPath) -> Vec<StateAddress> {
        let (stores, keys) = (self.stores(), self.keys(workspace, dir));
        let address = |store: &String, key: &String| StateAddress {
            backend: self.kind.clone(),
            store: without_checkout(store),
            key: tidy_path(&without_checkout(key)),
        };
        stores.iter().flat_map(|store| keys.iter().map(|key| address(store, key))).collect()
    }

    fn stores(&self) -> Vec<String> {
        let setting = |name| self.setting(name, ANY);
        match self.kind.as_str() {
            "local" | "http" => vec![String::new()],
            "azurerm" => product(
                &setting("storage_account_name"),
                &setting("container_name"),
                |account, container| format!("{account}/{container}"),
            ),
            "consul" => setting("address")
                .iter()
                .map(|url| without_credentials(url).rsplit("://").take(1).collect())
                .collect(),
            "pg" => setting("conn_str")
                .iter()
                .map(|url| without_credentials(url.split('?').next().unwrap_or(url)))
                .collect(),
            "remote" => setting("organization"),
            "kubernetes" => setting("namespace"),
            _ => setting("bucket"),
        }
    }

    fn keys(&self, workspace: &str, dir: &RepoPath) -> Vec<String> {
        let is_default = workspace == "default";
        let each = |name, absent, shape: &dyn Fn(&str) -> String| {
            self.setting(name, absent).iter().map(|text| shape(text)).collect()
        };
        match self.kind.as_str() {
            "s3" | "azurerm" | "oci" if is_default => self.setting("key", ANY),
            "s3" | "oci" => product(
                &self.setting("workspace_key_prefix", "env:"),
                &self.setting("key", ANY),
                |prefix, key| format!("{prefix}/{workspace}/{key}"),
            ),
            "azurerm" => each("key", ANY, &|key| format!("{key}env:{workspace}")),
            "gcs" if self.config.is_empty() => vec![ANY.into()],
            "gcs" => each("prefix", "", &|prefix| format!("{prefix}/{workspace}.tfstate")),
            "oss" | "cos" => product(
                &self.setting("prefix", ""),
                &self.setting("key", "terraform.tfstate"),
                |prefix, key| format!("{prefix}/{}/{key}", if is_default { "" } else { workspace }),
            ),
            "local" if is_default => {
                each("path", "terraform.tfstate", &|path| local_key(dir, path))
            }
            "local" => each("workspace_dir", "terraform.tfstate.d", &|path| {
                local_key(dir, &format!("{path}/{workspace}/terraform.tfstate"))
            }),
            "http" => each("address", ANY, &|url| without_credentials(url)),
            "consul" if is_default => self.setting("path", ANY),
            "consul" => each("path", ANY, &|path| format!("{path}-env:{workspace}")),
            "pg" => each("schema_name", "terraform_remote_state", &|schema| {
                format!("{schema}/{workspace}")
            }),
            "kubernetes" => each("secret_suffix", ANY, &|suffix| format!("{workspace}-{suffix}")),
            "remote" => self.cloud_workspaces(if is_default { ANY } else { workspace }),
            _ => vec![ANY.into()],
        }
    }

    fn cloud_workspaces(&self, selected: &str) -> Vec<String> {
        let Some(block) = self.config.get("workspaces") else { return vec![selected.into()] };
        let blocks = block
            .alternatives()
            .iter()
            .map(|block| block.as_items().and_then(<[Value]>::first).unwrap_or(block));
        let names = blocks.flat_map(|block| match block.field("name") {
            Some(name) => texts(Some(name), ANY),
            None => texts(block.field("prefix"), "")
                .iter()
                .map(|prefix| format!("{prefix}{selected}"))
                .collect(),
        });
        names.collect()
    }
}

/// A state file's path from the repository root, or from `(root)` for an absolute one.
fn local_key(dir: &RepoPath, path: &str) -> String {
    let (start, rest) = match path.rsplit_once(CHECKOUT) {
        Some((_, rest)) => ("", rest),
        None if path.starts_with(UNKNOWN_PART) => ("", path),
        None if path.starts_with('/') => ("(root)", path),
        None => (dir.as_str(), path),
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in start.split('/').chain(rest.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&ANY) if part == ".." => {}
            Some(&last) if part == ".." && last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Addresses are shown to people, and a URL or connection string may hold a password.
fn without_credentials(address: &str) -> String {
    let is_secret = |pair: &&str| {
        pair.split_once('=').is_some_and(|(name, _)| {
            ["password", "token", "secret", "user", "sig"]
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        })
    };
    let (place, query) = address.split_once('?').unwrap_or((address, ""));
    let place = match (place.split_once("://"), place.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, host))) => format!("{scheme}://{host}"),
        (Some(_), None) => place.to_owned(),
        (None, _) if place.contains('=') => place
            .split(' ')
            .filter(|pair| ["host=", "port=", "dbname="].iter().any(|name| pair.starts_with(name)))
            .collect::<Vec<_>>()
            .join(" "),
        (None, _) => place.to_owned(),
    };
    query
        .split('&')
        .filter(|pair| !pair.is_empty() && !is_secret(pair))
        .fold(place, |text, pair| format!("{text}?{pair}"))
}
