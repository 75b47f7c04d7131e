//! C++ as projects write it: macros, `#if` arms and names.

use super::{SOURCES, column, constants, distinct, list};
use crate::support::Project;

#[test]
fn scopes_are_qualified_through_export_macros_and_operators() {
    let project = Project::copy_of(SOURCES);
    let mut scopes = distinct(&list(&project, &["stock.hpp", "stock.cpp"]), "scope");
    scopes.sort();
    scopes.dedup();
    let members = [
        "Stock",
        "add",
        "last",
        "operator bool",
        "operator<",
        "outside",
        "~Stock",
    ];
    let mut expected = vec!["shop".to_string(), "shop::Stock".into()];
    expected.extend(members.map(|it| format!("shop::Stock::{it}")));
    expected.extend(["shop::limit".into(), "shop::sum".into()]);
    assert_eq!(scopes, expected);
}

#[test]
fn macros_from_a_header_that_is_not_mutated_are_read_past() {
    let header = "#define OPEN namespace a {\n#define CLOSE }\n#define OLD(why) [[deprecated(why)]]\n#define FN static PLAIN\n#define PLAIN\n";
    let code = "OPEN\nOLD(\"no\") FN Item* f() { return g(1); }\nclass MY_EXPORT B { int h() { return 2; } };\nCLOSE\n";
    let project = Project::empty().file("inc/m.h", header).file("a.cpp", code);
    let output = project.mutgrade(&["list", "a.cpp"]).success();
    assert_eq!(output.stderr, "");
    assert_eq!(
        distinct(&list(&project, &["a.cpp"]), "scope"),
        ["a::f", "a::B::h"]
    );
}

#[test]
fn a_macro_that_stands_for_a_value_keeps_its_sites() {
    let project = Project::empty().file(
        "a.cpp",
        "#define MAX 3\nbool f(int a) { return a < MAX && a != USE_API; }\n",
    );
    let mutants = list(&project, &["--operators", "relational-flip"]);
    assert_eq!(column(&mutants, "replacement"), ["<=", ">", "=="]);
}

#[test]
fn whole_arms_are_all_mutated_but_not_their_conditions() {
    let code = "#if V > 9\nint a = 1;\n#elif 8\nint a = 2;\n#endif\n#if 0\nint b = 7;\n#else\nint b = 3;\n#endif\n";
    assert_eq!(constants("a.cpp", code, &[]), ["1", "2", "3"]);
}

#[test]
fn every_arm_that_cuts_through_a_statement_is_mutated() {
    let code = "int f(int a) {\n#ifndef X\n  if (a > 1) {\n#elif Y\n  if (a > 1) {\n#else\n  if (a > 2) {\n#endif\n    a = 3;\n  }\n  return 4;\n}\n";
    assert_eq!(constants("a.cpp", code, &[]), ["1", "1", "2", "3", "4"]);
    let ids = column(&list(&Project::empty().file("a.cpp", code), &[]), "id");
    assert_eq!(
        ids.iter().collect::<std::collections::HashSet<_>>().len(),
        ids.len()
    );
}

#[test]
fn comparisons_are_told_from_templates() {
    let code = "bool f(int a) { return a<lo||a>(hi); }\nbool g() { return check<A || B>(x); }\n";
    let mutants = list(
        &Project::empty().file("a.cpp", code),
        &["--operators", "relational-flip"],
    );
    assert_eq!(column(&mutants, "replacement"), ["<=", ">", ">=", "<"]);
}
