use anyhow::bail;

use super::world;
use crate::app::detect::{self, Snapshot};
use crate::atlantis::{self, Options};
use crate::ci;
use crate::diagnostic::{Diagnostic, Severity};
use crate::discover::atlantis::{FILE_NAME, load};
use crate::fault::fault;
use crate::system::files;
use crate::tree::decode_text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Edit atlantis.yaml, or create it, and print nothing
    #[arg(long, conflicts_with = "check")]
    write: bool,

    /// Fail with a diff if atlantis.yaml is out of date
    #[arg(long)]
    check: bool,

    /// Keep the order of the existing groups too
    #[arg(long)]
    keep_groups: bool,

    /// Add a project for each unit that has none
    #[arg(long)]
    add_missing: bool,

    /// Have each project also watch the inputs of the units that it needs
    #[arg(long)]
    watch_upstreams: bool,
}

pub fn run(args: Args) -> anyhow::Result<bool> {
    let (repo, ci) = (world::open_repo()?, ci::current());
    let head = Snapshot::read(&repo, None)?;
    let (tree, root) = (&head.tree, &head.config.root);
    let exists = load(tree, root).map_err(|fault| *fault)?.is_some();
    let path = root.child(FILE_NAME);
    let bytes = if exists { tree.read(&path)? } else { Vec::new() };
    let old = decode_text(&bytes).into_owned();

    let Args { keep_groups, add_missing, watch_upstreams, .. } = args;
    let options = Options { keep_groups, add_missing, watch_upstreams };
    let new = atlantis::complete(head.side(), exists.then_some(&old), options);
    detect::ensure_readable(tree)?;
    let new = new.map_err(|fault| *fault)?;

    // A unit that cannot be read may lack edges, which is worth knowing and stops nothing.
    let doubts = head.discovery.diagnostics.iter().filter(|doubt| doubt.is_error());
    let doubts = doubts.map(|doubt| Diagnostic { severity: Severity::Warning, ..doubt.clone() });
    ci.diagnostics(&head.worth_showing(doubts.chain(new.diagnostics.clone()).collect()));
    if new.diagnostics.iter().any(Diagnostic::is_error) {
        bail!("the units have no order until the errors above are mended");
    }
    new.left_out.iter().for_each(|left_out| ci.message(&format!("note: {left_out}")));

    if !args.write && !args.check {
        ci.data(&new.text)?;
    } else if new.text == old {
        ci.message(&format!("{path} is up to date"));
    } else if args.check {
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(5))
            .diff_lines(&old, &new.text);
        ci.print(
            &diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string(),
        )?;
        let remedy = "run this command with --write in place of --check";
        return Err(fault(format!("{path} is out of date"), remedy));
    } else {
        let real = tree.resolve(&path).path.unwrap_or(path.clone());
        let file = real.on_disk(&repo.root());
        if !exists && file.symlink_metadata().is_ok() {
            let cause = format!("{path} exists, but git ignores it");
            return Err(fault(cause, "delete it, or `git add -f` it"));
        }
        let permissions = file.metadata().map(|old| old.permissions()).ok().or(files::mode(0o644));
        files::write_whole(&file, &encode_like(&bytes, &new.text), permissions)?;
        ci.message(&format!("wrote {path}"));
    }
    Ok(true)
}

/// `text` in the encoding, and with the byte order mark, that `old` has.
fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{FEFF}{text}");
    match old {
        [0xFF, 0xFE, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB, 0xBF, ..] => marked.into(),
        _ => text.into(),
    }
}
