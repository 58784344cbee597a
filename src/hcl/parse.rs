use super::lower::Lowering;
use super::repair::repairs;
use super::source::{Lines, Source};
use super::syntax::{Body, Expr};

/// A text this long may hold an object that is slow to parse unless it is split beforehand.
const LONG_TEXT_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
    /// It may be valid, but is past one of our limits.
    pub is_limit: bool,
}

impl SyntaxError {
    pub fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), is_limit: false }
    }
}

/// A parsed file. With an error, the body has just the top-level blocks that parse by themselves.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub body: Body,
    pub error: Option<SyntaxError>,
}

pub fn parse(text: &str) -> Document {
    match parse_from(text, 1) {
        Ok(body) => Document { body, error: None },
        Err(error) => Document { body: salvage(text), error: Some(error) },
    }
}

/// Parses the text of a template file.
pub fn parse_template(text: &str) -> Option<Expr> {
    parse_template_on(text, &Lines::of(text, 1))
}

pub(super) fn parse_template_on(text: &str, lines: &Lines) -> Option<Expr> {
    Some(Lowering { lines }.string(&hcl_edit::parser::parse_template(text).ok()?))
}

fn parse_from(text: &str, first_line: u32) -> Result<Body, SyntaxError> {
    let mut source = Source::new(text, first_line);
    if text.len() < LONG_TEXT_BYTES
        && let Ok(body) = parse_source(&source)
    {
        return Ok(body);
    }
    source.apply(&repairs(text));
    parse_source(&source)
}

fn parse_source(source: &Source) -> Result<Body, SyntaxError> {
    match hcl_edit::parser::parse_body(&source.text) {
        Ok(body) => Ok(Lowering { lines: &source.lines }.body(&body)),
        Err(error) => Err(SyntaxError {
            line: source.lines.line_at(error.location().offset()),
            message: error.message().replace('\n', " "),
            is_limit: error.message().contains("at most"),
        }),
    }
}

/// Cuts the text where a line starts with a letter, as top-level blocks and attributes do.
fn salvage(text: &str) -> Body {
    let mut body = Body::default();
    let mut keep = |piece: &str, line: u32| {
        if let Ok(parsed) = parse_from(piece, line) {
            body.attributes.extend(parsed.attributes);
            body.blocks.extend(parsed.blocks);
        }
    };
    let (mut start, mut start_line, mut at) = (0, 1, 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if line.starts_with(|c: char| c.is_ascii_lowercase()) && line.contains(['{', '=']) {
            keep(&text[start..at], start_line);
            (start, start_line) = (at, number);
        }
        at += line.len();
    }
    keep(&text[start..], start_line);
    body
}
