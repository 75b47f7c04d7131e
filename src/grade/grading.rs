//! The grade of one patch on one case, layer by layer.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;

use crate::error::Error;
use crate::workspace::excerpt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Layer {
    Lock,
    Apply,
    Compile,
    Diff,
    Behavior,
}

impl Layer {
    pub const ALL: [Self; 5] = [
        Self::Lock,
        Self::Apply,
        Self::Compile,
        Self::Diff,
        Self::Behavior,
    ];
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Grade {
    Pass,
    Fail,
    Skipped,
    /// mutgrade could not judge it.
    Error,
}

/// What one layer found.
#[derive(Clone, Serialize)]
pub(crate) struct LayerResult {
    pub grade: Grade,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The relevant part of what the compiler or the program printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// For `error`, the exit code that it calls for.
    #[serde(skip)]
    pub exit_code: u8,
}

#[derive(Serialize)]
pub(crate) struct Grading {
    pub case: String,
    pub patch: String,
    pub patch_hash: String,
    pub grade: Grade,
    /// The first layer that failed or could not judge.
    pub stopped_at: Option<Layer>,
    pub layers: BTreeMap<Layer, LayerResult>,
}

impl LayerResult {
    pub(super) fn pass() -> Self {
        Self::new(Grade::Pass, "")
    }

    pub(super) fn fail(reason: impl Display) -> Self {
        Self::new(Grade::Fail, reason)
    }

    /// A failure with one line for each of `reasons`, or a pass if there is none.
    pub(super) fn unless_any(reasons: impl IntoIterator<Item: Display>) -> Self {
        match &Vec::from_iter(reasons.into_iter().map(|it| it.to_string()))[..] {
            [] => Self::pass(),
            all => Self::fail(all.join("\n")),
        }
    }

    pub(super) fn skipped(reason: &str) -> Self {
        Self::new(Grade::Skipped, reason)
    }

    pub(super) fn error(error: &Error) -> Self {
        Self {
            exit_code: error.exit_code(),
            ..Self::new(Grade::Error, error)
        }
    }

    fn new(grade: Grade, reason: impl Display) -> Self {
        Self {
            grade,
            reason: reason.to_string(),
            output: String::new(),
            exit_code: 0,
        }
    }

    pub(super) fn showing(self, output: &str) -> Self {
        let output = excerpt(output);
        Self { output, ..self }
    }

    pub(super) fn stops(&self) -> bool {
        matches!(self.grade, Grade::Fail | Grade::Error)
    }
}

impl Grading {
    /// The layers that `found` lacks were not reached.
    pub(super) fn new(
        case: &super::case::Case,
        patch: &crate::catalog::patch::Patch,
        mut found: BTreeMap<Layer, LayerResult>,
    ) -> Self {
        for layer in Layer::ALL {
            found
                .entry(layer)
                .or_insert_with(|| LayerResult::skipped(""));
        }
        let first = found.iter().find(|it| it.1.stops());
        Self {
            case: case.id.clone(),
            patch: patch.name.clone(),
            patch_hash: patch.hash.clone(),
            grade: first.map_or(Grade::Pass, |it| it.1.grade),
            stopped_at: first.map(|it| *it.0),
            layers: found,
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.stopped_at {
            Some(layer) => self.layers[&layer].exit_code.max(1),
            None => 0,
        }
    }
}

impl Display for Layer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Display for Grade {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
