//! Changed files that are neither sources nor tests: what the commands read decides.

use super::{COMMIT, committed, judged, python};
use crate::support::Project;
use crate::support::sample::{ADULT_JS, FLIPS};

const ALL: &str = "first:1 second:1 third:0";

/// A project whose one test holds `check`.
fn script(check: &str) -> Project {
    let check = format!(
        "const fs = require('fs'), {{ adult }} = require('../age.js');\nadult(1);\n{check}\n"
    );
    Project::empty()
        .file("age.js", ADULT_JS)
        .file("test/check.js", check)
        .file("mutgrade.toml", FLIPS)
        .configured("test = 'node test/check.js'")
}

/// Why `--since` selects the mutants, or nothing if it does not.
#[track_caller]
fn reason(project: &Project) -> String {
    let report = project.run(&["--since", "HEAD", "--jobs", "1"]);
    let mut notes = report.notes.lines();
    let reason = notes.find_map(|it| it.strip_prefix("since: every mutant, because "));
    assert_eq!(reason.is_some(), report.count("total") > 0);
    reason.unwrap_or_default().to_owned()
}

#[test]
fn a_file_counts_only_if_a_command_reads_it() {
    let project = script("fs.readFileSync('da' + 'ta/é [1].csv'); fs.writeFileSync('log', '')");
    let project = committed(project.file("data/é [1].csv", "1").file("README.md", ""));
    for unread in ["README.md", "data/other.csv", "log"] {
        project.write(unread, "words");
    }
    assert_eq!(reason(&project), "");
    project.write("data/é [1].csv", "");
    assert_eq!(reason(&project), "the commands read data/é [1].csv");
}

#[test]
fn a_build_that_is_up_to_date_still_shows_what_it_reads() {
    let rules =
        ".PHONY: test\ntest: made\n\tnode test/check.js\nmade: table.csv\n\tcat table.csv > made\n";
    let project = script("").file("Makefile", rules).file("table.csv", "1");
    let project = project.file(".gitignore", "made");
    let project = committed(project.file("mutgrade.toml", format!("{FLIPS}test = 'make test'")));
    project.shell("echo 2 > table.csv && make made").success();
    assert_eq!(reason(&project), "the commands read table.csv");
}

#[test]
fn settings_that_are_only_looked_for_count_when_they_go() {
    let project = python().file("pytest.ini", "[pytest]\n");
    let project = project.configured("test = 'python -m pytest'");
    project.shell(COMMIT).success();
    project.shell("git mv pytest.ini old.ini").success();
    assert_eq!(judged(&project), ALL);
}

#[test]
fn a_file_whose_mere_name_matters_counts_when_it_comes() {
    let check = "if (!fs.existsSync('lax') && !fs.readdirSync('flags').includes('of' + 'f')) \
                 require('assert').ok(adult(30));";
    let project = committed(script(check).file("flags/on", ""));
    project.write("flags/off", "");
    assert_eq!(reason(&project), "test/check.js may look for flags");
    project.shell("mv flags/off lax").success();
    assert_eq!(reason(&project), "test/check.js may look for lax");
}

#[test]
fn a_file_outside_the_projects_folder_counts_if_it_is_read() {
    let project = script("require('../../shared/limits.js');");
    for file in ["../shared/limits.js", "../other/a.js", "../base.json"] {
        project.write(file, "");
    }
    project
        .shell(&format!("git init -q .. && {COMMIT}"))
        .success();
    project.write("../other/a.js", "// More.");
    assert_eq!(reason(&project), "");
    project.write("../shared/limits.js", "// More.");
    assert_eq!(reason(&project), "the commands read ../shared/limits.js");
    project
        .shell(&format!("{COMMIT} && rm ../base.json"))
        .success();
    assert_eq!(reason(&project), "the commands may look for ../base.json");
}

#[test]
fn a_lock_file_counts_though_no_test_reads_it() {
    let project = committed(script(""));
    project.write("docs/requirements.txt", "sphinx");
    project.write("node_modules/left/index.js", "");
    assert_eq!(project.run(&["--since", "HEAD"]).count("total"), 0);
    project.write("yarn.lock", "");
    assert_eq!(project.run(&["--since", "HEAD"]).count("total"), 2);
}

#[test]
fn a_script_that_runs_the_tests_counts_though_it_looks_like_a_source() {
    let project = script("").file("go.js", "require('./test/check.js');");
    let project = committed(project.file("mutgrade.toml", format!("{FLIPS}test = 'node go.js'")));
    project.write("go.js", "require('./age.js');");
    assert_eq!(project.run(&["--since", "HEAD"]).count("total"), 2);
}

#[test]
fn a_source_that_is_renamed_is_no_other_file() {
    let project = committed(script("").file("spare.js", ADULT_JS));
    project.shell("git mv spare.js moved.js").success();
    assert_eq!(reason(&project), "");
}
