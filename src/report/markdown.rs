//! Keeps users' text from being read as Markdown, HTML, a mention, a workflow command or one of
//! our markers.

use std::borrow::Cow;

const CODE_CHARS: usize = 300;
const TEXT_CHARS: usize = 1000;

pub fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Spells out the characters that are invisible or that reorder text, but for line ends and tabs.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !matches!(c, '\n' | '\t')) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    // The report is printed too, and a runner obeys `##[` anywhere in a line.
    shown.replace("<!-- tfripple", "<!--\u{200b} tfripple").replace("##[", "##\u{200b}[")
}

/// One more backtick than the longest run in `text`, and at least `least`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

pub fn code(text: &str) -> String {
    let text = visible(&clip(text, CODE_CHARS)).replace('\n', "\\n");
    // GitHub does not read a span with a longer delimiter as one.
    let text = text.replace(&"`".repeat(16), &format!("{}\u{200b}", "`".repeat(16)));
    let ticks = backticks(&text, 1);
    let padded = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if padded { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A sentence on one line. What it has between backticks stays code.
pub fn text(text: &str) -> String {
    let mut chars: Vec<_> =
        clip(text, TEXT_CHARS).chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    chars.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    let text = String::from_iter(chars);
    let parts: Vec<_> = text.split('`').collect();
    let is_paired = parts.len() % 2 == 1 && !text.contains("``");
    if !is_paired {
        return escaped(&text);
    }
    let spelt = parts.iter().enumerate();
    spelt.map(|(index, part)| if index % 2 == 0 { escaped(part) } else { code(part) }).collect()
}

fn escaped(text: &str) -> String {
    let chars: Vec<_> = visible(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let follows_word = index > 0 && chars[index - 1].is_alphanumeric();
        let precedes_word = chars.get(index + 1).is_some_and(|next| next.is_alphanumeric());
        match c {
            '_' if follows_word && precedes_word => escaped.push(c),
            // GitHub finds mentions and references after it has undone escapes.
            '@' => escaped.push_str("@\u{200b}"),
            '#' => escaped.push_str("\\#\u{200b}"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '|' => escaped.push_str("&#124;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' => escaped.extend(['\\', c]),
            '-' | '+' | '=' if index == 0 => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// For a line of HTML, such as a `<summary>`, where Markdown is not read.
pub fn html_code(text: &str) -> String {
    let text = visible(&clip(text, CODE_CHARS)).replace('\n', "\\n");
    format!("<code>{}</code>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

/// A block of code. Each line begins with `prefix`, as it must within a quote or a list.
pub fn fence(text: &str, language: &str, prefix: &str) -> String {
    let text = visible(text.trim_end_matches('\n'));
    // Nor does GitHub tell fences apart beyond 255 backticks.
    let text = text.replace(&"`".repeat(16), &format!("{}\u{200b}", "`".repeat(16)));
    let ticks = backticks(&text, 3);
    let lines: String = text
        .split('\n')
        .map(|line| {
            let guard = if line.trim_start().starts_with("::") { "\u{200b}" } else { "" };
            format!("{prefix}{guard}{line}\n")
        })
        .collect();
    format!("{prefix}{ticks}{language}\n{lines}{prefix}{ticks}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_outlasts_its_own_backticks() {
        assert_eq!(code("a`b"), "``a`b``");
        assert_eq!(code("`a\nb"), "`` `a\\nb ``");
        assert_eq!(fence("```\nx", "diff", "> "), "> ````diff\n> ```\n> x\n> ````");
    }

    #[test]
    fn text_makes_no_markup_and_no_mention() {
        assert_eq!(text("<b>*a*</b> | [x](y)"), "&lt;b&gt;\\*a\\*&lt;/b&gt; &#124; \\[x\\](y)");
        assert_eq!(text("ask @team\nabout my_file"), "ask @\u{200b}team about my_file");
        assert_eq!(text("set `a_b = <c>`"), "set `a_b = <c>`");
        assert_eq!(text("a ` <i>"), "a \\` &lt;i&gt;");
    }

    #[test]
    fn hidden_characters_are_spelt_out() {
        assert_eq!(code("a\r\u{202e}\u{1b}"), "`a\\r\\u{202e}\\u{1b}`");
    }
}
