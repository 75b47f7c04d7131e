//! What only Linux has stays behind one seam, and a build for another system says so.

use std::collections::BTreeSet;
use std::path::PathBuf;

use regex::bytes::Regex;
use walkdir::WalkDir;

use crate::support::{Output, Project, repository};

/// Code that runs inside the tests' own processes, and so cannot call the sandbox.
const INSIDE_THE_TESTS: [&str; 3] = ["interpreter.py", "loops.hpp", "switch.hpp"];

/// The source files outside the folder `seam` in which `pattern` is found.
fn found_outside(seam: &str, pattern: &str) -> BTreeSet<PathBuf> {
    let (pattern, source) = (Regex::new(pattern).unwrap(), repository().join("src"));
    let files = WalkDir::new(&source).into_iter().map(Result::unwrap);
    let files = files.filter(|it| it.file_type().is_file());
    let users = files.filter(|it| pattern.is_match(&std::fs::read(it.path()).unwrap()));
    let users = users.map(|it| it.path().strip_prefix(&source).unwrap().to_owned());
    let (inside, outside): (BTreeSet<_>, _) = users.partition(|it| it.starts_with(seam));
    assert!(!inside.is_empty(), "nothing in {seam} matches {pattern}");
    outside
}

#[test]
fn only_the_seam_speaks_to_the_kernel() {
    let crates = r"\b(libc|rustix|signal_hook)::";
    assert_eq!(found_outside("sandbox/os", crates), BTreeSet::new());
}

#[test]
fn only_its_back_end_uses_what_only_linux_has() {
    let calls = r"\b(landlock|inotify|std::os::linux)::|\blibc::(SYS_|PR_|prctl|syscall)|\bpidfd_";
    let linux = format!(r#"{calls}|["'`]/(proc|sys)\b|\btarget_os\b"#);
    let strays = found_outside("sandbox/os/linux", &linux);
    let mut names = Vec::from_iter(strays.iter().flat_map(|it| it.file_name()));
    names.sort();
    assert_eq!(names, INSIDE_THE_TESTS, "{strays:?}");
}

#[test]
fn one_file_names_the_linux_back_end() {
    let naming = found_outside("sandbox/os/mod.rs", r"\blinux::");
    assert_eq!(naming, BTreeSet::new());
}

#[test]
fn a_build_for_another_system_stops_with_one_message() {
    let project = Project::empty();
    let mut rustc = project.command("rustc");
    rustc
        .arg("--edition=2024")
        .arg(repository().join("build.rs"));
    Output::from(rustc.output().unwrap()).success();
    for (system, errors) in [("linux", 0), ("macos", 1), ("windows", 1)] {
        let said = project.shell(&format!("CARGO_CFG_TARGET_OS={system} ./build"));
        let error = "cargo::error=mutgrade runs only on Linux";
        assert_eq!(said.success().stdout.matches(error).count(), errors);
    }
}
