//! Finds the JSON among the lines that a wrapper, or a warning of the engine's, adds around it.

use std::ops::Range;

use serde::de::IgnoredAny;

/// Where in `printed` the object is. One that is damaged reaches to the end, for its reader to explain.
pub fn json_range(printed: &[u8]) -> Option<Range<usize>> {
    let starts_object = |at: &usize| {
        printed[*at] == b'{'
            && (*at == 0 || printed[at - 1] == b'\n' || printed[..*at] == *b"\xEF\xBB\xBF")
    };
    let start = (0..printed.len()).find(starts_object);
    let start = start.or_else(|| printed.iter().position(|byte| *byte == b'{'))?;
    let mut values =
        serde_json::Deserializer::from_slice(&printed[start..]).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Some(start..start + values.byte_offset()),
        _ => Some(start..printed.len()),
    }
}

/// The object in `printed`.
pub fn json_in(mut printed: String) -> Option<String> {
    let range = json_range(printed.as_bytes())?;
    printed.truncate(range.end);
    printed.drain(..range.start);
    Some(printed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wrappers_lines_are_left_out() {
        let printed =
            "[command]terraform show -var=a={b}\n{\"a\": {}}\n::debug::stdout: {\"a\": {}}\n";
        assert_eq!(super::json_in(printed.into()).unwrap(), "{\"a\": {}}");
    }
}
