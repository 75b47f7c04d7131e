//! The tests see the mutant and nothing of an earlier one, and the user's tree is left alone.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::Project;
use crate::support::sample::{ADULT_JS, ADULT_PY, FLIPS, unittest};

const ENGINES: [[&str; 2]; 2] = [["--engine", "auto"], ["--engine", "plain"]];

/// Each path's time of last change, which any write moves.
fn state(project: &Project) -> BTreeMap<PathBuf, (i64, i64)> {
    let walk = walkdir::WalkDir::new(project.root())
        .min_depth(1)
        .into_iter();
    let entries = walk
        .filter_entry(|it| it.file_name() != ".mutgrade")
        .flatten();
    let times = |path: &Path| {
        path.symlink_metadata()
            .map(|it| (it.ctime(), it.ctime_nsec()))
    };
    entries
        .map(|it| (it.path().to_owned(), times(it.path()).unwrap()))
        .collect()
}

#[track_caller]
fn assert_right_and_untouched(project: &Project) {
    let before = state(project);
    for engine in ENGINES {
        project.run(&engine).assert_split(1, 1);
    }
    assert_eq!(state(project), before);
    assert_eq!(project.temp().read_dir().unwrap().count(), 0);
}

/// The code is in `src`, which the tests can import only through an editable install in `venv`.
fn editable_install(venv: impl Fn(&Project) -> PathBuf) -> Project {
    let project = Project::empty().with_tools("python").configured(FLIPS);
    let project = project.file("src/age.py", ADULT_PY);
    let project = project.file("test_age.py", unittest(&["self.assertTrue(adult(30))"]));
    let venv = venv(&project).display().to_string();
    let install = format!(
        "python3 -m venv --without-pip '{venv}' && cd '{venv}'/lib/*/site-packages && \
         echo \"$OLDPWD/src\" >age.pth && cd - && '{venv}/bin/python' -m unittest"
    );
    project.shell(&install).success();
    project.configured(&format!("test = \"'{venv}/bin/python' -m unittest\""))
}

#[test]
fn an_editable_install_in_the_project_leads_to_the_copy() {
    assert_right_and_untouched(&editable_install(|it| it.path(".venv")));
}

#[test]
fn an_editable_install_outside_the_project_leads_to_the_copy() {
    assert_right_and_untouched(&editable_install(|it| it.outside("venv")));
}

fn workspace(link_target: impl Fn(&Project) -> PathBuf, import: &str) -> Project {
    let test = format!(
        "require('node:test')('a', () => require('node:assert').ok(require('{import}').adult(30)));"
    );
    let project = Project::empty()
        .file("packages/age/index.js", ADULT_JS)
        .file(
            "node_modules/wrapper/index.js",
            "module.exports = require('age');",
        )
        .file("age.test.js", test)
        .configured(FLIPS)
        .configured("test = 'node --test age.test.js'");
    symlink(link_target(&project), project.path("node_modules/age")).unwrap();
    symlink(".", project.path("packages/loop")).unwrap();
    symlink("nowhere", project.path("dangling")).unwrap();
    project
}

#[test]
fn workspace_links_lead_to_the_copy() {
    assert_right_and_untouched(&workspace(|_| "../packages/age".into(), "age"));
    assert_right_and_untouched(&workspace(|it| it.path("packages/age"), "age"));
}

#[test]
fn an_installed_package_that_imports_the_project_gets_the_copy() {
    assert_right_and_untouched(&workspace(|_| "../packages/age".into(), "wrapper"));
}

#[test]
fn tests_that_insist_on_the_users_files_give_no_score() {
    let project = Project::python(&[]);
    let test = format!(
        "import sys\nsys.path.insert(0, '{}')\n",
        project.root().display()
    );
    let test = test + &unittest(&["self.assertTrue(adult(30))"]);
    project.write("test_age.py", test);
    project
        .mutgrade(&["run"])
        .exits(3, &["age.py itself, not the sandbox's copy"]);
}

#[test]
fn the_projects_own_path_in_a_command_means_the_copy() {
    let project = Project::python(&["open('written', 'w').close()"]);
    let line = format!(
        "test = \"cd '{}' && python3 -m unittest\"",
        project.root().display()
    );
    assert_right_and_untouched(&project.configured(&line));
}

#[test]
fn what_a_test_leaves_or_destroys_is_undone_before_the_next_mutant() {
    let project = Project::python(&[
        "import shutil, tempfile",
        "open('lock', 'x').close()",
        "os.makedirs(os.path.join(os.environ['TMPDIR'], 'deep/er'))",
        "self.assertEqual(open('data/a/file').read(), 'clean')",
        "self.assertEqual(open('note').read(), 'clean')",
        "open('note', 'w').write('dirty')",
        "shutil.rmtree('data')",
    ]);
    assert_right_and_untouched(&project.file("data/a/file", "clean").file("note", "clean"));
}

#[test]
fn tests_find_ignored_files_git_history_and_the_folders_around() {
    let project = Project::python(&[
        "import subprocess",
        "self.assertEqual(open('secret.env').read() + open('../beside').read(), 'ab')",
        "self.assertIn(b'first', subprocess.check_output(['git', 'log']))",
        "subprocess.check_call(['git', 'tag', 'made-by-a-test'])",
    ]);
    let project = project
        .file(".gitignore", "*.env")
        .file("secret.env", "a")
        .file("../beside", "b");
    let commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first";
    project.shell(commit).success();
    assert_right_and_untouched(&project);
    assert_eq!(project.shell("git status --porcelain").stdout, "");
}

#[test]
fn no_copy_keeps_files_out() {
    let project = Project::python(&["self.assertFalse(os.path.exists('videos'))"]);
    let project = project
        .file("videos/big", "x")
        .configured("no_copy = ['videos/']");
    project.run(&[]).assert_split(1, 1);
}

#[test]
fn a_tmpdir_that_is_empty_or_in_the_project_puts_no_sandbox_there() {
    let check = "self.assertEqual(os.getcwd().count('my project'), 1)";
    let project = || Project::python(&[check]).file("temp/kept", "");
    for temp in ["", ".", "temp", "../../tmp"] {
        project().env("TMPDIR", temp).run(&[]).assert_split(1, 1);
    }
    let missing = project().env("TMPDIR", "missing");
    missing.mutgrade(&["run"]).exits(3, &["missing", "TMPDIR"]);
}
