//! Small spellings that many modules share.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What a URL must escape: all but letters, digits and `-._~`.
pub const URL_RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Makes `text` one segment of a path, or one value of a query.
pub fn url_encoded(text: &str) -> String {
    utf8_percent_encode(text, URL_RESERVED).to_string()
}

/// `1 unit`, or `2 units`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A commit's id as people write it.
pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// `text` with nothing that could steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{FFFD}")
}
