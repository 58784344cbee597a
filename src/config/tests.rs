use super::*;
use crate::model::Engine;

const VERSION_1: &str = include_str!("../../tests/fixtures/config/version-1.yaml");

fn read(text: &str) -> Result<Config, Box<Diagnostic>> {
    load(&Tree::in_memory(&[(FILE_NAME, text), ("live/main.tf", "")]))
}

#[test]
fn reads_every_key_of_version_1() {
    let config = read(VERSION_1).unwrap();
    let texts = |list: &[Template]| list.iter().map(|item| item.text.clone()).collect::<String>();
    assert_eq!((config.root.as_str(), config.engine), ("live", Some(Engine::Tofu)));
    assert_eq!((config.locks, config.removed), (LockPlace::Module, RemovedPolicy::Destroy));
    assert!(config.ignore.matches("m/examples/a"));

    let rule = &config.units[0];
    assert!(rule.matches.matches("live/dev/app") && rule.force && !rule.exclude);
    assert_eq!(
        [&rule.needs, &rule.after, &rule.cut, &rule.watch].map(|list| texts(list)),
        ["../db", "live/dns", "live/legacy", "charts/app/**"]
    );
    assert_eq!((rule.engine, rule.needs[0].at.line), (Some(Engine::Terraform), 12));
    assert_eq!(rule.workspaces, ["blue", "green"]);
    assert_eq!(texts(rule.var_files.as_ref().unwrap()), "{workspace}.tfvars");
    assert_eq!(texts(&rule.backend_config), "{workspace}.tfbackend");

    let [dev, prod] = &config.stages[..] else { panic!("{:?}", config.stages) };
    assert!(!dev.explicit && prod.explicit && prod.matches.matches("live/dns"));
    assert_eq!(prod.environment.as_deref(), Some("production"));

    let plan = &config.plan;
    assert_eq!((plan.skip_unaffected, plan.previews, plan.timeout_minutes), (false, false, 20));
    assert_eq!(
        [&plan.args, &plan.init_args, &plan.policy].map(|words| words.join(" ")),
        ["-parallelism=4", "-lockfile=readonly", "conftest test"]
    );
    assert_eq!(config.apply.unreviewed, Unreviewed::NonDestructive);
    assert_eq!(config.apply.volatile, ["*.tags.DeployedAt"]);

    let report = &config.report;
    assert!(report.addresses_only && report.show_foreign_state);
    assert_eq!((report.key.as_deref(), &*report.redact[0]), (Some("live"), r"\d{12}"));
    assert_eq!(report.templates, RepoPath::new(".github/tfripple"));
    let Labels { destroy, change, fail } = report.labels.clone();
    assert_eq!([destroy, change, fail].map(Option::unwrap), ["destroys", "changes", "fails"]);

    assert_eq!(config.silence[0], Silence { code: Code::ExternalState, matches: None });
    assert!(config.silence[1].matches.as_ref().unwrap().matches("live/dev/app"));
}

#[test]
fn a_file_that_says_nothing_gives_the_defaults() {
    for text in ["", "\n", "# later\n", "---\n", "{}", "units:\nplan:\n", "---\n...\n---\n"] {
        assert_eq!(read(text), Ok(Config::default()), "{text:?}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = format!("\u{FEFF}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(read(&saved).unwrap(), read(VERSION_1).unwrap());
}

#[test]
fn faults_name_their_line_and_remedy() {
    let table = [
        ("engine: tofu\nstgaes: []", 2, "did you mean `stages`?"),
        ("units:\n  - match: a\n    need: [b]", 3, "did you mean `needs`?"),
        ("locks: modules", 1, "did you mean `module`?"),
        ("silence: [shadow-lock]", 1, "did you mean `shadowed-lock`?"),
        ("future: 1\nversion: 2", 2, "upgrade tfripple"),
        ("units:\n  - needs: [b]", 2, "has no `match`"),
        ("units: [a]", 1, "must be a map"),
        ("units:\n  - match: a\n    force: yes", 3, "true or false"),
        ("units:\n  - match: a\n    workspaces: [x, x]", 3, "given twice"),
        ("units:\n  - match: a\n    workspaces: [a/b]", 3, "cannot name a workspace"),
        ("units:\n  - {match: a, force: true, exclude: true}", 2, "contradict"),
        ("stages:\n  - {name: a, match: a}\n  - {name: A, match: b}", 3, "given twice"),
        ("stages: [{name: a b, match: a}]", 1, "cannot name a stage"),
        ("ignore:\n  - a\n  - '[b'", 3, "invalid glob"),
        ("ignore:\n  - **/x", 2, "quote text"),
        ("ignore:\n  - !keep", 2, "put it in quotes"),
        ("ignore: ['']", 1, "empty text"),
        ("report:\n  redact: ['(']", 2, "unclosed group"),
        ("plan: {timeout_minutes: 0}", 1, "from 1 to"),
        ("root: ../up", 1, "outside the repository"),
        ("root: lvie", 1, "not a directory"),
        ("units:\n  - match: a\n    vars: {a: '{varient}'}", 3, "did you mean `variant`?"),
        ("units:\n  - match: a\n    needs: ['{env}/db']", 3, "unknown placeholder `{env}`"),
        ("units:\n  - match: a\n    backend_config: key=${ENV}", 3, "nothing expands"),
        ("units:\n  - match: a\n    backend_config: key=$ENV/a", 3, "nothing expands"),
        ("units:\n  - match: a\n    workspace: a-$(env)", 3, "nothing expands"),
        ("units:\n  - match: a\n    workspace: '{ variant }'", 3, "write `{variant}`"),
        ("units:\n  - match: a\n    env: {A: '{{ dir.-1 }}'}", 3, "write `{dir.-1}`"),
        ("units:\n  - match: a\n    backend_config: key={dir/{name}", 3, "write `{dir}`"),
        ("units:\n  - match: a\n    backend_config: key={dir}/name}", 3, "write `{name}`"),
        ("units:\n  - match: a\n    backend_config: key = a", 3, "no spaces around"),
        ("units:\n  - match: a\n    backend_config: -backend-config=a", 3, "no flag"),
        ("units:\n  - match: a\n    backend_config: {key: a}", 3, "key=value"),
        ("units:\n  - match:\u{a0}a\n    force: true", 3, "no-break space on line 2"),
        ("```yaml\nengine: tofu\n```", 1, "Markdown fence on line 1"),
        ("units:\n  - match: a\n    variants: {files: a.tfvars}", 3, "`{variant}` in it"),
        ("units:\n  - match: a\n    variants: {file: a}", 3, "did you mean `files`?"),
        ("units:\n  - match: a\n    variants: [a, 'b:c']", 3, "cannot name a variant"),
        ("units:\n  - {match: a, variants: [a], workspaces: [a]}", 2, "contradict"),
        ("units:\n  - match: a\n    workspace: '{workspace}'", 3, "use `{variant}`"),
        ("units:\n  - match: a\n    env:\n      TF_WORKSPACE: x", 4, "the key `workspace`"),
        ("units:\n  - match: a\n    env: {'A=B': x}", 3, "cannot name a value"),
        ("units:\n  - match: a\n    vars:\n      zones: [a]", 4, "`zones` takes text"),
        ("units:\n  - match: a\n    job:\n      runs-on: x", 4, "did you mean `runs_on`?"),
        ("units:\n  - match: a\n    workspace: {variant}", 3, "put it in quotes"),
        ("units:\n  - match: a\n    variants: env/{variant}.tfvars", 3, "{files: PATH}"),
        ("units:\n  - match: 'a:{variant}'", 2, "takes no placeholder"),
        ("units:\n  - match: 'a:prod'\n    variants: [eu, us]", 2, "is for directories"),
        ("units:\n  - match: a\n    env:\n      A: ${{ secrets.A }}", 4, "only in a workflow"),
        ("silence:\n  - {code: cycle, mtach: a}", 2, "did you mean `match`?"),
        ("engine: tofu\nengine: tofu", 2, "already a key on line 1"),
    ];
    for (text, line, says) in table {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("tfripple.yaml:{line}: ")), "{text}: {error}");
        assert!(error.contains(says), "{text}: {error}");
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let globs =
        format!("ignore: &a [{}]\nunits: [{}]", "a*,".repeat(1000), "{match: *a},".repeat(200));
    assert_eq!(read(&globs).unwrap_err().code, Code::LimitExceeded);
    let expressions = format!("report: {{redact: [{}]}}", "a,".repeat(101));
    assert!(read(&expressions).unwrap_err().message.contains("more than 100"));
}

#[test]
fn a_misnamed_file_or_a_broken_link_is_not_passed_over() {
    for name in ["tfripple.yml", "tfripple.yaml -> gone"] {
        assert!(load(&Tree::in_memory(&[(name, "")])).is_err(), "{name}");
    }
}

#[test]
fn the_published_schema_is_the_generated_one() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tfripple.schema.json");
    let generated = format!("{:#}\n", schema::generate());
    #[allow(clippy::disallowed_methods)]
    let published = {
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        std::fs::read_to_string(path).unwrap()
    };
    assert!(published == generated, "it is out of date: run UPDATE_DOCS=1 cargo test config::");
}

#[test]
fn the_manual_names_every_key_and_its_examples_load() {
    let manuals = [
        include_str!("../../docs/configuration.md"),
        include_str!("../../docs/environments.md"),
        include_str!("../../docs/credentials.md"),
    ];
    let schema = schema::generate();
    let maps = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    for (key, property) in maps.filter_map(|map| map["properties"].as_object()).flatten() {
        assert!(property["description"].is_string(), "{key} has no description");
        assert!(manuals[0].contains(&format!("`{key}`")), "{key}");
    }
    for example in manuals.iter().flat_map(|manual| manual.split("```yaml").skip(1)) {
        read(example.split_once("```").unwrap().0).unwrap();
    }
}
