//! Source files as people save them, break them and overgrow them.

use std::os::unix::fs::PermissionsExt;

use super::{column, constants, distinct, list};
use crate::support::Project;

#[test]
fn a_bom_crlf_tabs_and_a_missing_final_newline_change_no_id_or_place() {
    let clean = "x = 1\ndef größe(a):\n return 'é' < a\n";
    let saved = format!(
        "\u{feff}{}",
        clean
            .trim_end()
            .replace("\n ", "\n\t")
            .replace('\n', "\r\n")
    );
    let [clean, saved] =
        [clean, &saved].map(|code| list(&Project::empty().file("a.py", code), &[]));
    for key in ["id", "line", "column", "scope", "original"] {
        assert_eq!(column(&clean, key), column(&saved, key));
    }
    assert_eq!(clean.last().unwrap()["column"], 13);
}

#[test]
fn latin1_bytes_are_kept_exactly() {
    let project = Project::empty().file("a.py", b"# coding: latin-1\nx = caf\xe9.strip()\n");
    let mutants = list(&project, &["--operators", "drop-call"]);
    assert_eq!(column(&mutants, "replacement_base64"), ["Y2Fm6Q=="]);
}

#[test]
fn a_syntax_error_costs_only_its_function_and_is_reported_with_its_place() {
    for (file, code) in [
        (
            "a.py",
            "def f(): return 1\ndef g(): return 2 + * / 2\ndef h(): return 3\n",
        ),
        (
            "a.js",
            "function f() { return 1 }\nfunction g() { return 2 + * 2 }\nfunction h() { return 3 }\n",
        ),
        (
            "a.cpp",
            "int f() { return 1; }\nint g() { return 2 + / 2; }\nint h() { return 3; }\n",
        ),
    ] {
        assert_eq!(constants(file, code, &[]), ["1", "3"], "{code}");
        Project::empty()
            .file(file, code)
            .mutgrade(&["list"])
            .exits(0, &[&format!("warning: {file}:2:"), "syntax error"]);
    }
}

#[test]
fn decorated_nested_and_class_level_code_has_its_scope() {
    let python = "@cache(1)\ndef f():\n  def g(): return 2\n  class A:\n    b = 3\n";
    let script = "exports.f = function () { a(() => 1) }\nconst o = { g() { a(2) } }\nclass A { b = () => 3; static { a(4) } }";
    let project = Project::empty().file("a.py", python).file("b.js", script);
    let scopes = distinct(&list(&project, &["--operators", "constant-swap"]), "scope");
    assert_eq!(
        scopes,
        ["<module>", "f.g", "f.A", "exports.f", "o.g", "A.b", "A"]
    );
}

#[test]
fn a_utf16_file_is_refused_with_the_fix() {
    for bytes in [&b"\xff\xfex\0=\x001\0"[..], b"\xfe\xff\0x", b"x\0=\x001\0"] {
        let project = Project::empty().file("a.py", bytes);
        project
            .mutgrade(&["list"])
            .exits(2, &["a.py is UTF-16", "save it as UTF-8"]);
    }
}

#[test]
fn lines_that_end_with_cr_alone_are_refused_with_the_fix() {
    let project = Project::empty().file("a.py", "# one\rx = 1\r");
    project
        .mutgrade(&["list"])
        .exits(2, &["end with CR alone", "save it with LF"]);
}

#[test]
fn an_unreadable_file_is_refused_with_the_fix() {
    let project = Project::empty().file("a.py", "x = 1\n");
    std::fs::set_permissions(project.path("a.py"), std::fs::Permissions::from_mode(0o000)).unwrap();
    // Root reads anything, unless it gives up the right to.
    let is_root = rustix::process::geteuid().is_root();
    let mut command = project.command(if is_root { "setpriv" } else { "env" });
    command.args(is_root.then_some("--bounding-set=-dac_override,-dac_read_search"));
    let output = command
        .arg(crate::support::program())
        .arg("list")
        .output()
        .unwrap();
    crate::support::Output::from(output).exits(2, &["cannot read a.py", "make it readable"]);
}

#[test]
fn deep_code_is_read_up_to_the_limit_and_refused_past_it() {
    let nested = |depth| format!("x = {}1{}\n", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(constants("a.js", &nested(4_000), &[]), ["1"]);
    assert_eq!(
        constants("a.py", &format!("x = 1{}", " + 1".repeat(4_000)), &[]).len(),
        4_001
    );
    for file in ["a.js", "a.py"] {
        let project = Project::empty().file(file, nested(200_000));
        project
            .mutgrade(&["list"])
            .exits(2, &[":1: nested more than 5000 levels", "`exclude`"]);
    }
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let project = Project::empty().file("a.py", "x = 1\n".repeat(3 << 20));
    project
        .mutgrade(&["list"])
        .exits(2, &["a.py is larger than 16 MiB", "`exclude`"]);
}
