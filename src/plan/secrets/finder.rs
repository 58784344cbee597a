//! Finds many secrets in one pass over a text.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::FxHashSet;

/// A shorter secret is hidden only where it is a whole value.
pub const WORD_LENGTH: usize = 4;
/// A shorter secret is hidden only where no letter or digit adjoins it.
pub const ANYWHERE_LENGTH: usize = 6;
/// The automaton holds only this much of each secret, so that large ones cost little memory.
const NEEDLE_LENGTH: usize = 12;

#[derive(Clone)]
pub struct Finder {
    /// `None` when there are too many to build it, in which case everything counts as secret.
    needles: Option<AhoCorasick>,
    /// For each needle, the secrets that begin with it, sorted.
    secrets: Vec<Vec<String>>,
}

impl Finder {
    pub fn new(texts: &FxHashSet<String>) -> Self {
        fn needle(text: &str) -> &[u8] {
            &text.as_bytes()[..text.len().min(NEEDLE_LENGTH)]
        }
        let mut texts: Vec<_> = texts.iter().filter(|text| text.len() >= WORD_LENGTH).collect();
        texts.sort();
        let secrets: Vec<Vec<String>> = texts
            .chunk_by(|a, b| needle(a) == needle(b))
            .map(|group| group.iter().map(|text| (*text).clone()).collect())
            .collect();
        let needles = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(secrets.iter().map(|group| needle(&group[0])));
        Self { needles: needles.ok(), secrets }
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let Some(needles) = &self.needles else { return std::iter::once(0..text.len()).collect() };
        let found = needles.find_overlapping_iter(text).filter_map(|found| {
            let (head, rest) = text.split_at_checked(found.start())?;
            let secret = longest_prefix(&self.secrets[found.pattern()], rest)?;
            let adjoined = head.ends_with(char::is_alphanumeric)
                || rest[secret.len()..].starts_with(char::is_alphanumeric);
            (secret.len() >= ANYWHERE_LENGTH || !adjoined)
                .then(|| found.start()..found.start() + secret.len())
        });
        found.collect()
    }
}

/// The longest of the sorted `candidates` with which `text` begins.
fn longest_prefix<'a>(candidates: &'a [String], text: &str) -> Option<&'a str> {
    let mut text = text.as_bytes();
    loop {
        let nearest = candidates.partition_point(|candidate| candidate.as_bytes() <= text);
        let candidate = &candidates[nearest.checked_sub(1)?];
        let shared = candidate.bytes().zip(text).take_while(|(a, b)| a == *b).count();
        if shared == candidate.len() {
            return Some(candidate);
        }
        text = &text[..shared];
    }
}

/// Sorts spans, and joins those that touch.
pub fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}
