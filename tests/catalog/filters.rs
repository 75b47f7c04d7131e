//! The named filters, and what is never mutated.

use super::{constants, list};
use crate::support::Project;

const NONE: [&str; 0] = [];

#[test]
fn each_filter_leaves_its_noise_out_until_it_is_turned_off() {
    for (filter, file, code) in [
        ("logging", "a.py", "self.logger.info(a, 1)"),
        ("logging", "a.js", "console.warn(a, 1)"),
        ("logging", "a.cpp", "void f() { LOG(INFO) << a << 1; }"),
        ("debug-output", "a.py", "print(1, file=sys.stderr)"),
        ("debug-output", "a.js", "console.debug(1)"),
        ("debug-output", "a.cpp", "void f() { std::cerr << a << 1; }"),
        ("assertions", "a.py", "assert a > 1"),
        ("assertions", "a.ts", "assert.ok(a > 1)"),
        ("assertions", "a.cpp", "void f() { MY_ASSERT(a > 1); }"),
        ("repr", "a.py", "def __repr__(self): return 1"),
        (
            "error-message",
            "a.py",
            "text = 'bad'\nraise ValueError(text)",
        ),
        ("error-message", "a.js", "throw new TypeError('bad ' + a)"),
        (
            "error-message",
            "a.js",
            "class A extends Error { constructor() { super('bad') } }",
        ),
        ("error-message", "a.cpp", "void f() { throw Bad(\"bad\"); }"),
        ("type-checking", "a.py", "if typing.TYPE_CHECKING: a = 1"),
        ("main-block", "a.js", "if (require.main === module) run(1)"),
        (
            "cannot-compile",
            "a.cpp",
            "void A::f() { next_->g(); next_ = 0; }",
        ),
        ("cannot-compile", "a.cpp", "Node* f() { return 0; }"),
    ] {
        assert_eq!(constants(file, code, &[]), NONE, "{code}");
        assert_eq!(
            constants(file, code, &["--no-filter", filter]).len(),
            1,
            "{code}"
        );
    }
}

#[test]
fn code_beside_the_noise_is_kept() {
    assert_eq!(
        constants("a.py", "math.log(1)\nraise Bad('no', 2)", &[]),
        ["1", "2"]
    );
    assert_eq!(
        constants("a.py", "if __name__ == '__main__': f(1)\nelse: f(2)", &[]),
        ["2"]
    );
    assert_eq!(
        constants("a.js", "Math.log(1); catalog.error(2)", &[]),
        ["1", "2"]
    );
    assert_eq!(
        constants(
            "a.cpp",
            "int f(int* p) { switch (*p) { case 1: case 2: *p = 0; } }",
            &[]
        ),
        ["2", "0"]
    );
}

#[test]
fn types_imports_docstrings_and_comments_are_never_mutated() {
    for (file, code) in [
        (
            "a.py",
            "'doc'\n__all__ = ['a']\nT = TypeVar('T')\ndef f(a: Literal[1]) -> 'A':\n  'doc' # 1\n",
        ),
        (
            "a.js",
            "'use strict'\nimport 'a'\nexport * from 'b'\nrequire('c') // 1\n",
        ),
        (
            "a.ts",
            "let a: 1 = b as 'c'\ninterface I { a: true }\ndeclare module 'd' {}\n",
        ),
        (
            "a.cpp",
            "#include \"a.h\"\nextern \"C\" {}\nA<1> a; /* 1 */\nstruct B { virtual void f() = 0; };",
        ),
    ] {
        assert_eq!(
            constants(file, code, &["--no-filter", "all"]),
            NONE,
            "{code}"
        );
    }
}

#[test]
fn a_duplicate_belongs_to_the_earlier_operator() {
    let project = Project::empty().file("a.py", "def f():\n    return g()\n");
    assert_eq!(
        super::column(&list(&project, &[]), "operator"),
        ["return-replace"]
    );
    assert_eq!(list(&project, &["--no-filter", "duplicate"]).len(), 2);
    assert_eq!(list(&project, &["--operators", "extreme"]).len(), 1);
}

#[test]
fn explain_accounts_for_every_filtered_mutant() {
    let project = Project::empty().file("a.py", "x = 1\nlog.info(2)\nassert 3\n");
    let listing = project
        .mutgrade(&["list", "--explain", "--format", "json"])
        .success()
        .json();
    let skipped = listing["skipped"]["mutants"].as_array().unwrap();
    assert_eq!(
        super::column(skipped, "filter"),
        ["logging", "logging", "assertions"]
    );
    assert_eq!(
        1 + skipped.len(),
        list(&project, &["--no-filter", "all"]).len()
    );
    assert!(
        project
            .mutgrade(&["list"])
            .stdout
            .contains("1 assertions, 2 logging")
    );
}

#[test]
fn a_misspelt_filter_gets_the_nearest() {
    let project = Project::empty().file("a.py", "x = 1");
    project
        .mutgrade(&["list", "--no-filter", "loging"])
        .exits(2, &["did you mean `logging`?"]);
}
