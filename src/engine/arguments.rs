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

/// The flags whose value may be the next argument.
const TAKE_VALUES: [&str; 15] = [
    "-backend-config",
    "-backup",
    "-exclude",
    "-exclude-file",
    "-generate-config-out",
    "-lock-timeout",
    "-out",
    "-parallelism",
    "-replace",
    "-state",
    "-state-out",
    "-target",
    "-target-file",
    "-var",
    "-var-file",
];

/// The flags among `args`, each with one dash and joined with its value: `--var a=1` is `-var=a=1`.
pub fn flags(args: &[String]) -> Vec<String> {
    let (mut flags, mut args) = (Vec::new(), args.iter());
    while let Some(arg) = args.find(|arg| arg.starts_with('-')) {
        let flag = format!("-{}", arg.trim_start_matches('-'));
        match TAKE_VALUES.contains(&flag.as_str()).then(|| args.next()).flatten() {
            Some(value) => flags.push(format!("{flag}={value}")),
            None => flags.push(flag),
        }
    }
    flags
}

/// The values that `flags` give the flag `name`, in order.
pub fn values<'a>(flags: &'a [String], name: &'a str) -> impl Iterator<Item = &'a str> {
    flags.iter().filter_map(move |flag| flag.strip_prefix(name)?.strip_prefix('='))
}

pub fn is_variable(flag: &str) -> bool {
    flag.starts_with("-var=") || flag.starts_with("-var-file=")
}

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
    let variables = flags(plan_args).into_iter().filter(|flag| is_variable(flag)).collect();
    // `init` is not given them, so no backend can need them, in either engine.
    with_variables(command, Engine::Terraform, variables)
}

/// In `apply -target a.b`, the last word is the flag's value and no plan file.
fn ends_with_plan_file(args: &[String]) -> bool {
    let mut from_end = args.iter().rev();
    from_end.next().is_some_and(|last| !last.starts_with('-'))
        && from_end.next().is_none_or(|flag| !TAKE_VALUES.contains(&flag.as_str()))
}

fn path_arg(flag: &str, path: &RepoPath, root: &Path) -> String {
    format!("{flag}={}", path.on_disk(root).display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_joined_with_their_values_and_operands_are_left_out() {
        let args = "apply --var a=1 more.tfvars -lock=false -target a.b -no-color saved.plan";
        let args: Vec<_> = args.split(' ').map(String::from).collect();
        assert_eq!(flags(&args), ["-var=a=1", "-lock=false", "-target=a.b", "-no-color"]);
    }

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
