//! The command line: flags, printing and exit codes.

mod affected;
mod apply;
mod args;
mod atlantis;
mod check;
mod command;
mod demo;
mod exec;
mod graph;
mod init;
mod locks;
mod output;
mod plan;
mod plan_files;
#[cfg(test)]
mod reference;
mod report;
mod status;
mod wait;
mod why;
mod world;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};

use crate::ci;

/// Plan and apply the Terraform, OpenTofu and Terragrunt units that a change affects, in order.
#[derive(Debug, Parser)]
#[command(name = "tfripple", version)]
struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Option<PathBuf>,

    /// Log each engine call, API request and decision
    #[arg(long, short, global = true)]
    verbose: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// List the affected units in waves, with reasons
    Affected(affected::Args),
    /// Print all units and edges
    Graph(graph::Args),
    /// Explain why a unit is or is not affected, or what a file would affect
    Why(why::Args),
    /// Plan the affected units in order, with previews of their dependents
    Plan(plan::Args),
    /// Apply the affected units in order, within what was reviewed
    Apply(apply::Args),
    /// Run the engine for one unit, with its backend, workspace, variables and setup
    Exec(exec::Args),
    /// Wait for the engines that a killed run has left at work, so that they can save their states
    Wait,
    /// Show what is applied, and what each outstanding unit is waiting for
    Status(status::Args),
    /// Act on the /tfripple comment that started this workflow
    #[command(name = "command")]
    Comment(command::Args),
    /// Freeze units, so that nothing applies them
    Lock(locks::LockArgs),
    /// Release unit locks
    Unlock(locks::UnlockArgs),
    /// Render results or plans as Markdown, and keep the pull request's comment
    Report(report::Args),
    /// Find faults of the repository: lock files, cycles, dangling edges
    Check(check::Args),
    /// Put the inferred order and inputs into atlantis.yaml
    Atlantis(atlantis::Args),
    /// Write GitHub workflows for this repository
    Init(init::Args),
    /// Show the product on a built-in sample
    Demo(demo::Args),
    /// Print a shell's completion script
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

pub fn run() -> ExitCode {
    if let Some(code) = crate::engine::shim() {
        return code;
    }
    match dispatch(Cli::parse()).inspect_err(|error| ci::current().error(error)) {
        Ok(code) => code,
        Err(_) => ExitCode::FAILURE,
    }
}

/// Each command returns whether all went well. It has said why, if not.
fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    // SAFETY: no thread has been started yet.
    unsafe { crate::forge::github::hide_token_from_children() };
    if cli.verbose || ci::actions::wants_debug_log() {
        output::start_verbose_log();
    }
    if let Some(dir) = &cli.directory {
        std::env::set_current_dir(dir).with_context(|| {
            format!("cannot enter {}, the directory given to -C", dir.display())
        })?;
    }
    let went_well = match cli.command {
        Command::Affected(args) => affected::run(args),
        Command::Graph(args) => graph::run(args),
        Command::Why(args) => why::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Exec(args) => return exec::run(args).map(ExitCode::from),
        Command::Wait => wait::run(),
        Command::Status(args) => status::run(args),
        Command::Comment(args) => command::run(args),
        Command::Lock(args) => locks::lock(args),
        Command::Unlock(args) => locks::unlock(args),
        Command::Report(args) => report::run(args),
        Command::Check(args) => check::run(args),
        Command::Atlantis(args) => atlantis::run(args),
        Command::Init(args) => init::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tfripple", &mut script);
            ci::current().data(&String::from_utf8_lossy(&script))?;
            Ok(true)
        }
    };
    Ok(if went_well? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
