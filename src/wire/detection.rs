//! The JSON of `affected` and `graph`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::manifest::Finding;
use crate::diagnostic::Diagnostic;
use crate::discover::Discovery;
use crate::model::{
    Edge, EdgeKind, EdgeSource, Engine, Location, LookupEdge, Reads, Reason, RepoPath, Unit, UnitId,
};
use crate::select::Selection;

const SCHEMA: u32 = 1;

#[derive(Serialize)]
pub struct Affected<'a> {
    schema: u32,
    base: Option<&'a str>,
    head: Option<&'a str>,
    dirty: bool,
    waves: &'a [Vec<UnitId>],
    removed: Vec<&'a UnitId>,
    /// The units that `select: values` leaves out.
    left_out: Vec<&'a UnitId>,
    /// Without that setting, those that it would.
    would_leave_out: Vec<&'a UnitId>,
    units: Vec<UnitJson<'a>>,
    diagnostics: Vec<Finding>,
}

/// The two ends of a change.
pub struct Commits<'a> {
    pub base: Option<&'a str>,
    pub head: Option<&'a str>,
    /// The head is the work tree, with uncommitted edits.
    pub dirty: bool,
}

impl<'a> Affected<'a> {
    pub fn new(
        Commits { base, head, dirty }: Commits<'a>,
        discovery: &'a Discovery,
        selection: &'a Selection,
        waves: &'a [Vec<UnitId>],
        diagnostics: &'a [Diagnostic],
    ) -> Self {
        let unit = |wave, id: &UnitId| {
            let reasons = selection.units.get(id)?.iter().map(ReasonJson::from).collect();
            let unit = UnitJson::from(discovery.unit(id.as_str())?);
            Some(UnitJson { wave: Some(wave), reasons: Some(reasons), ..unit })
        };
        let ids =
            waves.iter().enumerate().flat_map(|(wave, ids)| ids.iter().map(move |id| (wave, id)));
        let (would_leave_out, left_out) =
            selection.left_out.keys().partition(|id| selection.units.contains_key(*id));
        Self {
            schema: SCHEMA,
            left_out,
            would_leave_out,
            base,
            head,
            dirty,
            waves,
            removed: selection.removed.iter().map(|removed| &removed.id).collect(),
            units: ids.filter_map(|(wave, id)| unit(wave, id)).collect(),
            diagnostics: diagnostics.iter().map(Finding::from).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Graph<'a> {
    schema: u32,
    units: Vec<UnitJson<'a>>,
    edges: Vec<EdgeJson<'a>>,
    diagnostics: Vec<Finding>,
}

impl<'a> Graph<'a> {
    pub fn new(units: &'a [Unit], diagnostics: &'a [Diagnostic]) -> Self {
        let edges = |unit: &'a Unit| {
            let lookups = unit.lookups.iter().map(|link| EdgeJson::of_lookup(&unit.id, link));
            unit.edges.iter().map(|edge| EdgeJson::new(&unit.id, edge)).chain(lookups)
        };
        Self {
            schema: SCHEMA,
            units: units.iter().map(UnitJson::from).collect(),
            edges: units.iter().flat_map(edges).collect(),
            diagnostics: diagnostics.iter().map(Finding::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct UnitJson<'a> {
    id: &'a UnitId,
    dir: &'a RepoPath,
    tool: &'static str,
    engine: Option<Engine>,
    workspace: Option<&'a str>,
    variant: Option<&'a str>,
    stage: Option<&'a str>,
    run: RunJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wave: Option<usize>,
    needs: Vec<&'a UnitId>,
    after: Vec<&'a UnitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasons: Option<Vec<ReasonJson<'a>>>,
}

/// What the engine is given. Paths are from the top of the repository.
#[derive(Serialize)]
struct RunJson<'a> {
    workspace: Option<&'a str>,
    backend_config: Vec<String>,
    var_files: &'a [RepoPath],
    vars: &'a BTreeMap<String, String>,
    env: &'a BTreeMap<String, String>,
}

impl<'a> From<&'a Unit> for UnitJson<'a> {
    fn from(unit: &'a Unit) -> Self {
        let mut after = unit.upstreams(EdgeKind::After);
        after.extend(unit.lookups.iter().map(|link| &link.edge.upstream));
        after.sort();
        after.dedup();
        Self {
            id: &unit.id,
            dir: &unit.dir,
            tool: unit.tool(),
            engine: unit.engine,
            workspace: unit.workspace.as_deref(),
            variant: unit.variant.as_deref(),
            stage: unit.stage.as_deref(),
            run: RunJson {
                workspace: unit.workspace.as_deref(),
                backend_config: unit.backend_config.iter().map(ToString::to_string).collect(),
                var_files: &unit.var_files,
                vars: &unit.vars,
                env: &unit.env,
            },
            wave: None,
            needs: unit.upstreams(EdgeKind::Needs),
            after,
            reasons: None,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum ReasonJson<'a> {
    File { path: &'a RepoPath, role: &'static str, at: Option<&'a Location>, others: usize },
    Added,
    Renamed { from: &'a UnitId },
    Settings { path: &'a RepoPath },
    Upstream { unit: &'a UnitId },
    Lookup { unit: &'a UnitId, change: &'static str, lookup: LookupJson<'a> },
    UpstreamRemoved { unit: &'a UnitId },
    Unfinished,
    Requested,
}

impl<'a> From<&'a Reason> for ReasonJson<'a> {
    fn from(reason: &'a Reason) -> Self {
        match reason {
            Reason::File { path, role, at, others } => {
                Self::File { path, role: role.name(), at: at.as_ref(), others: *others }
            }
            Reason::Added => Self::Added,
            Reason::Renamed { from } => Self::Renamed { from },
            Reason::Settings { path } => Self::Settings { path },
            Reason::Upstream { unit } => Self::Upstream { unit },
            Reason::Lookup { link, change } => Self::Lookup {
                unit: &link.edge.upstream,
                change: change.name(),
                lookup: (&**link).into(),
            },
            Reason::UpstreamRemoved { unit } => Self::UpstreamRemoved { unit },
            Reason::Unfinished => Self::Unfinished,
            Reason::Requested => Self::Requested,
        }
    }
}

#[derive(Serialize)]
struct EdgeJson<'a> {
    unit: &'a UnitId,
    upstream: &'a UnitId,
    kind: EdgeKind,
    source: &'static str,
    rule: Option<&'static str>,
    ambiguous: bool,
    at: &'a Location,
    /// `None` when any output may be read.
    outputs: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lookup: Option<LookupJson<'a>>,
}

#[derive(Serialize)]
struct LookupJson<'a> {
    r#type: &'a str,
    name: &'a str,
    /// The address of the block that makes the name.
    made_by: &'a str,
    made_at: &'a Location,
}

impl<'a> From<&'a LookupEdge> for LookupJson<'a> {
    fn from(LookupEdge { lookup, maker, .. }: &'a LookupEdge) -> Self {
        let (r#type, name) = (&lookup.data_type, &lookup.name);
        Self { r#type, name, made_by: &maker.address, made_at: &maker.at }
    }
}

impl<'a> EdgeJson<'a> {
    fn of_lookup(unit: &'a UnitId, link: &'a LookupEdge) -> Self {
        Self {
            rule: Some(if link.maker.is_guess { "guess" } else { "exact" }),
            outputs: Some(Vec::new()),
            lookup: Some(link.into()),
            ..Self::new(unit, &link.edge)
        }
    }

    fn new(unit: &'a UnitId, edge: &'a Edge) -> Self {
        let rule = match edge.source {
            EdgeSource::RemoteState(rule) => Some(rule.name()),
            _ => None,
        };
        let outputs = match edge.reads() {
            Reads::Unknown => None,
            Reads::Named { required, optional } => {
                let all: BTreeMap<_, _> = required.iter().chain(optional).collect();
                Some(all.into_keys().map(String::as_str).collect())
            }
        };
        let Edge { upstream, kind, source, at, ambiguous, .. } = edge;
        Self {
            unit,
            upstream,
            kind: *kind,
            source: source.name(),
            rule,
            ambiguous: *ambiguous,
            at,
            outputs,
            lookup: None,
        }
    }
}
