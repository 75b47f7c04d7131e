//! C: which files are in it, which of those are mutated, and what its grammar needs repaired.

use super::{distinct, list, text};
use crate::support::Project;

const CODE: &str = "static int f(int a) { if (a) return 2; return 3; }\n";

fn languages(project: &Project, arguments: &[&str]) -> Vec<String> {
    let mutants = list(project, arguments);
    let describe = |it| format!("{} {}", text(it, "file"), text(it, "language"));
    let mut all = Vec::from_iter(mutants.iter().map(describe));
    all.dedup();
    all
}

/// The functions that have mutants, in a file that is read with no warning.
fn functions(file: &str, code: &str) -> Vec<String> {
    let project = Project::empty().file(file, code);
    assert_eq!(project.mutgrade(&["list"]).success().stderr, "");
    distinct(&list(&project, &[]), "scope")
}

#[test]
fn a_header_is_c_until_cpp_of_the_product_includes_it() {
    let project = Project::empty()
        .file("a.h", CODE)
        .file("tests/a.c", "#include \"../a.h\"\n")
        .file("tests/b.cpp", "#include \"../a.h\"\n");
    assert_eq!(languages(&project, &[]), ["a.h c"]);
    project.write("b.C", "#include \"a.h\"\nint b = 1;\n");
    assert_eq!(languages(&project, &[]), ["a.h cpp", "b.C cpp"]);
}

#[test]
fn a_c_file_changes_no_mutant_of_cpp() {
    let project = Project::empty().file("a.h", CODE).file(
        "a.cpp",
        "#include \"a.h\"\nint g(int EMPTY) { return EMPTY * 2; }\n",
    );
    let before = list(&project, &[]);
    project.write("b.c", "#include \"a.h\"\n#define EMPTY\n");
    assert_eq!(list(&project, &[]), before);
}

#[test]
fn the_c_of_a_python_or_node_package_is_mutated_only_when_asked_for() {
    for (manifest, script) in [("setup.py", "src/a.py"), ("package.json", "src/a.js")] {
        let project = Project::empty()
            .file(manifest, "{}")
            .file(script, "x = 1\n")
            .file("Makefile", "")
            .file("src/fast.c", CODE)
            .file("src/fast.h", CODE)
            .file("src/lib/tests/a.c", CODE);
        for arguments in [&[][..], &["src"]] {
            assert_eq!(distinct(&list(&project, arguments), "file"), [script]);
        }
        assert_eq!(languages(&project, &["src/*.c"]), ["src/fast.c c"]);
        // With a build and tests of its own, it is a C library that has a binding.
        project.write("tests/fast.c", CODE);
        assert_eq!(languages(&project, &[]).len(), 3);
    }
}

#[test]
fn settings_for_pythons_tools_make_no_package() {
    let project = Project::empty()
        .file("pyproject.toml", "[tool.black]\n")
        .file("release.py", "")
        .file("src/fee.c", CODE);
    assert_eq!(languages(&project, &[]), ["src/fee.c c"]);
}

#[test]
fn old_and_gnu_forms_are_read() {
    let code = "#ifdef _WIN32\n#define CALL WINAPI\n#else\n#define CALL\n#endif\n#define KB *1024\n\
        char * CALL old(a, b)\n  char *a; int b;\n{ return a + b; }\n\
        int unit(int a) { return a > 64 KB; }\n\
        int names(int new, int class) { EACH(a, new) { class += 1; } return class; }\n\
        int jump(int a) { void *to = &&end; goto *to; end: return a + 1; }\n\
        int each(va_list all) { return *va_arg(all, char *) + 1; }\n";
    assert_eq!(
        functions("a.c", code),
        ["old", "unit", "names", "jump", "each"]
    );
}

#[test]
fn a_cpp_module_is_read() {
    let code = "module;\n#include <cstdio>\nexport module shop.fees:rates;\nimport std;\n\
        import <vector>;\nexport import :base;\nexport int one() { return 1; }\n\
        export namespace shop { int two() { return 2; } }\n\
        export {\n  int three() { return 3; }\n  struct S { int four() { return 4; } };\n}\n\
        export template <class T> T five(T a) { return a + 5; }\n\
        module :private;\nint six() { return 6; }\n";
    for file in ["a.cppm", "a.ixx"] {
        let expected = ["one", "shop::two", "three", "S::four", "five", "six"];
        assert_eq!(functions(file, code), expected);
    }
}

#[test]
fn a_custom_operator_for_cpp_leaves_c_alone() {
    let operator = "summary = 's'\ninstruction = 'i'\n\
        [[rule]]\nquery = '[(throw_statement) (return_statement)] @node'\nreplace = ['throw 0;']\n";
    let project = Project::empty()
        .file("a.c", CODE)
        .file("b.cpp", CODE)
        .file("own/cpp/fail.toml", operator)
        .configured("custom_operators = ['own']\noperators = ['custom']");
    assert_eq!(languages(&project, &[]), ["b.cpp cpp"]);
}
