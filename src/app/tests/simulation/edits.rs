//! Random changes of a repository. Unit `uN` reads only lower numbers, so no edge closes a cycle.

use super::Dice;
use crate::app::tests::cloud::Code;
use crate::app::tests::repo::Files;
use crate::app::tests::team::{edit, remove};

pub const MAX_UNITS: usize = 4;

/// Puts the lowest numbers in no stage, the next in dev, and the rest in prod.
pub fn config(dice: &mut Dice, has_guard: bool) -> String {
    let unreviewed = if has_guard { "hold" } else { "allow" };
    let dev = dice.below(MAX_UNITS);
    let prod = dev + dice.below(MAX_UNITS - dev + 1);
    let globs = |range: std::ops::Range<usize>| {
        range
            .map(|number| format!("u{number}*"))
            .chain(["none".to_owned()])
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (dev, prod) = (globs(dev..prod), globs(prod..MAX_UNITS));
    format!(
        "removed: destroy\napply: {{before_merge: true, unreviewed: {unreviewed}}}\nstages:\n- {{name: dev, match: [{dev}]}}\n- {{name: prod, match: [{prod}], apply: explicit}}\n"
    )
}

/// Makes one change, in which `token` is the new value or name.
pub fn change(files: &mut Files, dice: &mut Dice, token: &str) {
    let units = Code::all_in(files);
    let number = dice.below(MAX_UNITS);
    let name = format!("u{number}");
    let lower: Vec<_> = units.range(..name.clone()).map(|(_, code)| code.key.clone()).collect();
    let reads = dice.pick(&lower).filter(|_| !dice.one_in(3));
    let Some((dir, code)) = units.iter().find(|(dir, _)| dir.starts_with(&name)) else {
        return Code { value: token.to_owned(), ..Code::new(&name, reads.as_deref()) }
            .write(&name, files);
    };
    match dice.below(12) {
        0..=3 => edit(files, dir, |code| code.value = token.to_owned()),
        4..=6 => edit(files, dir, |code| code.hidden = token.to_owned()),
        7 => edit(files, dir, |code| code.reads = reads),
        8 => {
            remove(files, dir);
            code.write(&format!("{name}-{token}"), files);
        }
        9 => {
            let has_guard = files["tfripple.yaml"].contains("unreviewed: hold");
            files.insert("tfripple.yaml".to_owned(), config(dice, has_guard));
        }
        _ => {
            remove(files, dir);
            for (other, its) in &units {
                if its.reads.as_ref() == Some(&code.key) {
                    edit(files, other, |code| code.reads = None);
                } else if code.reads.as_ref() == Some(&its.key) && dice.one_in(2) {
                    edit(files, other, |code| code.has_output = false);
                }
            }
        }
    }
}

/// Whether the files could be applied: every unit is whole, and reads an output that exists.
pub fn is_sound(files: &Files) -> bool {
    let units = Code::all_in(files);
    let writers = |key: &String| units.values().filter(|code| code.key == *key).collect::<Vec<_>>();
    files.len() == units.len() * 3 + 1
        && units.values().all(|code| {
            let is_readable = |key| writers(key).iter().any(|code| code.has_output);
            writers(&code.key).len() == 1 && code.reads.as_ref().is_none_or(is_readable)
        })
}
