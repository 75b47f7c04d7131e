//! Tests that pass by failing, which most reports show as plain passes. Only their source tells.

use std::path::Path;

use regex::RegexSet;

use super::junit::Case;
use crate::files::user_file;
use crate::language::paths::{self, SkipReason};
use crate::suite::{TestFile, TestStatus, candidate_files};
use crate::{language, runner};

const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Turns into a skip each pass of a test that the project at `root` expects to fail.
pub(crate) fn skip_expected_failures(root: &Path, cases: &mut [Case]) {
    let files = candidate_files(root, &[SkipReason::Vendored], MAX_SOURCE_BYTES);
    let titles = files.iter().flat_map(|it| titles_in(&root.join(it)));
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
    // The header of a test framework holds the words for an expected failure, and is slow to parse.
    if paths::of_file(path) == Some(SkipReason::Vendored) {
        return Vec::new();
    } else if language::for_path(path).is_none() {
        let names = runner::all().flat_map(|it| it.expected_failures(path));
        return names.map(|it| regex::escape(&it)).collect();
    }
    let bytes = user_file::bytes(path).unwrap_or_default();
    TestFile::new(&path.to_string_lossy(), bytes).map_or(Vec::new(), |it| it.expected_failures())
}
