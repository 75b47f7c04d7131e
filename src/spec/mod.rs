//! Ties the requirements of a spec to the tests that ran, and to the mutants that those reach.

mod document;
mod expected_failures;
mod ids;
pub(crate) mod junit;
mod links;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};
use crate::report::requirement::{Requirement, RequirementStatus, Test, Trace, Unknown};
use crate::suite::{TestId, TestStatus};
use document::Statement;
pub(crate) use expected_failures::skip_expected_failures;
use ids::{Known, Named, Pattern};
use junit::Case;
pub(crate) use links::share_out;

const MAX_BYTES: u64 = 16 << 20;

/// A spec that has at least one requirement.
pub(crate) struct Spec {
    file: String,
    stated: Vec<Statement>,
    ids: Known,
}

impl Spec {
    pub fn read(root: &Path, path: &Path, pattern: Option<&str>) -> Result<Self> {
        let (pattern, file) = (Pattern::new(pattern)?, path.display().to_string());
        let bytes = read_bounded(&root.join(path), path, MAX_BYTES)?;
        let text = String::from_utf8(bytes).map_err(|_| not_utf8(path))?;
        let stated = document::requirements(text.trim_start_matches('\u{feff}'), &pattern);
        if stated.is_empty() {
            return Err(Error::usage(
                format!("{file} has no requirement ID like `{}`", pattern.text),
                r"give each requirement an ID, or say how yours look, as with --pattern 'FR-\d+'",
            ));
        }
        let ids = Known::new(pattern, stated.iter().map(|it| &*it.id));
        Ok(Self { file, stated, ids })
    }

    /// The tests of each requirement, and whether they meet it.
    pub fn trace(&self, cases: &[Case]) -> Trace {
        let mut tests = vec![Vec::new(); self.stated.len()];
        let mut unknown: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut other_failures = Vec::new();
        for case in cases {
            let (named, name, outcome) = (self.named_by(case), case.name.to_string(), case.outcome);
            if outcome == TestStatus::Failed && named.known.is_empty() {
                other_failures.push(name.clone());
            }
            for index in named.known {
                let name = name.clone();
                tests[index].push(Test { name, outcome });
            }
            for id in named.unknown {
                unknown.entry(id).or_default().push(name.clone());
            }
        }
        let requirement = |(stated, tests): (&Statement, Vec<Test>)| Requirement {
            id: stated.id.clone(),
            line: stated.line,
            text: stated.text.clone(),
            status: RequirementStatus::of(&tests),
            tests,
            mutants: None,
        };
        Trace {
            file: self.file.clone(),
            requirements: self.stated.iter().zip(tests).map(requirement).collect(),
            unknown: Vec::from_iter(unknown.into_iter().map(|(id, tests)| Unknown { id, tests })),
            other_failures,
        }
    }

    fn named_by(&self, case: &Case) -> Named {
        self.ids
            .named_in(&format!("{} {}", case.name, case.tags.join(" ")))
    }
}

/// A key for a test that is the same in JUnit XML and in an engine, which join its parts
/// differently.
pub(crate) fn test_key(name: &TestId) -> String {
    ids::key(&name.without_extension())
}

/// The bytes of a file that is no larger than `limit`, and is not UTF-16.
fn read_bounded(path: &Path, shown: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|it| it.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::unreadable(shown, &cause))? as u64 > limit {
        let message = format!("{} is larger than {} MiB", shown.display(), limit >> 20);
        return Err(Error::usage(message, "split it"));
    } else if bytes.iter().take(8).any(|it| *it == 0) {
        return Err(not_utf8(shown));
    }
    Ok(bytes)
}

fn not_utf8(path: &Path) -> Error {
    let cause = std::io::Error::new(std::io::ErrorKind::InvalidData, "it is not UTF-8 text");
    Error::unreadable(path, &cause)
}
