//! The names that Terragrunt's configuration is known to have, and what becomes of any other.
//!
//! A newer Terragrunt may give a new name any meaning, so each path in its value becomes an input.

use crate::diagnostic::{Code, Diagnostic};
use crate::discover::reading::{Probe, record_paths};
use crate::hcl::{self, Value};
use crate::model::{Location, RepoPath};

/// The blocks and attributes inside the block `kind`, or at the top of a file if that is empty.
/// `None` for a block whose names are the user's, or have no bearing on inputs and edges.
pub fn names_in(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "" | "autoinclude" => {
            "catalog dependencies dependency download_dir engine errors exclude feature generate \
             iam_assume_role_duration iam_assume_role_session_name iam_role \
             iam_web_identity_token include inputs locals prevent_destroy remote_state \
             retry_max_attempts retry_sleep_interval_sec retryable_errors skip stack terraform \
             terraform_binary terraform_version_constraint terragrunt_version_constraint unit"
        }
        "terraform" => {
            "after_hook before_hook copy_terraform_lock_file error_hook exclude_from_copy \
             extra_arguments include_in_copy mutable source update_source_with_cas version"
        }
        "extra_arguments" => "arguments commands env_vars optional_var_files required_var_files",
        "before_hook" | "after_hook" | "error_hook" => {
            "commands execute if on_errors run_on_error suppress_stdout working_dir"
        }
        "dependency" => {
            "config_path enabled mock_outputs mock_outputs_allowed_terraform_commands \
             mock_outputs_merge_strategy_with_state mock_outputs_merge_with_state skip_outputs"
        }
        "dependencies" => "paths",
        "include" => "expose merge_strategy path",
        "exclude" => "actions exclude_dependencies if no_run",
        "generate" => {
            "comment_prefix contents disable disable_signature hcl_fmt if_disabled if_exists \
             mutable path"
        }
        "remote_state" => {
            "backend config disable_dependency_optimization disable_init encryption generate"
        }
        "unit" | "stack" => {
            "autoinclude enabled mutable no_dot_terragrunt_stack no_validation path source \
             update_source_with_cas values"
        }
        _ => return None,
    })
}

/// The functions that read no file, and whose results detection leaves unknown.
const UNEVALUATED: &str = "base64gunzip base64gzip bcrypt cidrcontains cidrhost cidrnetmask \
    cidrsubnet cidrsubnets defaults ephemeralasnull formatdate get_aws_account_alias \
    get_aws_account_id get_aws_caller_identity_arn get_aws_caller_identity_user_id \
    get_default_retryable_errors get_platform get_terraform_cli_args get_terraform_command \
    get_terragrunt_source_cli_flag issensitive list map md5 plantimestamp rsadecrypt sha1 timeadd \
    timecmp timestamp type uuid uuidv5";

pub fn has(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// Whether `name` is a function that needs nothing but its arguments and the environment.
pub fn is_plain_function(name: &str) -> bool {
    hcl::functions::exists(name) || has(UNEVALUATED, name)
}

/// Warns of `what`, such as ``the block `x` ``, and records each path in `value` from `dir`.
pub fn widen(probe: &Probe, what: &str, value: &Value, dir: &RepoPath, at: &Location) {
    let message = format!("{what} is not known to tfripple, so each path in it counts as an input");
    probe.report(Diagnostic::warning(Code::UnknownTerragrunt, message).at(at).remedy(
        "upgrade tfripple, or declare what it brings with `watch` and `needs` in tfripple.yaml",
    ));
    let mut pending = vec![value];
    while let Some(value) = pending.pop().filter(|_| probe.budget.spend(1).is_ok()) {
        pending.extend(value.children());
        if let Value::String(text) | Value::Partial(text) = value {
            // It may be a glob in any dialect.
            let widest = text.find(['*', '?', '[', '{']).map(|at| format!("{}*", &text[..at]));
            let path = widest.map_or_else(|| value.clone(), Value::text);
            record_paths(probe, &path, "source", &[dir], at);
        }
    }
}
