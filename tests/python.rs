//! The `pytest` and `unittest` engines: each kind of fault, and each way to start them.

mod groups;
mod projects;

use crate::support::{Project, Report};

const PYTEST: &str = "python3 -m pytest -q";
const UNITTEST: &str = "python3 -m unittest -q";
/// The fixtures whose tests both frameworks can run, and those that need pytest.
const COMMON: [&str; 8] = [
    "state",
    "libraries",
    "order",
    "loading",
    "rewritten",
    "processes",
    "threads",
    "loops",
];
const PYTEST_ONLY: [&str; 4] = ["pytest", "shared", "results", "checks"];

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
fn a_runner_may_start_in_a_subfolder_and_test_its_neighbour() {
    let state = "seen = []\ndef note(x):\n    seen.append(x + 1)  # trap: + => - is killed\n";
    let tests = "import sys, unittest\nsys.path.append('../shared')\nimport lib, state\n\
        class T(unittest.TestCase):\n    def test_1(self): state.note(lib.unchecked(0) * 0)\n    \
        def test_2(self): self.assertEqual((lib.checked(2), state.seen), (3, [1]))\n";
    let project = (Project::empty().with_tools("python"))
        .file("api/lib.py", SUM)
        .file("api/test_lib.py", tests)
        .file("shared/state.py", state);
    for command in [PYTEST, UNITTEST] {
        check(&project, &format!("cd api && {command}"));
    }
}

#[test]
fn coverage_and_a_script_behind_its_interpreter_keep_the_engine() {
    let project = sum("python");
    let script = crate::support::tools("python").join("bin/pytest");
    check(&project, "coverage run --source . -m pytest");
    check(&project, &format!("python3 '{}'", script.display()));
}

#[test]
#[ignore = "full tier"]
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
fn state_inside_a_library_decides_as_on_disk() {
    check_both("libraries");
}

#[test]
fn a_test_that_looks_for_a_phrase_in_the_source_kills_nothing() {
    let looks = "def test_text(): assert open('lib.py').read().count('return x + 1') == 2\n";
    let project = sum("python").file("test_text.py", looks);
    run(&project, PYTEST, &[]).assert_marks(&project);
}

#[test]
fn a_library_that_a_fixture_hands_to_doctests_keeps_its_state() {
    let fixture = "\
import csv, pytest
@pytest.fixture(autouse=True)
def names(doctest_namespace):
    doctest_namespace['tables'] = csv
";
    let lib = "def f(x):\n    return x + 1  # trap: + => - is killed\n";
    let leaves = ">>> import lib\n>>> if lib.f(1) < 1: tables.register_dialect('left')\n";
    let project = Project::empty()
        .with_tools("python")
        .file("lib.py", lib)
        .file("conftest.py", fixture)
        .file("test_a.txt", ">>> import time; time.sleep(0.04)\n")
        .file("test_b.txt", leaves)
        .file(
            "test_c.txt",
            ">>> 'left' in tables.list_dialects()\nFalse\n",
        );
    check(&project, PYTEST);
}

#[test]
fn a_test_that_fails_only_alone_kills_nothing() {
    check_both("order");
}

#[test]
fn a_run_from_a_checkpoint_meets_the_state_and_files_of_earlier_tests() {
    let function = |at| format!("def f{at}(x):\n    return x + 1  # trap: + => - is killed\n");
    let tests = "\
import csv, lib, os, pathlib, time
def test_first(tmp_path):
    global pid, kept
    pid, kept = os.getpid(), tmp_path / 'kept'
    kept.write_text('1'), pathlib.Path('left').write_text('2'), csv.register_dialect('three')
    time.sleep(0.1)
def test_second():
    assert kept.read_text() + pathlib.Path('left').read_text() == '12' and csv.get_dialect('three')
    assert all(getattr(lib, f'f{at}')(2) == 3 for at in range(5)), f'forked: {pid != os.getpid()}'
";
    let project = sum("python").file("lib.py", String::from_iter((0..5).map(function)));
    let report = check(&project.file("test_lib.py", tests), PYTEST);
    let outputs = report.mutants().iter().map(|it| it["output"].to_string());
    let forked = outputs.filter(|it| it.contains("forked: True")).count();
    assert!((1..5).contains(&forked), "{forked}");
}

#[test]
fn code_that_is_read_compiled_again_or_copied_holds_the_mutant() {
    let project = fixture("rewritten", "python");
    for command in [PYTEST, UNITTEST] {
        let report = run(&project, command, &[]);
        report.assert_marks(&project);
        // A helper of the tests takes that file's bytecode, which only a twin can tell from a check of it.
        let is_as_due =
            |it: &serde_json::Value| (it["engine"] == "plain") == (it["file"] == "copies.py");
        assert!(report.mutants().iter().all(is_as_due), "{}", report.notes);
    }
}

#[test]
fn a_module_imported_as_the_interpreter_starts_falls_back() {
    let project = sum("python").file("start/sitecustomize.py", "import lib\n");
    let report = run(&project, &format!("PYTHONPATH=start:. {PYTEST}"), &[]);
    report.assert_marks(&project);
    report.assert_judged_by("general");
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
fn a_default_value_counts_for_callers_and_for_those_who_read_it() {
    let source = "import inspect
def called(a, n=1): return n  # trap: 1 => 2 is killed
def named(*, n=1): return n  # trap: 1 => 2 is killed
def given(n=1): return n  # trap: 1 => 2 is survived
def unused(n=1): return n  # trap: 1 => 2 is no-coverage
def shown(n=1): return n  # trap: 1 => 2 is killed
def copied(n=1): return n  # trap: 1 => 2 is killed
def replaced(n=1): return n  # trap: 1 => 2 is survived
COPY = inspect.signature(copied).parameters['n'].default
replaced.__defaults__ = (True,)
";
    let tests = "import inspect, lib
def test_calls(): assert lib.called(0) == lib.named() == lib.given(1) == lib.replaced() == 1
def test_signature(): assert str(inspect.signature(lib.shown)) == '(n=1)'
def test_copy(): assert lib.COPY == 1
";
    let project = sum("python")
        .file("lib.py", source)
        .file("test_lib.py", tests);
    let report = project.run(&[
        "--test",
        PYTEST,
        "--operators",
        "constant-swap",
        "--jobs",
        "1",
    ]);
    report.assert_marks(&project);
    report.assert_judged_by("pytest");
}

#[test]
#[ignore = "full tier"]
fn the_later_tests_are_spared_only_if_nothing_is_left_for_them() {
    let source = "import sqlite3
seen = []
def quiet(n): return n + 1  # trap: + => - is survived
def leaves(n):
    if n + 1 == 0: seen.append(n)  # trap: + => - is killed
def registers(n):
    if n + 1 == 0: sqlite3.register_adapter(complex, str)  # trap: + => - is killed
";
    // The first test keeps the others from being run by themselves.
    let tests = "import socket, sqlite3, time, lib
notes = []
def test_first(): notes.append(socket.gethostname())
def test_quiet(): lib.quiet(1)
def test_leaves(): lib.leaves(1)
def test_registers(): lib.registers(1)
def test_last():
    time.sleep(0.2)
    assert not lib.seen and (complex, sqlite3.PrepareProtocol) not in sqlite3.adapters
";
    check(
        &sum("python")
            .file("lib.py", source)
            .file("test_lib.py", tests),
        PYTEST,
    );
}

#[test]
fn marks_fixtures_parameters_and_doctests_keep_their_meaning() {
    check(&fixture("pytest", "python"), PYTEST);
}

#[test]
fn skips_and_wrapped_tests_end_as_they_do_under_pytest() {
    check(&fixture("results", "python"), PYTEST);
}

#[test]
fn a_skip_inside_a_subtest_ends_the_test_only_before_pytest_9() {
    let tests = "\
import lib, unittest
class A(unittest.TestCase):
    def test_runs(self): lib.add(1)
    def test_rows(self):
        for x in (0, 2):
            with self.subTest(x):
                if not x: self.skipTest('')
                assert lib.add(x) == 3
";
    for (tools, status) in [("pytest-plugins", "survived"), ("python", "killed")] {
        let source = format!("def add(x):\n    return x + 1  # trap: + => - is {status}\n");
        let project = sum(tools).file("lib.py", source);
        check(&project.file("test_lib.py", tests), PYTEST);
    }
}

#[test]
#[ignore = "full tier"]
fn an_item_kills_only_if_it_runs_the_code() {
    let project = fixture("checks", "python");
    check(&project, PYTEST);
    run(&project, PYTEST, &["--engine", "plain"]).assert_marks(&project);
}

#[test]
#[ignore = "full tier"]
fn real_plugins_kill_only_by_running_the_code() {
    let source = "\
from typeguard import typechecked
@typechecked
def checked(x: int) -> int:
    y = x
    return y
def unchecked(x):
    z = x
    return z
";
    let conftest = "\
from sybil import Sybil
from sybil.parsers.rest import DocTestParser
pytest_collect_file = Sybil([DocTestParser()], pattern='*.rst').pytest()
";
    let example = ">>> import lib\n>>> lib.checked(2)\n2\n>>> _ = lib.unchecked(2)\n";
    let project = Project::empty()
        .with_tools("pytest-plugins")
        .file("ruff.toml", "lint.select = ['F841']\n")
        .file("lib.py", source)
        .file("conftest.py", conftest)
        .file("guide.rst", example);
    for engine in ["auto", "plain"] {
        let test = "python3 -m pytest --ruff -p no:doctest";
        let report = project.run(&["--test", test, "--engine", engine, "--jobs", "1"]);
        for (old, status) in [("return y", "killed"), ("return z", "survived")] {
            let mutant = report.mutant(&project, "lib.py", old, "return None");
            assert_eq!(mutant["status"], status, "{mutant}");
        }
    }
}

#[test]
fn a_stale_cache_narrows_nothing() {
    let project = sum("python").file("pytest.ini", "[pytest]\ncache_dir = kept\n");
    let project = project
        .file(
            "kept/v/cache/lastfailed",
            r#"{"test_lib.py::test_unchecked": true}"#,
        )
        .env("PYTEST_ADDOPTS", "--lf");
    check(&project, PYTEST);
    run(&project, PYTEST, &["--engine", "plain"]).assert_marks(&project);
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
";
    let hooked = "def in_hook(x):\n    return x + 1  # trap: + => - is killed\n";
    let project = sum("python").file("conftest.py", conftest);
    check(&project.file("lib.py", SUM.to_owned() + hooked), PYTEST);
}

#[test]
fn an_exit_code_with_no_failed_test_is_left_to_plain() {
    let conftest = "\
import lib
def pytest_sessionfinish(session): session.exitstatus |= lib.unchecked(2) != 3
";
    let project = sum("python").file("conftest.py", conftest);
    let report = run(&project, PYTEST, &[]);
    let (old, new) = (
        "unchecked(x):\n    return x +",
        "unchecked(x):\n    return x -",
    );
    assert_eq!(
        report.mutant(&project, "lib.py", old, new)["engine"],
        "plain"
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
#[ignore = "full tier"]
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
    report.assert_judged_by("general");
    let reason = "conftest.py runs tests in a way of its own";
    assert!(report.notes.contains(reason), "{}", report.notes);
}

fn check_the_watch(tools: &str) {
    let worker = crate::support::repository().join("src/runner/python");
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
