use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::preview::ROOT;

/// Makes texts the same wherever the checkout is, so that one job's plan compares with another's.
pub struct Paths {
    root: String,
    scratch: String,
}

/// Terragrunt names its cache by hashes of absolute paths.
static CACHE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.terragrunt-cache/[[:word:]-]{27}/[[:word:]-]{27}").expect("it is valid")
});

impl Paths {
    /// `scratch` is what a scratch copy puts before absolute paths.
    pub fn new(root: &Path, scratch: &Path) -> Self {
        Self { root: root.display().to_string(), scratch: scratch.display().to_string() }
    }

    pub fn normalise(&self, text: String) -> String {
        let text = replace_path(text, &self.scratch, "");
        let text = replace_path(text, &self.root, ROOT);
        match CACHE.replace_all(&text, ".terragrunt-cache/*/*") {
            Cow::Owned(replaced) => replaced,
            Cow::Borrowed(_) => text,
        }
    }
}

/// Replaces `path` where it is not part of a longer name.
fn replace_path(text: String, path: &str, by: &str) -> String {
    if path.len() < 2 || !text.contains(path) {
        return text;
    }
    let is_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let (mut replaced, mut copied) = (String::with_capacity(text.len()), 0);
    for (start, _) in text.match_indices(path) {
        let (before, end) = (&text[..start], start + path.len());
        let follows_name = before.ends_with(is_name) && !before.ends_with("\\n");
        if !follows_name && !text[end..].starts_with(is_name) {
            replaced.extend([&text[copied..start], by]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_checkout_itself_is_renamed() {
        let paths = Paths::new(Path::new("/app"), Path::new("/tmp/x/view"));
        let text = "/app/a /tmp/x/view/app/b \"/app\" /apple /usr/app/c https://host/app";
        assert_eq!(
            paths.normalise(text.into()),
            "<root>/a <root>/b \"<root>\" /apple /usr/app/c https://host/app"
        );
    }
}
