//! Where the shared build differs from a build of one mutant, the mutant's own build decides.

use super::{assert_marks, with_header};
use crate::support::Project;

#[track_caller]
fn assert_marks_in(code: &str, operators: &str, build: &str) {
    let code = format!("{code}int more(int n) {{ return n + n + n + n; }}\n");
    let project = Project::empty().file("code.cpp", code);
    let commands = ["--build", build, "--test", "./a.out"];
    assert_marks(
        &project,
        &[&["-j1", "--operators", operators], &commands[..]].concat(),
    );
}

#[test]
fn a_templates_static_member_goes_with_its_last_use() {
    let code = "int enrolled;\n\
        template <class T> struct Kind { static int number; static void use() { (void)&number; } };\n\
        template <class T> int Kind<T>::number = ++enrolled;\n\
        void start() {\n  Kind<int>::use(); // trap: Kind<int>::use(); => {} is killed by plain\n}\n\
        int main() { start(); return enrolled != 1; }\n";
    assert_marks_in(code, "arithmetic-swap,drop-statement", "g++ code.cpp");
}

#[test]
fn a_stack_that_only_the_larger_frames_overflow_kills_nothing() {
    // Each copy of the block has an array of its own, as it has anyway under clang++.
    let code = "int walk(int depth) {\n\
        { int same = depth + 0 + 0 + 0 + 0 + 0 + 0; volatile char room[1000]; room[0] = same; }\n\
        return depth > 0 ? walk(--depth) : 0;\n}\n\
        int levels(int n) {\n  return n / n; // trap: / => * is survived by plain\n}\n\
        int main() { return walk(levels(55)); }\n";
    assert_marks_in(code, "arithmetic-swap", "g++ -fstack-reuse=none code.cpp");
}

#[test]
fn a_loop_that_the_optimiser_works_out_is_no_timeout() {
    let code = "unsigned long turns(unsigned long n) {\n  unsigned long count = 0;\n\
        for (unsigned long left = n - 2; left != 0; --left) ++count; // trap: n - 2 => n + 2 is survived\n\
        return count;\n}\n\
        volatile unsigned long two = 2;\n\
        unsigned long start() {\n  return two + 3; // trap: + => - is survived by plain\n}\n\
        int main() { return turns(start()) == 0; }\n";
    let project = Project::empty().file("code.cpp", code);
    let commands = ["--build", "g++ -O2 code.cpp", "--test", "./a.out"];
    let project = project.file(
        "mutgrade.toml",
        "operators = ['arithmetic-swap']\ntimeout = 2\n",
    );
    assert_marks(&project, &commands);
}

#[test]
fn a_header_that_configure_copies_or_rewrites_is_mutated() {
    let main = "#include \"out/twice.hpp\"\nint main() { return twice(2) != 4; }\n";
    let script = "file(COPY twice.hpp DESTINATION out)\n";
    let rewriting = "mkdir out && sed s/inline/static/ twice.hpp >out/twice.hpp";
    for (configure, engine) in [
        ("cmake -P copy.cmake", "auto"),
        (rewriting, "auto"),
        (rewriting, "plain"),
    ] {
        let project = with_header()
            .file("main.cpp", main)
            .file("copy.cmake", script);
        let config = format!(
            "mutate = ['twice.hpp']\noperators = ['arithmetic-swap']\n\
             configure = '{configure}'\nbuild = 'g++ main.cpp'\ntest = './a.out'\n"
        );
        let project = project.file("mutgrade.toml", config).with_tools("python");
        assert_marks(&project, &["--engine", engine]);
    }
}

#[test]
fn a_build_that_keeps_the_sanitizers_out_gets_no_score() {
    let build = "env -i PATH=\"$PATH\" TMPDIR=. g++ main.cpp";
    let arguments = [
        "run",
        "--sanitize",
        "undefined",
        "--build",
        build,
        "--test",
        "./a.out",
    ];
    with_header()
        .mutgrade(&arguments)
        .exits(3, &["no compiler got"]);
}
