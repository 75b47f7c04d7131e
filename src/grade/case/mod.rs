//! A grading case: its JSON file, read and checked.

mod behavior;
mod recipe;
mod rule;

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use serde::Deserialize;

use super::files;
use crate::catalog::{Pattern, from_root};
use crate::error::{Error, Result};
use crate::files::user_file::{self, Version};
pub(super) use behavior::Behavior;
pub(super) use recipe::{Compile, Recipe};
pub(super) use rule::Rule;

const MAX_MIB: u64 = 1;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case in {braces}")]
pub(crate) struct Case {
    /// Where it was read from: a path from the root, if it is in the project.
    #[serde(skip)]
    pub(super) file: String,
    #[serde(default, rename = "version")]
    _version: Version,
    #[serde(default, rename = "description")]
    _description: String,
    pub(super) id: String,
    pub(super) source_files: Vec<ProjectPath>,
    pub(super) driver: Option<ProjectPath>,
    /// More of the harness, which is locked and which no patch may touch.
    #[serde(default)]
    pub(super) protect: Vec<ProjectPath>,
    #[serde(default)]
    pub(super) forbidden_diff: Vec<Rule>,
    compile: Option<Compile>,
    build: Option<String>,
    pub(super) behavior: Behavior,
    #[serde(default)]
    pub(super) controls: Controls,
}

/// Patches whose right grade is known.
#[derive(Clone, Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "`accept` and `reject` in {braces}"
)]
pub(super) struct Controls {
    pub accept: Vec<ProjectPath>,
    pub reject: Vec<ProjectPath>,
}

/// A path from the project's root that stays inside it.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ProjectPath(pub String);

impl TryFrom<String> for ProjectPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        files::inside(&text.replace('\\', "/")).map(Self)
    }
}

impl Case {
    /// Reads the case, and checks that the files that grading needs are there.
    pub(crate) fn load(root: &Path, path: &Path) -> Result<Self> {
        let case = Self::read(root, path)?;
        case.check_present(root, "driver", &case.driver)?;
        case.check_present(root, "protect", &case.protect)?;
        Ok(case)
    }

    pub(super) fn read(root: &Path, path: &Path) -> Result<Self> {
        if root
            .join(path)
            .metadata()
            .is_ok_and(|it| it.len() > MAX_MIB << 20)
        {
            return Err(Error::usage(
                format!(
                    "{} is larger than {MAX_MIB} MiB, the limit for a case",
                    path.display()
                ),
                "move its data to a file that the driver reads",
            ));
        }
        let mut case: Self = user_file::json(root, path)?;
        let typed = path.to_string_lossy();
        case.file = from_root(root, &typed).unwrap_or_else(|_| typed.into());
        match case.flaw() {
            Some((cause, fix)) => Err(case.fault(cause, fix)),
            None => Ok(case),
        }
    }

    /// Tells a case, even a malformed one, from the other files that are kept beside cases.
    pub(super) fn is_at(root: &Path, file: &str) -> bool {
        let mut text = Vec::new();
        let mut read = |file: std::fs::File| file.take(MAX_MIB << 20).read_to_end(&mut text);
        let is_json = file.to_lowercase().ends_with(".json");
        is_json
            && std::fs::File::open(root.join(file))
                .and_then(&mut read)
                .is_ok()
            && {
                // Without its NULs, UTF-16 is seen too, and then refused by name.
                text.retain(|it| *it != 0);
                text.contains_str("\"source_files\"") || text.contains_str("\"behavior\"")
            }
    }

    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        let Controls { accept, reject } = &self.controls;
        Some(if self.id.trim().is_empty() {
            ("`id` is empty", "name the case")
        } else if self.source_files.is_empty() {
            (
                "`source_files` is empty",
                "list the files that patches are to change",
            )
        } else if self.compile.is_some() && self.build.is_some() {
            ("it has both `compile` and `build`", "keep one")
        } else if self.build.as_ref().is_some_and(|it| it.trim().is_empty()) {
            (
                "`build` is empty",
                "give a shell line, or leave the key out",
            )
        } else if self.compile.is_some() && self.behavior.program().is_none() {
            (
                "`behavior.cmd` names no program in the project for `compile` to make",
                "start it with a name such as ./driver",
            )
        } else if accept.iter().any(|it| reject.contains(it)) {
            (
                "`controls` has one patch under both `accept` and `reject`",
                "keep one",
            )
        } else {
            return None;
        })
    }

    pub(super) fn fault(&self, cause: impl std::fmt::Display, fix: &str) -> Error {
        Error::usage(format!("{}: {cause}", self.file), fix)
    }

    pub(super) fn check_present<'a>(
        &self,
        root: &Path,
        key: &str,
        paths: impl IntoIterator<Item = &'a ProjectPath>,
    ) -> Result<()> {
        for ProjectPath(path) in paths {
            if files::matching(root, &Pattern::new(root, path)?)?.is_empty() {
                let cause = format!("`{key}` names {path}, which is not there");
                return Err(self.fault(cause, "give its path from the project's root"));
            }
        }
        Ok(())
    }

    pub(super) fn all_controls(&self) -> impl Iterator<Item = &ProjectPath> {
        self.controls.accept.iter().chain(&self.controls.reject)
    }

    /// The files and globs, other than the case's own file, that its grades depend on.
    pub(super) fn harness(&self) -> impl Iterator<Item = &str> {
        let paths = self
            .driver
            .iter()
            .chain(&self.protect)
            .chain(self.all_controls());
        paths.map(|it| it.0.as_str())
    }
}
