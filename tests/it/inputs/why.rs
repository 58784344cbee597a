use super::cases::{build, read};

#[test]
fn shows_the_chain_from_file_to_module_to_unit() {
    let ran = build(&read("input-nested-module"))
        .tfripple(&["why", "live/api", "--base", "main"])
        .success();
    let expected = "live/api is affected:
  mods/tags/main.tf
    -> module mods/tags (called at mods/svc/main.tf:2)
    -> module mods/svc (called at live/api/terragrunt.hcl:2)
    -> unit live/api
";
    assert_eq!(ran.stdout, expected);
}

#[test]
fn follows_edges_down_to_a_dependent() {
    let ran = build(&read("order-upstream-not-selected")).tfripple(&["why", "worker"]).success();
    ran.says("rules/extra.tf\n    -> unit rules\n    -> unit worker needs rules (dependencies at worker/terragrunt.hcl:2)");
}

#[test]
fn says_why_a_unit_is_not_affected() {
    let ran = build(&read("input-nested-module")).tfripple(&["why", "live/cache"]).success();
    ran.says("live/cache is not affected")
        .says("the files of mods/redis (module, live/cache/terragrunt.hcl:2)");
}

#[test]
fn says_what_a_path_would_affect() {
    let sandbox = build(&read("input-indirect-read"));
    let ran = sandbox.tfripple(&["why", "us/site.yaml"]).success();
    ran.says("would affect 1 unit")
        .says("read (us/site.hcl:2)")
        .says("us/site.hcl is read (us/api/terragrunt.hcl:1)");
    sandbox.tfripple(&["-C", "us", "why", "site.yaml"]).success().says("unit us/api");
    sandbox.tfripple(&["why", "README.md"]).success().says("would affect no unit");
    sandbox.tfripple(&["why", "../decoy"]).exits(1).says("outside the repository");
}

#[test]
fn knows_a_removed_unit() {
    build(&read("removed-chain")).tfripple(&["why", "web"]).success().says("web is removed");
}

#[test]
fn gives_both_ends_of_a_look_up_and_says_when_it_is_a_guess() {
    let sandbox = build(&read("lookup-through-registry-module"));
    let evidence = "network (lookup of aws_vpc \"blue\" at compute/vpc.tf:1, made at network/vpc.tf:1, a guess";
    sandbox.tfripple(&["why", "compute"]).success().says(evidence);
    sandbox.tfripple(&["graph"]).success().says(evidence);
    let edge = &sandbox.tfripple(&["graph", "--format", "json"]).json()["edges"][0];
    assert_eq!([&edge["source"], &edge["rule"]], ["lookup", "guess"]);
    assert_eq!(edge["lookup"]["made_by"], "module.net");
}
