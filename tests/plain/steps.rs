//! What a step of the test command does decides whether its failure is a kill.

use serde_json::json;

use crate::support::sample::{ADULT_PY, FLIPS, unittest};
use crate::support::{Project, Report};

/// It fails on both mutants of the sample, and on any new line.
const LINTER: &str = "#!/bin/sh\nfile=$(ls age.?s age.py 2>/dev/null)\n\
                      grep -q 'age > 17' $file && [ $(wc -l <$file) -le 3 ]\n";
const TESTS: &str = "python3 -m unittest";

fn linted() -> Project {
    Project::python(&[]).script("tidy", LINTER)
}

/// The tests' own verdicts, with the linter left out and so with a fast engine.
#[track_caller]
fn assert_left_out(report: &Report, engine: &str) {
    report.assert_split(1, 1);
    report.assert_judged_by(engine);
    assert!(report.notes.contains("only a test can kill a mutant: "));
}

fn quiet_linter(project: Project) -> Project {
    let linter = "import sys\nsys.exit(open('age.py').read() != 'def adult(age):\\n    return age > 17\\n')\n";
    project
        .file("tools/tidy.py", linter)
        .configured("mutate = ['age.py']")
}

#[test]
fn an_unknown_linter_before_or_after_the_runner_is_left_out() {
    let project = quiet_linter(Project::python(&[]));
    for line in ["TIDY && TESTS", "TESTS; TIDY"] {
        let line = line
            .replace("TIDY", "python3 tools/tidy.py")
            .replace("TESTS", TESTS);
        assert_left_out(&project.run(&["--test", &line]), "unittest");
    }
}

#[test]
fn a_linter_in_a_package_script_is_left_out() {
    let scripts = json!({"scripts": {"test": "node --test", "posttest": "./tidy | cat && ./tidy"}});
    let project = Project::javascript().script("tidy", LINTER);
    let report = project.file("package.json", scripts.to_string()).run(&[]);
    assert_left_out(&report, "node:test");
}

#[test]
fn a_linter_in_a_shell_script_is_left_out() {
    let script = format!(
        "#!/usr/bin/env bash\nset -euo pipefail\nexport A=1\necho style\n./tidy\n{TESTS} \"$@\"\n"
    );
    let report = linted()
        .script("check", &script)
        .run(&["--test", "./check -q"]);
    assert_left_out(&report, "unittest");
}

#[test]
fn a_linter_in_a_makefile_is_left_out_and_its_variables_are_kept() {
    let makefile = format!("export AGE = 30\ntest: style\n\t@{TESTS}\nstyle:\n\t./tidy\n");
    let project = Project::python(&["assert os.environ['AGE']"]).script("tidy", LINTER);
    let report = project
        .file("Makefile", makefile)
        .run(&["--test", "make test"]);
    assert_left_out(&report, "unittest");
}

#[test]
fn a_script_that_cannot_be_opened_gives_no_kill_for_its_linter() {
    let statuses = |script: String| {
        let project = Project::python(&[]).file("check", format!("text=$(cat age.py); {script}"));
        let report = project.run(&["--test", "sh check"]);
        ["killed", "survived", "error"].map(|it| report.count(it))
    };
    let linter = "! grep -q '>=' age.py";
    assert_eq!(statuses(format!("{linter} && {TESTS}")), [1, 0, 1]);
    assert_eq!(statuses(format!("{TESTS} && {linter}")), [1, 1, 0]);
}

#[test]
#[ignore = "full tier"]
fn a_script_keeps_each_of_its_tests_whatever_its_syntax() {
    let strict = "python3 -m unittest strict";
    for lines in [
        format!("set -e\nexport A=1 && {strict}\n{TESTS}"),
        format!("{strict} >/dev/null || exit 1\n{TESTS}"),
        format!("NAMES=test_age\nNAMES+=' strict'\n{TESTS} $NAMES"),
        format!("N=test_age\nif [ \"$QUICK\" == '' ]; then N=\"$N strict\"; fi\n{TESTS} $N"),
    ] {
        let project = (Project::python(&[]).configured("mutate = ['age.py']"))
            .file("strict.py", unittest(&["self.assertFalse(adult(17))"]))
            .script("check", &format!("#!/bin/bash\n{lines}\n"));
        project.run(&["--test", "./check"]).assert_split(2, 0);
    }
}

#[test]
fn a_program_that_runs_a_source_through_vm_kills() {
    let program = "const age = {};\n\
                   require('vm').runInNewContext(require('fs').readFileSync('age.js', 'utf8'), { exports: age });\n\
                   process.exit(Number(age.adult(17)));\n";
    let project =
        (Project::javascript().configured("mutate = ['age.js']")).file("inside.js", program);
    let report = project.run(&["--test", "node --test && node inside.js"]);
    report.assert_split(2, 0);
}

#[test]
fn a_second_test_program_kills() {
    let smoke = "import age, sys\nsys.exit(age.adult(17))\n";
    let line = format!("{TESTS} && python3 smoke.py");
    let project = Project::python(&[])
        .file("smoke.py", smoke)
        .configured("mutate = ['age.py']");
    project.run(&["--test", &line]).assert_split(2, 0);
    let hidden = project.file("check", format!("trap '' HUP; {line}"));
    hidden.run(&["--test", "sh check"]).assert_split(2, 0);
}

#[test]
fn a_program_that_lints_and_then_tests_is_not_taken_for_a_linter() {
    let both = "import sys\nif 'with' in open('age.py').read(): sys.exit('age.py: style')\n\
                import age\nsys.exit(age.adult(17))\n";
    let project = Project::python(&[])
        .file("both.py", both)
        .configured("mutate = ['age.py']");
    let report = project.run(&["--test", &format!("{TESTS} && python3 both.py")]);
    assert_eq!(
        ["killed", "survived", "error"].map(|it| report.count(it)),
        [1, 0, 1]
    );
}

#[test]
fn a_generator_runs_on_each_mutant() {
    let project = (Project::empty().with_tools("python").configured(FLIPS))
        .configured("mutate = ['template.py']")
        .file("template.py", ADULT_PY)
        .file("age.py", ADULT_PY)
        .file("test_age.py", unittest(&["self.assertTrue(adult(30))"]));
    let report = project.run(&["--test", &format!("cat template.py >age.py && {TESTS}")]);
    report.assert_split(1, 1);
}

#[test]
fn a_generator_that_skips_an_identical_output_is_no_linter() {
    let generator = "import ast\n\
                     tree = ast.parse(open('template.py').read())\n\
                     text = ast.unparse([it for it in tree.body if isinstance(it, ast.FunctionDef)][0])\n\
                     if text != open('age.py').read(): open('age.py', 'w').write(text)\n";
    let project = (Project::empty().with_tools("python").configured(FLIPS))
        .configured("mutate = ['template.py']")
        .file("template.py", ADULT_PY)
        .file("generate.py", generator)
        .file("age.py", ADULT_PY.trim_end())
        .file("test_age.py", unittest(&["self.assertTrue(adult(30))"]));
    let report = project.run(&["--test", &format!("python3 generate.py && {TESTS}")]);
    report.assert_split(1, 1);
}

#[test]
fn a_failing_step_that_is_no_linter_leaves_the_suite_red() {
    let line = format!("{TESTS} && false");
    (Project::python(&[]).mutgrade(&["run", "--test", &line])).exits(3, &["nothing mutated"]);
}

#[test]
#[ignore = "full tier"]
fn real_linters_and_their_caches_are_left_out() {
    let line = format!("ruff check age.py && ruff format age.py && {TESTS} && mypy age.py");
    let report = Project::python(&[])
        .with_tools("lint")
        .run(&["--test", &line]);
    assert_left_out(&report, "unittest");
    assert!(
        report.notes.contains("mutant: ruff, mypy"),
        "{}",
        report.notes
    );
}
