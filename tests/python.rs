//! The `pytest` and `unittest` engines: each kind of fault, and each way to start them.

use crate::support::{Project, Report};

const PYTEST: &str = "python3 -m pytest -q";
const UNITTEST: &str = "python3 -m unittest -q";
/// The fixtures whose tests both frameworks can run, and those that need pytest.
const COMMON: [&str; 5] = ["state", "loading", "processes", "threads", "loops"];
const PYTEST_ONLY: [&str; 2] = ["pytest", "shared"];

const SUM: &str = "\
def checked(x):
    return x + 1  # trap: + => - is killed


def unchecked(x):
    return x + 1  # trap: + => - is survived
";
const SUM_TESTS: &str = "\
import lib
def test_checked(): assert lib.checked(2) == 3
def test_unchecked(): lib.unchecked(2)
";

fn fixture(name: &str, tools: &str) -> Project {
    Project::copy_of(&format!("tests/fixtures/python/{name}")).with_tools(tools)
}

fn sum(tools: &str) -> Project {
    let project = Project::empty().with_tools(tools);
    project.file("lib.py", SUM).file("test_lib.py", SUM_TESTS)
}

/// Runs the mutants that marks name: those of the operator that turns `+` into `-`.
fn run(project: &Project, command: &str, more: &[&str]) -> Report {
    let options = ["--operators", "arithmetic-swap", "--jobs", "1"];
    project.run(&[&["--test", command], &options[..], more].concat())
}

#[track_caller]
fn check(project: &Project, command: &str) -> Report {
    let report = run(project, command, &[]);
    report.assert_marks(project);
    let is_unittest = command.contains("unittest");
    report.assert_judged_by(if is_unittest { "unittest" } else { "pytest" });
    report
}

#[track_caller]
fn check_both(name: &str) -> (Project, [Report; 2]) {
    let project = fixture(name, "python");
    let reports = [PYTEST, UNITTEST].map(|command| check(&project, command));
    (project, reports)
}

#[test]
fn state_that_one_test_leaves_for_another_decides_as_on_disk() {
    let (project, reports) = check_both("state");
    let killers = ["test_lib.py::A::test_11", "test_lib.A.test_11"];
    for (report, killer) in reports.iter().zip(killers) {
        let memo = report.mutant(
            &project,
            "lib.py",
            "def memo(x):\n    return x +",
            "def memo(x):\n    return x -",
        );
        assert_eq!(memo["killed_by"][0], killer);
        assert_eq!(memo["cause"], "assertion");
        assert!(memo["output"].as_str().unwrap().contains("1 != 3"));
    }
}

#[test]
fn a_quick_suite_runs_whole_so_that_state_inside_a_library_counts() {
    let source = "import mimetypes\ndef add(x):\n    if x + 1 < 1:  # trap: + => - is killed\n        \
                  mimetypes.suffix_map['.left'] = '.txt'\n";
    let tests = "import lib\ndef test_a(): lib.add(1)\n\
                 def test_b(): assert '.left' not in lib.mimetypes.suffix_map\n";
    let project = sum("python").file("lib.py", source);
    check(&project.file("test_lib.py", tests), PYTEST);
}

#[test]
fn code_that_runs_at_import_or_outside_a_plain_function_is_judged() {
    let (project, reports) = check_both("loading");
    for report in reports {
        let broken = report.mutant(&project, "lib.py", "[-2 + 1]", "[-2 - 1]");
        assert_eq!(broken["cause"], "load");
    }
}

#[test]
fn child_processes_get_the_mutant_and_a_crash_is_a_kill() {
    let (project, reports) = check_both("processes");
    for report in reports {
        let crash = report.mutant(&project, "lib.py", "x + 1 == 0", "x - 1 == 0");
        assert_eq!(crash["cause"], "crash");
    }
}

#[test]
fn a_thread_started_at_import_is_alive_in_each_test() {
    check_both("threads");
}

#[test]
fn endless_loops_are_shown_endless_and_long_ones_run_to_their_end() {
    for report in check_both("loops").1 {
        for mutant in report
            .mutants()
            .iter()
            .filter(|it| it["status"] == "timeout")
        {
            let reason = mutant["reason"].as_str().unwrap();
            assert!(reason.contains("endless loop"), "{mutant}");
        }
    }
}

#[test]
fn marks_fixtures_parameters_and_doctests_keep_their_meaning() {
    check(&fixture("pytest", "python"), PYTEST);
}

#[test]
fn a_shared_fixture_carries_a_mutant_to_later_tests() {
    check(&fixture("shared", "python"), PYTEST);
}

#[test]
fn a_plugin_that_takes_part_in_tests_sees_them_run() {
    let conftest = "\
import lib, pytest
def pytest_runtest_teardown(): assert lib.in_hook(2) == 3
def pytest_sessionfinish(session): session.exitstatus |= lib.at_the_end(2) != 3
";
    let hooked = ["in_hook", "at_the_end"]
        .map(|name| format!("def {name}(x):\n    return x + 1  # trap: + => - is killed\n"));
    let project = sum("python").file("conftest.py", conftest);
    check(
        &project.file("lib.py", SUM.to_owned() + &hooked.concat()),
        PYTEST,
    );
}

#[test]
fn a_thread_started_by_conftest_is_alive_in_each_test() {
    let conftest = "\
import concurrent.futures, pytest
POOL = concurrent.futures.ThreadPoolExecutor(1)
POOL.submit(int).result()
@pytest.fixture(autouse=True)
def uses_the_pool(): POOL.submit(int).result()
";
    check(&sum("python").file("conftest.py", conftest), PYTEST);
}

#[test]
fn dropping_a_yield_that_never_runs_still_changes_the_function() {
    let mutants = "[[mutant]]\nid = 'm'\nfile = 'lib.py'\nold = 'yield x'\nnew = 'pass'\n";
    let project = sum("python")
        .file("lib.py", "def nothing(x):\n    if x:\n        yield x\n")
        .file(
            "test_lib.py",
            "import lib\ndef test(): assert not list(lib.nothing(0))\n",
        )
        .file("mutants.toml", mutants);
    let only = ["--mutants", "mutants.toml", "--operators", "none"];
    let report = project.run(&[&["--test", PYTEST], &only[..]].concat());
    assert_eq!(report.count("killed"), 1);
    report.assert_judged_by("pytest");
}

#[test]
fn the_script_and_interpreter_options_start_the_engine_too() {
    let project = sum("python");
    for command in [
        "PYTHONPATH=. pytest --import-mode=importlib",
        "python3 -I -X dev -Werror -m pytest -x",
    ] {
        check(&project, command);
    }
}

#[test]
fn a_coverage_gate_and_xdist_in_addopts_are_set_aside() {
    let settings = "[pytest]\naddopts = -n 2 --cov=lib --cov-fail-under=100\n";
    check(&sum("pytest-plugins").file("pytest.ini", settings), PYTEST);
}

#[test]
fn a_plugin_with_a_loop_of_its_own_falls_back_and_says_why() {
    let conftest = "\
def pytest_runtestloop(session):
    for item in session.items:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
    return True
";
    let project = sum("python").file("conftest.py", conftest);
    let report = run(&project, PYTEST, &[]);
    report.assert_marks(&project);
    report.assert_judged_by("plain");
    let reason = "conftest.py runs tests in a way of its own";
    assert!(report.notes.contains(reason), "{}", report.notes);
}

fn check_the_watch(tools: &str) {
    let worker = crate::support::repository().join("src/engine/python/worker");
    let project = Project::copy_of("tests/fixtures/watch").with_tools(tools);
    let project = project.env("PYTHONPATH", worker);
    project.shell("python3 -B check.py").success();
}

#[test]
fn each_edit_of_state_is_seen_among_many_modules() {
    check_the_watch("python");
}

fn for_each_fixture(tools: &str, each: impl Fn(&Project, &str)) {
    for name in COMMON.iter().chain(&PYTEST_ONLY) {
        let project = fixture(name, tools);
        each(&project, PYTEST);
        if COMMON.contains(name) {
            each(&project, UNITTEST);
        }
    }
}

#[test]
#[ignore = "full tier"]
fn the_marks_are_what_happens_on_disk() {
    for_each_fixture("python", |project, command| {
        let plain = run(project, command, &["--engine", "plain"]);
        check(project, command).assert_agrees_with(&plain);
    });
}

#[test]
#[ignore = "full tier"]
fn the_oldest_and_newest_python_and_pytest_are_supported() {
    for tools in ["python-oldest", "python-newest"] {
        check_the_watch(tools);
        for_each_fixture(tools, |project, command| drop(check(project, command)));
    }
}
