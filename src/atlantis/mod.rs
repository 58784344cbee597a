//! Puts the inferred order and inputs into atlantis.yaml.

mod generate;
mod rewrite;
mod watch;

use std::collections::HashMap;

use crate::config::Config;
use crate::config::document::Read;
use crate::diagnostic::{Diagnostic, some_of};
use crate::discover::atlantis::{self, Project};
use crate::discover::{Discovery, Side};
use crate::model::{RepoPath, Unit, UnitId};
use crate::schedule::{self, Purpose};
use crate::select;
use watch::Watcher;

/// How often the waves are worked out again for projects that stand for several units.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The order of the existing groups holds too.
    pub keep_groups: bool,
    /// A unit with no project gets one.
    pub add_missing: bool,
    /// A project also watches the inputs of the units that it needs.
    pub watch_upstreams: bool,
}

pub struct Completed {
    pub text: String,
    /// Cycles and the like. After an error, the groups mean nothing.
    pub diagnostics: Vec<Diagnostic>,
    /// Says which units have no project.
    pub left_out: Option<String>,
}

/// Completes `existing`, or else makes a file.
pub fn complete(side: Side, existing: Option<&str>, options: Options) -> Read<Completed> {
    let Side { tree, config, discovery } = side;
    let read = |text: &str| atlantis::read(tree, &config.root, text).map(|file| file.projects);
    let index = Index::of(discovery);
    let watcher = Watcher::new(side, options.watch_upstreams);

    let mut text = existing.unwrap_or(generate::EMPTY_FILE).to_owned();
    let listed = read(&text)?;
    let mut remedy = "run with --add-missing to add them";
    if options.add_missing || listed.is_empty() {
        text = generate::add_projects(side, &text, &index.unlisted(&listed), &watcher)?;
        remedy = "a stack's units, units with `env` or `setup`, and paths with `..`, wildcards or \
                  shell syntax cannot be listed";
    }
    let projects = read(&text)?;
    let (groups, diagnostics) = groups(&index, &projects, config, options.keep_groups);
    let wanted = |project: &Project| {
        let units = index.units_of(project);
        let group = units.iter().map(|unit| groups[&unit.id]).max()?;
        Some(rewrite::Wanted { group, additions: watcher.missing(project, &units) })
    };
    let text = rewrite::apply(side, text, &wanted)?;
    let unlisted = index.unlisted(&projects);
    let left_out = (!unlisted.is_empty()).then(|| {
        let names = some_of(unlisted.iter().map(|unit| &unit.id));
        format!("no project stands for {names}; {remedy}")
    });
    Ok(Completed { text, diagnostics, left_out })
}

/// The wave of each unit, where the units of one project go together.
fn groups(
    index: &Index,
    projects: &[Project],
    config: &Config,
    keep: bool,
) -> (HashMap<UnitId, i64>, Vec<Diagnostic>) {
    let with_group = |group: &dyn Fn(&Unit) -> Option<i64>| {
        let units = index.all.iter().map(|unit| Unit { order_group: group(unit), ..unit.clone() });
        let discovery = Discovery { units: units.collect(), ..Discovery::default() };
        let schedule =
            schedule::schedule(&discovery, config, &select::select_all(&discovery), Purpose::Apply);
        let numbered = schedule.waves.into_iter().zip(0..);
        let waves = numbered.flat_map(|(ids, wave)| ids.into_iter().map(move |id| (id, wave)));
        (waves.collect::<HashMap<_, _>>(), schedule.diagnostics)
    };
    let (mut waves, diagnostics) = with_group(&|unit| unit.order_group.filter(|_| keep));
    for _ in 0..MAX_ROUNDS {
        let mut together = HashMap::new();
        for units in projects.iter().map(|project| index.units_of(project)) {
            let last = units.iter().map(|unit| waves[&unit.id]).max();
            together.extend(units.iter().filter_map(|unit| Some((&unit.id, last?))));
        }
        if together.iter().all(|(id, wave)| waves[*id] == *wave) {
            break;
        }
        waves = with_group(&|unit| together.get(&unit.id).copied()).0;
    }
    (waves, diagnostics)
}

struct Index<'a> {
    all: &'a [Unit],
    by_dir: HashMap<&'a RepoPath, Vec<&'a Unit>>,
}

impl<'a> Index<'a> {
    fn of(discovery: &'a Discovery) -> Self {
        let mut by_dir = HashMap::<_, Vec<_>>::new();
        discovery.units.iter().for_each(|unit| by_dir.entry(&unit.dir).or_default().push(unit));
        Self { all: &discovery.units, by_dir }
    }

    /// The units of its directory, narrowed to its workspace and backend where some unit has those.
    fn units_of(&self, project: &Project) -> Vec<&'a Unit> {
        let mut units = self.by_dir.get(&project.dir).cloned().unwrap_or_default();
        let tests: [&dyn Fn(&&Unit) -> bool; 3] = [
            &|unit| unit.workspace == project.workspace,
            &|unit| unit.backend_config.starts_with(&project.backend_config),
            &|unit| unit.backend_config == project.backend_config,
        ];
        for test in tests {
            if units.iter().any(test) {
                units.retain(test);
            }
        }
        units
    }

    fn unlisted(&self, projects: &[Project]) -> Vec<&'a Unit> {
        let listed = projects.iter().flat_map(|project| self.units_of(project));
        let listed: std::collections::HashSet<_> = listed.map(|unit| &unit.id).collect();
        self.all.iter().filter(|unit| !listed.contains(&unit.id)).collect()
    }
}
