//! Tests that pass by failing, which most reports show as plain passes. Only their source tells.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use tree_sitter::Node;

use super::junit::Case;
use crate::files::user_file;
use crate::language::paths::{self, Reason};
use crate::language::{self, Language, Macros};
use crate::suite::TestStatus;

const MAX_SOURCE_BYTES: u64 = 4 << 20;
/// What reports put between the titles of a suite and of its test.
const JOINT: &str = "( > | )";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static HINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(failing|fails|expectFailure)\b"));
/// Jest, Vitest and node:test, as a method and as an option.
static METHOD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\w.\s]*\.(failing|fails|expectFailure)\b"));
static OPTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^\{.*\b(fails|expectFailure)\s*:\s*[^f\s]"));
/// The part of a title that a table or a template fills in.
static BLANK: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[a-z#$]|\$\{[^}]*\}|\$[\w.#]+"));
/// Catch2 and doctest.
static CPP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?m)^\s*\w*(?:TEST_CASE|SCENARIO)\w*\([^"{]*"((?:[^"\\]|\\.)*)"[^{;]*"#,
        r"(?:!shouldfail|!mayfail|(?:should|may)_fail\((?:true)?\)|expected_failures\([1-9])"
    ))
});
static CMAKE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?im)^\s*(?:set_tests_properties\s*\(|set_property\s*\(\s*TEST\s)([^)]*?)\sPROPERT",
        r#"[^)]*\sWILL_FAIL\s+"?(?:1|ON|YES|TRUE|Y)\b"#
    ))
});
static CMAKE_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\[=*\[(.*?)\]=*\]|"([^"]*)"|(\S+)"#));

/// Turns into a skip each pass of a test that the project at `root` expects to fail.
pub(crate) fn skip_expected_failures(root: &Path, cases: &mut [Case]) {
    let is_own = |entry: &walkdir::DirEntry| {
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let is_hidden = entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
        let is_vendored = || paths::of_folder(root, path) == Some(Reason::Vendored);
        !(is_hidden || entry.file_type().is_dir() && is_vendored())
    };
    let files = walkdir::WalkDir::new(root).into_iter().filter_entry(is_own);
    let titles = files.flatten().flat_map(|it| titles_in(it.path()));
    let names = titles.map(|title| format!("(?s)(^|> ){title}$"));
    let Ok(expected) = RegexSet::new(names) else {
        return;
    };
    for case in cases {
        if case.outcome == TestStatus::Passed && expected.is_match(&case.name) {
            case.outcome = TestStatus::Skipped;
        }
    }
}

/// A pattern for the name of each expected failure in the file.
fn titles_in(path: &Path) -> Vec<String> {
    let language = language::for_path(path);
    let is_cmake = path.ends_with("CMakeLists.txt") || path.ends_with("CTestTestfile.cmake");
    let is_small = || path.metadata().is_ok_and(|it| it.len() <= MAX_SOURCE_BYTES);
    if !is_cmake && language.is_none_or(|it| it.name == "python") || !is_small() {
        return Vec::new();
    }
    let bytes = user_file::bytes(path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let listed = crate::runner::all().flat_map(|it| it.expected_failures(path));
    let mut titles = Vec::from_iter(listed.map(|it| regex::escape(&it)));
    match language {
        None => {
            for found in CMAKE.captures_iter(&text) {
                let words = CMAKE_WORD.captures_iter(&found[1]);
                let names = words.filter_map(|it| it.iter().skip(1).flatten().next());
                titles.extend(names.map(|it| regex::escape(it.as_str())));
            }
        }
        Some(language) if language.name == "cpp" => {
            let found = CPP.captures_iter(&text);
            titles.extend(found.map(|it| format!("(Scenario: )?{}(/.*)?", regex::escape(&it[1]))));
        }
        Some(language) if HINT.is_match(&text) => titles = script_titles(language, &text),
        Some(_) => {}
    }
    titles
}

fn script_titles(language: &Language, text: &str) -> Vec<String> {
    let tree = language.parse(text.as_bytes(), &Macros::default());
    let (mut titles, mut open) = (Vec::new(), vec![(tree.root_node(), String::new())]);
    while let Some((node, mut outer)) = open.pop() {
        if let Some((title, is_expected)) = declared(node, text) {
            let parts = BLANK
                .split(title)
                .map(|it| regex::escape(&it.replace('\\', "")));
            let name = outer + &Vec::from_iter(parts).join(".*");
            // A title with no fixed word would stand for every test.
            if is_expected && name != ".*" {
                titles.push(format!("{name}( > .*)?"));
            }
            outer = name + JOINT;
        }
        open.extend(
            node.named_children(&mut node.walk())
                .map(|it| (it, outer.clone())),
        );
    }
    titles
}

/// For a call that may declare a test or a suite: its title, and whether it is expected to fail.
fn declared<'a>(node: Node, text: &'a str) -> Option<(&'a str, bool)> {
    let callee = node.child_by_field_name("function")?;
    let arguments = node.child_by_field_name("arguments")?;
    let (title, second) = (arguments.named_child(0)?, arguments.named_child(1)?);
    let title = Some(title).filter(|it| matches!(it.kind(), "string" | "template_string"))?;
    let is_expected =
        METHOD.is_match(&text[callee.byte_range()]) || OPTION.is_match(&text[second.byte_range()]);
    Some((
        text.get(title.start_byte() + 1..title.end_byte() - 1)?,
        is_expected,
    ))
}
