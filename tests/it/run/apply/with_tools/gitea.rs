//! The ledger's ref on a real git server, over HTTP with a token.

use serde_json::{Value, json};

use super::super::records::hub;
use crate::support::gitea::Gitea;
use crate::support::{Ran, without_network};

#[test]
fn eight_writers_at_once_lose_no_write_and_a_reader_is_refused() {
    without_network(|| {
        let units = ["a", "b", "c", "d", "e", "f", "g", "h", "spare"];
        let hub = hub("", &units);
        let gitea = Gitea::start(&hub.repo);
        hub.merge_file(1, "README.md", "");
        hub.repo.git(&["remote", "add", "origin", &format!("{}/owner/infra.git", gitea.url())]);
        hub.repo.git(&["push", "-q", &gitea.login_url(), "main"]);
        let opening = |unit: &str, token: &str| {
            let results = format!("--results=../results-{unit}");
            let args = ["apply", "--list", "--store=ref", "--unit", unit, &results];
            let mut run =
                hub.command("workflow_dispatch", &json!({"ref": "refs/heads/main"}), &args);
            run.env("GITHUB_SERVER_URL", gitea.url()).env("GITHUB_TOKEN", token);
            run
        };
        hub.github.state().other_tokens =
            vec![gitea.writer_token.clone(), gitea.reader_token.clone()];

        let writers: Vec<_> =
            units[..8].iter().map(|it| opening(it, &gitea.writer_token)).collect();
        std::thread::scope(|scope| {
            for mut writer in writers {
                scope.spawn(move || Ran::of(&mut writer).success());
            }
        });
        Ran::of(&mut opening("spare", &gitea.reader_token))
            .exits(1)
            .says("cannot write the ledger")
            .says("contents: write");

        hub.repo.git(&["fetch", "-q", &gitea.login_url(), "refs/tfripple/state"]);
        let ledger = hub.repo.git(&["show", "FETCH_HEAD:ledger.json"]);
        let ledger: Value = serde_json::from_str(&ledger).unwrap();
        let groups = ledger["units"].as_array().unwrap().iter();
        let opened = groups.filter(|group| group["state"]["opened"].is_object());
        let mut opened: Vec<_> =
            opened.flat_map(|group| group["ids"].as_array().unwrap()).collect();
        opened.sort_by_key(|id| id.as_str());
        assert_eq!(json!(opened), json!(units[..8]));
        let titles = hub.repo.git(&["log", "--format=%s", "FETCH_HEAD"]);
        assert_eq!(titles.lines().filter(|title| title.starts_with("Open")).count(), 8);
    });
}
