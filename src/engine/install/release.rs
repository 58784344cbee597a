//! Where each program is published, and its verified download.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::io::{Cursor, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::engine::hex_digest;
use crate::system::{files, http, variable};

pub struct Publisher<'a> {
    pub program: &'a str,
    /// On GitHub. Its tags name the versions.
    repository: &'static str,
}

impl<'a> Publisher<'a> {
    pub fn of(program: &'a str) -> Self {
        let repository = match program {
            "terraform" => "hashicorp/terraform",
            "tofu" => "opentofu/opentofu",
            _ => "gruntwork-io/terragrunt",
        };
        Self { program, repository }
    }

    pub fn file_name(&self) -> String {
        format!("{}{EXE_SUFFIX}", self.program)
    }

    /// Git has no rate limit, which the API would have here without a token.
    pub fn versions(&self) -> Result<Vec<String>> {
        let mut git = Command::new("git");
        git.args([
            "ls-remote",
            "--tags",
            "--refs",
            "--",
            &url(&format!("github.com/{}", self.repository)),
        ]);
        let listed = output(git.current_dir(std::env::temp_dir()).env("GIT_TERMINAL_PROMPT", "0"))?;
        let listed = String::from_utf8_lossy(&listed);
        Ok(listed
            .lines()
            .filter_map(|line| Some(line.split_once("refs/tags/v")?.1.to_owned()))
            .collect())
    }

    /// Writes the program to `path`, whole or not at all.
    pub fn download(&self, version: &str, path: &Path) -> Result<()> {
        let Self { program, repository } = self;
        let os = if OS == "macos" { "darwin" } else { OS };
        let arch = match ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let release = url(&match *program {
            "terraform" => format!("releases.hashicorp.com/terraform/{version}"),
            _ => format!("github.com/{repository}/releases/download/v{version}"),
        });
        let (asset, sums) = match *program {
            "terragrunt" => (format!("terragrunt_{os}_{arch}{EXE_SUFFIX}"), "SHA256SUMS".into()),
            _ => (
                format!("{program}_{version}_{os}_{arch}.zip"),
                format!("{program}_{version}_SHA256SUMS"),
            ),
        };
        let listed = http::download(&format!("{release}/{sums}"))?;
        let bytes = http::download(&format!("{release}/{asset}"))?;
        let digest = hex_digest(&bytes);
        let vouches = |line: &str| {
            line.split([' ', '*']).filter(|word| !word.is_empty()).eq([&digest, &asset])
        };
        ensure!(
            String::from_utf8_lossy(&listed).lines().any(vouches),
            "{release}/{asset} does not have the SHA-256 that {sums} gives it"
        );

        if !asset.ends_with(".zip") {
            return files::write_whole(path, &bytes, files::mode(0o755));
        }
        let mut program = Vec::new();
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        archive.by_name(&self.file_name())?.read_to_end(&mut program)?;
        files::write_whole(path, &program, files::mode(0o755))
    }
}

/// A mirror holds each host's files in a directory named after the host.
fn url(host_and_path: &str) -> String {
    match variable("TFRIPPLE_INSTALL_MIRROR") {
        Some(mirror) => format!("{}/{host_and_path}", mirror.trim_end_matches('/')),
        None => format!("https://{host_and_path}"),
    }
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {name}"))?;
    ensure!(
        output.status.success(),
        "{name} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
