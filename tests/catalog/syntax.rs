//! Valid Python, JavaScript and TypeScript that the bare grammars refuse or misread.

use super::{column, constants, list};
use crate::support::{Output, Project, program, repository, tools};

/// Holds one folder of fixtures against the language's own parser, and gives the totals.
fn compare_with_own_parser(python: &str, folder: &str) -> String {
    let project = Project::copy_of("tests/fixtures/syntax")
        .env("NODE_PATH", tools("catalog").join("node_modules"));
    let mut command = project.command(python);
    command.arg("-B");
    command.arg(repository().join("benches/catalog_checks/spans.py"));
    let output = command.arg(program()).arg(folder).output().unwrap();
    Output::from(output).success().stdout
}

#[test]
fn python_is_read_as_python_reads_it() {
    assert!(compare_with_own_parser("python3", "python").contains("0 of 1 files"));
}

#[test]
#[ignore = "full tier"]
fn the_newest_python_is_read_as_python_reads_it() {
    let python = tools("python-newest").join("bin/python");
    let totals = compare_with_own_parser(python.to_str().unwrap(), "python-newest");
    assert!(totals.contains("0 of 1 files"));
}

#[test]
fn javascript_jsx_and_typescript_are_read_as_typescript_reads_them() {
    assert!(compare_with_own_parser("python3", "scripts").contains("0 of 3 files"));
}

#[test]
fn a_type_parameter_may_have_a_default() {
    let code = "def f[T = int, *Ts = *tuple[int]](a=1):\n  return 2\n";
    assert_eq!(constants("a.py", code, &[]), ["1", "2"]);
}

#[test]
fn a_swap_keeps_the_grouping_that_the_language_gives() {
    for (file, code, operator, replacements) in [
        ("a.ts", "x = a + b!.n * c", "arithmetic-swap", ["-", "/"]),
        (
            "a.ts",
            "x = a || b! && c",
            "logical-swap",
            ["a && (b! && c)", "(b! || c)"],
        ),
        (
            "a.py",
            "x = a ^ b & c",
            "bitwise-swap",
            ["a & (b & c)", "(b | c)"],
        ),
    ] {
        let mutants = list(
            &Project::empty().file(file, code),
            &["--operators", operator],
        );
        assert_eq!(column(&mutants, "replacement"), replacements, "{code}");
    }
}

#[test]
fn nothing_that_a_repair_inserts_is_mutated() {
    let code = "async () => { await (a).b }";
    let arguments = ["--operators", "drop-unary,drop-await", "--no-filter", "all"];
    let mutants = list(&Project::empty().file("a.js", code), &arguments);
    assert_eq!(column(&mutants, "original"), ["await (a).b"]);
}

#[test]
fn a_repair_changes_no_id_and_no_place() {
    let mutants = |code: &str| {
        let project = Project::empty().file("a.ts", code);
        list(&project, &["--operators", "constant-swap"])
    };
    // The parentheses spare the repair, and are no part of an ID.
    let [repaired, plain] = ["x = a + b[i]!.c\n  + 1", "x = a + (b[i]!).c\n  + 1"].map(mutants);
    for key in ["id", "line", "column"] {
        assert_eq!(column(&repaired, key), column(&plain, key));
    }
}

#[test]
fn a_mutant_that_was_found_amid_errors_keeps_its_released_id() {
    let code = "function f({a}) {\n  return (\n<p>\n<A\n  default={a}\n  c={() => { g(); }}\n>\n\
                {a.map((b) => b + 1)}\n</A>\n</p>\n);\n}\n";
    let project = Project::empty().file("a2.jsx", code);
    let mutants = list(&project, &["--operators", "arithmetic-swap"]);
    assert_eq!(column(&mutants, "id"), ["1a9a422bcc2d2d"]);
}

#[test]
fn a_comment_in_repaired_code_still_suppresses() {
    let code = "def f():\n  return (1 +  # mutgrade: ignore\n2)\n";
    let project = Project::empty().file("a.py", code);
    let mutants = list(&project, &["--operators", "constant-swap"]);
    assert_eq!(column(&mutants, "status"), ["ignored", "null"]);
}

#[test]
fn a_true_error_beside_a_repair_costs_only_its_own_function() {
    let code =
        "const f = () => <a>Q&A {1}</a>\nfunction g() { return 2 & & 2 }\nconst h = () => 3 & a\n";
    assert_eq!(constants("a.jsx", code, &[]), ["1", "3"]);
}

#[test]
#[ignore = "full tier"]
fn repaired_code_gets_the_verdicts_that_it_has_on_disk() {
    let project = Project::copy_of("tests/fixtures/syntax/running").with_tools("node-24");
    let fast = project.run(&[]);
    fast.assert_agrees_with(&project.run(&["--engine", "plain"]));
    assert!(fast.mutants().iter().any(|it| it["engine"] == "node:test"));
    assert!(!fast.notes.contains("corrected"), "{}", fast.notes);
}
