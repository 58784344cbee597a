//! Renders the workflows that `init` writes.

mod depth;
mod document;
mod file;
mod render;
mod settings;

use std::collections::BTreeMap;

use crate::config::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::Discovery;
use crate::model::Location;
use crate::tree::Tree;

pub use depth::Depth;
use document::Document;
pub use file::File;
pub use settings::{ActionRef, MAX_WAVES, Settings, Workflow};

/// The files as they are now.
pub struct Existing(BTreeMap<File, Document>);

/// What `init` has to do to one file.
#[derive(Debug)]
pub struct Change {
    pub file: File,
    /// `None` to delete it.
    pub text: Option<String>,
    /// The file holds something of the user's that would be lost.
    pub loses_edits: bool,
}

impl Existing {
    pub fn new(texts: impl IntoIterator<Item = (File, String)>) -> Self {
        Self(texts.into_iter().map(|(file, text)| (file, Document::parse(&text))).collect())
    }

    /// The settings with which the files were written. The action is the one that they use now,
    /// since a dependency bot may have moved it on.
    pub fn settings(&self) -> Result<Option<Settings>, Box<Diagnostic>> {
        let stamped = self
            .0
            .iter()
            .find_map(|(file, document)| Some((file, document, document.stamp.as_ref()?)));
        let Some((file, document, stamp)) = stamped else { return Ok(None) };
        let stamp = stamp.as_ref().map_err(|cause| {
            let message =
                format!("the line that records this workflow's settings cannot be read: {cause}");
            let remedy = "upgrade tfripple, restore the line, or run `tfripple init --force`";
            Diagnostic::warning(Code::OutdatedWorkflow, message)
                .in_file(&file.path())
                .remedy(remedy)
        })?;
        let mut settings = stamp.settings.clone();
        let mut used = document.uses().filter_map(|text| text.parse::<ActionRef>().ok());
        if let Some(action) = used.find(|action| action.is_same_action(&settings.action)) {
            settings.action = action;
        }
        Ok(Some(settings))
    }

    /// What it takes to bring the files up to date. With `undo_edits`, an edited file is written
    /// again even if nothing else would change it.
    pub fn changes(
        &self,
        settings: &Settings,
        config: &Config,
        undo_edits: bool,
    ) -> anyhow::Result<Vec<Change>> {
        let own_steps = self.0.values().flat_map(|document| &document.own_steps);
        let own_steps: BTreeMap<_, _> =
            own_steps.map(|(name, steps)| (name.as_str(), steps.as_str())).collect();
        let mut changes = Vec::new();
        for file in File::ALL {
            let wanted = file
                .is_wanted(settings)
                .then(|| render::render(file, settings, config, &own_steps));
            let text = wanted.transpose()?;
            let current = self.0.get(&file);
            let is_settled = match (current, &text) {
                (Some(current), Some(text)) => {
                    current.is_same_edition(&Document::parse(text))
                        && !(undo_edits && current.is_edited())
                }
                // A file of that name which is not ours is not ours to delete.
                (Some(current), None) => current.stamp.is_none(),
                (None, wanted) => wanted.is_none(),
            };
            if !is_settled {
                let loses_edits = current.is_some_and(Document::is_edited);
                changes.push(Change { file, text, loses_edits });
            }
        }
        // Steps move between files with the form, so they are lost only if no file takes them.
        let is_kept =
            |name: &str| settings.workflows.iter().any(|workflow| workflow.name() == name);
        for change in changes.iter_mut().filter(|change| change.text.is_none()) {
            change.loses_edits |= self.0[&change.file].own_steps.keys().any(|name| !is_kept(name));
        }
        Ok(changes)
    }
}

/// Generated workflows that `init` would write differently, or that fold the graph's waves.
pub fn findings(tree: &Tree, config: &Config, discovery: &Discovery) -> Vec<Diagnostic> {
    let read = |file: File| Some((file, tree.read_text(&file.path()).ok()?));
    let existing = Existing::new(File::ALL.into_iter().filter_map(read));
    let settings = match existing.settings() {
        Ok(Some(settings)) => settings,
        Ok(None) => return Vec::new(),
        Err(fault) => return vec![*fault],
    };
    let first = existing.0.keys().next().map_or(File::Plan, |file| *file);
    let outdated = |file: File, message: String| {
        let diagnostic =
            Diagnostic::warning(Code::OutdatedWorkflow, message).remedy("run `tfripple init`");
        diagnostic.at(&Location::new(&file.path(), 1))
    };
    let describe = |change: Change| match existing.0.get(&change.file) {
        Some(document) if document.stamp.is_none() => None,
        Some(_) => Some(outdated(
            change.file,
            "this workflow is not what `tfripple init` writes now for these stages and steps"
                .into(),
        )),
        // Deleting a workflow is a way to do without it, but apply cannot do without its stages.
        None if change.file == File::Stage && existing.0.contains_key(&File::Apply) => {
            Some(outdated(
                File::Apply,
                format!("this workflow calls {}, which is missing", change.file.path()),
            ))
        }
        None => None,
    };
    let mut findings: Vec<_> = match existing.changes(&settings, config, false) {
        Ok(changes) => changes.into_iter().filter_map(describe).collect(),
        Err(cause) => vec![outdated(first, cause.to_string())],
    };
    if config.apply.before_merge && !settings.workflows.contains(&Workflow::Command) {
        let finding =
            outdated(first, "`apply.before_merge` is set, and no workflow reads comments".into());
        findings.push(finding.remedy("run `tfripple init --workflows command`"));
    }
    if !settings.single_job {
        let shallow = Depth::of(discovery, config).finding(settings.max_waves);
        findings.extend(shallow.map(|finding| finding.at(&Location::new(&first.path(), 1))));
    }
    findings
}
