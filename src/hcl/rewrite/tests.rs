use super::*;

fn rewritten(name: &str, text: &str) -> String {
    let rules = Rules {
        references: vec![("var.id".into(), "local.x".into())],
        calls: vec![("abspath".into(), "trim(".into(), ", 1)".into())],
    };
    let mut file = Editable::new(name, text);
    file.rewrite(&rules);
    file.text()
}

#[test]
fn references_are_replaced_wherever_they_are_code() {
    for code in [
        "a = var.id",
        "a = [1-var.id, -var.id, c ? 1 :var.id, var.id[0].b]",
        r#"a = "x${f("${var.id}")}%{ if var.id }y%{ endif }""#,
        "a = <<-E\n  \"quoted\" # ${var.id}\n  E\n",
        "a = { k = var.id, k = 2 }",
    ] {
        assert_eq!(rewritten("a.tf", code), code.replace("var.id", "local.x"));
    }
}

#[test]
fn text_that_only_looks_like_a_reference_stays() {
    for code in [
        r#"a = "var.id $${var.id}" # var.id"#,
        "a = [var.id2, var.id-2, b.var.id, myvar.id, provider::p::abspath(1)]",
        "a = <<E\nvar.id\nE\n",
        "depends_on = [\n  var.id,\n]",
    ] {
        assert_eq!(rewritten("a.tf", code), code);
    }
}

#[test]
fn calls_are_wrapped_with_their_arguments() {
    assert_eq!(
        rewritten("a.tf", r#"a = abspath(abspath(f(")", var.id)))"#),
        r#"a = trim(abspath(trim(abspath(f(")", local.x)), 1)), 1)"#
    );
}

#[test]
fn json_strings_are_templates() {
    assert_eq!(
        rewritten("a.tf.json", r#"{"a":["var.id","${var.id}"],"depends_on":["${var.id}"]}"#),
        r#"{"a":["var.id","${local.x}"],"depends_on":["${var.id}"]}"#
    );
}

#[test]
fn both_syntaxes_give_the_same_blocks() {
    let native = "data t \"n\" {\r\n  config = { \"k\" = \"a\\\"${f(\"b\")}\" } # c\r\n  lifecycle {\n x = 1\n}\n}\nvariable \"v\" { type = list(string) }";
    let json = r#"{"data":[{"t":{"n":{"config":{"k":"a\"${f(\"b\")}"}}}}],"variable":{"v":{"type":"list(string)"}}}"#;
    let mut files = [Editable::new("a.tf", native), Editable::new("a.tf.json", json)];
    assert_eq!(files[0].blocks(), files[1].blocks());
    assert_eq!(files[0].blocks()[1].arguments["type"], "list(string)");
    for file in &mut files {
        file.remove_variable("v");
        let headers: Vec<_> = file.blocks().into_iter().map(|block| block.header).collect();
        assert_eq!(headers, [["data", "t", "n"]]);
    }
}

#[test]
fn a_quoted_text_evaluates_to_itself() {
    let text = "a\"b\\c\n${d} %{e} $ é";
    let body = crate::hcl::parse(&format!("a = {}", quote(text))).body;
    assert_eq!(body.attributes[0].value.as_literal_str(), Some(text));
}

#[test]
fn an_argument_is_wrapped_in_its_nested_block_in_both_syntaxes() {
    let [header, path] = [&["data", "t", "n"][..], &["metadata", "name"]]
        .map(|words| words.iter().map(ToString::to_string).collect::<Vec<_>>());
    for (name, text, expected) in [
        ("a.tf", "data t n {\n name = 1\n metadata { name = \"x\" }\n}", "{ name = f(\"x\") }"),
        ("a.tf.json", r#"{"data":{"t":{"n":{"metadata":[{"name":"x"}]}}}}"#, r#""${f(\"x\")}""#),
    ] {
        let mut file = Editable::new(name, text);
        assert!(!file.wrap_argument(&header, &["absent".into()], ("f(", ")")));
        assert!(file.wrap_argument(&header, &path, ("f(", ")")));
        assert!(file.text().contains(expected), "{}", file.text());
    }
}
