//! Evidence at run time that a unit's guessed state or variables are the wrong ones.

use serde_json::Value;

use crate::diagnostic::some_of;
use crate::model::Unit;
use crate::plan::{Mode, Plan};

/// What a plan's run found out about the unit's doubts.
#[derive(Debug, Default)]
pub struct RunEvidence {
    /// The workspaces besides `default`, where that one is only assumed and holds no resource.
    pub other_workspaces: Vec<String>,
    /// The run itself added a var file, on the command line or in `TF_CLI_ARGS`.
    pub has_extra_var_file: bool,
}

/// Why `plan` must not be applied, and the setting that would end the doubt.
pub fn wrong_guess(unit: &Unit, plan: &Plan, evidence: &RunEvidence) -> Option<String> {
    if plan.mode != Mode::Normal || !plan.has_changes() {
        return None;
    }
    if !evidence.other_workspaces.is_empty() {
        let names = &evidence.other_workspaces;
        let listed = Value::from(names.iter().take(20).cloned().collect::<Vec<_>>());
        return Some(format!(
            "its `default` workspace is empty while others exist ({}), so this plan may make a \
             second copy; under `units` in tfripple.yaml, add `- {{match: {}, workspaces: \
             {listed}}}`, or say `workspace: default` if a new state is meant",
            some_of(names),
            Value::from(unit.dir.to_string()),
        ));
    }
    let files = &unit.doubts.unused_var_files;
    let destroys = plan.resources.iter().any(|change| change.action.destroys());
    (destroys && !files.is_empty() && !evidence.has_extra_var_file).then(|| {
        format!(
            "its plan destroys while var files that fit it are left out ({}); give it `var_files` \
             in tfripple.yaml, as `tfripple check` shows, or say `var_files: []` if none is meant",
            some_of(files)
        )
    })
}
