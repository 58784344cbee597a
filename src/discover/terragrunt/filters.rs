//! `.terragrunt-filters` and the older `.terragrunt-excludes`, which say what `run --all` leaves out.

use globset::{GlobBuilder, GlobMatcher};

use crate::model::{RepoPath, Unit, tidy_path};

pub const FILTER_FILES: [&str; 2] = [".terragrunt-filters", ".terragrunt-excludes"];

/// The queries of the files in one directory.
pub struct Filters {
    dir: RepoPath,
    queries: Vec<Query>,
}

/// One line: terms that must all hold.
struct Query {
    file: &'static str,
    line: u32,
    /// Each term, and whether a `!` negates it.
    terms: Vec<(Term, bool)>,
}

enum Term {
    Path(GlobMatcher),
    Name(GlobMatcher),
    IsUnit,
    IsStack,
    /// Such as a graph, a git range or `reading=`.
    Undecidable,
}

/// Whether a unit passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passes {
    No,
    /// Only Terragrunt can decide the query on this line of this file.
    Unknown(&'static str, u32),
    Yes,
}

impl Filters {
    pub fn parse(dir: &RepoPath, filters: &str, excludes: &str) -> Self {
        let queries = lines(filters).map(|(line, text)| Query {
            file: FILTER_FILES[0],
            line,
            terms: text.split('|').map(|term| parse_term(term.trim())).collect(),
        });
        let excluded = lines(excludes).map(|(line, path)| Query {
            file: FILTER_FILES[1],
            line,
            terms: vec![(path_term(path), true)],
        });
        Self { dir: dir.clone(), queries: queries.chain(excluded).collect() }
    }

    /// A unit must match one of the queries that choose, if there is any, and all that only negate.
    pub fn passes(&self, unit: &Unit) -> Passes {
        let only_negates = |query: &&Query| query.terms.iter().all(|(_, is_negated)| *is_negated);
        let (negating, choosing): (Vec<_>, Vec<_>) = self.queries.iter().partition(only_negates);
        let chosen = choosing.iter().map(|query| self.matches(query, unit)).max();
        let kept = negating.iter().map(|query| self.matches(query, unit));
        kept.chain(chosen).min().unwrap_or(Passes::Yes)
    }

    fn matches(&self, query: &Query, unit: &Unit) -> Passes {
        let unknown = Passes::Unknown(query.file, query.line);
        // Such a query decides which stacks are generated at all.
        if unit.stack.is_some() && query.terms.iter().any(|(term, _)| matches!(term, Term::IsStack))
        {
            return unknown;
        }
        let verdicts = query.terms.iter().map(|(term, is_negated)| {
            let holds = match term {
                Term::Path(glob) => glob.is_match(unit.dir.below(&self.dir).unwrap_or_default()),
                Term::Name(glob) => glob.is_match(unit.dir.file_name()),
                Term::IsUnit => true,
                Term::IsStack => false,
                Term::Undecidable => return unknown,
            };
            if holds == *is_negated { Passes::No } else { Passes::Yes }
        });
        verdicts.min().unwrap_or(unknown)
    }
}

fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let numbered = (1..).zip(text.lines().map(str::trim));
    numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn parse_term(written: &str) -> (Term, bool) {
    let text = written.trim_start_matches('!');
    let is_negated = (written.len() - text.len()) % 2 == 1;
    let text = text.trim();
    let braced = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let term = match (braced, text.split_once('=')) {
        _ if text.is_empty() || text.contains("...") || text.starts_with(['[', '^']) => {
            Term::Undecidable
        }
        (Some(path), _) => path_term(path),
        (_, Some(("name", name))) => glob(name).map_or(Term::Undecidable, Term::Name),
        (_, Some(("type", "unit"))) => Term::IsUnit,
        (_, Some(("type", "stack"))) => Term::IsStack,
        (_, Some(_)) => Term::Undecidable,
        _ if text == "." || text.contains('/') => path_term(text),
        _ => glob(text).map_or(Term::Undecidable, Term::Name),
    };
    (term, is_negated)
}

fn path_term(text: &str) -> Term {
    if text.starts_with('/') || text.split('/').any(|part| part == "..") {
        return Term::Undecidable;
    }
    glob(&tidy_path(text)).map_or(Term::Undecidable, Term::Path)
}

/// `None` where Terragrunt's globs and ours may differ: at a `**` that is not the whole last part.
fn glob(text: &str) -> Option<GlobMatcher> {
    let before_last = if text == "**" { "" } else { text.strip_suffix("/**").unwrap_or(text) };
    if before_last.contains("**") || text.len() > 1024 {
        return None;
    }
    Some(GlobBuilder::new(text).literal_separator(true).build().ok()?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_left_out_only_where_that_is_certain() {
        let unit = Unit::new(RepoPath::new("live/prod/app").unwrap(), None);
        for (filters, excludes, expected) in [
            ("# none\n", "", Passes::Yes),
            ("!./prod/app\r\n", "", Passes::No),
            ("!./prod", "", Passes::Yes),
            ("!{./prod/**}", "", Passes::No),
            ("!name=a*", "", Passes::No),
            ("./dev/**", "", Passes::No),
            ("./dev/**\napp", "", Passes::Yes),
            ("./prod/** | !type=unit", "", Passes::No),
            ("./prod/**\n!app", "", Passes::No),
            ("\n!reading=a.hcl", "", Passes::Unknown(FILTER_FILES[0], 2)),
            ("", "../x", Passes::Unknown(FILTER_FILES[1], 1)),
            ("!./prod/**\n...db", "", Passes::No),
            ("", "prod/app/", Passes::No),
        ] {
            let filters_in_live =
                Filters::parse(&RepoPath::new("live").unwrap(), filters, excludes);
            assert_eq!(filters_in_live.passes(&unit), expected, "{filters}{excludes}");
        }
    }
}
