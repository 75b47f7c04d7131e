//! A C++ loop is stopped early only where it cannot end.

use crate::support::Project;

fn assert_only_endless_loops_stop(compiler: &str, project: Project) {
    for level in ["-O0", "-O2"] {
        let build = format!("{compiler} {level} -pthread loops.cpp");
        let report = project.run(&["--build", &build]);
        report.assert_marks(&project);
        let repeats = report.mutants().iter();
        let repeats = repeats.filter(|it| it["reason"] == "a loop comes back to the same state");
        assert_eq!(repeats.count(), 2, "{build}");
    }
}

fn loops() -> Project {
    Project::copy_of("tests/fixtures/cpp/loops")
}

#[test]
fn a_loop_that_repeats_its_state_is_stopped_and_one_that_waits_is_not() {
    assert_only_endless_loops_stop("g++", loops());
}

#[test]
#[ignore = "full tier"]
fn so_it_is_with_clang() {
    assert_only_endless_loops_stop("clang++", loops().with_tools("cpp"));
}
