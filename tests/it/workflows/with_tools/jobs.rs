//! A unit's `job` settings, in the generated plan workflow under act.

use super::act::Hosted;
use super::*;
use crate::run::engines::Tool;
use crate::support::without_network;

#[test]
fn a_users_step_gets_the_values_of_its_jobs_units() {
    without_network(|| {
        let repo = Sandbox::with_engine(Tool::Terraform);
        repo.write(
            "tfripple.yaml",
            "units:
  - {match: '*', job: {values: {role: shared}}}
  - {match: db, job: {runs_on: [ubuntu-latest], plan_environment: data, values: {role: 'for-{name}'}}}
",
        );
        let hosted = Hosted::new(repo, &["--workflows", "plan", "--max-waves", "1"]);
        let repo = &hosted.repo;
        let step = "      - run: echo \"TF_VAR_role=$ROLE\" >> \"$GITHUB_ENV\"\n        env:\n          ROLE: ${{ matrix.values.role }}\n";
        add_steps(repo, "plan", "plan", step);
        // With room for two jobs, `api` and `web` are a batch.
        repo.edit(&workflow("plan"), "max-jobs: 64", "max-jobs: 2");
        repo.commit(&[]);
        repo.git(&["checkout", "-qb", "change"]);
        for name in ["api", "db", "web"] {
            let code = format!(
                "variable \"role\" {{}}\noutput \"who\" {{ value = \"{name} as ${{var.role}}\" }}\n"
            );
            repo.unit(Tool::Terraform, name, &code);
        }
        hosted.push_to_pull(1).success().says("api and 1 more");
        let comment = hosted.github.comments(1).concat();
        for text in ["api as shared", "db as for-db", "web as shared"] {
            assert!(comment.contains(text), "{comment}");
        }
    });
}
