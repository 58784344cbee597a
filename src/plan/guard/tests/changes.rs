use super::*;

#[test]
fn only_the_same_or_a_milder_action_passes() {
    let actions = [
        Action::Create,
        Action::Update,
        REPLACE,
        CREATE_FIRST,
        Action::Destroy,
        Action::Forget,
        Action::Other("melt".to_owned()),
    ];
    let allowed: [&[usize]; 7] = [&[0, 1], &[1], &[0, 1, 2, 3], &[0, 1, 3], &[4], &[5], &[6]];
    let with = |action: &Action| plan(action.clone(), json!({"x": 1}), json!({"x": 2}));
    for (reviewed, allowed) in actions.iter().zip(allowed) {
        assert!(passes(&Plan::default(), &with(reviewed)));
        assert!(!passes(&with(reviewed), &Plan::default()));
        for (index, fresh) in actions.iter().enumerate() {
            let passed = passes(&with(fresh), &with(reviewed));
            assert_eq!(passed, allowed.contains(&index), "{fresh:?} after {reviewed:?}");
        }
    }
}

#[test]
fn a_previewed_replace_may_turn_out_an_update() {
    let review = plan(
        REPLACE,
        json!({"id": "1", "vpc": "v", "n": 1, "tags": {}}),
        json!({"id": "?", "vpc": "?", "n": 2, "tags": null}),
    );
    let fresh = update(
        json!({"id": "1", "vpc": "v", "n": 1, "tags": {}}),
        json!({"id": "1", "vpc": "v", "n": 2, "tags": {}}),
    );
    assert!(passes(&fresh, &review));
}

#[test]
fn a_replace_whose_destroy_has_happened_may_create() {
    let review = plan(
        REPLACE,
        json!({"id": "1", "size": 3, "key": "old secret"}),
        json!({"id": "?", "size": 3, "key": "old secret"}),
    );
    let with = |size| {
        plan(Action::Create, json!(null), json!({"id": "?", "size": size, "key": "new secret"}))
    };
    assert!(passes(&with(3), &review));
    assert_eq!(beyond(&with(4), &review), ["a.b size: reviewed 3, now 4"]);
}

#[test]
fn what_a_failed_apply_left_behind_may_be_cleared() {
    let create = plan(Action::Create, json!(null), json!({"id": "?", "x": 1}));
    let again = change(REPLACE, json!({"id": "1", "x": 1}), json!({"id": "?", "x": 1}));
    let reason = Some("replace_because_tainted".to_owned());
    let tainted = of(ResourceChange { reason, ..again.clone() });
    assert!(passes(&tainted, &create));
    assert!(!passes(&of(again), &create));
    assert!(!passes(&tainted, &update(json!({"x": 0}), json!({"id": "?", "x": 1}))));

    let old = change(Action::Destroy, json!({"id": "1"}), json!(null));
    let deposed = of(ResourceChange { deposed: Some("00ff".to_owned()), ..old.clone() });
    assert!(passes(&deposed, &plan(CREATE_FIRST, json!({}), json!({}))));
    assert!(!passes(&deposed, &create));
    assert!(!passes(&of(old), &deposed));
}

#[test]
fn moves_and_imports_need_their_own_review() {
    let still = |id| change(Action::NoOp, json!({"id": id}), json!({"id": id}));
    let moved = |from: &str| of(ResourceChange { moved_from: Some(from.to_owned()), ..still("1") });
    let imported = |id| of(ResourceChange { imported: true, ..still(id) });
    assert!(passes(&moved("a.x"), &moved("a.x")));
    assert_eq!(
        beyond(&moved("a.y"), &moved("a.x")),
        ["a.b: reviewed move from a.x, now move from a.y"]
    );
    assert!(passes(&imported("1"), &imported("1")));
    assert!(!passes(&imported("2"), &imported("1")));
    assert!(!passes(&imported("1"), &moved("a.x")));
}

#[test]
fn reading_data_needs_no_review() {
    assert!(passes(&plan(Action::Read, json!(null), json!({"x": "?"})), &Plan::default()));
}

#[test]
fn a_review_counts_only_in_its_own_mode() {
    let normal = plan(Action::Destroy, json!({}), json!(null));
    assert!(!passes(&normal, &Plan { mode: Mode::Destroy, ..normal.clone() }));

    let drift = |size| vec![change(Action::Update, json!({"size": 1}), json!({"size": size}))];
    let refresh = |size| Plan { mode: Mode::RefreshOnly, drift: drift(size), ..Plan::default() };
    assert!(passes(&refresh(2), &refresh(2)) && !passes(&refresh(3), &refresh(2)));
    let noted = Plan { drift: drift(2), ..Plan::default() };
    assert!(!passes(&refresh(2), &noted) && passes(&noted, &Plan::default()));
}

#[test]
fn another_provider_version_is_a_difference() {
    let version = |version: &str| Providers::from([("h/null".to_owned(), version.to_owned())]);
    let work = update(json!({"x": 1}), json!({"x": 2}));
    let review = [Planned { plan: &work, providers: &version("3.1.0") }];
    let check = |plan, now| compare_providers(Planned { plan, providers: &version(now) }, &review);
    assert_eq!(check(&work, "3.2.0")[0].to_string(), "h/null: reviewed 3.1.0, now 3.2.0");
    assert!(check(&work, "3.1.0").is_empty());
}

#[test]
fn a_digest_names_one_plan_of_one_unit() {
    let none = Providers::new();
    let volatile = ["*.at".to_owned()];
    let name = |unit, plan: &Plan| digest(&UnitId::from(unit), plan, &none, &volatile);
    let with = |x, at, noise| {
        update(json!({"x": 1, "at": 0, "n": noise}), json!({"x": x, "at": at, "n": noise}))
    };
    let first = name("dev", &with(2, 1, 1));
    assert_eq!(first, name("dev", &with(2, 5, 7)));
    let versions = Providers::from([("h/null".to_owned(), "3.2.0".to_owned())]);
    let others = [
        name("prod", &with(2, 1, 1)),
        name("dev", &with(3, 1, 1)),
        name("dev", &Plan { mode: Mode::Destroy, ..with(2, 1, 1) }),
        name("dev", &plan(REPLACE, json!({"x": 1}), json!({"x": 2}))),
        digest(&UnitId::from("dev"), &with(2, 1, 1), &versions, &volatile),
    ];
    assert!(!others.contains(&first));
    let destroys = |id| name("dev", &plan(Action::Destroy, json!({"id": id}), json!(null)));
    assert_ne!(destroys(1), destroys(2));
}

#[test]
fn an_action_is_invoked_only_as_reviewed() {
    let invokes = |command| {
        let config = value(json!({"command": command}));
        let invocation = Invocation { address: "action.a.b".to_owned(), trigger: None, config };
        Plan { invocations: vec![invocation], ..Plan::default() }
    };
    assert!(passes(&invokes("true"), &invokes("true")));
    assert!(!passes(&invokes("false"), &invokes("true")));
    assert_eq!(
        beyond(&invokes("true"), &Plan::default()),
        ["action.a.b: reviewed no change, now invoke"]
    );
}

#[test]
fn every_recorded_plan_passes_its_own_review_and_not_an_empty_one() {
    let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/plans");
    let files = ["terraform", "tofu"].map(|engine| std::fs::read_dir(dir.join(engine)).unwrap());
    let mut with_effects = 0;
    for path in files.into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let bytes = std::fs::read(&path).unwrap();
        let fresh = read(&bytes, &Reading::default(), &mut Masker::default()).unwrap();
        let stored: Plan = serde_json::from_str(&serde_json::to_string(&fresh).unwrap()).unwrap();
        assert_eq!(beyond(&fresh, &stored), [""; 0], "{}", path.display());

        let acts = fresh.resources.iter().any(|change| change.action != Action::Read)
            || fresh.changed_outputs().next().is_some()
            || (fresh.mode == Mode::RefreshOnly && !fresh.drift.is_empty())
            || !fresh.invocations.is_empty();
        assert_eq!(passes(&fresh, &Plan::default()), !acts, "{}", path.display());
        with_effects += usize::from(acts);
    }
    assert!(with_effects > 100);
}
