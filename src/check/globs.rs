//! Globs of tfripple.yaml that match nothing, which is how a slip or a rename shows.

use crate::config::{Globs, Template, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::Side;
use crate::model::{RepoPath, Unit};

/// How many units' forms of one pattern are compiled together.
const BATCH: usize = 256;

/// What a glob should match, and the test of whether it does.
type Goal<'a> = (&'a str, &'a dyn Fn(&Globs) -> bool);

pub fn unmatched(side: Side) -> Vec<Diagnostic> {
    let Side { tree, config, discovery } = side;
    let has_unit = |glob: &Globs| discovery.units.iter().any(|unit| glob.matches_unit(unit));
    let has_code = |glob: &Globs| {
        let is_code = |path: &RepoPath| {
            [".tf", ".tofu", ".hcl"].iter().any(|end| path.file_name().contains(end))
        };
        let mut dirs = tree.directories();
        dirs.any(|(dir, listing)| listing.files.iter().any(is_code) && glob.matches(dir.as_str()))
    };
    let has_path = |glob: &Globs| {
        tree.directories().any(|(dir, listing)| {
            listing.files.iter().chain([dir]).any(|path| glob.matches(path.as_str()))
        })
    };
    let has_either = |glob: &Globs| has_unit(glob) || has_path(glob);
    let unit: Goal = ("unit", &has_unit);
    let left_out: Goal = ("directory with code", &has_code);

    let mut found = Vec::new();
    let mut require = |patterns: Vec<&Written>, from: &[&Unit], (what, test): Goal| {
        let idle = patterns.into_iter().filter(|pattern| !serves(pattern, from, test));
        found.extend(idle.map(|pattern| finding(pattern, what)));
    };
    require(of_directories(&config.ignore), &[], left_out);
    for stage in &config.stages {
        require(stage.matches.patterns.iter().collect(), &[], unit);
    }
    for globs in config.silence.iter().flat_map(|entry| &entry.matches) {
        require(globs.patterns.iter().collect(), &[], ("path or unit", &has_either));
    }
    for rule in &config.units {
        if rule.exclude {
            require(of_directories(&rule.matches), &[], left_out);
            continue;
        }
        require(rule.matches.patterns.iter().collect(), &[], unit);
        let units: Vec<_> =
            discovery.units.iter().filter(|one| rule.matches.matches_unit(one)).collect();
        if !units.is_empty() {
            // A plain name that is no unit is a dangling dependency.
            let upstreams = rule.needs.iter().chain(&rule.after).filter(|name| name.is_glob());
            let names: Vec<_> = upstreams.chain(&rule.cut).map(Template::as_glob).collect();
            require(names.iter().collect(), &units, unit);
            let watched: Vec<_> = rule.watch.iter().map(Template::as_glob).collect();
            require(watched.iter().collect(), &units, ("file", &has_path));
        }
    }
    found
}

/// The patterns that name plain directories. The variants of an excluded unit are not known.
fn of_directories(globs: &Globs) -> Vec<&Written> {
    let is_seen = |text: &str| !text.contains(':') && !text.contains(".terragrunt-");
    globs.patterns.iter().filter(|pattern| is_seen(&pattern.text)).collect()
}

/// Whether `pattern` passes `test`, from the root or, where it starts with a dot, from one of `units`.
fn serves(pattern: &Written, units: &[&Unit], test: &dyn Fn(&Globs) -> bool) -> bool {
    let text = pattern.text.trim_start_matches('!').to_owned();
    let from_unit = |unit: &&Unit| RepoPath::new(&globset::escape(unit.dir.as_str()))?.join(&text);
    let texts: Vec<_> = match text.split('/').next() {
        Some("." | "..") if !units.is_empty() => {
            units.iter().filter_map(from_unit).map(|path| format!("./{path}")).collect()
        }
        _ => vec![text.clone()],
    };
    texts
        .chunks(BATCH)
        .any(|texts| Globs::parse(texts, &pattern.at).is_ok_and(|globs| test(&globs)))
}

fn finding(pattern: &Written, what: &str) -> Diagnostic {
    Diagnostic::warning(Code::UnmatchedGlob, format!("`{}` matches no {what}", pattern.text))
        .at(&pattern.at)
        .remedy("correct or delete it; `*` stays within one directory, and `/**` takes all below")
}
