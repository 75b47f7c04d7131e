//! The settings and the comments of StrykerJS, mutmut and Mull.

use super::{column, distinct, list, text};
use crate::support::Project;

fn project(paths: &str, settings: &str, content: &str) -> Project {
    let project = Project::empty().file(settings, content);
    (paths.split(' ')).fold(project, |project, path| project.file(path, "x = 1\n"))
}

fn files(project: &Project) -> String {
    distinct(&list(project, &[]), "file").join(" ")
}

/// Each ignored mutant, as its line, its old text and its new one.
fn ignored(file: &str, code: &str, operators: &str) -> Vec<String> {
    let mutants = list(
        &Project::empty().file(file, code),
        &["--operators", operators],
    );
    let ignored = mutants.iter().filter(|it| it["status"] == "ignored");
    let describe = |it: &serde_json::Value| {
        format!(
            "{}: {} {}",
            it["line"],
            text(it, "original"),
            text(it, "replacement")
        )
    };
    ignored.map(describe).collect()
}

const SCRIPTS: &str = "a.js b.py scripts/c.js src/d.js src/e.ts src/old/f.js src/old/g.js";

#[test]
fn strykers_entries_apply_in_order_and_only_to_its_language() {
    let settings = r#"{"mutate": ["src/**/*.+(js|ts)", "!src/old/**", "./src/old/g.js", "scripts/*"],
        "ignorePatterns": ["*.ts"]}"#;
    let project = project(SCRIPTS, "stryker.config.json", settings);
    assert_eq!(files(&project), "b.py scripts/c.js src/d.js src/old/g.js");
    project
        .mutgrade(&["list"])
        .exits(0, &["3 of 6 files", "stryker.config.json"]);
    assert_eq!(distinct(&list(&project, &["a.js"]), "file"), ["a.js"]);
    assert_eq!(
        distinct(&list(&project, &["src/old"]), "file"),
        ["src/old/g.js"]
    );
    project.write("mutgrade.toml", "");
    assert_eq!(files(&project), SCRIPTS.replace("scripts/c.js ", ""));
}

#[test]
fn strykers_ranges_choose_lines_and_columns() {
    let settings = r#"{"mutate": ["a.js:2-2", "a.js:3:5-3:6"]}"#;
    let project =
        project("a.js", ".stryker.conf.json", settings).file("a.js", "f(1)\nf(2)\nf(3, 4, 5)\n");
    assert_eq!(
        column(&list(&project, &["--operators", "core"]), "original"),
        ["2", "4"]
    );
}

#[test]
fn strykers_settings_in_javascript_are_read_and_never_run() {
    let chosen = |code: &str| {
        let project = project("a.js lib/b.js src/c.js", "stryker.conf.mjs", code);
        (files(&project), project.mutgrade(&["list"]).stderr)
    };
    let constant = "const own = [`a.js`];\nconst config = { 'mutate': [...own, 'lib/*'] };\nexport default config;";
    assert_eq!(chosen(constant).0, "a.js lib/b.js");
    let silent =
        "/** @type {import('stryker').Options} */\nexport default { testRunner: 'mocha' };";
    assert_eq!(chosen(silent).0, "lib/b.js src/c.js");
    for code in [
        "export default { mutate: process.env.FILES.split(',') };",
        "import base from './base.js';\nexport default { ...base };",
        "const mutate = ['a.js'];\nmutate.push('lib/*');\nexport default { mutate };",
    ] {
        let (files, said) = chosen(code);
        assert_eq!(files, "a.js lib/b.js src/c.js");
        assert!(said.contains("only running it would tell"), "{said}");
    }
}

#[test]
fn each_package_goes_by_its_own_settings() {
    let project = project("a/lib/x.js a/y.js b/z.js", "a/stryker.conf.json", "{}");
    assert_eq!(files(&project), "a/lib/x.js b/z.js");
}

#[test]
fn mutmuts_settings_are_read_in_each_version_and_file() {
    let chosen = |file, settings| {
        files(&project(
            "a.py lib/b.py src/api/c.py src/d.py",
            file,
            settings,
        ))
    };
    let third = "[tool.mutmut]\nsource_paths = ['src/', 'a.py']\ndo_not_mutate = ['*c.py']";
    assert_eq!(chosen("pyproject.toml", third), "a.py src/d.py");
    let second = "[tool.mutmut]\npaths_to_mutate = 'src/,lib'\npaths_to_exclude = 'api'";
    assert_eq!(chosen("pyproject.toml", second), "lib/b.py src/d.py");
    let lines = "\u{feff}[mutmut]\r\nsource_paths=\r\n  src\r\n  # old\r\n  lib\r\nonly_mutate: src/*\r\n[other]\r\nsource_paths=a.py";
    assert_eq!(chosen("setup.cfg", lines), "src/api/c.py src/d.py");
}

#[test]
fn strykers_comments_disable_and_restore_by_mutator() {
    let code = "// Stryker disable next-line StringLiteral, equalityoperator: why\n\
        f('a', 1, b == c);\n\
        /* Stryker disable all */ f(3);\n\
        // Stryker restore next-line all\n\
        f(5);\n\
        // Stryker restore BooleanLiteral\n\
        f(7, true);\n\
        // Stryker restore all\n\
        f(9);\n";
    assert_eq!(
        ignored("a.js", code, "core"),
        ["2: 'a' ''", "2: == !=", "3: 3 4", "7: 7 8"]
    );
    let project = Project::empty().file("a.js", code);
    assert_eq!(list(&project, &["--operators", "core"])[0]["reason"], "why");
    project.write("a.js", "// Stryker disable Regexp\nf(1);\n");
    project
        .mutgrade(&["list"])
        .exits(0, &["a.js:1", "`Regex`?"]);
}

#[test]
fn mutmuts_pragmas_cover_lines_blocks_and_regions() {
    let code = "a = 1  # pragma: no cover, no mutate
def f(b=2):
    # pragma: no mutate block
    g(4)
if b > 5:  # pragma: no mutate: block
    g(6)
elif b > 7:
    g(8)
    # pragma: no mutate block
    g(10)
# pragma: no mutate start
g(12)
# pragma: no mutate end
g(14,
  15,
)  # pragma: no mutate
def h(b=17):  # pragma: no mutate
    g(18)
";
    let ignored = ignored("a.py", code, "constant-swap");
    let lines = Vec::from_iter(ignored.iter().filter_map(|it| it.split(':').next()));
    assert_eq!(lines, ["1", "4", "5", "6", "10", "12", "14", "17"]);
}

#[test]
fn mulls_comments_cover_lines_and_regions_by_mutator() {
    let code = "void f() {
  g(a < b, a + b); // mull-ignore: cxx_lt_to_le
  // mull-ignore-next: cxx_arithmetic
  g(a == b, a + b);
  // mull-off
  g(a == b);
  // mull-on
  g(a + b);
}
";
    for file in ["a.c", "a.cpp"] {
        let found = ignored(file, code, "relational-flip,arithmetic-swap");
        assert_eq!(found, ["2: < <=", "4: + -", "6: == !="]);
    }
}

#[test]
fn init_keeps_a_peers_choice_of_files() {
    let project = project(
        "a.py old/b.py src/c.py",
        "setup.cfg",
        "[mutmut]\npaths_to_mutate=src",
    );
    project.mutgrade(&["init", "--test", "true"]).success();
    assert!(project.path("mutgrade.toml").exists());
    assert_eq!(files(&project), "src/c.py");
}
