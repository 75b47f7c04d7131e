//! A signal ends any phase, and a stopped run leaves nothing that misleads.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, eventually, program};

/// The output is never read, so the summary could never be printed to its end.
#[test]
fn a_signal_ends_a_phase_that_never_looks_for_one() {
    let texts = String::from_iter((0..2000).map(|it| format!("  'text {it}',\n")));
    let project = Project::javascript()
        .file("texts.js", format!("exports.texts = [\n{texts}];\n"))
        .file("mutgrade.toml", "");
    let mut command = project.command(program());
    command
        .arg("run")
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut run = command.spawn().unwrap();
    eventually(|| project.path(".mutgrade/report.json").exists());
    kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
    let run = std::cell::RefCell::new(&mut run);
    eventually(|| run.borrow_mut().try_wait().unwrap().is_some());
    assert_eq!(run.borrow_mut().wait().unwrap().code(), Some(130));
    assert_eq!(project.temp().read_dir().unwrap().count(), 0);
}

#[test]
fn a_finished_run_removes_the_partial_report_of_an_earlier_one() {
    let project = Project::javascript().file(".mutgrade/partial-report.json", "{}");
    project.run(&[]);
    assert!(!project.path(".mutgrade/partial-report.json").exists());
}
