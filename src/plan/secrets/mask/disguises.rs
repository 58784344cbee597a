//! Finds secrets that a text does not spell as they are.

use std::ops::Range;
use std::sync::LazyLock;

use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use base64::{Engine, alphabet};
use regex::Regex;

use super::{ANYWHERE_LENGTH, Masker};

/// Shorter base64 is found only if it is one secret's own encoding.
const ENCODED_LENGTH: usize = 12;

static BASE64_RUN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("[A-Za-z0-9+/]{{{},}}={{0,2}}", ENCODED_LENGTH - 2)).expect("it is valid")
});

const LENIENT: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

impl Masker {
    /// Where a secret lies that was broken at a space, as the engines wrap their messages.
    pub(super) fn wrapped_in(&self, text: &str) -> Vec<Range<usize>> {
        if !self.has_phrases || !text.contains('\n') {
            return Vec::new();
        }
        // For each line, where its words start in `joined`, and where they lie in `text`.
        let (mut joined, mut lines, mut at) = (String::new(), Vec::new(), 0);
        for line in text.split_inclusive('\n') {
            let rest = line.trim_start_matches([' ', '\t', '│']);
            let (start, words) = (at + line.len() - rest.len(), rest.trim_end());
            lines.push((joined.len(), start..start + words.len()));
            joined.extend([words, " "]);
            at += line.len();
        }
        let line_of = |offset: usize| &lines[lines.partition_point(|line| line.0 <= offset) - 1];
        let place = |(start, words): &(usize, Range<usize>), offset: usize| {
            words.end.min(words.start + offset - start)
        };
        let spans = self.secrets_in(&joined).into_iter().filter_map(|span| {
            let (first, last) = (line_of(span.start), line_of(span.end - 1));
            (first != last).then(|| place(first, span.start)..place(last, span.end))
        });
        spans.collect()
    }

    /// The runs of base64 that hold a secret among other bytes, as `Basic <user:password>` does.
    pub(super) fn encoded_in(&self, text: &str) -> Vec<Range<usize>> {
        if text.len() < ENCODED_LENGTH || self.is_idle() {
            return Vec::new();
        }
        let runs = BASE64_RUN.find_iter(text).filter(|run| {
            let digits = run.as_str().trim_end_matches('=');
            // A path may run into it, so it can start at any of four offsets.
            (0..4).any(|skipped| {
                let digits = &digits[skipped..];
                let whole = digits.len() - usize::from(digits.len() % 4 == 1);
                LENIENT.decode(&digits[..whole]).is_ok_and(|bytes| self.is_in_bytes(&bytes))
            })
        });
        runs.map(|run| run.range()).collect()
    }

    /// Any word decodes to some bytes, so only a long stretch of text among them counts.
    fn is_in_bytes(&self, bytes: &[u8]) -> bool {
        let texts = bytes.utf8_chunks().map(|chunk| chunk.valid());
        texts.filter(|text| text.len() > ANYWHERE_LENGTH).any(|text| {
            let is_whole = text.len() == bytes.len();
            if is_whole { self.is_in(&text.into()) } else { !self.secrets_in(text).is_empty() }
        })
    }
}
