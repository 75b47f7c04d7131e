//! C is switched in the one build, in every version of the language and beside C++.

use super::assert_marks;
use crate::support::Project;

const HEADER: &str = "#ifndef SHARED_H\n#define SHARED_H\n\
    static __inline__ int larger(int a, int b) {\n\
    return a > b ? a : b; /* trap: > => <= is detected by cpp */\n}\n#endif\n";
const OLD: &str = "#include \"shared.h\"\n\
    #define declare(name) int name = 1\n\
    int sum(int count);\n\
    int sum(int count) {\n\
    declare(step);\n int new = 0, class;\n\
    class = 0;\n\
    while (class < count) { /* trap: < => <= is detected by cpp */\n\
    new += larger(class, 1); /* trap: += => -= is detected by cpp */\n\
    class += step;\n}\n\
    switch (count) {\n case 3: new = new * 2; /* trap: * => / is detected by cpp */\n\
    break;\n default: goto done;\n}\n\
    if (new > 99) goto done; /* trap: > => >= is survived by cpp */\n\
    new++;\ndone:\n return new;\n}\n";
const STRICT: &str = "-Wall -Wextra -Werror -pedantic-errors";

/// A program of C and C++ that share a header. Its test command builds it too.
fn mixed(compilers: [&str; 2], standard: &str) -> Project {
    let [c, cpp] = compilers;
    let main = "#include \"shared.h\"\nextern \"C\" int sum(int);\n\
        int main() { return sum(3) != 9 || larger(1, 2) != 2; }\n";
    let makefile = format!(
        "check: t\n\t./t\nt: sum.o tests/main.cpp shared.h\n\t{cpp} -I. sum.o tests/main.cpp -o $@\n\
         sum.o: sum.c shared.h\n\t{c} -std={standard} {STRICT} -c sum.c\n"
    );
    let project = Project::empty().file("sum.c", OLD).file("shared.h", HEADER);
    project
        .file("tests/main.cpp", main)
        .file("Makefile", makefile)
}

#[test]
fn strict_c89_shares_a_header_and_a_program_with_cpp() {
    let operators = "relational-flip,relational-negate,assignment-swap,arithmetic-swap";
    assert_marks(
        &mixed(["gcc", "g++"], "c89"),
        &["--operators", operators, "--jobs", "1"],
    );
}

#[test]
#[ignore = "full tier"]
fn both_compilers_carry_mutants_from_c89_to_c23() {
    for (compilers, standard) in [
        (["gcc", "g++"], "c99"),
        (["gcc", "g++"], "c2x"),
        (["clang", "clang++"], "c89"),
        (["clang", "clang++"], "c11"),
        (["clang", "clang++"], "c23"),
    ] {
        let operators = "relational-flip,relational-negate,assignment-swap,arithmetic-swap";
        assert_marks(
            &mixed(compilers, standard).with_tools("cpp"),
            &["--operators", operators],
        );
    }
}

fn program(code: &str, main: &str, flags: &str) -> Project {
    let config =
        format!("mutate = ['code.c']\nbuild = 'gcc {flags} code.c main.c'\ntest = './a.out'");
    let main = format!("int f(int);\nint main(void) {{ {main} }}\n");
    Project::empty()
        .file("code.c", code)
        .file("main.c", main)
        .configured(&config)
}

#[test]
#[ignore = "full tier"]
fn a_compound_literal_lives_as_long_as_it_does_on_disk() {
    let code = "#define pair(a) (int[]){a, 0}\nint f(int n) {\n int *p = 0;\n\
        p = pair(n + 1); // trap: + => - is survived by cpp\n\
        return p[1] + n * n; // trap: * => / is detected by cpp\n}\n";
    let project = program(code, "return f(3) != 9;", "-fsanitize=address");
    assert_marks(&project, &["--operators", "arithmetic-swap"]);
}

#[test]
fn a_mutant_that_leaves_a_local_unset_is_built_alone() {
    let code = "int f(int n) {\n int a, b = 0;\n\
        if (n) {\n a = 71;\n } else {\n a = 2;\n }\n b = 3;\n return a + b;\n}\n";
    let project = program(code, "return f(1) != 74;", "");
    let report = project.run(&["--operators", "drop-statement"]);
    let engine = |old: &str| {
        let mutant = report.mutants().iter().find(|it| it["original"] == old);
        mutant.unwrap()["engine"].clone()
    };
    assert_eq!(
        ["a = 71;", "a = 2;", "b = 3;"].map(engine),
        ["plain", "cpp", "cpp"]
    );
}

#[test]
#[ignore = "full tier"]
fn every_operator_agrees_with_plain() {
    let project = program(&OLD.replace("sum", "f"), "return f(3) != 9;", "-std=c89");
    let project = project.file("shared.h", HEADER);
    let [fast, plain] =
        ["auto", "plain"].map(|it| project.run(&["--operators", "all", "--engine", it]));
    fast.assert_agrees_with(&plain);
}
