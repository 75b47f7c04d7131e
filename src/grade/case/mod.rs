//! A grading case: its JSON file, read and checked.

mod behavior;
mod recipe;
mod rule;

use std::path::Path;

use bstr::ByteSlice;
use serde::Deserialize;

use super::files;
use crate::catalog::{Pattern, from_root};
use crate::error::{Error, Result};
use crate::files::portable;
use crate::files::user_file::{self, Version};
pub(super) use behavior::Behavior;
pub(super) use recipe::{Compile, Recipe};
pub(super) use rule::Rule;

const MAX_MIB: u64 = 1;
/// The fix for a path that names no file.
pub(super) const GIVE_PATH: &str = "give its path from the project's root";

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
        portable::inside(&text.replace('\\', "/")).map(Self)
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
        let size = root.join(path).metadata().map_or(0, |it| it.len());
        if size > MAX_MIB << 20 {
            let path = path.display();
            return Err(Error::usage(
                format!("{path} is larger than {MAX_MIB} MiB, the limit for a case"),
                "move its data to a file that the driver reads",
            ));
        }
        let mut case: Self = user_file::json(root, path)?;
        let typed = path.to_string_lossy();
        case.file = from_root(root, &typed).unwrap_or_else(|_| typed.into());
        case.validate().map(|()| case)
    }

    /// Tells a case, even a malformed one, from the other files that are kept beside cases.
    pub(super) fn is_at(root: &Path, file: &str) -> bool {
        if !file.to_lowercase().ends_with(".json") {
            return false;
        }
        // Without its NULs, a file in UTF-16 is recognised too, and then refused by name.
        let text = user_file::head(root.join(file), MAX_MIB << 20).replace([0], "");
        text.contains_str("\"source_files\"") || text.contains_str("\"behavior\"")
    }

    fn validate(&self) -> Result<()> {
        let Controls { accept, reject } = &self.controls;
        let fail = |cause, fix| Err(self.error(cause, fix));
        if self.id.trim().is_empty() {
            fail("`id` is empty", "name the case")
        } else if self.source_files.is_empty() {
            let fix = "list the files that patches are to change";
            fail("`source_files` is empty", fix)
        } else if self.compile.is_some() && self.build.is_some() {
            fail("it has both `compile` and `build`", "keep one")
        } else if self.build.as_ref().is_some_and(|it| it.trim().is_empty()) {
            let fix = "give a shell line, or leave the key out";
            fail("`build` is empty", fix)
        } else if self.compile.is_some() && self.behavior.program().is_none() {
            let cause = "`behavior.cmd` names no program in the project for `compile` to make";
            fail(cause, "start it with a name such as ./driver")
        } else if accept.iter().any(|it| reject.contains(it)) {
            let cause = "`controls` has one patch under both `accept` and `reject`";
            fail(cause, "keep one")
        } else {
            Ok(())
        }
    }

    /// The files that `source_files` names in the unpatched project.
    pub(super) fn sources(&self, root: &Path) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for ProjectPath(path) in &self.source_files {
            all.extend(files::matching(root, &Pattern::new(root, path)?)?);
        }
        Ok(all)
    }

    /// An error in the case's own file.
    pub(super) fn error(&self, cause: impl std::fmt::Display, fix: &str) -> Error {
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
                return Err(self.error(cause, GIVE_PATH));
            }
        }
        Ok(())
    }

    pub(super) fn all_controls(&self) -> impl Iterator<Item = &ProjectPath> {
        self.controls.accept.iter().chain(&self.controls.reject)
    }

    /// The files and globs, other than the case's own file, that its grades depend on.
    pub(super) fn harness(&self) -> impl Iterator<Item = &str> {
        let paths = self.driver.iter().chain(&self.protect);
        paths.chain(self.all_controls()).map(|it| it.0.as_str())
    }
}
