//! What only Linux has stays behind one seam, and a build for another system says so.

use std::collections::BTreeSet;

use regex::bytes::Regex;
use walkdir::WalkDir;

use crate::support::{Output, Project, repository};

/// Code that runs inside the tests' own processes, and so cannot call the sandbox.
const INSIDE_THE_TESTS: [&str; 3] = [
    "engine/cpp/switch/loops.hpp",
    "engine/cpp/switch/switch.hpp",
    "engine/python/worker/mutgrade_worker/interpreter.py",
];

#[test]
fn only_the_sandbox_speaks_to_the_kernel() {
    let crates = r"\b(libc|rustix|landlock|signal_hook|os::linux)::";
    let kernel = Regex::new(&format!(r#"{crates}|["'`]/(proc|sys)\b|\btarget_os\b"#)).unwrap();
    let source = repository().join("src");
    let files = WalkDir::new(&source).into_iter().map(Result::unwrap);
    let files = files.filter(|it| it.file_type().is_file());
    let users = files.filter(|it| kernel.is_match(&std::fs::read(it.path()).unwrap()));
    let users = users.map(|it| it.path().strip_prefix(&source).unwrap().to_owned());
    let strays = BTreeSet::from_iter(users.filter(|it| !it.starts_with("sandbox")));
    assert_eq!(strays, INSIDE_THE_TESTS.map(Into::into).into());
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
