//! The patterns of the settings that name attributes, such as `*.tags.DeployedAt`.

/// Attributes into which a provider copies another, with the attribute that each copies.
pub const COPIES: [(&str, &str); 3] =
    [("tags_all", "tags"), ("effective_labels", "labels"), ("terraform_labels", "labels")];

/// Whether a pattern names `path`, which is `address.attribute`. A pattern for `tags` also names
/// the provider's copy in `tags_all`.
pub fn any_names(patterns: &[String], path: &str) -> bool {
    let names = |path: &str| patterns.iter().any(|pattern| matches(pattern, "*", path));
    let names_original = |(copy, original): &(&str, &str)| {
        path.contains(copy) && names(&path.replace(&format!(".{copy}"), &format!(".{original}")))
    };
    !patterns.is_empty() && (names(path) || COPIES.iter().any(names_original))
}

/// Whether `text` is `pattern` with any text in place of each `wildcard`. Nothing else is special,
/// since addresses are full of the brackets that a glob would take for classes.
pub fn matches(pattern: &str, wildcard: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once(wildcard) else { return pattern == text };
    let (middle, last) = tail.rsplit_once(wildcard).unwrap_or(("", tail));
    let Some(mut rest) = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last)) else {
        return false;
    };
    for part in middle.split(wildcard) {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    true
}

#[cfg(test)]
mod tests {
    fn names(pattern: &str, path: &str) -> bool {
        super::any_names(&[pattern.to_owned()], path)
    }

    #[test]
    fn a_star_matches_any_text_and_brackets_are_literal() {
        assert!(names("*.tags.At", "module.a[\"x\"].b.c.tags.At"));
        assert!(names("a.b[0].*.t*e", "a.b[0].input.time"));
        assert!(!names("a.b[0].id", "a.b0.id"));
        assert!(!names("*.tags.At", "a.b.tags.Attic"));
        assert!(!names("ab*bc", "abc"));
    }

    #[test]
    fn a_pattern_for_tags_names_their_copy() {
        assert!(names("*.tags.At", "a.b.tags_all.At") && !names("*.tags.At", "a.b.tags_all.Env"));
    }
}
