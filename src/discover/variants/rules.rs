//! Applies the rules of tfripple.yaml to one variant, and fills in their placeholders.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::files::places_of;
use super::variant::{Filled, Variant};
use crate::config::{Config, JobRule, Placeholder, Template, UnitNames, UnitRule};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::model::{BackendSetting, Location, RepoPath, VariantSource, is_variant_name};
use crate::tree::Tree;

/// What `{variant}`, `{workspace}` and `{stage}` give for a unit that has none.
const DEFAULT: &str = "default";

pub fn apply_rules(tree: &Tree, config: &Config, dir: &RepoPath, variant: &mut Variant) {
    let unit = variant.bare_unit(dir);
    variant.is_excluded = config.ignore.matches_unit(&unit);
    let rules: Vec<_> = config.units.iter().filter(|it| it.matches.matches_unit(&unit)).collect();
    let names = UnitNames {
        dir,
        variant: unit.variant.as_deref().unwrap_or(DEFAULT),
        workspace: DEFAULT,
        stage: config.stage_of(&unit).map_or(DEFAULT, |stage| &stage.name),
    };
    let mut filler = Filler { tree, names, variant, listed_files: Vec::new() };
    // The other settings may hold `{workspace}`, whichever rule gives it.
    let workspace = filler.choose_workspace(&rules);
    filler.names.workspace = &workspace;
    for rule in &rules {
        filler.apply(rule);
    }
    filler.choose_setup(&rules);
    filler.report_absent_files();
    variant.rules_digest = digest(variant, &rules);
}

struct Filler<'a> {
    tree: &'a Tree,
    names: UnitNames<'a>,
    variant: &'a mut Variant,
    /// The files that settings name, each with its line.
    listed_files: Vec<(RepoPath, Location)>,
}

impl Filler<'_> {
    /// Sets the workspace, and returns what `{workspace}` stands for.
    fn choose_workspace(&mut self, rules: &[&UnitRule]) -> String {
        let sets_it = |rule: &&&UnitRule| rule.workspace.is_some() || !rule.workspaces.is_empty();
        let last = rules.iter().rfind(sets_it).and_then(|rule| rule.workspace.as_ref());
        let Some(template) = last else {
            let name = self.variant.workspace.as_ref().or(self.variant.name.as_ref());
            return name.map_or(DEFAULT, String::as_str).to_owned();
        };
        let name = self.text(template);
        if !is_variant_name(&name) && self.variant.diagnostics.is_empty() {
            let message =
                format!("`{}` gives `{name}`, which cannot name a workspace", template.text);
            self.refuse(message, &template.at, "leave out spaces, slashes and colons");
        }
        self.variant.names_workspace = true;
        self.variant.workspace = Some(name.clone()).filter(|name| name != DEFAULT);
        name
    }

    fn apply(&mut self, rule: &UnitRule) {
        self.variant.is_forced |= rule.force;
        self.variant.is_excluded |= rule.exclude;
        self.variant.engine = rule.engine.or(self.variant.engine);
        let [needs, after, cut, watch] = [&rule.needs, &rule.after, &rule.cut, &rule.watch]
            .map(|patterns| patterns.iter().map(|it| self.pattern(it)).collect::<Vec<_>>());
        self.variant.needs.extend(needs);
        self.variant.after.extend(after);
        self.variant.cut.extend(cut);
        self.variant.watch.extend(watch);
        if let Some(templates) = &rule.var_files {
            self.add_var_files(templates);
        }
        for template in &rule.backend_config {
            let text = self.text(template);
            let setting = match text.split_once('=') {
                Some((name, value)) => Some(BackendSetting::Pair(name.into(), value.into())),
                None => self.file(&text, &template.at).map(BackendSetting::File),
            };
            self.variant.backend_config.extend(setting);
        }
        for (name, template) in &rule.vars {
            let value =
                Filled { text: self.text(template), is_glob: false, at: template.at.clone() };
            self.variant.vars.insert(name.clone(), value);
        }
        let env = self.texts_by_name(&rule.env);
        self.variant.env.extend(env);
        self.apply_job(&rule.job);
    }

    fn add_var_files(&mut self, templates: &[Template]) {
        self.variant.names_var_files = true;
        if templates.is_empty() {
            self.variant.var_files.clear();
        }
        for template in templates {
            let text = self.text(template);
            if let Some(path) = self.file(&text, &template.at) {
                self.variant.var_files.retain(|earlier| *earlier != path);
                self.variant.var_files.push(path);
            }
        }
    }

    fn apply_job(&mut self, rule: &JobRule) {
        if let Some(labels) = &rule.runs_on {
            self.variant.job.runs_on = labels.iter().map(|label| self.text(label)).collect();
        }
        if let Some(name) = &rule.environment {
            self.variant.job.environment = Some(self.text(name));
        }
        if let Some(name) = &rule.plan_environment {
            self.variant.job.plan_environment = Some(self.text(name));
        }
        let values = self.texts_by_name(&rule.values);
        self.variant.job.values.extend(values);
    }

    /// The last rule's `setup` replaces all before it.
    fn choose_setup(&mut self, rules: &[&UnitRule]) {
        let Some(words) = rules.iter().rev().find_map(|rule| rule.setup.as_ref()) else { return };
        self.variant.setup = words.iter().map(|word| self.text(word)).collect();
        let Some(program) = self.variant.setup.first() else { return };
        // A bare name may be on `PATH`, and an absolute path is outside the repository.
        let is_in_repository = program.contains('/') && !program.starts_with('/');
        if is_in_repository && RepoPath::new(program).is_none_or(|path| !self.is_there(&path)) {
            let message = format!("the setup program {program} is not in the repository");
            let remedy = "give its path from the top of the repository, and each argument as an \
                          item of its own";
            let warning = Diagnostic::warning(Code::MissingFile, message);
            self.variant.diagnostics.push(warning.at(&words[0].at).remedy(remedy));
        }
    }

    fn text(&mut self, template: &Template) -> String {
        let has_no_variant = self.variant.defining_file.is_none()
            && matches!(self.variant.source, VariantSource::Files(_));
        if has_no_variant && template.has(Placeholder::Variant) {
            let message = "no file fits `variants.files`, so `{variant}` stands for nothing";
            let remedy = "add such a file, or narrow the rule's `match`";
            self.refuse(message.into(), &template.at, remedy);
        }
        template.fill(self.names).unwrap_or_else(|| {
            let message = format!("`{}` names a part that the directory lacks", template.text);
            let remedy = "count the parts from 0, or narrow the rule's `match`";
            self.refuse(message, &template.at, remedy);
            template.text.clone()
        })
    }

    fn texts_by_name(&mut self, templates: &BTreeMap<String, Template>) -> Vec<(String, String)> {
        templates.iter().map(|(name, template)| (name.clone(), self.text(template))).collect()
    }

    fn pattern(&mut self, template: &Template) -> Filled {
        let is_glob = template.is_glob();
        let as_glob = template.fill_glob(self.names).filter(|_| is_glob);
        let text = as_glob.unwrap_or_else(|| self.text(template));
        Filled { text, is_glob, at: template.at.clone() }
    }

    fn file(&mut self, text: &str, at: &Location) -> Option<RepoPath> {
        let places = places_of(text, self.names.dir);
        let found = places.iter().position(|path| self.is_there(path));
        let looked_at = found.map_or(places.len(), |position| position + 1);
        self.variant.looked_for.extend_from_slice(&places[..looked_at]);
        let Some(path) = places.get(found.unwrap_or(0)) else {
            self.refuse(format!("{text} is outside the repository"), at, "give a path within it");
            return None;
        };
        self.listed_files.push((path.clone(), at.clone()));
        Some(path.clone())
    }

    fn is_there(&self, path: &RepoPath) -> bool {
        self.tree.is_file(path) || self.tree.is_in_submodule(path)
    }

    /// An earlier step of the job may write such a file, so this is no error.
    fn report_absent_files(&mut self) {
        if self.variant.diagnostics.iter().any(Diagnostic::is_error) {
            return;
        }
        let has_setup = !self.variant.setup.is_empty();
        let severity = if has_setup { Severity::Note } else { Severity::Warning };
        for (path, at) in &self.listed_files {
            let is_passed = self.variant.var_files.contains(path)
                || self.variant.backend_config.contains(&BackendSetting::File(path.clone()));
            if is_passed && !self.is_there(path) {
                let message = format!("{path} is to be passed, but it is not in the repository");
                let remedy = "correct the path, which is tried from the unit and then from the \
                              top; or write the file in `setup`";
                let finding = Diagnostic::new(severity, Code::MissingFile, message);
                self.variant.diagnostics.push(finding.at(at).remedy(remedy));
            }
        }
    }

    /// Only the first error is kept, since the later ones often follow from it.
    fn refuse(&mut self, message: String, at: &Location, remedy: &str) {
        if !self.variant.diagnostics.iter().any(Diagnostic::is_error) {
            let error = Diagnostic::error(Code::InvalidSetting, message);
            self.variant.diagnostics.push(error.at(at).remedy(remedy));
        }
    }
}

/// Lines and the order of patterns do not count. Nor do files that only convention gives.
fn digest(variant: &Variant, rules: &[&UnitRule]) -> u64 {
    let patterns = [&variant.needs, &variant.after, &variant.cut, &variant.watch].map(|patterns| {
        let mut texts: Vec<_> = patterns.iter().map(|pattern| &pattern.text).collect();
        texts.sort();
        texts
    });
    let names_backend = rules.iter().any(|rule| !rule.backend_config.is_empty());
    let vars: Vec<_> = variant.vars.iter().map(|(name, value)| (name, &value.text)).collect();
    FxBuildHasher.hash_one((
        patterns,
        variant.names_var_files.then_some(&variant.var_files),
        names_backend.then_some(&variant.backend_config),
        rules.iter().any(|rule| rule.workspace.is_some()).then_some(&variant.workspace),
        (vars, &variant.env, &variant.setup, &variant.job),
    ))
}
