//! How the requirements of a spec stand with the tests, and with the mutants.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::catalog::MutantId;
use crate::suite::TestStatus;
use crate::text::phrase::{quoted, some_of};

/// A spec, held against a run of the tests.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Trace {
    /// The spec.
    pub file: String,
    /// In the spec's order.
    pub requirements: Vec<Requirement>,
    /// The IDs that tests name and the spec lacks.
    pub unknown: Vec<Unknown>,
    /// The failing tests that name no requirement.
    pub other_failures: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Requirement {
    pub id: String,
    /// Its line in the spec, from 1.
    pub line: usize,
    /// Its wording, without markup.
    pub text: String,
    pub status: RequirementStatus,
    /// The tests that name it.
    pub tests: Vec<Test>,
    /// Absent unless an engine has recorded what each test reaches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Share>,
}

/// The mutants that belong to one requirement.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Share {
    pub summary: Summary,
    /// The missed ones that are not held out.
    pub survivors: Vec<MutantId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Test {
    pub name: String,
    pub outcome: TestStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Unknown {
    pub id: String,
    pub tests: Vec<String>,
}

/// What the spec and the sources say of which requirements a report's mutants belong to.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Ownership {
    /// For each test that names requirements, their places in the spec, from 0.
    pub owners: BTreeMap<String, BTreeSet<usize>>,
    /// For each mutant, the last line of the statement that starts on its line.
    pub ends: Vec<usize>,
}

/// What a requirement's tests say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RequirementStatus {
    /// One has passed, and none has failed.
    Passed,
    Failed,
    /// None is known to have run.
    Skipped,
    NoTest,
}

impl RequirementStatus {
    pub fn of(tests: &[Test]) -> Self {
        let has = |outcome| tests.iter().any(|it| it.outcome == outcome);
        match tests {
            [] => Self::NoTest,
            _ if has(TestStatus::Failed) => Self::Failed,
            _ if has(TestStatus::Passed) => Self::Passed,
            _ => Self::Skipped,
        }
    }
}

impl Display for RequirementStatus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Trace {
    /// Why the spec is not met, a line for each cause. Empty if it is met.
    pub fn faults(&self) -> Vec<String> {
        let file = &self.file;
        let unmet = self.requirements.iter().filter_map(|it| {
            let named = |outcome| {
                let tests = it.tests.iter().filter(|test| test.outcome == outcome);
                some_of(tests.map(|test| quoted(&test.name)))
            };
            let fault = match (it.status, named(TestStatus::Unclear)) {
                (RequirementStatus::Passed, _) => return None,
                (RequirementStatus::NoTest, _) => {
                    "has no test; put its ID in the name of one".into()
                }
                (RequirementStatus::Failed, _) => {
                    format!("has a failing test: {}", named(TestStatus::Failed))
                }
                (RequirementStatus::Skipped, unclear) if unclear.is_empty() => {
                    format!(
                        "has only skipped or todo tests: {}",
                        named(TestStatus::Skipped)
                    )
                }
                (RequirementStatus::Skipped, unclear) => format!(
                    "has only tests that the report does not tell from a todo: {unclear}; remove \
                     the todo from their file, or use `run --spec` without `--junit`"
                ),
            };
            Some(format!("{file}:{}: {} {fault}", it.line, it.id))
        });
        let unknown = self.unknown.iter().map(|it| {
            let tests = some_of(it.tests.iter().map(quoted));
            format!("{file} has no {}, which these tests name: {tests}", it.id)
        });
        unmet.chain(unknown).collect()
    }
}
