use std::collections::BTreeMap;

/// A top-level block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WrittenBlock {
    /// Its type and labels, such as `data`, `tfe_outputs`, `vpc`.
    pub header: Vec<String>,
    /// Each argument as an expression in the native syntax.
    pub arguments: BTreeMap<String, String>,
}

/// A string literal that holds exactly `text`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_control() => quoted += &format!("\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
