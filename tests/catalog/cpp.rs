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

/// The lines of a file of `tests/catalog/cpp` hold `+ 77` wherever they must be mutated.
#[track_caller]
fn assert_all_read(file: &str) -> Project {
    let project = Project::copy_of("tests/catalog/cpp");
    project
        .shell(&format!("g++ -std=c++2b -fsyntax-only -w {file}"))
        .success();
    assert_eq!(project.mutgrade(&["list", file]).success().stderr, "");
    let arguments = [file, "--operators", "arithmetic-swap", "--no-filter", "all"];
    let mutated = column(&list(&project, &arguments), "start_byte");
    let code = String::from_utf8(project.read(file)).unwrap();
    let marks = code.match_indices(" + 77").map(|(at, _)| at + 1);
    let marks: Vec<_> = marks.collect();
    let missed = marks.iter().filter(|at| !mutated.contains(&at.to_string()));
    let missed: Vec<_> = missed.map(|at| code[..*at].lines().last()).collect();
    assert!(marks.len() > 20 && missed.is_empty(), "{missed:#?}");
    project
}

#[test]
fn standard_syntax_is_read() {
    assert_all_read("standard.cpp");
}

#[test]
fn macros_are_read_without_their_definitions() {
    let project = assert_all_read("macros.cpp");
    let mutants = list(&project, &["macros.cpp", "--operators", "force-condition"]);
    assert_eq!(distinct(&mutants, "original"), ["it", "a"]);
    let mutants = list(&project, &["macros.cpp", "--operators", "empty-function"]);
    let functions = "Counter::get Counter::add Counter::peek Pair::first same_line next_line \
        convention extension loops branches handlers expressions conditionals";
    let expected: Vec<_> = functions
        .split(' ')
        .map(|it| format!("lib::{it}"))
        .collect();
    // The rest are those that the file gives without repairs, which a released set keeps.
    let mut scopes = column(&mutants, "scope");
    scopes.retain(|it| it.starts_with("lib::"));
    assert_eq!(scopes, expected);
}

#[test]
fn a_long_row_of_macros_is_read_past() {
    let properties = "  PROPERTY(int size READ size)\n".repeat(50);
    let code = format!("class A {{\n{properties} public:\n  A() : a(1) {{}}\n}};\n");
    let mutants = list(&Project::empty().file("a.cpp", code), &[]);
    assert_eq!(distinct(&mutants, "scope"), ["A::A"]);
}

#[test]
fn a_variable_may_have_the_name_of_another_files_macro() {
    let project = Project::empty().file("z.h", "#define local static\n").file(
        "a.cpp",
        "local int f(A a) { int local = a.local; return local + 1; }\n",
    );
    let mutants = list(&project, &["--operators", "arithmetic-swap"]);
    assert_eq!(column(&mutants, "original"), ["+"]);
}

#[test]
fn a_stand_in_is_not_mutated_and_leaves_spans_whole() {
    let code = "void f(List<T> all = {});\nvoid g(T* a, U& b = {});\n\
        extern template A::A(B&& b);\nvoid i() { Item* c(d.e()); TYPE(f) *g = 0; }\n\
        bool h(B* b) { return b->*m && typename T::U(b) && MY_NEW V(b); }\n";
    let project = Project::empty().file("a.cpp", code);
    let operators = "force-operand,relational-flip,arithmetic-swap,bitwise-swap";
    let mut originals = distinct(&list(&project, &["--operators", operators]), "original");
    originals.retain(|it| !it.contains("&&"));
    assert_eq!(originals, ["b->*m", "typename T::U(b)", "MY_NEW V(b)"]);
}

#[test]
fn a_real_syntax_error_is_not_repaired() {
    for broken in [
        "a = b c + 1;",
        "g(1) h(2);",
        "a = (b + 1;",
        "a = MAX + ;",
        "a = b AND c + 1;",
    ] {
        let code = format!("void f(B* b) {{ b->*m = 1; {broken} }}\nint z = 7;\n");
        let project = Project::empty().file("a.cpp", code);
        let output = project.mutgrade(&["list"]).success();
        assert!(output.stderr.contains("a.cpp:1:"), "{broken}");
        assert!(
            !column(&list(&project, &[]), "scope").contains(&"f".into()),
            "{broken}"
        );
    }
}

#[test]
fn tests_in_a_source_file_stay_unmutated() {
    let code = "int a = 1;\nTEST_CASE(\"a\", \"[b]\") { SECTION(\"c\") { int b = 2; } }\n";
    assert_eq!(constants("a.cpp", code, &[]), ["1"]);
}

#[test]
fn a_repair_around_a_function_keeps_its_released_ids() {
    let code =
        "PUSH_WARNINGS\nnamespace n {\nint f() { return 1; }\nint g(B b = {}) { return 2; }\n}\n";
    let project = Project::empty().file("a.cpp", code);
    let mutants = list(&project, &["--operators", "constant-swap"]);
    assert_eq!(column(&mutants, "scope"), ["n::f", "n::g"]);
    assert_eq!(mutants[0]["id"], "3fd93d83a8d5a9");
}

#[test]
fn repaired_functions_get_the_verdicts_that_they_get_on_disk() {
    let project = Project::copy_of("tests/catalog/cpp/judged");
    let report = project.run(&[]);
    report.assert_marks(&project);
    let switched = report.mutants().iter().filter(|it| it["engine"] == "cpp");
    assert!(switched.count() > 25, "{}", report.notes);
}
