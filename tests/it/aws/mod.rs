//! The guard and the comment on the real AWS provider.

mod change;
mod recording;
mod trial;

mod with_tools {
    mod lookups;

    use super::change::Change;
    use super::trial::{Faults, Trial};
    use crate::run::engines::Tool;
    use crate::support::{Sandbox, without_network};

    /// The changes that run unless `TFRIPPLE_TEST_AWS` names others, or is `all`.
    const FEW: &str = "policy-unknown,rule-unknown-kept,secret-upstream";

    #[test]
    fn reviewed_changes_are_applied_and_edits_slipped_in_are_held() {
        without_network(|| {
            let wanted = std::env::var("TFRIPPLE_TEST_AWS").unwrap_or_else(|_| FEW.to_owned());
            let mut changes = Change::all();
            changes
                .retain(|change| wanted == "all" || wanted.split(',').any(|it| it == change.name));
            assert!(!changes.is_empty(), "no change is called {wanted}");

            let faults = Trial::new(&changes, Sandbox::with_engine(Tool::Terraform)).run();

            let Faults { unreviewed_applies, false_holds, secrets_shown } = &faults;
            let counts = [unreviewed_applies.len(), false_holds.len(), secrets_shown.len()];
            let [applies, holds, secrets] = counts;
            println!(
                "{} changes: {applies} unreviewed applies, {holds} false holds, {secrets} secrets shown",
                changes.len()
            );
            assert_eq!(counts, [0; 3], "{faults:#?}");
        });
    }
}
