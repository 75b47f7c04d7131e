//! Finding the runners that make, scripts and task runners start, by watching them.

use crate::support::sample::{ADULT_PY, FLIPS, unittest};
use crate::support::{Project, Report};

const TESTS: &str = "python3 -m unittest";
/// It kills the mutant that the sample's own test misses.
const STRICT: &str = "python3 -m unittest strict";

fn project() -> Project {
    Project::python(&[])
        .configured("mutate = ['age.py']")
        .file("strict.py", unittest(&["self.assertFalse(adult(17))"]))
}

fn run_script(project: Project, text: &str) -> Report {
    project.file("check", text).run(&["--test", "sh check"])
}

#[test]
fn a_runner_keeps_the_folder_and_the_variables_that_its_wrappers_gave_it() {
    let checks = [
        "assert os.environ['AGE'] == 'a b'",
        "assert 'GONE' not in os.environ",
        "assert os.environ['DATA'] == os.environ['TMPDIR'] + '/data'",
        "assert adult(30)",
    ];
    let report = (Project::empty()
        .with_tools("python")
        .configured(FLIPS)
        .env("GONE", "1"))
    .file("Makefile", "test:\n\t$(MAKE) -C 'the api'\n")
    .file(
        "the api/Makefile",
        "export AGE = a b\nall:\n\tDATA=$$TMPDIR/data sh check\n",
    )
    .file(
        "the api/check",
        format!("go() {{ unset GONE; \"$@\"; }}\ngo {TESTS} | tee log\n"),
    )
    .file("the api/age.py", ADULT_PY)
    .file("the api/test_age.py", unittest(&checks))
    .run(&["--test", "make test"]);
    report.assert_split(1, 1);
    report.assert_judged_by("unittest");
}

#[test]
fn a_runner_whose_failure_the_wrapper_ignores_kills_nothing() {
    let makefile = |sign: &str| format!("test:\n\t{sign}{STRICT}\n\t{TESTS}\n");
    let run = |sign| {
        project()
            .file("Makefile", makefile(sign))
            .run(&["--test", "make test"])
    };
    let heeded = run("");
    heeded.assert_split(2, 0);
    heeded.assert_judged_by("unittest");
    run("-").assert_split(1, 1);
}

#[test]
fn a_check_of_what_a_program_prints_or_writes_is_not_lost() {
    for check in [
        "[ \"$(python3 -c 'import age; print(age.adult(17))')\" = False ]",
        "python3 -c 'import age; age.adult(17) or open(\"minor\", \"w\")'; [ -f minor ]",
    ] {
        run_script(project(), &format!("set -e\n{TESTS}\n{check}\n")).assert_split(2, 0);
    }
}

#[test]
fn of_two_runs_that_differ_in_a_variable_only_the_heeded_one_kills() {
    let project = Project::python(&["assert not (os.environ.get('NEXT') and adult(17))"]);
    let project = project.file("Makefile", format!("test:\n\t-NEXT=1 {TESTS}\n\t{TESTS}\n"));
    project.run(&["--test", "make test"]).assert_split(1, 1);
}

#[test]
fn a_test_that_starts_a_runner_keeps_its_own_assertions() {
    let outer = "import subprocess, sys\n\
                 said = subprocess.check_output([sys.executable, '-m', 'unittest'], text=True)\n\
                 assert 'False' in said\n";
    let project = Project::python(&["print(adult(17))"]).configured("mutate = ['age.py']");
    let report = project
        .file("outer.py", outer)
        .run(&["--test", "python3 outer.py"]);
    report.assert_split(2, 0);
}

#[test]
#[ignore = "full tier"]
fn a_check_in_a_later_recipe_is_not_lost() {
    let smoke = "import age\nage.adult(17) or open('minor', 'w')\nprint(age.adult(17))\n";
    for checks in [
        "python3 smoke.py\n\ttest -f minor",
        "test \"$(shell python3 smoke.py)\" = False",
    ] {
        let project = project().file("smoke.py", smoke);
        let project = project.file("Makefile", format!("test:\n\t{TESTS}\n\t{checks}\n"));
        let report = project.run(&["--test", "make test"]);
        assert_eq!(report.count("survived"), 0, "{checks}");
    }
}

#[test]
#[ignore = "full tier"]
fn a_job_in_the_background_is_not_run_as_a_step() {
    let worker = "import age, time\nopen('ready', 'w')\ntime.sleep(600)\n";
    let script = format!("python3 worker.py &\nuntil [ -e ready ]; do sleep 0.1; done\n{TESTS}\n");
    run_script(project().file("worker.py", worker), &script).assert_split(1, 1);
}

#[test]
fn a_linter_that_is_not_installed_does_not_hide_the_runner() {
    let report = run_script(
        project(),
        &format!("set -e\nno-such-linter age.py\n{TESTS}\n"),
    );
    report.assert_split(1, 1);
    report.assert_judged_by("unittest");
    assert!(
        report.notes.contains("no-such-linter (not installed)"),
        "{}",
        report.notes
    );
}

#[test]
fn an_edit_to_a_wrapper_voids_the_cache() {
    let project = project().file("check", TESTS);
    project.run(&["--test", "sh check"]).assert_split(1, 1);
    run_script(project, &format!("{TESTS} && {STRICT}")).assert_split(2, 0);
}

#[test]
#[ignore = "full tier"]
fn a_server_that_the_wrapper_starts_is_there_for_the_tests() {
    let server = "import socket, age\nserver = socket.socket(socket.AF_UNIX)\nserver.bind('door')\n\
                  server.listen()\nopen('ready', 'w')\nserver.accept()[0].send(b'%d' % age.adult(17))\n";
    let client = [
        "if not os.path.exists('door'): self.skipTest('no server')",
        "import socket",
        "client = socket.socket(socket.AF_UNIX)",
        "client.connect('door')",
        "self.assertEqual(client.recv(1), b'0')",
    ];
    let project = project()
        .file("server.py", server)
        .file("client.py", unittest(&client));
    let script = format!(
        "python3 server.py &\nuntil [ -e ready ]; do sleep 0.1; done\n{TESTS} test_age client\n"
    );
    run_script(project, &script).assert_split(2, 0);
}

#[test]
#[ignore = "full tier"]
fn coverage_and_its_threshold_leave_the_runner_warm() {
    let line = "coverage run -m pytest && coverage report --fail-under=10";
    let report = project().with_tools("wrappers").run(&["--test", line]);
    report.assert_split(1, 1);
    report.assert_judged_by("pytest");
}

#[test]
#[ignore = "full tier"]
fn a_task_runner_that_installs_a_copy_runs_warm_on_the_sources() {
    let noxfile = "import nox\n@nox.session(reuse_venv=True)\ndef tests(session):\n    \
                   session.install('.')\n    session.run('python', '-m', 'unittest')\n";
    let project = (Project::empty().with_tools("wrappers").configured(FLIPS))
        .configured("mutate = ['src']")
        .file("pyproject.toml", "[project]\nname = 'age'\nversion = '1'\n")
        .file("tox.ini", "[testenv]\ncommands = python -m unittest\n")
        .file("noxfile.py", noxfile)
        .file("src/age/__init__.py", ADULT_PY)
        .file("test_age.py", unittest(&["self.assertTrue(adult(30))"]));
    // nox meets the environment that it has made before, and tox has yet to make its own.
    project.shell("nox").success();
    for tool in ["nox", "tox"] {
        let report = project.run(&["--test", tool]);
        report.assert_split(1, 1);
        report.assert_judged_by("unittest");
    }
}
