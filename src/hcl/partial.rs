//! Reasoning about texts in which each [`UNKNOWN_PART`] stands for any run of characters.

use crate::model::UNKNOWN_PART;

/// Past this length, a text that may straddle an unknown part is not searched for.
const MAX_NEEDLE_BYTES: usize = 64;

/// The known start.
pub fn head(text: &str) -> &str {
    text.split(UNKNOWN_PART).next().unwrap_or_default()
}

/// The known end.
pub fn tail(text: &str) -> &str {
    text.rsplit(UNKNOWN_PART).next().unwrap_or_default()
}

pub fn may_equal(a: &str, b: &str) -> bool {
    match (a.contains(UNKNOWN_PART), b.contains(UNKNOWN_PART)) {
        (false, false) => a == b,
        (true, false) => fits(a, b),
        (false, true) => fits(b, a),
        (true, true) => {
            (head(a).starts_with(head(b)) || head(b).starts_with(head(a)))
                && (tail(a).ends_with(tail(b)) || tail(b).ends_with(tail(a)))
        }
    }
}

/// Whether `text` is `pattern` with some text in place of each unknown part.
pub fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split(UNKNOWN_PART);
    let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let Some(inner) = rest.strip_suffix(last) else { return false };
    pieces.try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

/// Widens each unknown part over the neighbours that could spell `needle` with it.
pub fn blur(text: &str, needle: &str) -> String {
    if !text.contains(UNKNOWN_PART) {
        return text.into();
    }
    if needle.len() > MAX_NEEDLE_BYTES {
        return UNKNOWN_PART.into();
    }
    let last = text.matches(UNKNOWN_PART).count();
    let pieces = text.split(UNKNOWN_PART).enumerate().map(|(index, piece)| {
        let (follows, precedes) = (index > 0, index < last);
        if follows && precedes && needle.contains(piece) {
            return "";
        }
        let start = halves(needle).filter(|(_, end)| follows && piece.starts_with(end));
        let start = start.map(|(_, end)| end.len()).max().unwrap_or(0);
        let end = halves(needle).filter(|(start, _)| precedes && piece.ends_with(start));
        let end = piece.len() - end.map(|(start, _)| start.len()).max().unwrap_or(0);
        piece.get(start..end).unwrap_or_default()
    });
    pieces.collect::<Vec<_>>().join(UNKNOWN_PART.encode_utf8(&mut [0; 4]))
}

/// Whether two occurrences of `needle` can share characters, as those of `aba` can.
pub fn can_overlap(needle: &str) -> bool {
    needle.len() > MAX_NEEDLE_BYTES || halves(needle).any(|(_, end)| needle.starts_with(end))
}

/// Each way to cut `text` in two.
fn halves(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.char_indices().skip(1).map(|(index, _)| text.split_at(index))
}

pub fn trim_start(text: &str, is_cut: impl Fn(char) -> bool) -> String {
    let kept = text.trim_start_matches(|c| c == UNKNOWN_PART || is_cut(c));
    let lost_unknown = text[..text.len() - kept.len()].contains(UNKNOWN_PART);
    if lost_unknown { format!("{UNKNOWN_PART}{kept}") } else { kept.into() }
}

pub fn trim_end(text: &str, is_cut: impl Fn(char) -> bool) -> String {
    let kept = text.trim_end_matches(|c| c == UNKNOWN_PART || is_cut(c));
    let lost_unknown = text[kept.len()..].contains(UNKNOWN_PART);
    if lost_unknown { format!("{kept}{UNKNOWN_PART}") } else { kept.into() }
}
