//! Seeded properties of selection, over random repositories that mix every kind of input.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Selection, select};
use crate::config::Config;
use crate::discover::{Discovery, Side, discover, discover_both};
use crate::model::EdgeKind;
use crate::tree::Tree;

type Files = BTreeMap<String, String>;

/// For each unit: whether it is Terragrunt's, its module, the file that it reads, and its upstreams.
type Shape = Vec<(bool, usize, usize, Vec<usize>)>;

fn shapes() -> impl Strategy<Value = Shape> {
    prop::collection::vec(
        (any::<bool>(), 0..3usize, 0..3usize, prop::collection::vec(0..8usize, 0..3)),
        2..8,
    )
}

fn files(shape: &Shape) -> Files {
    let mut files = Files::new();
    files.insert("live/root.hcl".into(), "remote_state {\n backend = \"s3\"\n config = { bucket = \"b\", key = path_relative_to_include() }\n}\n".into());
    for n in 0..3 {
        let call = if n < 2 {
            format!("module \"m\" {{\n source = \"../m{}\"\n}}\n", n + 1)
        } else {
            String::new()
        };
        files.insert(format!("mods/m{n}/main.tf"), call);
        files.insert(format!("data/{n}.yaml"), "a: 1\n".into());
    }
    for (n, (is_terragrunt, module, data, upstreams)) in shape.iter().enumerate() {
        let upstreams = upstreams.iter().filter(|upstream| **upstream < n);
        let shared = format!("locals {{\n data = file(\"../../data/{data}.yaml\")\n}}\n");
        let source = format!("source = \"../../mods/m{module}\"");
        if *is_terragrunt {
            let paths: String = upstreams.map(|upstream| format!("\"../u{upstream}\",")).collect();
            let text = format!(
                "include {{\n path = find_in_parent_folders(\"root.hcl\")\n}}\nterraform {{\n {source}\n}}\ndependencies {{\n paths = [{paths}]\n}}\n"
            );
            files.insert(format!("live/u{n}/terragrunt.hcl"), shared + &text);
        } else {
            let read = |upstream| {
                format!(
                    "data \"terraform_remote_state\" \"u{upstream}\" {{\n backend = \"s3\"\n config = {{ bucket = \"b\", key = \"u{upstream}\" }}\n}}\n"
                )
            };
            let text = format!(
                "terraform {{\n backend \"s3\" {{\n bucket = \"b\"\n key = \"u{n}\"\n }}\n}}\nmodule \"m\" {{\n {source}\n}}\n"
            );
            files.insert(
                format!("live/u{n}/main.tf"),
                shared + &text + &upstreams.map(read).collect::<String>(),
            );
        }
        files.insert(format!("live/u{n}/README.md"), String::new());
    }
    files
}

fn tree(files: &Files) -> Tree {
    Tree::in_memory(
        &files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>(),
    )
}

fn compare(base: &Files, head: &Files) -> (Discovery, Discovery, Selection) {
    let (base, head, config) = (tree(base), tree(head), Config::default());
    let changed = head.changed_since(&base);
    let (old, new) = discover_both((&base, &config), (&head, &config), &changed);
    let side = |tree, discovery| Side { tree, config: &config, discovery };
    let selection = select(side(&base, &old), side(&head, &new), &changed, false);
    (old, new, selection)
}

/// Edits, or breaks, one file.
fn edit(files: &mut Files, (pick, breaks): &(prop::sample::Index, bool)) {
    let position = pick.index(files.len());
    files.values_mut().nth(position).unwrap().push_str(if *breaks {
        "broken {\n"
    } else {
        "# edited\n"
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn one_more_changed_file_never_shrinks_the_selection(shape in shapes(), edits in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 1..5)) {
        let base = files(&shape);
        let (mut head, mut before) = (base.clone(), BTreeSet::new());
        for next in &edits {
            edit(&mut head, next);
            let (_, new, selection) = compare(&base, &head);
            let after: BTreeSet<_> = selection.units.into_keys().collect();
            prop_assert!(after.is_superset(&before), "{before:?} became {after:?}");
            for unit in &new.units {
                let follows = unit.upstreams(EdgeKind::Needs).iter().any(|upstream| after.contains(*upstream));
                prop_assert!(!follows || after.contains(&unit.id));
            }
            before = after;
        }
    }

    #[test]
    fn a_base_that_reuses_the_head_is_the_base_read_alone(old in shapes(), new in shapes(), kept in 0..8usize) {
        let new: Shape = old.iter().take(kept).chain(new.iter().skip(kept)).cloned().collect();
        let (shared, ..) = compare(&files(&old), &files(&new));
        let alone = discover(&tree(&files(&old)), &Config::default());
        let summary = |found: &Discovery| found.units.iter().map(|unit| (unit.id.clone(), unit.state.clone(), unit.edges.clone())).collect::<Vec<_>>();
        prop_assert_eq!(alone.units.len(), old.len());
        prop_assert_eq!(summary(&shared), summary(&alone));
    }
}
