//! The addresses of resources.

/// `module.a["x"].b.c[0]` gives `module.a.b.c`.
pub fn without_keys(address: &str) -> String {
    let mut bare = String::new();
    let (mut in_key, mut quoted, mut escaped) = (false, false, false);
    for c in address.chars() {
        match c {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' if in_key => quoted = !quoted,
            '[' if !quoted => in_key = true,
            ']' if !quoted => in_key = false,
            _ if !in_key => bare.push(c),
            _ => {}
        }
    }
    bare
}

/// `module.a["x"].data.aws_vpc.c` gives `aws_vpc`.
pub fn resource_type(address: &str) -> Option<String> {
    without_keys(address).rsplit('.').nth(1).map(str::to_owned)
}

/// Whether `address` has each of `keys`, in their order, as an index or in quotes.
pub fn has_keys(address: &str, keys: &[String]) -> bool {
    // A key with other characters may be escaped, and then says nothing.
    let is_plain =
        |key: &&String| key.chars().all(|c| c.is_ascii_graphic() && !"\"\\$%".contains(c));
    let rest = keys.iter().filter(is_plain).try_fold(address, |rest, key| {
        let forms = [format!("[{key}]"), format!("[\"{key}\"]")];
        forms.iter().filter_map(|form| Some(rest.split_once(form)?.1)).max_by_key(|it| it.len())
    });
    rest.is_some()
}
