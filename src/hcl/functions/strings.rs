use super::arguments::{Answer, Args, INVALID, Stop, is_opaque, is_settled, text_of, truth};
use super::patterns;
use crate::hcl::{Budget, Value, partial};
use crate::model::UNKNOWN_PART;

/// The most forms of a joined text that are kept apart.
const MAX_FORMS: usize = 16;

/// The characters that the engine counts, which are grapheme clusters. They are known only in
/// scripts where nothing combines.
pub fn clusters<'a>(text: &'a str, budget: &Budget) -> Answer<Vec<&'a str>> {
    budget.spend(text.len())?;
    let stands_alone =
        |c| matches!(c, '\0'..'\u{300}' | '\u{370}'..'\u{483}' | '\u{4E00}'..='\u{9FFF}');
    let (mut clusters, mut rest) = (Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        if !stands_alone(c) {
            return Err(Stop::Doubt);
        }
        let cluster;
        (cluster, rest) = rest.split_at(if rest.starts_with("\r\n") { 2 } else { c.len_utf8() });
        clusters.push(cluster);
    }
    Ok(clusters)
}

pub fn lower(args: &Args) -> Answer {
    let lower = |c: char| c.to_lowercase().next().unwrap_or(c);
    Ok(Value::text(args.text(0)?.chars().map(lower).collect::<String>()))
}

pub fn upper(args: &Args) -> Answer {
    Ok(Value::text(args.text(0)?.chars().map(capital).collect::<String>()))
}

/// Go maps one character to one, so `ß` stays.
fn capital(c: char) -> char {
    Some(c.to_uppercase()).filter(|upper| upper.len() == 1).and_then(|mut c| c.next()).unwrap_or(c)
}

pub fn title(args: &Args) -> Answer {
    let text = args.text(0)?;
    let before = std::iter::once(' ').chain(text.chars());
    let titled = before.zip(text.chars()).map(|(before, c)| match before {
        UNKNOWN_PART if capital(c) != c => UNKNOWN_PART,
        '_' => c,
        _ if before.is_whitespace() || before.is_ascii() && !before.is_alphanumeric() => capital(c),
        _ => c,
    });
    Ok(Value::text(titled.collect::<String>()))
}

pub fn strrev(args: &Args) -> Answer {
    Ok(Value::text(clusters(&args.known(0)?, args.budget)?.into_iter().rev().collect::<String>()))
}

pub fn chomp(args: &Args) -> Answer {
    Ok(Value::text(partial::trim_end(&args.text(0)?, |c| c == '\n' || c == '\r')))
}

pub fn trimspace(args: &Args) -> Answer {
    Ok(trim_both(&args.text(0)?, char::is_whitespace))
}

pub fn trim(args: &Args) -> Answer {
    let cut: std::collections::HashSet<_> = args.known(1)?.chars().collect();
    Ok(trim_both(&args.text(0)?, |c| cut.contains(&c)))
}

fn trim_both(text: &str, is_cut: impl Fn(char) -> bool) -> Value {
    Value::text(partial::trim_end(&partial::trim_start(text, &is_cut), &is_cut))
}

pub fn trimprefix(args: &Args) -> Answer {
    let (text, prefix) = (args.text(0)?, args.known(1)?);
    Ok(match starts_with(&text, &prefix) {
        Some(true) => Value::text(&text[prefix.len()..]),
        Some(false) => Value::text(text),
        None => {
            // The unknown part may be empty, and the whole prefix follow it.
            let rest = &text[partial::head(&text).len()..];
            Value::text(partial::blur(rest, &format!("{UNKNOWN_PART}{prefix}")))
        }
    })
}

pub fn trimsuffix(args: &Args) -> Answer {
    let (text, suffix) = (args.text(0)?, args.known(1)?);
    let without = |end: &str| &text[..text.len() - end.len()];
    Ok(match ends_with(&text, &suffix) {
        Some(true) => Value::text(without(&suffix)),
        Some(false) => Value::text(&text),
        None => {
            let rest = without(partial::tail(&text));
            Value::text(partial::blur(rest, &format!("{suffix}{UNKNOWN_PART}")))
        }
    })
}

pub fn startswith(args: &Args) -> Answer {
    Ok(truth(starts_with(&args.text(0)?, &args.text(1)?)))
}

pub fn endswith(args: &Args) -> Answer {
    Ok(truth(ends_with(&args.text(0)?, &args.text(1)?)))
}

pub fn strcontains(args: &Args) -> Answer {
    let (text, part) = (args.text(0)?, args.text(1)?);
    let surely = !part.contains(UNKNOWN_PART) && text.contains(&*part);
    Ok(truth(verdict(surely, &text, &format!("{UNKNOWN_PART}{part}{UNKNOWN_PART}"))))
}

fn starts_with(text: &str, prefix: &str) -> Option<bool> {
    verdict(partial::head(text).starts_with(prefix), text, &format!("{prefix}{UNKNOWN_PART}"))
}

fn ends_with(text: &str, suffix: &str) -> Option<bool> {
    verdict(partial::tail(text).ends_with(suffix), text, &format!("{UNKNOWN_PART}{suffix}"))
}

/// Whether `text` has the form `shape`.
fn verdict(surely: bool, text: &str, shape: &str) -> Option<bool> {
    (surely || !partial::may_equal(text, shape)).then_some(surely)
}

pub fn substr(args: &Args) -> Answer {
    let (text, offset, length) = (args.text(0)?, args.whole(1)?, args.whole(2)?);
    let known = if offset < 0 { partial::tail(&text) } else { partial::head(&text) };
    let clusters = clusters(known, args.budget)?;
    let count = clusters.len() as i64;
    let start = if offset < 0 { offset + count } else { offset };
    // The engine takes a length of 0 after a negative offset to mean the rest.
    let to_end = length < 0 || length == 0 && offset < 0;
    let stays_inside = if offset < 0 { start >= 0 } else { !to_end && start + length <= count };
    if known.len() < text.len() && !stays_inside {
        return Err(Stop::Doubt);
    }
    let rest = clusters.into_iter().skip(start.max(0) as usize);
    Ok(Value::text(
        rest.take(if to_end { usize::MAX } else { length as usize }).collect::<String>(),
    ))
}

pub fn indent(args: &Args) -> Answer {
    let (width, text) = (args.size(0)?, args.text(1)?);
    args.budget.spend_on_text(width.saturating_mul(text.matches('\n').count() + 1))?;
    Ok(Value::text(text.replace('\n', &format!("\n{}", " ".repeat(width)))))
}

pub fn split(args: &Args) -> Answer {
    let (separator, text) = (args.known(0)?, args.known(1)?);
    args.budget.spend(text.matches(&*separator).count())?;
    let pieces = text.split(&*separator).filter(|piece| !piece.is_empty() || !separator.is_empty());
    Ok(Value::list(pieces.map(Value::text)))
}

pub fn replace(args: &Args) -> Answer {
    let (text, search, new) = (args.text(0)?, args.known(1)?, args.text(2)?);
    if let Some(pattern) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        return patterns::replace(&args.known(0)?, pattern, &new, args.budget);
    }
    let mut text = &*text;
    // An occurrence inside an unknown part could then decide which later ones count.
    if partial::can_overlap(&search)
        && let Some((known, rest)) = text.split_once(UNKNOWN_PART)
        && rest.contains(&*search)
    {
        text = &text[..known.len() + UNKNOWN_PART.len_utf8()];
    }
    let count = text.matches(&*search).count();
    args.budget.spend(count.saturating_mul(1 + new.len() / 16))?;
    args.budget.spend(text.matches(UNKNOWN_PART).count().saturating_mul(search.len()))?;
    if search.is_empty() && text.contains(UNKNOWN_PART) {
        return Err(Stop::Doubt);
    }
    let pieces: Vec<_> = text.split(&*search).map(|piece| partial::blur(piece, &search)).collect();
    Ok(Value::text(pieces.join(&new)))
}

pub fn join(args: &Args) -> Answer {
    let separator = args.text(0)?;
    let mut items = Vec::new();
    for (index, list) in args.values.iter().enumerate().skip(1) {
        if is_opaque(list) || !is_settled(list, args.budget)? {
            // It may be empty, so not even the next separator is certain.
            let known = join_items(&items, &separator, args.budget)?;
            return Ok(Value::one_of(
                known.into_iter().map(|form| Value::text(format!("{form}{UNKNOWN_PART}"))),
            ));
        }
        items.extend(args.members(index)?);
    }
    Ok(Value::one_of(join_items(&items, &separator, args.budget)?.into_iter().map(Value::text)))
}

/// Each text that the elements could give.
fn join_items(items: &[&Value], separator: &str, budget: &Budget) -> Answer<Vec<String>> {
    let mut forms = vec![String::new()];
    for (index, item) in items.iter().enumerate() {
        let mut options: Vec<_> = item.possible_texts().collect();
        if options.is_empty() {
            return Err(INVALID);
        }
        if forms.len() * options.len() > MAX_FORMS {
            options = vec![text_of(item, budget)?];
        }
        let separator = if index == 0 { "" } else { separator };
        let added: usize = options.iter().map(|option| option.len() + separator.len()).sum();
        budget.spend_on_text(added.saturating_mul(forms.len()))?;
        if let [only] = &options[..] {
            forms.iter_mut().for_each(|form| form.extend([separator, only]));
        } else {
            budget.spend_on_text(forms.iter().map(|form| form.len() * options.len()).sum())?;
            let longer = |form| options.iter().map(move |end| format!("{form}{separator}{end}"));
            forms = forms.iter().flat_map(longer).collect();
        }
    }
    Ok(forms)
}

pub(super) fn constraint_check(args: &Args) -> Answer {
    Ok(truth(crate::model::version::satisfies(&args.known(0)?, &args.known(1)?)))
}
