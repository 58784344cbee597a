//! Which environment a unit is in, by the words of its id.

use crate::model::Unit;

pub const PRODUCTION: &str = "prod";
const NOT_PRODUCTION: &str = "nonprod";

/// Each environment's spellings. The first is its name.
const SPELLINGS: [&[&str]; 11] = [
    &[PRODUCTION, "production", "prd"],
    &["preprod", "preproduction"],
    &[NOT_PRODUCTION, "nonproduction"],
    &["staging", "stage", "stg"],
    &["uat"],
    &["qa"],
    &["test", "testing", "tst"],
    &["dev", "development", "develop"],
    &["sandbox", "sbox", "sbx"],
    &["demo"],
    &["perf"],
];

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
    // As a directory, `live` holds every environment.
    if unit.variant.as_deref() == Some("live") {
        return Some(PRODUCTION);
    }
    let texts =
        [unit.variant.as_deref(), unit.workspace.as_deref(), Some(unit.dir.as_str()), stage];
    // `prod/demo-app` is in `prod`, so a whole segment outranks a word of one.
    let named = |text: &str| {
        let segments = text.split('/').map(words).filter(|words| words.len() == 1).flatten();
        let all: Vec<_> = words(text).into_iter().chain(segments).collect();
        all.iter().rev().find_map(|word| environment_in(word))
    };
    texts.into_iter().flatten().find_map(named)
}

/// `nonprod` holds every environment but one.
pub fn are_apart(one: &str, other: &str) -> bool {
    let pair = [one, other];
    one != other && (pair.contains(&PRODUCTION) || !pair.contains(&NOT_PRODUCTION))
}
