//! Which environment a unit is in, by the words of its id.

use rustc_hash::FxHashMap;

use crate::model::Unit;

pub const PRODUCTION: &str = "prod";
const NOT_PRODUCTION: &str = "nonprod";

/// Each environment's spellings. The first is its name.
const SPELLINGS: [&[&str]; 13] = [
    &[PRODUCTION, "production", "prd"],
    &["preprod", "preproduction"],
    &[NOT_PRODUCTION, "nonproduction"],
    &["staging", "stage", "stg"],
    &["uat"],
    &["acc", "acceptance"],
    &["int", "sit"],
    &["qa"],
    &["test", "testing", "tst"],
    &["dev", "development", "develop"],
    &["sandbox", "sbox", "sbx"],
    &["demo"],
    &["perf"],
];

/// The environments whose words seldom mean anything else, as `test` and `demo` may.
const UNMISTAKABLE: [&str; 5] = [PRODUCTION, "preprod", "staging", "uat", "dev"];

/// The lower-case words of `text`. `pre-prod` is one word.
pub fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('_', "-");
    let text = text.replace("pre-prod", "preprod").replace("non-prod", "nonprod");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

/// The environment that a word such as `prd` or `dev2` names.
pub fn environment_in(word: &str) -> Option<&'static str> {
    let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
    SPELLINGS.iter().find(|spellings| spellings.contains(&word)).map(|spellings| spellings[0])
}

/// The variant says most, then the workspace, the directory from its end, and the stage.
pub fn environment_of(unit: &Unit, stage: Option<&str>) -> Option<&'static str> {
    // As a directory, `live` often holds every environment.
    if unit.variant.as_deref() == Some("live") {
        return Some(PRODUCTION);
    }
    let texts =
        [unit.variant.as_deref(), unit.workspace.as_deref(), Some(unit.dir.as_str()), stage];
    texts.into_iter().flatten().find_map(environment_in_path)
}

/// A whole segment outranks a word of one, so `prod/demo-app` is in `prod`. Of whole segments the
/// last counts, and of words the first: `dev-eu/prod-replica` is in `dev`.
fn environment_in_path(path: &str) -> Option<&'static str> {
    let segments: Vec<_> = path.split('/').map(words).collect();
    let whole = segments.iter().rev().filter(|words| words.len() == 1);
    let best = |segments: Vec<&Vec<String>>| {
        let named =
            segments.into_iter().flat_map(|it| it.iter().rev()).filter_map(|it| environment_in(it));
        named.min_by_key(|name| !UNMISTAKABLE.contains(name))
    };
    best(whole.collect()).or_else(|| best(segments.iter().collect()))
}

/// Each id with a gap for its environment, such as `envs/*/app`, and the environments that fill it.
pub struct Counterparts(FxHashMap<String, Vec<&'static str>>);

impl Counterparts {
    pub fn of<'a>(units: impl Iterator<Item = &'a Unit>) -> Self {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for (segment, pattern) in units.flat_map(gaps) {
            if let Some(environment) = environment_in_path(segment) {
                all.entry(pattern).or_default().push(environment);
            }
        }
        Self(all)
    }

    /// Whether `unit` stands beside production's, as `blue/app` does beside `prod/app`.
    pub fn is_beside_production(&self, unit: &Unit) -> bool {
        gaps(unit).any(|(_, it)| self.0.get(&it).is_some_and(|all| all.contains(&PRODUCTION)))
    }

    /// Whether `unit` is `live/app` beside `dev/app`, or the like.
    pub fn is_live(&self, unit: &Unit) -> bool {
        gaps(unit).any(|(segment, pattern)| segment == "live" && self.0.contains_key(&pattern))
    }
}

/// Each directory and variant in the unit's id, with the id that has a gap in its place.
fn gaps(unit: &Unit) -> impl Iterator<Item = (&str, String)> {
    let parts: Vec<_> = unit.dir.parts().chain(unit.variant.as_deref()).collect();
    // `apps/web` is no counterpart of `apps/prod-db`, and `global` is none of `prod`.
    let count = parts.len() - usize::from(unit.variant.is_none()).min(parts.len());
    (0..count)
        .map(move |at| (parts[at], [&parts[..at], &["*"], &parts[at + 1..]].concat().join("/")))
}

/// `nonprod` holds every environment but one.
pub fn are_apart(one: &str, other: &str) -> bool {
    let pair = [one, other];
    one != other && (pair.contains(&PRODUCTION) || !pair.contains(&NOT_PRODUCTION))
}
