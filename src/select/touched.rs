//! The reasons that a change gives a unit directly.

use rustc_hash::FxHashSet;

use crate::config;
use crate::discover::{
    Changes, Discovery, FILTER_FILES, LOCK_FILE, SettingsDigest, atlantis, is_markdown,
};
use crate::model::{BackendSetting, Input, InputRole, Reason, RepoPath, Target, Unit, VersionPin};

pub struct Matcher<'a> {
    changes: &'a Changes<'a>,
    /// The var and backend files that belong to one variant of a directory, with that directory.
    variant_files: FxHashSet<(&'a RepoPath, &'a RepoPath)>,
    claimed: FxHashSet<&'a RepoPath>,
}

impl<'a> Matcher<'a> {
    pub fn new(changes: &'a Changes<'a>, discoveries: &[&'a Discovery]) -> Self {
        let mut variant_files = FxHashSet::default();
        for unit in discoveries.iter().flat_map(|discovery| &discovery.units) {
            let backend_files = unit.backend_config.iter().filter_map(BackendSetting::as_file);
            let files = unit.var_files.iter().chain(backend_files).chain(&unit.variant_file);
            variant_files.extend(files.map(|path| (&unit.dir, path)));
        }
        Self { changes, variant_files, claimed: FxHashSet::default() }
    }

    /// `earlier` is the same unit at the base. `root` holds atlantis.yaml.
    pub fn reasons(
        &mut self,
        (unit, settings): (&Unit, &SettingsDigest),
        earlier: Option<(&Unit, &SettingsDigest)>,
        root: &RepoPath,
    ) -> Vec<Reason> {
        let Some((old_unit, old)) = earlier else {
            // A module or template that merely loses its last user is nothing new to apply.
            let files =
                [RepoPath::root().child(config::FILE_NAME), root.child(atlantis::FILE_NAME)];
            let mut filters =
                unit.dir.ancestors().flat_map(|dir| FILTER_FILES.map(|it| dir.child(it)));
            let is_new = !self.by_files(unit.inputs.iter(), unit).is_empty()
                || files.iter().any(|path| self.changes.contains(path))
                || filters.any(|path| self.changes.contains(&path));
            return if is_new { vec![Reason::Added] } else { Vec::new() };
        };
        let stack_differs = settings.stack.is_none() || settings.stack != old.stack;
        let counts = |input: &&Input| {
            input.role != InputRole::Version && (input.role != InputRole::Stack || stack_differs)
        };
        // A deleted var file, backend file or link is an input only at the base.
        let deleted = old_unit.inputs.iter().filter(|input| {
            matches!(input.role, InputRole::VarFile | InputRole::BackendConfig | InputRole::Symlink)
        });
        let mut reasons = self.by_files(unit.inputs.iter().filter(counts).chain(deleted), unit);
        if let Some(path) =
            self.changed_pin(&old.pins, &settings.pins, old_unit.engine != unit.engine)
        {
            reasons.push(Reason::File { path, role: InputRole::Version, at: None, others: 0 });
        }
        if old.config != settings.config {
            reasons.push(Reason::Settings { path: RepoPath::root().child(config::FILE_NAME) });
        }
        if old.atlantis != settings.atlantis {
            reasons.push(Reason::Settings { path: root.child(atlantis::FILE_NAME) });
        }
        reasons
    }

    pub fn by_files<'i>(
        &mut self,
        inputs: impl Iterator<Item = &'i Input>,
        unit: &Unit,
    ) -> Vec<Reason> {
        let mut seen = FxHashSet::default();
        let mut matched: Vec<_> = inputs
            .map(|input| (input, self.changes.matching(input)))
            .filter(|(_, paths)| !paths.is_empty())
            .collect();
        // A file is explained by its most telling role.
        matched.sort_by_key(|(input, _)| input.role);
        let reasons = matched.into_iter().filter_map(|(input, mut paths)| {
            let is_owned = matches!(input.target, Target::Owned(_));
            paths.retain(|path| (!is_owned || self.may_own(unit, path)) && seen.insert(*path));
            self.claimed.extend(&paths);
            Some(Reason::File {
                path: (*paths.first()?).clone(),
                role: input.role,
                at: input.at.clone(),
                others: paths.len() - 1,
            })
        });
        reasons.collect()
    }

    /// Each input of the unit, on either side, with each changed file that counts for it.
    pub fn changed_inputs(&self, old: &'a Unit, new: &'a Unit) -> Vec<(&'a Input, &'a RepoPath)> {
        let mut found = Vec::new();
        let inputs = new.inputs.iter().chain(old.inputs.iter());
        for input in inputs.filter(|input| input.role != InputRole::Version) {
            let is_owned = matches!(input.target, Target::Owned(_));
            // A variant's var file in the unit's directory is its own, and its siblings' are not.
            let counts = |path: &&RepoPath| {
                !is_owned || self.may_own(new, path) || new.var_files.contains(path)
            };
            found.extend(
                self.changes.matching(input).into_iter().filter(counts).map(|it| (input, it)),
            );
        }
        found
    }

    /// Lock files, settings and a variant's var files count only through an input that names them.
    fn may_own(&self, unit: &Unit, path: &RepoPath) -> bool {
        let is_special =
            [LOCK_FILE, config::FILE_NAME, atlantis::FILE_NAME].contains(&path.file_name());
        !is_special && !is_markdown(path) && !self.variant_files.contains(&(&unit.dir, path))
    }

    /// The file that changes which versions a unit is pinned to.
    fn changed_pin(
        &self,
        old: &[VersionPin],
        new: &[VersionPin],
        is_other_engine: bool,
    ) -> Option<RepoPath> {
        let are_same = old.iter().map(|pin| &pin.version).eq(new.iter().map(|pin| &pin.version));
        if are_same && !is_other_engine {
            return None;
        }
        let mut paths = new.iter().chain(old).map(|pin| &pin.at.path);
        let changed = paths.clone().find(|path| self.changes.contains(path));
        changed.or(paths.next().filter(|_| !is_other_engine)).cloned()
    }

    /// Whether a changed file, other than documentation, is no unit's known input.
    pub fn has_unclaimed(&self, changed: &[RepoPath]) -> bool {
        changed.iter().any(|path| !self.claimed.contains(path) && !is_markdown(path))
    }
}
