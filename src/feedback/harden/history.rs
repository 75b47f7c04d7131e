//! What came of each round, and the table of it.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;

use crate::feedback::prompt::RequirementText;
use crate::report::{Report, Split, Summary};
use crate::suite::TestId;

const SCHEMA: &str = "mutgrade-hardening/1";

#[derive(Serialize)]
pub(crate) struct History {
    schema: &'static str,
    /// The scores before the first round.
    pub(super) start: Scores,
    pub(super) rounds: Vec<Round>,
    pub ending: Ending,
    /// Over all rounds, the shown score rose and the held-out one did not.
    pub(super) only_shown_rose: bool,
    /// The folder with each round's prompt, reply and patch.
    pub(super) folder: PathBuf,
    /// All the kept changes as one patch, if there are any.
    pub patch: Option<PathBuf>,
    pub applied: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    /// No shown mutant is missed.
    Done,
    Rounds,
    Time,
    PossibleBug,
    Interrupted,
    /// The error that goes with it says why.
    Failed,
}

#[derive(Serialize)]
pub(super) struct Scores {
    summary: Summary,
    holdout: Option<Split>,
}

#[derive(Serialize)]
pub(super) struct Round {
    pub round: usize,
    pub kept: bool,
    #[serde(flatten)]
    pub refusal: Option<Refusal>,
    /// The test files that it changed.
    pub files: Vec<String>,
    /// The other files that it wrote, which were ignored, such as build output.
    pub dropped: Vec<String>,
    /// How many more mutants are detected, held out or not.
    pub gained: usize,
    /// The scores after the round.
    #[serde(flatten)]
    pub scores: Scores,
}

#[derive(Clone, Serialize)]
pub(super) struct Refusal {
    pub fault: Fault,
    /// It names no held-out mutant, since the next round's agent reads it.
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// The tests that failed on the original.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestId>,
    /// The requirements that a possible bug may break.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<RequirementText>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fault {
    AgentFailed,
    NoChange,
    NotOnlyTests,
    ReadsSource,
    Broken,
    Flaky,
    PossibleBug,
    LosesKills,
    BreaksSpec,
    KillsNothing,
}

impl Refusal {
    pub fn new(fault: Fault, reason: impl Into<String>) -> Self {
        Self {
            fault,
            reason: reason.into(),
            output: String::new(),
            tests: Vec::new(),
            requirements: Vec::new(),
        }
    }

    pub fn with_output(mut self, output: &str) -> Self {
        self.output = output.into();
        self
    }
}

impl Scores {
    pub fn of(report: &Report) -> Self {
        Self {
            summary: report.summary().clone(),
            holdout: report.holdout.clone(),
        }
    }

    fn cells(&self) -> String {
        match &self.holdout {
            Some(Split {
                shown, held_out, ..
            }) => format!("{shown:20}{held_out:20}"),
            None => format!("{:8}", self.summary.percent()),
        }
    }
}

impl History {
    pub(super) fn new(report: &Report, folder: PathBuf) -> Self {
        Self {
            schema: SCHEMA,
            start: Scores::of(report),
            rounds: Vec::new(),
            ending: Ending::Rounds,
            only_shown_rose: false,
            folder,
            patch: None,
            applied: false,
        }
    }

    pub(super) fn last_refusal(&self) -> Option<&Refusal> {
        self.rounds.last()?.refusal.as_ref()
    }

    /// Whether a round was kept or none was needed, and no person has anything to decide.
    pub fn has_passed(&self) -> bool {
        let has_kept = self.rounds.iter().any(|it| it.kept);
        self.ending == Ending::Done || has_kept && self.ending != Ending::PossibleBug
    }
}

impl Display for Round {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.refusal {
            None => write!(out, "kept: {} more detected", self.gained),
            Some(it) if it.fault == Fault::PossibleBug => {
                write!(out, "possible bug: {}", it.reason)
            }
            Some(it) => write!(out, "refused: {}", it.reason),
        }
    }
}

impl Display for History {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.start.holdout {
            Some(_) => writeln!(out, "round  {:20}{:20}outcome", "shown", "held out")?,
            None => writeln!(out, "round  score   outcome")?,
        }
        writeln!(out, "start  {}", self.start.cells().trim_end())?;
        for round in &self.rounds {
            writeln!(out, "{:<7}{}{round}", round.round, round.scores.cells())?;
        }
        if self.only_shown_rose {
            writeln!(out, "warning: {}", Split::WARNING)?;
        }
        let (folder, last) = (self.folder.display(), self.rounds.len());
        match (self.ending, self.last_refusal()) {
            (Ending::PossibleBug, Some(refusal)) => {
                writeln!(
                    out,
                    "\nStopped: either the code or the new test is wrong. You decide."
                )?;
                (refusal.requirements.iter())
                    .try_for_each(|it| writeln!(out, "requirement: {it}"))?;
                (refusal.output.lines()).try_for_each(|line| writeln!(out, "  | {line}"))?;
                writeln!(
                    out,
                    "the failing test, not kept: {folder}/round-{last}/change.patch"
                )?;
            }
            (Ending::Done, _) => writeln!(out, "no mutant is left to show")?,
            (Ending::Time, _) => writeln!(out, "the time ran out; `--time` gives more")?,
            _ => {}
        }
        match &self.patch {
            Some(patch) if self.applied => writeln!(out, "applied: {}", patch.display())?,
            Some(patch) => writeln!(out, "patch, not applied: {}", patch.display())?,
            None if last > 0 => writeln!(out, "no round was kept")?,
            None => return Ok(()),
        }
        writeln!(out, "prompts and replies: {folder}")
    }
}
