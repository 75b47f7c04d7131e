//! Comments that set mutants aside.

use super::{column, list, text};
use crate::support::Project;

/// The constants whose mutants are ignored.
fn ignored(file: &str, code: &str) -> Vec<String> {
    let mut mutants = list(
        &Project::empty().file(file, code),
        &["--operators", "constant-swap"],
    );
    mutants.retain(|it| it["status"] == "ignored");
    column(&mutants, "original")
}

#[test]
fn a_line_is_ignored_from_its_end_or_from_above() {
    assert_eq!(
        ignored("a.py", "a = 1\nb = 2  # mutgrade: ignore\r\nc = 3\n"),
        ["2"]
    );
    assert_eq!(
        ignored(
            "a.js",
            "a = 1\n// Mutgrade: Ignore\n\n// why\nb = 2\nc = 3\n"
        ),
        ["2"]
    );
    assert_eq!(
        ignored(
            "a.cpp",
            "int a = 1; /* mutgrade: ignore-next-line */\nint b = 2;\n"
        ),
        ["2"]
    );
    assert_eq!(
        ignored("a.jsx", "<a>\n{/* mutgrade: ignore */}\n{1}\n{2}</a>"),
        ["1"]
    );
}

#[test]
fn a_block_runs_from_start_to_end() {
    let code = "a = 1\n# mutgrade: ignore-start\nb = 2\nc = 3\n# mutgrade: ignore-end\nd = 4\n";
    assert_eq!(ignored("a.py", code), ["2", "3"]);
    assert_eq!(
        ignored("a.py", "a = 1\n# mutgrade: ignore-file\nb = 2\n"),
        ["1", "2"]
    );
}

#[test]
fn a_function_is_ignored_from_above_from_its_first_line_or_from_inside() {
    for (file, code) in [
        (
            "a.py",
            "# mutgrade: ignore-function\n@d(1)\ndef f():\n  a = 2\nb = 3\n",
        ),
        (
            "a.py",
            "def f(a=1):  # mutgrade: ignore-function\n  a = 2\nb = 3\n",
        ),
        (
            "a.py",
            "def f(a=1):\n  # mutgrade: ignore-function\n  a = 2\nb = 3\n",
        ),
        (
            "a.js",
            "// mutgrade: ignore-function\nexport const f = (a = 1) => {\n  a = 2\n}\nb = 3\n",
        ),
        (
            "a.ts",
            "class A {\n// mutgrade: ignore-function\n@d(1)\nf() {\n  a = 2\n}\ng() { b = 3 } }\n",
        ),
        (
            "a.cpp",
            "// mutgrade: ignore-function\ntemplate <class T>\nT f(T a = 1) {\n  a = 2;\n}\nint b = 3;\n",
        ),
    ] {
        assert_eq!(ignored(file, code), ["1", "2"], "{code}");
    }
}

#[test]
fn a_comment_may_name_operators_and_give_a_reason() {
    let project = Project::empty().file(
        "a.py",
        "x = a + 1  # mutgrade: ignore[constant-swap] -- tuned by hand\n",
    );
    let mutants = list(&project, &[]);
    assert_eq!(column(&mutants, "status"), ["null", "ignored"]);
    assert_eq!(text(&mutants[1], "reason"), "tuned by hand");
}

#[test]
fn operators_narrow_a_comment_without_brackets_too() {
    for (comment, statuses, reason) in [
        (
            ": constant-swap",
            ["null", "ignored"],
            "the comment on line 1",
        ),
        (
            " drop-call, constant-swap -- tuned",
            ["null", "ignored"],
            "tuned",
        ),
        ("(constant-swap) tuned", ["null", "ignored"], "tuned"),
        (": hand-tuned", ["ignored", "ignored"], "hand-tuned"),
        (" -- constant-swap", ["ignored", "ignored"], "constant-swap"),
    ] {
        let code = format!("x = a + 1  # mutgrade: ignore{comment}\n");
        let mutants = list(&Project::empty().file("a.py", code), &[]);
        assert_eq!(column(&mutants, "status"), statuses, "{comment}");
        assert_eq!(text(&mutants[1], "reason"), reason);
    }
}

#[test]
fn the_same_words_in_a_string_suppress_nothing() {
    assert!(ignored("a.py", "a = '# mutgrade: ignore', 1\n").is_empty());
}

#[test]
fn a_comment_that_does_nothing_gets_a_warning() {
    for (comment, cause) in [
        ("ignroe", "did you mean `ignore`?"),
        ("ignore[constant-swop]", "did you mean `constant-swap`?"),
        ("ignore: constant-swop", "did you mean `constant-swap`?"),
        ("ignore-end", "follows no"),
        ("ignore-start", "has no `ignore-end`"),
        ("ignore-function", "no code to apply to"),
    ] {
        let project = Project::empty().file("a.py", format!("\na = 1  # mutgrade: {comment}\n"));
        project.mutgrade(&["list"]).exits(0, &["a.py:2", cause]);
    }
}
