use serde_json::{Value, json};

use crate::config::ReportSettings;
use crate::plan::{KnownSecrets, Masker, Reading, learn_state, read};

fn change(address: &str, before: Value, after: Value, marks: Value) -> Value {
    let action = match (&before, &after) {
        (Value::Null, _) => "create",
        (_, Value::Null) => "delete",
        _ => "update",
    };
    json!({"address": address, "change": {"actions": [action], "before": before, "after": after,
        "before_sensitive": marks, "after_sensitive": marks}})
}

fn plan_of(changes: &[Value]) -> Value {
    json!({"format_version": "1.2", "resource_changes": changes})
}

/// The plan as a result stores it.
fn stored(plan: &Value, secrets: KnownSecrets, masker: &mut Masker) -> String {
    let reading = Reading { secrets, ..Reading::default() };
    serde_json::to_string(&read(plan.to_string().as_bytes(), &reading, masker).unwrap()).unwrap()
}

fn shown(plan: &Value) -> String {
    stored(plan, KnownSecrets::default(), &mut Masker::default())
}

fn parameter(kind: &str) -> Value {
    let after = json!({"type": kind, "value": "staging"});
    change("module.m[\"a.b\"].aws_ssm_parameter.env", Value::Null, after, json!({"value": true}))
}

fn bucket() -> Value {
    change("aws_s3_bucket.logs", Value::Null, json!({"bucket": "staging-logs"}), json!({}))
}

#[test]
fn a_plain_parameter_is_hidden_only_where_the_engine_hides_it() {
    let text = shown(&plan_of(&[parameter("String"), bucket()]));
    assert!(text.contains("staging-logs") && !text.contains("\"staging\""), "{text}");
    assert!(!shown(&plan_of(&[parameter("SecureString"), bucket()])).contains("staging"));
}

#[test]
fn a_mark_that_spread_from_a_plain_parameter_hides_nothing_else() {
    let marked = change("a.user", Value::Null, json!({"v": "staging"}), json!({"v": true}));
    let mut plan = plan_of(&[parameter("String"), bucket(), marked]);
    assert!(!shown(&plan).contains("staging"), "a computed attribute's mark is its own");

    let code = json!({"address": "a.user", "expressions": {"v": {"references": ["local.env"]}}});
    plan["configuration"] = json!({"root_module": {"resources": [code]}});
    assert!(shown(&plan).contains("staging-logs"));
}

#[test]
fn the_settings_can_say_that_an_attribute_is_no_secret() {
    let after = json!({"user": "staging", "password": "CANARY"});
    let marked = change("a.db", Value::Null, after, json!({"user": true, "password": true}));
    let settings = ReportSettings { not_secret: vec!["a.*.user".into()], ..Default::default() };
    let text =
        stored(&plan_of(&[marked, bucket()]), KnownSecrets::default(), &mut Masker::new(&settings));
    assert!(text.contains(r#""user":"staging""#) && text.contains("staging-logs"), "{text}");
    assert!(!text.contains("CANARY"));
}

#[test]
fn the_strings_of_a_sensitive_yaml_text_are_secret() {
    let echo = json!({"db": {"pass": "CANARY-1"}, "keys": ["CANARY-2"]}).to_string();
    let before =
        json!({"values": "db:\n  pass: 'CANARY-1' # old\n---\n- CANARY-2\n", "echo": echo});
    let text = shown(&plan_of(&[change("a.chart", before, Value::Null, json!({"values": true}))]));
    assert!(text.contains("pass") && !text.contains("CANARY"), "{text}");
}

/// A reader that was last applied with `CANARY-old` loses the attribute that holds it.
fn lagging_reader(holds: &str) -> Value {
    let before = json!({"name": "orders-api", "size": "medium", "env": {"PASSWORD": holds, "LEVEL": "verbose"}});
    let after = json!({"name": "orders-api", "size": "larger", "env": {"LEVEL": "verbose"}});
    let mut plan = plan_of(&[change("a.app", before.clone(), after, json!({}))]);
    plan["prior_state"] = json!({"values": {"root_module": {"resources": [{"values": before}]}}});
    plan
}

#[test]
fn a_previous_secret_is_found_in_the_stored_state() {
    let outputs = json!({"value": {"pw": "CANARY-old", "size": "medium"}});
    let reader = json!({"type": "terraform_remote_state", "name": "up", "instances": [{"attributes": {"outputs": outputs}}]});
    let known = KnownSecrets {
        stored_state: Some(json!({"resources": [reader]}).to_string()),
        public_names: ["size".to_owned()].into(),
        ..KnownSecrets::default()
    };
    let text = stored(&lagging_reader("CANARY-old"), known, &mut Masker::default());
    assert!(text.contains("medium") && !text.contains("CANARY"), "{text}");
}

#[test]
fn what_a_reader_drops_is_hidden_only_while_it_lacks_the_present_secret() {
    let with =
        |present: &str| KnownSecrets { inherited: vec![present.into()], ..Default::default() };
    let text = stored(&lagging_reader("CANARY-old"), with("CANARY-new"), &mut Masker::default());
    assert!(["medium", "verbose", "orders-api"].iter().all(|it| text.contains(it)), "{text}");
    assert!(!text.contains("CANARY"), "{text}");
    let up_to_date = stored(&lagging_reader("ordinary"), with("verbose"), &mut Masker::default());
    assert!(up_to_date.contains("ordinary"));
}

#[test]
fn an_apply_that_makes_a_secret_shows_only_its_progress_until_the_state_is_read() {
    let mut password = change("a.password", Value::Null, json!({}), json!({"result": true}));
    password["change"]["after_unknown"] = json!({"result": true});
    let mut masker = Masker::default();
    stored(&plan_of(&[password]), KnownSecrets::default(), &mut masker);
    let log = "a.b: Creating...\na.b (local-exec): CANARY: Creating...\n\
               a.b: Creation complete after 1s [id=CANARY]\nError: creating b: bad CANARY\n";
    let by_line = |masker: &Masker| -> String {
        log.split_inclusive('\n').map(|line| masker.mask_apply(line).to_string()).collect()
    };
    assert_eq!(
        by_line(&masker),
        "a.b: Creating...\na.b: Creation complete after 1s\nError: creating b\n"
    );

    let made = json!({"values": {"result": "CANARY"}, "sensitive_values": {"result": true}});
    let state = json!({"values": {"root_module": {"resources": [made]}}});
    learn_state(state.to_string().as_bytes(), &mut masker).unwrap();
    assert_eq!(by_line(&masker), log.replace("CANARY", "(sensitive)"));
}
