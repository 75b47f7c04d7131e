//! Selecting by path, function, line, change and sample.

use super::{SOURCES, column, distinct, list};
use crate::support::Project;

const CODE: &str = "class A:\n    def f(self):\n        x = 3\n    def g(self):\n        x = 5\ndef f():\n    x = 7\n";

fn constants(project: &Project, arguments: &[&str]) -> Vec<String> {
    column(
        &list(project, &[&["--operators", "core"], arguments].concat()),
        "original",
    )
}

fn git(project: &Project, line: &str) {
    let alias = "git() { GIT_CONFIG_GLOBAL=/dev/null command git -c user.name=t -c user.email=t@example.com \"$@\"; }";
    project.shell(&format!("set -e; {alias}; {line}")).success();
}

#[test]
fn paths_globs_functions_and_lines_narrow_the_catalog() {
    let project = Project::empty()
        .file("src/a.py", CODE)
        .file("b.js", "x = 9");
    let absolute = project.path("b.js");
    for (arguments, expected) in [
        (&["./src/"][..], &["3", "5", "7"][..]),
        (&["*.js"], &["9"]),
        (&[absolute.to_str().unwrap()], &["9"]),
        (&["src/a.py:4-7", "b.js"], &["9", "5", "7"]),
        (&["--lines", "3,7-8"], &["3", "7"]),
        (&["--function", "f"], &["3", "7"]),
        (&["--function", "A.g"], &["5"]),
        (&["--function", "A.*"], &["3", "5"]),
    ] {
        assert_eq!(constants(&project, arguments), expected, "{arguments:?}");
    }
    project
        .mutgrade(&["list", "b.js:9-2"])
        .exits(2, &["not a line or a range"]);
}

#[test]
fn since_keeps_committed_staged_unstaged_and_untracked_changes() {
    let project = Project::empty()
        .file("a b é.py", CODE)
        .file("old.py", "moved = 1\n")
        .file("crlf.py", "x = 2\n");
    git(
        &project,
        "git init -q; git add .; git commit -qm base; git tag base",
    );
    assert!(constants(&project, &["--since", "base"]).is_empty());
    git(
        &project,
        "sed -i s/3/30/ a*; git mv old.py renamed.py; git commit -qam one; sed -i s/7/70/ a*",
    );
    git(
        &project,
        "echo 'x = 80' > staged.py; git add staged.py; echo 'x = 90' > untracked.py",
    );
    git(
        &project,
        "git config diff.noprefix true; git config diff.interHunkContext 9",
    );
    project.write("crlf.py", "x = 2\r\n");
    assert_eq!(
        constants(&project, &["--since", "base"]),
        ["30", "70", "80", "90"]
    );
    assert_eq!(
        constants(&project, &["--since", "HEAD"]),
        ["70", "80", "90"]
    );
}

#[test]
fn since_leaves_out_what_the_other_branch_changed_and_works_below_the_top() {
    let project = Project::empty().file("a.py", CODE);
    git(
        &project,
        "git init -q -b main ..; git add .; git commit -qm base; git branch ours",
    );
    git(
        &project,
        "sed -i s/3/30/ a.py; git commit -qam theirs; git checkout -q ours; sed -i s/5/50/ a.py",
    );
    assert_eq!(constants(&project, &["--since", "main"]), ["50"]);
}

#[test]
fn since_names_a_missing_repository_or_revision() {
    let project = Project::empty().file("a.py", CODE);
    project
        .mutgrade(&["list", "--since", "main"])
        .exits(2, &["needs git and a repository"]);
    git(&project, "git init -q");
    project
        .mutgrade(&["list", "--since=--output=x"])
        .exits(2, &["no such revision"]);
}

#[test]
fn a_sample_is_repeatable_spread_and_stable_under_edits() {
    let project = Project::copy_of(SOURCES);
    let sample = |size| list(&project, &["--sample", size]);
    let (small, large) = (column(&sample("20"), "id"), sample("40"));
    assert_eq!((small.len(), large.len()), (20, 40));
    assert!(distinct(&large, "file").len() > 3);
    project.write("added.py", "x = 1\n");
    let after = column(&sample("21"), "id");
    assert!(
        small
            .iter()
            .all(|id| after.contains(id) && column(&large, "id").contains(id))
    );
}
