//! Rewrites the modules of an initialised unit. The caller puts the result in a scratch copy.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, Module, Rewritten, Setting};
use super::model::{Preview, Site};
use super::readers::{self, CALLS, REMOTE_STATE, Reading, TFE};

/// The error says why no preview is possible.
pub fn rewrite(
    preview: &Preview,
    modules: &[Module],
    setting: &Setting,
) -> Result<Rewritten, String> {
    let mut drafts: Vec<_> = modules.iter().map(|module| Draft::new(module, setting)).collect();
    let by_key: BTreeMap<_, _> = modules
        .iter()
        .zip(0..)
        .flat_map(|(module, at)| module.keys.iter().map(move |key| (key.as_str(), at)))
        .collect();
    let mut rewritten = Rewritten::default();

    // By module and block header.
    let mut readings: BTreeMap<_, Vec<(&Site, bool)>> = BTreeMap::new();
    let mut calls = BTreeSet::new();
    for site in &preview.sites {
        let Some(place) = &site.block else { continue };
        let missing = || {
            format!(
                "its block `data.{}.{}` is not where it can be rewritten",
                place.data_type, place.name
            )
        };
        let (mut key, mut at) = (String::new(), *by_key.get("").ok_or_else(missing)?);
        let mut doubtful = site.doubtful;
        for (name, instance) in &place.calls {
            let call = drafts[at].block(&["module", name]).ok_or_else(missing)?;
            doubtful |= instance.is_none() && readers::instance_key(call).is_some();
            key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
            let callee = *by_key.get(key.as_str()).ok_or_else(missing)?;
            calls.insert((at, name.as_str(), callee));
            at = callee;
        }
        let block =
            drafts[at].block(&["data", &place.data_type, &place.name]).ok_or_else(missing)?;
        doubtful |= place.key.is_none() && readers::instance_key(block).is_some();
        readings.entry((at, block.header.clone())).or_default().push((site, doubtful));
    }
    for site in preview.sites.iter().filter(|site| site.block.is_none()) {
        for (at, draft) in drafts.iter().enumerate() {
            for block in draft.blocks.iter().filter(|block| is_reader(&block.header)) {
                readings.entry((at, block.header.clone())).or_default().push((site, true));
            }
        }
    }

    for (at, header) in readings.keys() {
        let local = format!("local.{}", readers::local_name(header));
        drafts[*at].rules.references.push((header.join("."), local));
    }
    if let Some(&root) = by_key.get("") {
        drafts[root].take_inputs(root, setting.inputs, &mut rewritten);
    }
    drafts.iter_mut().for_each(Draft::apply_rules);

    for ((at, header), sites) in readings {
        rewritten.read.extend(sites.iter().map(|(site, _)| site.upstream.clone()));
        let draft = &mut drafts[at];
        let Some(block) = draft.blocks.iter().find(|it| it.header == header) else { continue };
        let reading = Reading { preview, block, sites, in_root: draft.is_root() };
        draft.added += &reading.local();
        draft.overrides.extend(reading.redirect(setting.empty_state));
        if let Some((argument, before, after)) = reading.deferral() {
            let argument = argument.to_vec();
            if !draft.wrap_argument(&header, &argument, (&before, &after)) {
                return Err(format!("the name in `{}` cannot be rewritten", header.join(".")));
            }
        }
    }
    for (caller, name, _) in &calls {
        drafts[*caller].pass_calls(name);
    }
    for callee in calls.iter().map(|(_, _, callee)| *callee).collect::<BTreeSet<_>>() {
        drafts[callee].added += &format!("variable \"{CALLS}\" {{\n  default = [\"?\"]\n}}\n");
    }
    for (at, draft) in drafts.into_iter().enumerate() {
        rewritten
            .files
            .extend(draft.changed_files().into_iter().map(|(name, text)| (at, name, text)));
    }
    Ok(rewritten)
}

fn is_reader(header: &[String]) -> bool {
    matches!(header, [kind, data_type, _] if kind == "data" && [REMOTE_STATE, TFE].contains(&data_type.as_str()))
}
