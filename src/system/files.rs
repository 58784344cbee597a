use std::fs::Permissions;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::tree::decode_text;

const MAX_TEMPLATE_BYTES: u64 = 1 << 20;

/// Writes so that another process sees all of `contents` or none. Without `permissions`, only the
/// owner can read the file.
pub fn write_whole(
    path: &Path,
    contents: &[u8],
    permissions: Option<Permissions>,
) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        std::fs::create_dir_all(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(contents)?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        Ok(file.into_temp_path().persist(path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The permissions with these Unix bits, on a system that has such bits.
#[cfg(unix)]
pub fn mode(bits: u32) -> Option<Permissions> {
    Some(std::os::unix::fs::PermissionsExt::from_mode(bits))
}

#[cfg(not(unix))]
pub fn mode(_bits: u32) -> Option<Permissions> {
    None
}

/// The name and text of each Markdown file in `dir`. A template is published, so a link may not
/// lead out of `within` or into its `.git`.
pub fn read_templates(dir: &Path, within: Option<&Path>) -> anyhow::Result<Vec<(String, String)>> {
    let mut templates = Vec::new();
    for entry in fs_err::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.ends_with(".md") {
            continue;
        }
        let path = fs_err::canonicalize(entry.path())?;
        let is_inside = |root| path.strip_prefix(root).is_ok_and(|path| !path.starts_with(".git"));
        ensure!(within.is_none_or(is_inside), "{name} leads outside the repository");
        let metadata = fs_err::metadata(&path)?;
        ensure!(metadata.is_file(), "{name} is not a regular file");
        ensure!(metadata.len() <= MAX_TEMPLATE_BYTES, "{name} is larger than 1 MiB");
        templates.push((name, decode_text(&fs_err::read(path)?).replace("\r\n", "\n")));
    }
    Ok(templates)
}
