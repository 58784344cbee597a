//! `basename` and `dirname`. An unknown part may hold `/`, and is taken not to climb with `..`.

use super::arguments::{Answer, Args, Stop, survivors};
use crate::hcl::{Value, partial};
use crate::model::UNKNOWN_PART;

pub fn basename(args: &Args) -> Answer {
    let path = args.text(0)?;
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    Ok(match name {
        "" => Value::text(if path.is_empty() { "." } else { "/" }),
        _ if name.contains(UNKNOWN_PART) => {
            Value::text(format!("{UNKNOWN_PART}{}", partial::tail(name)))
        }
        _ => Value::text(name),
    })
}

pub fn dirname(args: &Args) -> Answer {
    let path = args.text(0)?;
    let (dir, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let plain = clean(dir, args)?;
    if !name.contains(UNKNOWN_PART) {
        return Ok(plain);
    }
    let deeper = format!("{dir}{}{UNKNOWN_PART}", partial::head(name).trim_end_matches('.'));
    Ok(Value::one_of([plain, clean(&deeper, args)?]))
}

fn clean(path: &str, args: &Args) -> Answer {
    args.budget.spend(path.matches('/').count())?;
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(last)) if last.contains(UNKNOWN_PART) => return Err(Stop::Doubt),
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            ("..", None) if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    // A wholly unknown part may be `.`, which leaves with its slash.
    let parts = parts.into_iter().map(Value::text).map(|part| {
        let stays = part != Value::Unknown;
        (part, stays)
    });
    survivors(&parts.collect::<Vec<_>>(), args.budget, |kept| {
        let path = kept.iter().filter_map(Value::to_text).collect::<Vec<_>>().join("/");
        Ok(Value::text(if path.is_empty() && root.is_empty() {
            ".".into()
        } else {
            root.to_owned() + &path
        }))
    })
}
