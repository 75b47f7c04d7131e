//! Mutants, held against each language's own parser.

use super::SOURCES;
use crate::support::{Output, Project, program, repository, tools};

/// Runs a script of benches/catalog_checks, which fails if too many mutants are refused.
fn check(interpreter: [&str; 2], script: &str, arguments: &[&str]) -> String {
    let project = Project::copy_of(SOURCES).env("NODE_PATH", tools("catalog").join("node_modules"));
    let mut command = project.command(interpreter[0]);
    command
        .arg(interpreter[1])
        .arg(repository().join("benches/catalog_checks").join(script));
    Output::from(command.arg(program()).args(arguments).output().unwrap())
        .success()
        .stdout
}

const PYTHON: [&str; 2] = ["python3", "-B"];
const NODE: [&str; 2] = ["node", "--experimental-vm-modules"];

#[test]
fn every_python_mutant_compiles() {
    check(PYTHON, "valid_python.py", &["."]);
}

#[test]
fn every_javascript_and_typescript_mutant_parses() {
    for file in ["stock.js", "view.tsx"] {
        check(NODE, "valid_javascript.cjs", &[".", file]);
    }
}

#[test]
#[ignore = "full tier"]
fn a_sample_of_cpp_mutants_compiles() {
    assert!(
        check(
            PYTHON,
            "valid_cpp.py",
            &[".", "stock.cpp", "8", "-std=c++17"]
        )
        .starts_with("8 of 8")
    );
}

#[test]
fn every_c_mutant_compiles() {
    let said = check(
        PYTHON,
        "valid_cpp.py",
        &[".", "stock.c", "1000", "-std=c11", "-pedantic-errors"],
    );
    assert!(said.contains("(100.0%)"), "{said}");
}

#[test]
#[ignore = "full tier"]
fn nearly_every_cpp_mutant_compiles() {
    for file in ["stock.cpp", "stock.hpp"] {
        check(PYTHON, "valid_cpp.py", &[".", file, "1000", "-std=c++17"]);
    }
}

#[test]
#[ignore = "full tier"]
fn every_mutant_of_the_standard_library_compiles() {
    check(PYTHON, "valid_python.py", &[]);
}
