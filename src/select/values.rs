//! Proves that a changed input makes no difference to a unit.

use std::collections::BTreeMap;

use super::selection::{Proof, Selection};
use super::touched::Matcher;
use crate::discover::{ChangedFiles, Comparison, Difference, Program, Side, is_code};
use crate::hcl;
use crate::model::{Input, InputRole, Reason, RepoPath, Target, Unit, UnitId};

/// The changed inputs of a unit that both sides have.
pub struct Touch<'a> {
    old: &'a Unit,
    new: &'a Unit,
    files: Vec<(&'a Input, &'a RepoPath)>,
}

impl<'a> Touch<'a> {
    pub fn of(id: &UnitId, sides: &'a Comparison, matcher: &Matcher<'a>) -> Option<Self> {
        let old = sides.base.discovery.unit(id.as_str())?;
        let new = sides.head.discovery.unit(id.as_str())?;
        Some(Self { old, new, files: matcher.changed_inputs(old, new) })
    }

    pub fn changed_files(&self) -> (&'a UnitId, ChangedFiles<'a>) {
        let mut files = ChangedFiles::default();
        for &(input, path) in &self.files {
            let is_loaded =
                matches!(input.target, Target::Owned(_)) || input.role == InputRole::Symlink;
            if !is_loaded || !is_code(path.file_name()) {
                files.read.push(path);
            }
            if !is_loaded && !matches!(input.target, Target::File(_)) {
                files.packed.push(path);
            }
            if input.role == InputRole::VarFile {
                files.var_files.push(path);
            }
        }
        (&self.new.id, files)
    }

    /// The files that are more than tests.
    fn to_trace(&self) -> impl Iterator<Item = &(&'a Input, &'a RepoPath)> {
        self.files.iter().filter(|(input, path)| !is_test(input, path))
    }

    /// What stands against a proof before anything is traced.
    fn obstacle(&self, base: Side, head: Side) -> Option<String> {
        let upstreams = |unit: &'a Unit| unit.edges.iter().map(|edge| (&edge.upstream, edge.kind));
        if !upstreams(self.old).eq(upstreams(self.new)) {
            return Some("its edges change".into());
        }
        if let Some((_, path)) = self.to_trace().find(|(input, _)| input.role == InputRole::Own) {
            return Some(format!("{path} is its own file"));
        }
        let does_not_parse = |path: &RepoPath| {
            let text =
                head.tree.read_text(path).ok().filter(|_| path.as_str().ends_with("test.hcl"));
            text.is_some_and(|text| hcl::parse(&text).error.is_some())
        };
        // `init` reads the test files too.
        if let Some((_, path)) = self.files.iter().find(|(_, path)| does_not_parse(path)) {
            return Some(format!("{path} does not parse"));
        }
        let is_followed = |(input, path): &&(&Input, &RepoPath)| match input.target {
            Target::File(_) => {
                input.role.is_evaluated() && base.tree.is_file(path) && head.tree.is_file(path)
            }
            Target::Owned(_) | Target::Below(_) if is_code(path.file_name()) => {
                matches!(input.role, InputRole::Module | InputRole::Symlink)
            }
            // Another input says how the file is read.
            Target::Owned(_) => {
                self.files.iter().any(|(other, it)| it == path && other.role.is_evaluated())
            }
            _ => false,
        };
        let (input, path) = self.to_trace().find(|it| !is_followed(it))?;
        Some(format!("{path} is {}, and counts as a whole", input.role.describe()))
    }

    fn prove(&self, difference: Option<&Difference>) -> Result<Proof, String> {
        let mut files: Vec<_> = self.files.iter().map(|(_, path)| (*path).clone()).collect();
        files.sort();
        files.dedup();
        let are_tests = self.to_trace().next().is_none();
        // A program may as well be kept in a folder of tests, or read one of its files.
        let is_in_folder =
            |(input, path): &&(&Input, &RepoPath)| is_test(input, path) && !has_test_suffix(path);
        let in_folder = self.files.iter().find(is_in_folder);
        let Some(difference) = difference else {
            let proof = Proof { files, are_tests, ..Proof::default() };
            return if are_tests && in_folder.is_none() {
                Ok(proof)
            } else {
                Err("not all that it runs with can be followed".into())
            };
        };
        if let Some(effect) = difference.effects.first() {
            return Err(format!("the change reaches {effect}"));
        }
        if difference.program == Some(Program::Generated) {
            return Err("some of the code that it generates is not known".into());
        }
        let is_traced_code = |(input, path): &(&Input, &RepoPath)| {
            !matches!(input.target, Target::File(_)) && difference.code.contains(*path)
        };
        for file @ (input, path) in
            self.to_trace().chain(in_folder.filter(|_| difference.program.is_some()))
        {
            let is_loaded = is_code(path.file_name()) && !matches!(input.target, Target::File(_));
            if is_loaded && !is_traced_code(file) {
                return Err(format!("{path} could not be followed"));
            }
            if !is_loaded && difference.program.is_some() {
                return Err(format!("a program that it runs may read {path}"));
            }
        }
        if difference.program == Some(Program::Hook) {
            return Err("a hook that it runs may read what changed".into());
        }
        if difference.may_fail {
            return Err("a changed expression may fail, though nothing uses its value".into());
        }
        let (compared, unused) = (difference.compared, difference.values.clone());
        Ok(Proof { files, are_tests, compared, unused })
    }
}

/// A file that only `test` reads: by its suffix, or in a module's folder of tests.
fn is_test(input: &Input, path: &RepoPath) -> bool {
    let Target::Owned(dir) = &input.target else { return false };
    let folder = path.below(dir).and_then(|rest| rest.split_once('/'));
    // A unit's own `test` folder may as well hold the settings of that environment.
    has_test_suffix(path)
        || folder.is_some_and(|(folder, _)| {
            folder == "tests" || (folder == "test" && input.role == InputRole::Module)
        })
}

fn has_test_suffix(path: &RepoPath) -> bool {
    let name = path.file_name().trim_end_matches(".json").trim_end_matches(".hcl");
    [".tftest", ".tofutest", ".tfmock", "_test.go"].iter().any(|it| name.ends_with(it))
}

/// For each unit that files alone select: the proof that it may be left out, or why there is none.
pub fn judge(
    comparison: &Comparison,
    matcher: &Matcher,
    selection: &Selection,
) -> BTreeMap<UnitId, Result<Proof, String>> {
    let is_by_file = |reason: &Reason| matches!(reason, Reason::File { role, .. } if !matches!(role, InputRole::Version | InputRole::Stack));
    let by_files = selection.units.iter().filter(|(_, reasons)| reasons.iter().all(is_by_file));
    let (mut verdicts, mut open) = (BTreeMap::new(), Vec::new());
    for touch in by_files.filter_map(|(id, _)| Touch::of(id, comparison, matcher)) {
        match touch.obstacle(comparison.base, comparison.head) {
            Some(obstacle) => drop(verdicts.insert(touch.new.id.clone(), Err(obstacle))),
            None => open.push(touch),
        }
    }
    // In batches, since a difference can be large and a change can touch every unit.
    for batch in open.chunks(256) {
        let files: Vec<_> = batch.iter().map(Touch::changed_files).collect();
        for (touch, difference) in batch.iter().zip(comparison.of(&files)) {
            verdicts.insert(touch.new.id.clone(), touch.prove(difference.as_ref()));
        }
    }
    verdicts
}
