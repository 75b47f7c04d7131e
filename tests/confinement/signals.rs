//! A mutant signals its own processes, and those that the original signals.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use super::assert_refusals;
use crate::support::Project;

/// A process that the tests did not start, in a process group of its own.
struct Bystander(Child);

impl Bystander {
    fn new() -> Self {
        let mut sleep = Command::new("sleep");
        Self(sleep.arg("600").process_group(0).spawn().unwrap())
    }

    fn is_alive(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn no_kind_of_signal_leaves_the_sandbox() {
    let mut other = Bystander::new();
    let refused = Some("(sleep); `allow_signal = [\"sleep\"]`");
    let lines = [
        ("os.kill(P, 15)", refused),
        ("os.killpg(P, 9)", refused),
        ("libc.tgkill(P, P, 15)", refused),
        ("libc.sigqueue(P, 15, 0)", refused),
        ("signal.pidfd_send_signal(os.pidfd_open(P), 15)", refused),
        (
            "signal.pidfd_send_signal(os.open(f'/proc/{P}', 0), 15)",
            refused,
        ),
        ("fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, -P)", refused),
        ("os.system(f'kill {P}')", refused),
        ("os.kill(P, 0)", None),
        ("os.setpriority(os.PRIO_PROCESS, P, 19)", refused),
        ("os.setpriority(os.PRIO_PGRP, P, 19)", refused),
        ("libc.prlimit(P, 4, bytes(16), None)", refused),
        ("libc.prlimit(P, 4, None, None); os.nice(1)", None),
    ];
    let usual = format!("P = {}", other.0.id());
    assert_refusals(&Project::python(&[]), &usual, &lines);
    assert!(other.is_alive());
}

#[test]
fn a_mutant_cannot_signal_its_supervisor_or_mutgrade() {
    let usual = "KEEPER = os.getsid(0)\n\
                 MUTGRADE = int(open(f'/proc/{KEEPER}/stat').read().rsplit(')')[-1].split()[1])";
    let lines = [
        ("os.kill(KEEPER, 9)", Some("a signal to mutgrade")),
        ("os.kill(MUTGRADE, 15)", Some("a signal to process")),
        ("os.kill(MUTGRADE, 0)", None),
    ];
    let project = Project::python(&[]).configured("allow_signal = ['*']\nengine = 'plain'");
    assert_refusals(&project, usual, &lines);
}

#[test]
fn a_mutant_may_signal_what_it_has_started() {
    let usual = "def start(line): return subprocess.Popen(line, shell=True, stdout=-1, start_new_session=True)";
    let lines = [
        "p = start('exec sleep 600'); p.terminate(); assert p.wait() == -15",
        "p = start('exec sleep 600'); os.killpg(p.pid, 9); assert p.wait() == -9",
        "p = start('sleep 600 & echo $!'); p.wait(); os.kill(int(p.stdout.readline()), 15)",
        "p = start('sleep 600 &'); p.wait(); os.killpg(p.pid, 15); p.stdout.read()",
        "signal.signal(10, lambda *_: 0); signal.raise_signal(10); os.kill(os.getpid(), 10)",
    ];
    assert_refusals(&Project::python(&[]), usual, &lines.map(|it| (it, None)));
}

#[test]
fn a_mutant_may_repeat_the_originals_signal_and_send_no_other_unless_allowed() {
    let mut other = Bystander::new();
    let usual = format!("P = {}\nos.kill(P, signal.SIGCONT)", other.0.id());
    let (same, fatal) = ("os.kill(P, signal.SIGCONT)", "os.kill(P, 15)");
    let project = Project::python(&[]);
    assert_refusals(&project, &usual, &[(same, None), (fatal, Some("sleep"))]);
    assert!(other.is_alive());
    let project = project.configured("allow_signal = ['sleep']");
    assert_refusals(&project, &usual, &[("os.kill(P, signal.SIGSTOP)", None)]);
    let status = std::fs::read_to_string(format!("/proc/{}/status", other.0.id()));
    assert!(status.unwrap().contains("stopped"));
}

/// The shell's handler of `SIGCHLD` does not restart calls, so the end of one child could fail the next `kill`.
#[test]
fn a_shell_ends_several_children_with_one_command() {
    let line = "for _ in $(seq 30); do sleep 9 & a=$!; sleep 9 & b=$!; sleep 9 & \
                sleep 0.01; kill -9 $a $b $! || exit 1; done";
    let line = format!("assert os.system({line:?}) == 0");
    assert_refusals(&Project::python(&[]), "", &[(line, None)]);
}
