//! A network namespace for tests whose programs would dial out.

use std::process::Command;

use super::Ran;

const INSIDE: &str = "TFRIPPLE_TEST_WITHOUT_NETWORK";

/// Whether this process is the one that [`without_network`] started.
pub fn is_isolated() -> bool {
    std::env::var_os(INSIDE).is_some()
}

/// Runs the current test again, in a process that has no network but a loopback of its own.
pub fn without_network(test: impl FnOnce()) {
    if is_isolated() {
        return test();
    }
    let mut command = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        command.arg("--map-root-user");
    }
    let with_loopback = "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec \"$@\"";
    command.args(["--net", "sh", "-c", with_loopback, "sh"]);
    command.arg(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    print!("{}", Ran::of(command.env(INSIDE, "1")).success().says("1 passed").stdout);
}
