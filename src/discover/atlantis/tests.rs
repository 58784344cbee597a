use super::*;
use crate::config::{Globs, Written};
use crate::model::PathMatcher;
use crate::model::{BackendSetting, Engine, Location};

fn path(text: &str) -> RepoPath {
    RepoPath::new(text).unwrap()
}

fn file(body: &str, others: &[&str]) -> Read<Atlantis> {
    let files: Vec<_> = others.iter().map(|name| (*name, "")).collect();
    read(&Tree::in_memory(&files), &RepoPath::root(), &format!("version: 3\n{body}"))
}

fn watching(dir: &str, patterns: &[&str]) -> WhenModified {
    let at = Location::new(&path(FILE_NAME), 1);
    let written = |text: &&str| Written { text: (*text).into(), at: at.clone() };
    let written: Vec<_> = patterns.iter().map(written).collect();
    WhenModified::new(&path(dir), &written).unwrap()
}

#[test]
fn when_modified_follows_dockerignore() {
    let table: &[(&str, &[&str], &str, bool)] = &[
        ("a", &["*.tf"], "a/x.tf", true),
        ("a", &["*.tf"], "a/sub/x.tf", false),
        ("a", &DEFAULT_PATTERNS, "a/child/main.tf", true),
        ("a", &DEFAULT_PATTERNS, "a/x.tftpl a/.tflint.hcl a/t/x.tftest.hcl", true),
        ("a", &DEFAULT_PATTERNS, "a/env.hcl a/policy.json a/.terraform-version root.hcl", false),
        ("a", &["../modules"], "modules/m/deep/f.txt", true),
        ("a", &["../modules"], "modules-old/f.txt", false),
        ("a", &["../modules/*"], "modules/m/deep/f.txt", true),
        ("a", &["*.{tf,hcl}"], "a/x.tf", false),
        ("a", &["*.{tf,hcl}"], "a/x.{tf,hcl}", true),
        ("a", &["**/*.tf", "!x.tf"], "a/x.tf", false),
        ("a", &["!x.tf", "**/*.tf"], "a/x.tf", true),
        ("a", &[" /x.tf "], "a/x.tf", true),
        ("a", &["**.tf"], "a/x.tf", false),
        (".", &["**.tf"], "a/x.tf", true),
        (".", &["**/x.tf"], "x.tf a/b/x.tf", true),
        (".", &["**/x.tf"], "ax.tf", false),
        ("a", &["**"], "a/b/c", true),
        ("a", &["."], "a/anything", true),
        (".", &["."], "x.tf", false),
        ("a", &[], "a/x.tf", false),
        ("a", &["[a-c]?.tf", r"\*.md"], "a/bx.tf a/*.md", true),
        ("a", &["[^a].tf", "[!a].md", r"\*.txt"], "a/a.tf a/b.md a/x.txt", false),
        ("a", &["../../outside"], "outside", false),
    ];
    for (dir, patterns, changed, expected) in table {
        let list = watching(dir, patterns);
        let globs = Globs::parse(list.globs(), &Location::new(&path(FILE_NAME), 1)).unwrap();
        for changed in changed.split(' ') {
            assert_eq!(list.matches(&path(changed)), *expected, "{patterns:?} on {changed}");
            assert!(globs.matches(changed) || !expected, "{globs:?} leave out {changed}");
        }
    }
}

#[test]
fn an_anchor_ends_at_the_last_whole_name() {
    let list = watching("a", &["../vpc/*.tf", "../db/main.tf", "../env/prod-*/x", "!../no"]);
    let anchors: Vec<_> = list.anchors().into_iter().map(|(path, _)| path).collect();
    assert_eq!(anchors, ["vpc", "db/main.tf", "env"].map(path));
}

#[test]
fn reads_projects_through_anchors() {
    let body = "projects:
  - &base {name: t, dir: template, terraform_version: 1.10, autoplan: {when_modified: [a]}}
  - {<<: *base, name: b, dir: /b/, workspace: default, terraform_distribution: opentofu}
  - {<<: *base, name: c, dir: ./c, workspace: no, autoplan: {enabled: false}, depends_on: [b]}
---
ignored: true";
    let projects = file(body, &[]).unwrap().projects;
    let [_, b, c] = &projects[..] else { panic!("{projects:?}") };
    assert_eq!((b.dir.as_str(), &b.workspace, b.engine), ("b", &None, Some(Engine::Tofu)));
    assert_eq!(b.engine_version.as_ref().unwrap().version, "1.10");
    assert_eq!(b.when_modified.as_ref().unwrap().patterns, ["b/a"]);
    assert_eq!((c.workspace.as_deref(), c.when_modified.is_none()), (Some("no"), true));
    assert_eq!((&*c.depends_on[0].text, c.depends_on[0].at.line), ("b", 5));
}

#[test]
fn a_glob_gives_unnamed_projects_for_directories_with_code() {
    let files = ["env/a/main.tf", "env/b/terragrunt.hcl", "env/c/README.md", "env/a/deep/x.tf"];
    let projects = file("projects: [{dir: 'env/*', name: lost}]", &files).unwrap().projects;
    let found: Vec<_> = projects.iter().map(|one| (one.dir.as_str(), one.name.clone())).collect();
    assert_eq!(found, [("env/a", None), ("env/b", None)]);
}

#[test]
fn a_glob_cannot_multiply_its_patterns_without_bound() {
    let files: Vec<_> = (0..2000).map(|index| format!("d{index}/main.tf")).collect();
    let body =
        format!("projects: [{{dir: '*', autoplan: {{when_modified: [{}]}}}}]", "a,".repeat(1000));
    let error = file(&body, &files.iter().map(String::as_str).collect::<Vec<_>>()).unwrap_err();
    assert_eq!(error.code, Code::LimitExceeded);
}

#[test]
fn a_workspace_made_from_a_terragrunt_directory_is_not_real() {
    let body = "projects: [{dir: live/a, workspace: live_a}, {dir: prod, workspace: prod}]";
    let projects = file(body, &["live/a/terragrunt.hcl", "prod/main.tf"]).unwrap().projects;
    assert_eq!(
        [&projects[0], &projects[1]].map(|one| one.workspace.as_deref()),
        [None, Some("prod")]
    );
}

#[test]
fn takes_files_and_pairs_from_extra_args() {
    let body = r#"projects: [{dir: app, workspace: blue, workflow: w}, {dir: app, workflow: elsewhere}]
workflows:
  w:
    plan:
      steps:
        - env: {name: TIER, value: gold}
        - run: terraform plan -var-file=unseen.tfvars
        - init: {extra_args: [-backend-config, "../$WORKSPACE.tfbackend", '-backend-config="key=${REPO_REL_DIR}"']}
        - plan: {extra_args: ["--var-file $TIER.tfvars", -var-file=$SERVER.tfvars, -lock=false]}"#;
    let atlantis = file(body, &["app/env/blue.tfvars", "app/env/default.tfvars"]).unwrap();
    let [blue, plain] = &atlantis.projects[..] else { panic!("{atlantis:?}") };
    assert_eq!(blue.var_files, ["app/gold.tfvars", "app/env/blue.tfvars"].map(path));
    let pair = BackendSetting::Pair("key".into(), "app".into());
    assert_eq!(blue.backend_config, [BackendSetting::File(path("blue.tfbackend")), pair]);
    assert_eq!(plain.var_files, [path("app/env/default.tfvars")]);
    let [warning] = &atlantis.diagnostics[..] else { panic!("{atlantis:?}") };
    assert!(warning.to_string().starts_with("atlantis.yaml:10: `-var-file` $SERVER.tfvars"));
}

#[test]
fn refuses_what_atlantis_refuses() {
    let table = [
        ("projcts: []", "did you mean `projects`?"),
        ("projects: [{dir: a, autoplan: {when_modifed: []}}]", "did you mean `when_modified`?"),
        ("projects: [{name: a}]", "has no `dir`"),
        ("projects: [{dir: ../a}]", "cannot hold `..`"),
        ("projects: [{dir: a, workspace: a/b}]", "a plain name"),
        ("projects: [{dir: a, terraform_version: '>= 1'}]", "one exact version"),
        ("projects: [{dir: a, name: n}, {dir: b, name: n}]", "two projects are named"),
        ("projects: [{dir: a}, {dir: ./a}]", "a second project"),
        ("projects: [{dir: a, autoplan: {when_modified: ['[a']}}]", "malformed"),
    ];
    for (body, says) in table {
        let error = file(body, &[]).unwrap_err().to_string();
        assert!(error.starts_with("atlantis.yaml:2: ") && error.contains(says), "{body}: {error}");
    }
    for tree in [("atlantis.yaml", "projects: []"), ("atlantis.yml", "version: 3")] {
        assert!(load(&Tree::in_memory(&[tree]), &RepoPath::root()).is_err());
    }
    let by_branch = "projects: [{dir: a, name: n, branch: /a/}, {dir: a, name: n, branch: /b/}]";
    assert_eq!(file(by_branch, &[]).unwrap().projects.len(), 2);
}
