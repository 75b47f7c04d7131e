//! A run of the real command in which each test answers by name.
//!
//! An adapter adds a reporter to the command, which writes a line of JSON as each test starts and
//! ends. The names are those of the warm engines, and no test stops the others.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;

use super::blame::TestRun;
use super::plugin;
use super::reading::{
    Reading, ends_uncaught, failed_names, is_cut_short, is_unexplained, read, stopped_early,
};
use crate::engine::roster::{Listed, Roster};
use crate::engine::warm::Adapter;
use crate::engine::{ADAPTERS, Context};
use crate::error::Result;
use crate::project::{Invocation, TestLine};
use crate::sandbox::{self, CompilerFlags, Finished, Sandbox};
use crate::secrets;
use crate::suite::{Cause, TestStatus};
use crate::verdict::Row;

/// In the sandbox's scratch folder.
const FILE: &str = "roll.jsonl";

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
pub(super) struct Roll {
    pub tests: Vec<Listed>,
    failures: Vec<(Arc<str>, Cause)>,
    expected_failures: Vec<Arc<str>>,
    outside: Option<Cause>,
    /// The tests that started and have not ended.
    running: BTreeSet<String>,
    pub has_ended: bool,
}

impl Roll {
    fn parse(text: &str) -> Self {
        let (mut roll, mut counts) = (Self::default(), HashMap::new());
        // A runner that was killed leaves its last line unfinished.
        for line in text.lines().flat_map(serde_json::from_str::<Line>) {
            let cause = line.cause.unwrap_or(Cause::Exception);
            let Some(name) = line.name else {
                roll.has_ended |= line.is == State::Ended;
                roll.outside = roll.outside.or((line.is == State::Failed).then_some(cause));
                continue;
            };
            let name = secrets::masked_name(&name);
            let earlier: &mut usize = counts.entry(name.clone()).or_default();
            let name = match *earlier {
                0 => name,
                _ => format!("{name} #{}", *earlier + 1),
            };
            if line.is == State::Started {
                roll.running.insert(name);
                continue;
            }
            *earlier += 1;
            roll.running.remove(&name);
            let name = Arc::from(name);
            if line.is == State::Failed {
                roll.failures.push((Arc::clone(&name), cause));
            } else if line.is == State::FailedAsExpected {
                roll.expected_failures.push(Arc::clone(&name));
            }
            roll.tests.push(Listed {
                name,
                is_skipped: line.is == State::Skipped,
                file: line.file,
                line: line.line,
            });
        }
        roll
    }
}

/// How a run of the tests is to be started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// As the user wrote it.
    Given,
    /// So that the output names as many tests as it can.
    Named,
    /// With a roll call, where the runner has one.
    Called,
}

impl Manner {
    /// The plainest that the run's questions allow.
    pub fn of(context: &Context) -> Self {
        let inquiry = context.inquiry;
        if inquiry.roster.prefers_roll_call() {
            Self::Called
        } else if !inquiry.wants_rows && inquiry.roster.trusts_all() {
            Self::Given
        } else if inquiry.roster.has_roll_call() {
            Self::Called
        } else {
            Self::Named
        }
    }
}

/// A run of the tests that is over.
pub(super) struct Attended {
    pub run: Finished,
    pub roll: Option<Roll>,
    stopped_early: bool,
    /// What more runs have shown, where the output alone misleads.
    finding: Option<Reading>,
}

/// Runs the tests once, without a reset. Where there is no roll call, `text` gives the shell line.
pub(super) fn attend(
    test: &TestRun,
    sandbox: &Sandbox,
    manner: Manner,
    text: &dyn Fn(&TestLine) -> String,
) -> Result<Attended> {
    let context = test.context;
    let call = match manner {
        Manner::Called => roll_call(test.line, sandbox)?,
        _ => None,
    };
    let has_plugin = call.is_none() && !context.inquiry.roster.refuses_plugin();
    let mut command = match &call {
        Some(call) => call.command(sandbox),
        None => plugin::command(context, sandbox, test.line, text)?,
    };
    if manner != Manner::Given {
        command.env("CTEST_OUTPUT_ON_FAILURE", "1");
    }
    if test.quiet {
        CompilerFlags::QUIET.add_to(&mut command, sandbox);
    }
    let run = sandbox.run(command, test.limit)?;
    if has_plugin && plugin::was_refused(context, &run) {
        return attend(test, sandbox, manner, text);
    }
    let text = call.map(|_| std::fs::read(sandbox.scratch().join(FILE)));
    let text = text.transpose().map_err(sandbox::failure)?;
    let roll = text.map(|it| Roll::parse(&String::from_utf8_lossy(&it)));
    let stopped_early = match &roll {
        Some(roll) => !roll.has_ended,
        None => !run.passed() && stopped_early(&context.commands.test, &run),
    };
    Ok(Attended {
        run,
        roll,
        stopped_early,
        finding: None,
    })
}

/// Runs `line` and gives what became of each test, if its runner has a roll call.
pub(crate) fn outcomes(
    line: &TestLine,
    sandbox: &Sandbox,
) -> Result<Option<Vec<(String, TestStatus)>>> {
    let Some(call) = roll_call(line, sandbox)? else {
        return Ok(None);
    };
    sandbox.run(call.command(sandbox), Context::BASELINE_LIMIT)?;
    let text = std::fs::read(sandbox.scratch().join(FILE)).map_err(sandbox::failure)?;
    let roll = Roll::parse(&String::from_utf8_lossy(&text));
    let failed: HashSet<_> = roll.failures.iter().map(|it| &it.0).collect();
    let expected: HashSet<_> = roll.expected_failures.iter().collect();
    let outcome = |test: &Listed| match test.is_skipped || expected.contains(&test.name) {
        true => TestStatus::Skipped,
        false if failed.contains(&test.name) => TestStatus::Failed,
        false => TestStatus::Passed,
    };
    let tests = roll
        .tests
        .iter()
        .map(|it| (it.name.to_string(), outcome(it)));
    Ok(roll.has_ended.then(|| tests.collect()))
}

fn roll_call(line: &TestLine, sandbox: &Sandbox) -> Result<Option<Invocation>> {
    let Some(test) = Invocation::resolve(line, sandbox)? else {
        return Ok(None);
    };
    let Some(adapter) = ADAPTERS.iter().find(|it| it.recognises(&test)) else {
        return Ok(None);
    };
    unpack(*adapter, sandbox)?;
    std::fs::write(sandbox.scratch().join(FILE), "").map_err(sandbox::failure)?;
    Ok(adapter.roll_call(&test, sandbox.scratch()))
}

pub(super) fn has_roll_call(line: &TestLine, sandbox: &Sandbox) -> Result<bool> {
    Ok(roll_call(line, sandbox)?.is_some())
}

/// Puts the adapter's files in the scratch folder, once. The steps of one line may have several.
pub(super) fn unpack(adapter: &dyn Adapter, sandbox: &Sandbox) -> Result<()> {
    let scratch = sandbox.scratch();
    let unpacked = scratch.join(format!("unpacked-{}", adapter.name()));
    if !unpacked.exists() {
        adapter.files().extract(scratch).map_err(sandbox::failure)?;
        std::fs::write(unpacked, "").map_err(sandbox::failure)?;
    }
    Ok(())
}

impl Attended {
    pub fn read_as(self, finding: Option<Reading>) -> Self {
        Self { finding, ..self }
    }

    /// What the run says, with the failures of every test.
    pub fn raw_reading(&self, compiled: bool) -> Reading {
        let reading = (self.finding.clone()).unwrap_or_else(|| read(&self.run, compiled));
        let Some(roll) = &self.roll else {
            return reading;
        };
        let names = roll.failures.iter().map(|it| it.0.to_string()).collect();
        match (reading, roll.failures.first()) {
            (reading @ (Reading::Passed | Reading::TimedOut | Reading::TypeErrors), _) => reading,
            (Reading::Failed(cause, _), _) if !roll.has_ended => Reading::Failed(cause, names),
            (Reading::Broken(reason), _) if !roll.has_ended => Reading::Broken(reason),
            (_, Some((_, cause))) => Reading::Failed(*cause, names),
            (reading, None) if roll.has_ended && is_unexplained(&self.run, &reading) => {
                let uncaught = ends_uncaught(&self.run).then_some(Cause::Exception);
                let cause = uncaught.or(roll.outside);
                cause.map_or(Reading::Gate, |it| Reading::Failed(it, names))
            }
            (Reading::Failed(cause, _), None) => Reading::Failed(cause, names),
            (reading, None) => reading,
        }
    }

    /// Whether the tests that `raw_reading` names are all that failed.
    pub fn names_every_failure(&self) -> bool {
        !self.stopped_early && self.roll.as_ref().is_none_or(|it| it.outside.is_none())
    }

    /// What the run says, without the failures of the tests that cannot be trusted.
    pub fn reading(&self, roster: &Roster, compiled: bool) -> Reading {
        let (mut cause, mut tests) = match self.raw_reading(compiled) {
            Reading::Failed(cause, tests) if !tests.iter().all(|it| roster.trusts(it)) => {
                (cause, tests)
            }
            reading => return reading,
        };
        tests.retain(|it| roster.trusts(it));
        if let Some(roll) = self.roll.as_ref().filter(|it| it.has_ended) {
            let mut trusted = roll.failures.iter().filter(|it| roster.trusts(&it.0));
            match trusted.next().map(|it| it.1).or(roll.outside) {
                Some(own) => cause = own,
                None => return Reading::Passed,
            }
        } else if tests.is_empty() && self.stopped_early {
            return Reading::Broken("a test that cannot be trusted may have ended the run");
        } else if tests.is_empty() {
            return Reading::Passed;
        }
        Reading::Failed(cause, tests)
    }

    /// What each test made of a mutant that was detected by `cause`, or with `None` by the clock.
    pub fn row(&self, roster: &Roster, cause: Option<Cause>) -> Row {
        let listed = roster.tests();
        let (mut row, mut heard) = (Row::default(), HashSet::new());
        let is_whole = if let Some(roll) = &self.roll {
            let failures = roll.failures.iter().cloned();
            row.failures = failures.map(|(test, cause)| (test, Some(cause))).collect();
            if let [culprit] = Vec::from_iter(&roll.running)[..] {
                row.failures.push((Arc::from(&**culprit), cause));
            }
            row.outside = roll.outside.is_some();
            heard.extend(roll.tests.iter().map(|it| it.name.clone()));
            roll.has_ended
        } else if let [only] = &listed[..] {
            row.failures.push((only.name.clone(), cause));
            true
        } else {
            let (tests, programs) = failed_names(&self.run);
            let names: HashSet<_> = listed.iter().map(|it| &*it.name).collect();
            let is_listed = |name: &&String| names.contains(&name[..]);
            let failed = tests.iter().chain(&programs).filter(is_listed);
            row.failures = failed.map(|it| (Arc::from(&**it), cause)).collect();
            let are_known = |all: &[String]| !all.is_empty() && all.iter().all(|it| is_listed(&it));
            roster.outlasts_failures()
                && !self.stopped_early
                && (are_known(&programs) || are_known(&tests) && !is_cut_short(&self.run))
        };
        heard.extend(row.failures.iter().map(|it| it.0.clone()));
        row.failures.retain(|it| roster.trusts(&it.0));
        if !is_whole && cause != Some(Cause::Load) {
            let names = listed.into_iter().map(|it| it.name);
            row.unknown = names.filter(|it| !heard.contains(it)).collect();
        }
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_are_numbered_and_a_torn_line_is_passed_over() {
        let roll = Roll::parse(
            r#"{"is":"started","name":"a"}
               {"is":"passed","name":"a"}
               {"is":"failed","name":"a","cause":"assertion"}
               {"is":"started","name":"a"}
               {"is":"fai"#,
        );
        assert_eq!(roll.failures, [("a #2".into(), Cause::Assertion)]);
        assert_eq!(Vec::from_iter(roll.running), ["a #3"]);
        assert!(!roll.has_ended && roll.outside.is_none());
    }
}
