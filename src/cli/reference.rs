//! Keeps docs/commands.md equal to the command line. `UPDATE_DOCS=1 cargo test reference` writes it.

use clap::{Arg, Command, CommandFactory};

const INTRODUCTION: &str = "\
# Commands

<!-- Generated from the command line: UPDATE_DOCS=1 cargo test reference -->

Every command takes `-C DIR`, to run as if started there, `--verbose` and `--help`. Data goes to stdout
and all else to stderr. `NO_COLOR` turns colour off.

| Exit code | Meaning |
|---|---|
| 0 | Done, with changes or without |
| 1 | Failed, or an apply was held |
| 2 | Wrong usage |
";

fn section(command: &Command) -> String {
    let about = command.get_about().expect("every command has a description");
    let shown = |arg: &&Arg| !arg.is_hide_set() && !arg.is_global_set() && arg.get_id() != "help";
    let rows: String = command.get_arguments().filter(shown).map(row).collect();
    format!("\n## {}\n\n{about}.\n\n| Argument | Meaning |\n|---|---|\n{rows}", command.get_name())
}

fn row(arg: &Arg) -> String {
    let help = arg.get_help().unwrap_or_else(|| panic!("{arg} has no description"));
    let mut meaning = format!("{help}.");
    if arg.get_action().takes_values() {
        let choices: Vec<_> = arg
            .get_possible_values()
            .iter()
            .map(|value| format!("`{}`", value.get_name()))
            .collect();
        if !choices.is_empty() {
            meaning += &format!(" One of {}.", choices.join(", "));
        }
        meaning.extend(
            arg.get_default_values()
                .iter()
                .map(|value| format!(" Default: `{}`.", value.display())),
        );
    }
    meaning.extend(arg.get_env().map(|name| format!(" Also `{}`.", name.display())));
    let cell = |text: &str| text.replace('|', "\\|");
    format!("| `{}` | {} |\n", cell(&arg.to_string()), cell(&meaning).replace('*', "\\*"))
}

#[test]
fn the_page_lists_every_command_and_argument() {
    let mut cli = super::Cli::command();
    cli.build();
    let commands = cli.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help");
    let page = INTRODUCTION.to_owned() + &commands.map(section).collect::<String>();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|written| written == page);
    assert!(is_current, "docs/commands.md is out of date: run UPDATE_DOCS=1 cargo test reference");
}
