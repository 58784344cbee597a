//! Reads what a program printed to a file, in bounded memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::app::ports::LOG_CUT;

/// How much is kept of each end of a long log.
const END_BYTES: u64 = 8 << 20;

/// How much a [`Follower`] reads at once. A longer line is passed over.
const CHUNK_BYTES: u64 = 1 << 20;

/// The text from the byte `start` on; nothing if it cannot be read. A long one loses whole lines
/// from its middle, since half of a secret could not be masked.
pub fn read(path: &Path, start: u64) -> String {
    read_ends(path, start, END_BYTES).unwrap_or_default()
}

fn read_ends(path: &Path, start: u64, end_bytes: u64) -> io::Result<String> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    if length.saturating_sub(start) <= 2 * end_bytes {
        return Ok(String::from_utf8_lossy(&part(&mut file, start, 2 * end_bytes)?).into_owned());
    }
    let head = part(&mut file, start, end_bytes)?;
    let tail = part(&mut file, length - end_bytes, end_bytes)?;
    let first_whole = tail.iter().position(|byte| *byte == b'\n').map_or(tail.len(), |end| end + 1);
    let [head, tail] = [whole_lines(&head), &tail[first_whole..]].map(String::from_utf8_lossy);
    Ok(format!("{head}{LOG_CUT}\n{tail}"))
}

fn part(file: &mut File, start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)]
}

/// Reads a file's lines while a program adds to it.
pub struct Follower {
    file: File,
    position: u64,
    is_in_long_line: bool,
}

impl Follower {
    pub fn new(path: &Path, position: u64) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, position, is_in_long_line: false })
    }

    /// Some of the whole lines that are new; `None` when there is none.
    pub fn next_lines(&mut self) -> Option<String> {
        let chunk = part(&mut self.file, self.position, CHUNK_BYTES).ok()?;
        let lines = whole_lines(&chunk);
        if lines.is_empty() && chunk.len() as u64 == CHUNK_BYTES {
            self.position += CHUNK_BYTES;
            self.is_in_long_line = true;
            return Some(String::new());
        }
        let first_end = lines.iter().position(|byte| *byte == b'\n')?;
        self.position += lines.len() as u64;
        let start = if std::mem::take(&mut self.is_in_long_line) { first_end + 1 } else { 0 };
        Some(String::from_utf8_lossy(&lines[start..]).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_long_log_keeps_whole_lines_at_both_ends() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(b"old\none\nsecret\nmiddle\nsecret\nlast\n").unwrap();
        assert_eq!(read_ends(file.path(), 4, 8).unwrap(), format!("one\n{LOG_CUT}\nlast\n"));
        assert_eq!(read_ends(file.path(), 22, 8).unwrap(), "secret\nlast\n");
    }

    #[test]
    fn a_follower_gives_no_part_of_a_line() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut follower = Follower::new(file.path(), 0).unwrap();
        let mut add = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            std::iter::from_fn(|| follower.next_lines()).collect::<String>()
        };
        assert_eq!(add("one\ntw"), "one\n");
        assert_eq!(add("o\n"), "two\n");
        assert_eq!(add(&format!("{}\nthree\n", "x".repeat(3 << 19))), "three\n");
    }
}
