//! The reader agrees with CMake's language, and ends on any text.

use proptest::prelude::*;

use super::{Lists, Outline};

fn outline(text: &str) -> Outline {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("CMakeLists.txt"), text).unwrap();
    Lists::new(folder.path()).outline([])
}

/// The programs, each with a `?` if only some machines build it.
fn programs(text: &str) -> String {
    let programs = outline(text).programs.into_iter();
    let names = programs.map(|it| it.target + if it.is_certain { "" } else { "?" });
    Vec::from_iter(names).join(" ")
}

#[test]
fn comments_quotes_and_letter_case_are_read_as_cmake_reads_them() {
    let text = "\u{feff}ADD_EXECUTABLE (a) # add_executable(b)\r\n#[=[ ]]\nadd_executable(c) ]=]\n\
        message(\"\\\") add_executable(d\" [[)]])\nadd_executable( # )\n\"e\" e.c)";
    assert_eq!(programs(text), "a e");
}

#[test]
fn a_branch_is_taken_unless_it_is_known_not_to_be() {
    for (condition, expected) in [
        ("CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR", "yes"),
        ("WIN32 OR (NOT UNIX)", "no"),
        ("ON OR ON AND OFF", "no"),
        ("GTest_FOUND", "yes? no?"),
        ("GTest_FOUND AND FEE_TESTS", "no"),
        ("${PROJECT_NAME}_IS_TOP_LEVEL", "yes"),
        ("EXISTS ${CMAKE_SOURCE_DIR}/tests", "no"),
    ] {
        let branches = "add_executable(yes)\nelse()\nadd_executable(no)\nendif()";
        let text = format!("project(fee)\nif({condition})\n{branches}");
        assert_eq!(programs(&text), expected, "{condition}");
    }
}

#[test]
fn functions_and_loops_name_their_programs() {
    let text = "function(add prefix)\nforeach(it ${ARGN})\nadd_executable(${prefix}_${it})\n\
        endforeach()\nset(inner a PARENT_SCOPE)\nreturn()\nadd_executable(late)\nendfunction()\n\
        set(all x)\nlist(APPEND all y)\nadd(test ${all})\nstring(TOUPPER ${inner} up)\n\
        add_executable(${up})\nif(HAVE_Z)\nset(up B)\nendif()\nadd_executable(${up})";
    assert_eq!(programs(text), "test_x test_y A");
}

#[test]
fn a_file_that_includes_itself_is_read_once() {
    let text = "include(CMakeLists.txt)\ninclude(./CMakeLists.txt)\nadd_subdirectory(.)\nadd_executable(a)";
    assert_eq!(programs(text), "a");
}

const PIECES: [&str; 20] = [
    "if(A)",
    "else()",
    "endif()",
    "function(f)",
    "endfunction()",
    "macro()",
    "endmacro()",
    "f()",
    "foreach(x a b ${x})",
    "endforeach()",
    "include(CMakeLists.txt)",
    "add_subdirectory(.)",
    "set(x ${x}${x}é)",
    "(",
    ")",
    "\"",
    "[[",
    "#",
    "\n",
    "if(NOT ( AND)",
];

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn a_program_at_the_top_is_found_whatever_follows(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..12),
    ) {
        let text = format!("if(NOT DONE_TEST)\nset(DONE_TEST ON)\nadd_executable(first)\nendif()\n{}", pieces.concat());
        prop_assert_eq!(programs(&text), "first");
    }
}
