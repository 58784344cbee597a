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
