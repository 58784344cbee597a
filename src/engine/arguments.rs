//! The arguments that a unit's settings give its engine.

use std::path::Path;

use crate::model::{BackendSetting, Engine, RepoPath, Unit, Wrapper};

/// The commands that take `-var` and `-var-file` in both engines.
const TAKE_VARIABLES: [&str; 7] =
    ["apply", "console", "destroy", "import", "plan", "refresh", "test"];

/// OpenTofu's backends and state encryption may use variables, so these take them too.
const TAKE_VARIABLES_IN_TOFU: [&str; 10] = [
    "force-unlock",
    "get",
    "graph",
    "output",
    "show",
    "state",
    "taint",
    "untaint",
    "validate",
    "workspace",
];

/// What follows `init`. Paths start at `root`, the top of the repository.
pub fn for_init(unit: &Unit, root: &Path) -> Vec<String> {
    let setting = |setting: &BackendSetting| match setting {
        BackendSetting::File(path) => path_arg("-backend-config", path, root),
        BackendSetting::Pair(..) => format!("-backend-config={setting}"),
    };
    let mut args: Vec<_> = unit.backend_config.iter().map(setting).collect();
    if may_change_backend(unit) {
        args.push("-reconfigure".into());
    }
    // A backend or a module's source may use variables.
    args.extend(variables(unit, root));
    args
}

/// Whether another variant of the directory may have been initialised with another backend.
pub fn may_change_backend(unit: &Unit) -> bool {
    let has_environment = !unit.env.is_empty() || !unit.setup.is_empty();
    !unit.backend_config.is_empty() || (unit.wrapper == Wrapper::Terragrunt && has_environment)
}

/// The var files, then `vars`, which win over them.
pub fn variables(unit: &Unit, root: &Path) -> Vec<String> {
    let files = unit.var_files.iter().map(|path| path_arg("-var-file", path, root));
    files.chain(unit.vars.iter().map(|(name, value)| format!("-var={name}={value}"))).collect()
}

/// A user's command with `variables` put where the engine takes them, if it does.
pub fn with_variables(command: &[String], engine: Engine, variables: Vec<String>) -> Vec<String> {
    let Some((name, rest)) = command.split_first() else { return Vec::new() };
    let takes_them = TAKE_VARIABLES.contains(&name.as_str())
        || (engine == Engine::Tofu && TAKE_VARIABLES_IN_TOFU.contains(&name.as_str()));
    if !takes_them || (name == "apply" && ends_with_plan_file(rest)) {
        return command.to_vec();
    }
    let has_subcommand = matches!(name.as_str(), "state" | "workspace");
    let (words, rest) = command.split_at(command.len().min(if has_subcommand { 2 } else { 1 }));
    [words, &variables, rest].concat()
}

/// A user's command with the `-var` and `-var-file` flags of `plan_args`, which every plan is given.
pub fn with_variables_of_plan(command: &[String], plan_args: &[String]) -> Vec<String> {
    let mut variables = Vec::new();
    let mut args = plan_args.iter();
    while let Some(arg) = args.next() {
        let flag = arg.split('=').next().unwrap_or_default();
        if matches!(flag, "-var" | "--var" | "-var-file" | "--var-file") {
            variables.push(arg.clone());
            if flag == arg {
                variables.extend(args.next().cloned());
            }
        }
    }
    // `init` is not given them, so no backend can need them, in either engine.
    with_variables(command, Engine::Terraform, variables)
}

/// In `apply -target a.b`, the last word is the flag's value and no plan file.
fn ends_with_plan_file(args: &[String]) -> bool {
    let take_values = ["-var", "-var-file", "-target", "-replace", "-exclude", "-parallelism"];
    let mut from_end = args.iter().rev();
    from_end.next().is_some_and(|last| !last.starts_with('-'))
        && from_end.next().is_none_or(|flag| !take_values.contains(&flag.as_str()))
}

fn path_arg(flag: &str, path: &RepoPath, root: &Path) -> String {
    format!("{flag}={}", path.on_disk(root).display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_go_before_the_operands_of_the_commands_that_take_them() {
        for (engine, given, expected) in [
            (Engine::Terraform, "import a.b id", "import -var=x=1 a.b id"),
            (Engine::Terraform, "state mv a b", "state mv a b"),
            (Engine::Tofu, "state mv a b", "state mv -var=x=1 a b"),
            (Engine::Tofu, "apply saved.plan", "apply saved.plan"),
            (Engine::Tofu, "apply -target a.b", "apply -var=x=1 -target a.b"),
            (Engine::Tofu, "fmt", "fmt"),
        ] {
            let words: Vec<_> = given.split(' ').map(String::from).collect();
            assert_eq!(with_variables(&words, engine, vec!["-var=x=1".into()]).join(" "), expected);
        }
    }
}
