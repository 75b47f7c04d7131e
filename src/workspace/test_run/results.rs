//! The result of each test in a real run, as a runner's reporter writes it.
//!
//! The reporter appends a [`Line`] of JSON as each test starts and ends, and one when all have. The
//! names are those of the warm engines, and no test stops the others.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Deserialize;

use crate::error::Result;
use crate::project::TestLine;
use crate::runner::{self, RESULTS_FILE};
use crate::sandbox::{self, Sandbox};
use crate::shell::Invocation;
use crate::suite::{Cause, TestId, TestStatus};
use crate::workspace::{Context, ListedTest};

#[derive(Deserialize)]
struct Line {
    is: State,
    /// Absent for a failure outside any test.
    name: Option<String>,
    cause: Option<Cause>,
    file: Option<String>,
    line: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Started,
    Passed,
    Failed,
    Skipped,
    /// It has passed by failing, as it is meant to.
    FailedAsExpected,
    Ended,
}

#[derive(Default)]
pub(crate) struct Results {
    pub tests: Vec<ListedTest>,
    pub failures: Vec<(TestId, Cause)>,
    expected_failures: Vec<TestId>,
    pub outside: Option<Cause>,
    /// The tests that started and have not ended.
    pub running: BTreeSet<TestId>,
    pub has_ended: bool,
}

impl Results {
    /// What the last command of `with_reporter` has written.
    pub(super) fn read(sandbox: &Sandbox) -> Result<Self> {
        let text = std::fs::read(sandbox.scratch().join(RESULTS_FILE)).map_err(sandbox::failure)?;
        Ok(Self::parse(&String::from_utf8_lossy(&text)))
    }

    fn parse(text: &str) -> Self {
        let (mut results, mut counts) = (Self::default(), HashMap::new());
        // A runner that was killed leaves its last line unfinished.
        for line in text.lines().flat_map(serde_json::from_str::<Line>) {
            let cause = line.cause.unwrap_or(Cause::Exception);
            let Some(name) = line.name else {
                results.has_ended |= line.is == State::Ended;
                results.outside = results
                    .outside
                    .or((line.is == State::Failed).then_some(cause));
                continue;
            };
            let name = TestId::new(&name);
            let earlier: &mut usize = counts.entry(name.clone()).or_default();
            let name = name.numbered(*earlier + 1);
            if line.is == State::Started {
                results.running.insert(name);
                continue;
            }
            *earlier += 1;
            results.running.remove(&name);
            if line.is == State::Failed {
                results.failures.push((name.clone(), cause));
            } else if line.is == State::FailedAsExpected {
                results.expected_failures.push(name.clone());
            }
            results.tests.push(ListedTest {
                name,
                is_skipped: line.is == State::Skipped,
                file: line.file,
                line: line.line,
            });
        }
        results
    }
}

/// `line` with its runner's reporter, if it has one.
pub(super) fn with_reporter(line: &TestLine, sandbox: &Sandbox) -> Result<Option<Invocation>> {
    let Some(test) = line.expanded(sandbox)? else {
        return Ok(None);
    };
    let Some(found) = runner::recognise_in(&test.argv, &sandbox.root().join(&test.folder)) else {
        return Ok(None);
    };
    let folder = sandbox.with_runners()?;
    std::fs::write(folder.join(RESULTS_FILE), "").map_err(sandbox::failure)?;
    Ok(found.runner.with_reporter(&test, folder))
}

/// Runs `line` and gives what became of each test, if its runner has a reporter.
pub(crate) fn statuses(
    line: &TestLine,
    sandbox: &Sandbox,
) -> Result<Option<Vec<(TestId, TestStatus)>>> {
    let Some(call) = with_reporter(line, sandbox)? else {
        return Ok(None);
    };
    sandbox.run(sandbox.invoke(&call), Context::BASELINE_LIMIT)?;
    let results = Results::read(sandbox)?;
    let failed: HashSet<_> = results.failures.iter().map(|it| &it.0).collect();
    let expected: HashSet<_> = results.expected_failures.iter().collect();
    let status = |test: &ListedTest| match test.is_skipped || expected.contains(&test.name) {
        true => TestStatus::Skipped,
        false if failed.contains(&test.name) => TestStatus::Failed,
        false => TestStatus::Passed,
    };
    let tests = results.tests.iter().map(|it| (it.name.clone(), status(it)));
    Ok(results.has_ended.then(|| tests.collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_are_numbered_and_a_torn_line_is_passed_over() {
        let results = Results::parse(
            r#"{"is":"started","name":"a"}
               {"is":"passed","name":"a"}
               {"is":"failed","name":"a","cause":"assertion"}
               {"is":"started","name":"a"}
               {"is":"fai"#,
        );
        assert_eq!(results.failures, [(TestId::new("a #2"), Cause::Assertion)]);
        assert_eq!(Vec::from_iter(results.running), [TestId::new("a #3")]);
        assert!(!results.has_ended && results.outside.is_none());
    }
}
