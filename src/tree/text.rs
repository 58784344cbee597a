/// Decodes a text file as editors save it: UTF-8, or UTF-16 behind a byte order mark.
///
/// The mark is dropped. Line ends stay as they are, and bytes that are not text become U+FFFD.
pub fn decode_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
