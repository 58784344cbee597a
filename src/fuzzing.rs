//! What the fuzz targets in tests/fuzz call. Each takes any bytes, and panics only on a fault.

use std::sync::LazyLock;

use crate::atlantis::{Options, complete};
use crate::check::{self, LockFiles};
use crate::config::{self, Config};
use crate::discover::{self, Discovery, Side};
use crate::hcl::{self, EmptyScope, JsonKind};
use crate::plan::{Masker, Reading};
use crate::report::{self, Kind, Run, Templates, comment};
use crate::tree::{Tree, decode_text};
use crate::wire::manifest::{Expected, Manifest};
use crate::wire::result::{Origin, Status, UnitResult};

const UNITS: [(&str, &str); 5] = [
    ("live/vpc/terragrunt.hcl", "terraform { source = \"../../modules/m\" }"),
    ("live/app/terragrunt.hcl", "dependency \"vpc\" { config_path = \"../vpc\" }"),
    ("modules/m/main.tf", "output \"id\" { value = file(\"../../shared.txt\") }"),
    (
        "dns/main.tf",
        "terraform {\n  backend \"local\" {}\n}\nmodule \"m\" { source = \"../modules/m\" }",
    ),
    ("shared.txt", ""),
];

/// Parses the bytes as HCL and as JSON, and evaluates all that they hold.
pub fn evaluator(bytes: &[u8]) {
    let text = decode_text(bytes);
    for document in [hcl::parse(&text), hcl::parse_json(&text, JsonKind::Code)] {
        hcl::evaluate_body(&document.body, &EmptyScope::default(), &[]);
    }
}

/// Reads the bytes as tfripple.yaml. A refusal must name a line.
pub fn config(bytes: &[u8]) {
    let text = decode_text(bytes);
    if let Err(fault) = config::load(&Tree::in_memory(&[(config::FILE_NAME, &text), UNITS[0]])) {
        assert!(fault.line.is_some(), "{fault}");
    }
}

/// Reads the bytes as atlantis.yaml and completes it. Completing it again must change nothing.
pub fn atlantis(bytes: &[u8]) {
    static WORLD: LazyLock<(Tree, Config, Discovery)> = LazyLock::new(|| {
        let (tree, config) = (Tree::in_memory(&UNITS), Config::default());
        let discovery = discover::discover(&tree, &config);
        (tree, config, discovery)
    });
    let side = Side { tree: &WORLD.0, config: &WORLD.1, discovery: &WORLD.2 };
    let options = Options { add_missing: bytes.len().is_multiple_of(2), ..Options::default() };
    if let Ok(once) = complete(side, Some(&decode_text(bytes)), options) {
        assert_eq!(complete(side, Some(&once.text), options).unwrap().text, once.text);
    }
}

/// Discovers and checks a repository in which a line `-- path` begins each file.
pub fn discovery(bytes: &[u8]) {
    let text = decode_text(bytes);
    let files: Vec<_> = text.split("\n-- ").filter_map(|file| file.split_once('\n')).collect();
    let tree = Tree::in_memory(&files);
    let config = config::load(&tree).unwrap_or_default();
    let discovery = discover::discover(&tree, &config);
    let side = Side { tree: &tree, config: &config, discovery: &discovery };
    let findings = check::findings(side, &LockFiles::read(&tree, &discovery.units));
    check::render::snippets(&findings, &tree);
}

/// Reads the bytes as a plan. Its result must read back, and render within a comment.
pub fn plan(bytes: &[u8]) {
    if let Ok(plan) = crate::plan::read(bytes, &Reading::default(), &mut Masker::default()) {
        let result = UnitResult::new(&"unit".into(), &Origin::default(), Status::Planned);
        let stored = serde_json::to_vec(&UnitResult { plan: Some(plan), ..result }).unwrap();
        render_alone(UnitResult::parse(&stored).unwrap());
    }
}

/// Reads the bytes as a result and as a manifest. Either must render within a comment.
pub fn result(bytes: &[u8]) {
    if let Ok(result) = UnitResult::parse(bytes) {
        render_alone(result);
    }
    if let Ok(manifest) = Manifest::parse(bytes) {
        render(&manifest, &[]);
    }
}

fn render_alone(result: UnitResult) {
    let mut manifest = Manifest::new(result.origin.clone());
    manifest.phase = result.phase;
    manifest.units.push(Expected::bare(&result.unit));
    render(&manifest, &[result]);
}

fn render(manifest: &Manifest, results: &[UnitResult]) {
    thread_local! {
        static TEMPLATES: Templates = Templates::new(Vec::new()).unwrap();
    }
    let run = Run {
        kind: Kind::Plan,
        manifest,
        results,
        url: None,
        invocation: &crate::rollout::Invocation::Dispatch,
        given_plans: false,
        not_given: &[],
    };
    let facts = report::gather(run);
    let text =
        TEMPLATES.with(|templates| report::render(&facts, templates, comment::PLAN_BYTES, false));
    assert!(text.unwrap().len() <= comment::PLAN_BYTES);
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{RngSeed, TestRunner};

    /// Runs `target` on its seeds, each with a few pieces cut out, repeated or put in.
    fn survives_mutation(name: &str, target: fn(&[u8])) {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds").join(name);
        let mut paths: Vec<_> = dir.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        paths.sort();
        let seeds: Vec<_> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
        let words =
            ["", "\n", "\r\n", "\"", "[", "}", "*a", "-1", "1e999", "null", "é", "\u{FFFF}", "../"];
        let edit = (any::<Index>(), 0..12_usize, any::<bool>(), select(words.to_vec()));
        let config = ProptestConfig {
            cases: 200,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let inputs = (select(seeds), prop::collection::vec(edit, 0..3));
        let outcome = TestRunner::new(config).run(&inputs, |(mut bytes, edits)| {
            for (index, length, repeats, word) in edits {
                let start = index.index(bytes.len());
                let range = start..bytes.len().min(start + length);
                let new = if repeats { bytes[range.clone()].repeat(2) } else { word.into() };
                bytes.splice(range, new);
            }
            target(&bytes);
            Ok(())
        });
        outcome.unwrap();
    }

    macro_rules! targets {
        ($($name:ident)*) => {$(
            #[test]
            fn $name() {
                survives_mutation(stringify!($name), super::$name);
            }
        )*};
    }

    targets!(atlantis config discovery evaluator plan result);
}
