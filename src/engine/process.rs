//! Waits for a program, and stops it the way an engine wants to be stopped.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::signals;

const POLL: Duration = Duration::from_millis(5);

/// How long an engine with a time limit may take to stop before it is killed.
const GRACE: Duration = Duration::from_secs(60);

/// The files by which a step of a GitHub job sets its outputs and steers the steps after it.
const JOB_FILES: [&str; 5] =
    ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

/// Starts the command for any engine, hook or policy. What it writes to the job's files goes
/// nowhere: the setup actions' wrappers would copy the plan's raw JSON there.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_remove("TFRIPPLE_RESCUE_KEY");
    for name in JOB_FILES.into_iter().filter(|name| std::env::var_os(name).is_some()) {
        command.env(name, if cfg!(windows) { "NUL" } else { "/dev/null" });
    }
    command
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failure,
    TimedOut,
    Interrupted,
}

/// Runs `command` to its end, calling `tick` while it waits.
///
/// An engine takes a second interrupt as an order to quit without releasing its state lock. So it
/// runs in a process group that the terminal does not signal, and is interrupted exactly once.
/// With no `deadline` it is never killed.
pub fn supervise(
    command: &mut Command,
    deadline: Option<Instant>,
    mut tick: impl FnMut(),
) -> io::Result<Exit> {
    if signals::interrupted() {
        return Ok(Exit::Interrupted);
    }
    group::isolate(command);
    let mut child = command.spawn()?;
    let leader = child.id();
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));

    let mut stopping: Option<(Exit, Instant)> = None;
    let overdue = |since: Instant| deadline.is_some() && since.elapsed() > GRACE;
    let status = loop {
        match ended.recv_timeout(POLL) {
            Ok(status) => break status?,
            Err(RecvTimeoutError::Disconnected) => return Ok(Exit::Failure),
            Err(RecvTimeoutError::Timeout) => tick(),
        }
        match stopping {
            Some((_, since)) if overdue(since) => group::kill(leader),
            Some(_) => {}
            None => {
                stopping = reason_to_stop(deadline).map(|exit| (exit, Instant::now()));
                if stopping.is_some() {
                    group::interrupt(leader);
                }
            }
        }
    };
    match stopping {
        Some((exit, _)) if !status.success() => Ok(exit),
        _ if status.success() => Ok(Exit::Success),
        _ => Ok(Exit::Failure),
    }
}

/// Runs `command` on this process's own input and output, and returns its exit code.
///
/// A terminal signals the program itself. Without one, a signal to this process is passed on once.
pub fn attach(command: &mut Command) -> io::Result<u8> {
    if signals::interrupted() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let mut must_pass_signal_on = !io::stdin().is_terminal() && !io::stderr().is_terminal();
    if must_pass_signal_on {
        group::isolate(command);
    }
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(exit_code(status));
        }
        if must_pass_signal_on && signals::interrupted() {
            group::interrupt(child.id());
            must_pass_signal_on = false;
        }
        std::thread::sleep(POLL);
    }
}

pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

fn reason_to_stop(deadline: Option<Instant>) -> Option<Exit> {
    if signals::interrupted() {
        return Some(Exit::Interrupted);
    }
    deadline.filter(|deadline| Instant::now() >= *deadline).map(|_| Exit::TimedOut)
}

#[cfg(unix)]
mod group {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use rustix::process::{Pid, Signal, kill_process_group};

    pub fn isolate(command: &mut Command) {
        command.process_group(0);
    }

    pub fn interrupt(leader: u32) {
        send(leader, Signal::INT);
    }

    pub fn kill(leader: u32) {
        send(leader, Signal::KILL);
    }

    fn send(leader: u32, signal: Signal) {
        if let Some(pid) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
            // It fails only when the group has already ended.
            let _ = kill_process_group(pid, signal);
        }
    }
}

/// Windows gives Ctrl-C to every process on the console, and has no gentle signal for one.
#[cfg(not(unix))]
mod group {
    use std::process::Command;

    pub fn isolate(_command: &mut Command) {}

    pub fn interrupt(_leader: u32) {}

    pub fn kill(leader: u32) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_past_its_deadline_is_interrupted() {
        let mut command = Command::new("sleep");
        let exit = supervise(command.arg("600"), Some(Instant::now()), || {});
        assert_eq!(exit.unwrap(), Exit::TimedOut);
    }
}
