//! A tool's cache or build-info file has a private place, and never stops the run.

use super::at_home;
use crate::support::Project;

/// Python that fails unless it finds `path` as the user left it, and can then add to it.
fn updates(path: &str) -> [String; 3] {
    [
        format!("path = os.path.expandvars('{path}')"),
        "self.assertEqual(open(path).read(), 'old')".into(),
        "open(path, 'a').write('new'); os.makedirs(path + '.d/sub')".into(),
    ]
}

/// The tests write to `path`, which is the user's `file`.
#[track_caller]
fn assert_private(path: &str, file: &str, prepare: impl Fn(Project) -> Project) {
    let lines = updates(path);
    let project = Project::python(&lines.each_ref().map(String::as_str));
    let project = prepare(at_home(project).file(file, "old"));
    project
        .run(&["--engine", "plain", "--jobs", "1"])
        .assert_split(1, 1);
    assert_eq!(project.read(file), b"old");
    assert!(!project.path(&format!("{file}.d")).exists());
}

#[test]
fn a_cache_in_the_home_folder_is_private_and_reset_for_each_mutant() {
    assert_private(
        "$HOME/.cache/tool/v1/data",
        "../.cache/tool/v1/data",
        |it| it,
    );
}

#[test]
#[ignore = "full tier"]
fn a_cache_that_a_variable_names_is_private() {
    assert_private("$TOOL_CACHE_DIR/data", "../elsewhere/data", |project| {
        let folder = project.path("../elsewhere");
        project.env("TOOL_CACHE_DIR", folder)
    });
}

#[test]
#[ignore = "full tier"]
fn what_a_tool_keeps_among_the_packages_is_private() {
    for file in [
        "node_modules/.tool/data",
        "node_modules/package/tsconfig.tsbuildinfo",
    ] {
        assert_private(file, file, |it| it);
    }
}

#[test]
#[ignore = "full tier"]
fn the_build_info_of_a_neighbour_in_the_repository_is_private() {
    let file = "../shared/tsconfig.tsbuildinfo";
    assert_private(file, file, |it| it.file("../.git/HEAD", ""));
}
