//! Files that are edited while a run is under way.

use std::fs;
use std::process::Stdio;

use crate::support::{Output, Project, Report, eventually, program};

const LIMIT: &str = "module.exports = [[30, true]];";
/// With these cases, the mutant that the tests miss would be killed.
const OTHER_LIMIT: &str = "module.exports = [[17, false]];";

/// Once, on the mutant that they miss, the tests wait before and after they load `module`.
fn waiting(module: &str) -> Project {
    let cases = format!(
        "(() => {{ const fs = require('fs'), at = (name) => `${{process.env.MARKS}}-${{name}}`;
           const {{ adult }} = require('../age.js');
           const waits = adult(17) && adult(30) && !fs.existsSync(at('met'));
           const meet = (mark, answer) => {{
             if (waits) fs.writeFileSync(at(mark), '');
             while (waits && !fs.existsSync(at(answer)));
           }};
           meet('met', 'saved');
           const cases = require('{module}');
           meet('read', 'undone');
           return cases; }})()"
    );
    Project::checking(&cases).configured("timeout = 600")
}

/// A run during which `file` holds `text` for as long as the tests wait.
fn run_with_edit(project: &Project, file: &str, text: &str, is_undone: bool) -> Report {
    let mut run = project.command(program());
    run.args(["run", "--format", "json"]);
    let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let before = project.read(file);
    eventually(|| project.outside("marks-met").exists());
    project.write(file, text);
    fs::write(project.outside("marks-saved"), "").unwrap();
    eventually(|| project.outside("marks-read").exists());
    if is_undone {
        project.write(file, before);
    }
    fs::write(project.outside("marks-undone"), "").unwrap();
    let output = Output::from(run.unwrap().wait_with_output().unwrap()).success();
    Report::new(output.json(), output.stderr)
}

#[test]
#[ignore = "full tier"]
fn a_linked_file_that_is_edited_and_restored_makes_no_kill() {
    for (module, file, no_cache) in [
        ("../../shared/cases.js", "../shared/cases.js", "0"),
        ("cases", "node_modules/cases/index.js", "1"),
    ] {
        let project = waiting(module).env("MUTGRADE_NO_CACHE", no_cache);
        let project = project.file(file, LIMIT);
        let report = run_with_edit(&project, file, OTHER_LIMIT, true);
        report.assert_split(1, 1);
        assert!(report.notes.contains("starting again"), "{}", report.notes);
        project.run(&[]).assert_split(1, 1);
    }
}

#[test]
fn a_linked_file_that_no_test_reads_costs_no_second_run() {
    let project = waiting("cases").file("node_modules/cases/index.js", LIMIT);
    project.write("node_modules/other/index.js", "");
    let report = run_with_edit(&project, "node_modules/other/index.js", "1", true);
    assert!(!report.notes.contains("starting again"), "{}", report.notes);
}

#[test]
fn a_stopped_run_leaves_nothing_that_may_have_met_an_edit() {
    let file = "node_modules/cases/index.js";
    let project = waiting("cases").file(file, LIMIT);
    project.write(
        "age.js",
        [b"1 < 2;\n", &project.read("age.js")[..]].concat(),
    );
    let mut run = project.command(program());
    let mut run = run.arg("run").stderr(Stdio::null()).spawn().unwrap();
    eventually(|| project.outside("marks-met").exists());
    project.write(file, LIMIT);
    run.kill().unwrap();
    run.wait().unwrap();
    let report = project.run(&[]).says("nothing reused");
    assert!(
        report.notes.contains("a run that was stopped"),
        "{}",
        report.notes
    );
}

#[test]
fn a_source_that_is_edited_meanwhile_is_named() {
    let project = waiting("./cases.js").file("test/cases.js", LIMIT);
    let report = run_with_edit(&project, "age.js", "// Gone.", false);
    report.assert_split(1, 1);
    let notice = "age.js changed during the run; the verdicts are about the text from before";
    assert!(report.notes.contains(notice), "{}", report.notes);
}
