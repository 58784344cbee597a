//! The AWS recipe of docs/credentials.md, against moto.

use std::sync::Arc;

use tiny_http::{Response, Server};

use super::{Tool, repository};
use crate::support::{Aws, without_network};

const MANUAL: &str = include_str!("../../../../../docs/credentials.md");

/// The block of the manual, in `language`, that holds `text`.
fn example(language: &str, text: &str) -> &'static str {
    let blocks = MANUAL.split("```").filter_map(|block| block.strip_prefix(language));
    blocks.into_iter().find(|block| block.contains(text)).unwrap().trim_start()
}

/// GitHub's token service, which answers only the job's own request token.
fn serve_tokens(server: &Server) {
    for request in server.incoming_requests() {
        let is_allowed = request.headers().iter().any(|header| header.value == "bearer job-token")
            && request.url().ends_with("&audience=sts.amazonaws.com");
        let answer = Response::from_string(r#"{"count":1,"value":"head.claims.signature"}"#);
        request.respond(answer.with_status_code(if is_allowed { 200 } else { 403 })).unwrap();
    }
}

#[test]
fn one_job_takes_each_accounts_role_for_its_phase() {
    without_network(|| {
        let rule =
            "  - {match: app, variants: [dev, prod], backend_config: ['path=STATES/{variant}']}\n";
        let settings = example("yaml", "ci/aws-login").to_owned() + rule;
        let code = r#"terraform {
  backend "local" {}
}
data "aws_caller_identity" "now" {}
resource "aws_ssm_parameter" "account" {
  name           = "account"
  type           = "String"
  insecure_value = data.aws_caller_identity.now.account_id
}
"#;
        let files = [
            ("tfripple.yaml", &*settings),
            ("ci/aws-login", example("sh", "AssumeRoleWithWebIdentity")),
            (
                "app/main.tf",
                &format!(
                    "{code}output \"role\" {{ value = split(\"/\", data.aws_caller_identity.now.arn)[1] }}\n"
                ),
            ),
        ];
        let mut sandbox = repository(Tool::Terraform, &files);
        let _aws = Aws::start(&mut sandbox);
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let url = format!("http://{}/token?api-version=2.0", server.server_addr());
        let serving = server.clone();
        std::thread::spawn(move || serve_tokens(&serving));
        sandbox.set_env("ACTIONS_ID_TOKEN_REQUEST_URL", &url);
        sandbox.set_env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job-token");
        sandbox.set_env("AWS_ENDPOINT_URL_STS", "http://127.0.0.1:5000");

        sandbox.tfripple(&["plan", "--all"]).success();
        assert!(sandbox.plan_result("app:prod")["plan"].to_string().contains("tfripple-plan"));
        // The output that shows the role is bound to differ from its review.
        sandbox.commit(&[(
            "tfripple.yaml",
            &super::with_states(&sandbox, &(settings + "apply: {unreviewed: allow}\n")),
        )]);
        sandbox.tfripple(&["apply", "--all", "--yes"]).success();
        for (variant, account) in [("dev", "111111111111"), ("prod", "222222222222")] {
            let state = sandbox.read(&format!("../states/{variant}"));
            assert!(
                state.contains(&format!("arn:aws:sts::{account}:assumed-role/tfripple-apply/")),
                "{state}"
            );
            assert!(state.contains(&format!(":{account}:parameter/account")), "{state}");
        }
        server.unblock();
    });
}
