//! A C++ loop is stopped early only where it cannot end.

use crate::support::Project;

fn assert_only_endless_loops_stop(compiler: &str, project: Project) {
    let build = |level| format!("{compiler} {level} -pthread loops.cpp");
    let report = project.run(&["--build", &build("-O0")]);
    report.assert_marks(&project);
    let repeats = report.mutants().iter();
    let repeats = repeats.filter(|it| it["reason"] == "a loop comes back to the same state");
    assert_eq!(repeats.count(), 2);

    // A loop that is stopped in an optimised build gets a build of its own, and no other does.
    let report = project.run(&["--build", &build("-O2")]);
    let stopped = report.mutants().iter().filter(|it| it["engine"] == "plain");
    let lines = Vec::from_iter(stopped.map(|it| &it["line"]));
    assert_eq!(lines, [18, 23]);
}

fn loops() -> Project {
    Project::copy_of("tests/fixtures/cpp/loops")
}

#[test]
#[ignore = "full tier"]
fn a_loop_that_repeats_its_state_is_stopped_and_one_that_waits_is_not() {
    assert_only_endless_loops_stop("g++", loops());
}

#[test]
#[ignore = "full tier"]
fn so_it_is_with_clang() {
    assert_only_endless_loops_stop("clang++", loops().with_tools("cpp"));
}
