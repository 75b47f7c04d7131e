//! What the text of a project's file says about other things that the tests depend on.

use std::collections::BTreeSet;
use std::path::Path;

use regex::bytes::regex;
use serde::{Deserialize, Serialize};

use super::environment;
use crate::cache::loading::Step;
use crate::language::{self, Runtime, paths};

/// A larger file is data, or a bundle.
pub(super) const MAX_BYTES: u64 = 1 << 20;

/// What a file or a command refers to outside the project's own files.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct References {
    /// The variables that it names, of those that would not count otherwise.
    pub variables: BTreeSet<String>,
    /// The names that it seeks in a folder above.
    pub above: BTreeSet<String>,
    pub uses_git: bool,
    /// It may look at the number of a line of code.
    pub reads_lines: bool,
    /// For a file of tests, what importing it does.
    pub loading: Vec<Step>,
}

impl References {
    pub fn of(name: &Path, text: &[u8]) -> Self {
        let extension = name.extension().and_then(|it| it.to_str());
        if text.len() as u64 > MAX_BYTES || matches!(extension, Some("md" | "rst" | "html")) {
            return Self::default();
        }
        let mut found = Self::of_line(text);
        let is_code = is_code(name, text);
        found.variables.retain(|_| is_code);
        found.uses_git &= is_code;
        let lines = match Runtime::of(name) {
            Some(Runtime::Python) => {
                regex!(r"lineno|co_lines|getsourcelines|getframeinfo|inspect\.stack|\btraceback\b")
            }
            _ => regex!(r#"[.'"]stack\b|[lL]ineNumber|StackTrace"#),
        };
        found.reads_lines = is_script(name) && lines.is_match(text);
        found
    }

    /// The references in a command.
    pub fn of_line(text: &[u8]) -> Self {
        let word = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let variable = regex!(r"(?-u)\b[A-Z][A-Z0-9_]{2,}\b");
        // This matches `../name`, `"..", "name"` and `.parent / "name"`.
        let above = regex!(
            r#"(?-u)(?:\.\./|(?:\.\.['"]|parent|parents\[\d\]|pardir) ?[,/] ?['"])(\.?\w[\w.-]*)"#
        );
        let git = regex!(
            r#"(?x-u) ['"]git['"] | (?:import|from)\ git\b | GIT_EXECUTABLE | \.git/
            | \bgit\ (?:-|describe|diff|grep|log|ls-|rev-|show|status|tag)"#
        );
        let variables = variable.find_iter(text).map(|it| word(it.as_bytes()));
        Self {
            variables: variables
                .filter(|it| environment::is_volatile(it))
                .collect(),
            above: above.captures_iter(text).map(|it| word(&it[1])).collect(),
            uses_git: git.is_match(text),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, other: Self) {
        self.variables.extend(other.variables);
        self.above.extend(other.above);
        self.uses_git |= other.uses_git;
        self.reads_lines |= other.reads_lines;
    }
}

/// Whether it is a source, a script or a part of a build.
pub(in crate::cache) fn is_code(name: &Path, text: &[u8]) -> bool {
    let extension = name.extension().and_then(|it| it.to_str());
    language::for_path(name).is_some()
        || matches!(extension, Some("sh" | "bash" | "cmake" | "mk"))
        || ["Makefile", "CMakeLists.txt"]
            .iter()
            .any(|it| name.ends_with(it))
        || text.starts_with(b"#!")
}

/// Whether it is in a language whose engines know which tests reach a mutant.
pub(super) fn is_script(name: &Path) -> bool {
    language::for_path(name).is_some_and(|it| !it.is_compiled())
}

/// Whether it may be a file of tests. Only the runner's list of tests tells it from a helper.
pub(super) fn is_test_file(name: &Path) -> bool {
    is_script(name) && paths::is_test(name) && !paths::supports_tests(name)
}
