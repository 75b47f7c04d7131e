//! Mutants that a person or a model wrote, as text to find and text to put in its place, or as a patch.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Deserialize;

use super::file::ParsedFile;
use super::patches::{self, Patched};
use crate::catalog::mutant::{HAND_WRITTEN, LATER_PART};
use crate::catalog::sources::folders::is_linked;
use crate::catalog::{Mutant, MutantId, from_root};
use crate::error::{Error, Result};
use crate::files::user_file::{self, Version};
use crate::language::{self, Edit, Language, NAMES};
use crate::verdict::{Status, Verdict};

const INSTRUCTION: &str = "Write a test that passes with ${original} and fails when it is changed to ${replacement}: \
    find an input for which the two differ, and assert the exact result.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default, rename = "version")]
    _version: Version,
    #[serde(alias = "mutants")]
    mutant: Vec<HandWritten>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandWritten {
    id: String,
    pub file: String,
    old: String,
    new: String,
    target: Option<String>,
    /// What a test must do to kill it.
    instruction: Option<String>,
    /// What a patch does to the file, in place of `old` and `new`.
    #[serde(skip)]
    patched: Option<Patched>,
}

/// Reads the tables and the patches, with each entry's file as a path from the root. A patch gives
/// an entry for each of its files.
pub fn load(
    root: &Path,
    named: &[PathBuf],
    warnings: &mut Vec<String>,
) -> Result<Vec<HandWritten>> {
    let (mut entries, mut table_of_id) = (Vec::new(), HashMap::new());
    for path in patches::with_folders_listed(root, named)? {
        let found = match patches::is_patch(&path) {
            true => of_patch(root, &path, warnings)?,
            false => read(root, &path)?,
        };
        for mut entry in found {
            let place = format!("{}: mutant `{}`", path.display(), entry.id);
            let error = |(cause, fix)| Error::usage(format!("{place}: {cause}"), fix);
            entry.check(root).map_err(error)?;
            if !entry.is_later_part()
                && let Some(other) = table_of_id.insert(entry.id.clone(), path.clone())
            {
                let cause = format!("{} already has this ID", other.display());
                return Err(error((cause, "give each mutant an ID of its own")));
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn of_patch(root: &Path, path: &Path, warnings: &mut Vec<String>) -> Result<Vec<HandWritten>> {
    let entry = |(file, patched)| HandWritten {
        id: path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        file,
        old: String::new(),
        new: String::new(),
        target: None,
        instruction: None,
        patched: Some(patched),
    };
    Ok(Vec::from_iter(
        patches::read(root, path, warnings)?.into_iter().map(entry),
    ))
}

fn read(root: &Path, path: &Path) -> Result<Vec<HandWritten>> {
    if !(path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("json")) {
        return Ok(user_file::toml::<Table>(root, path)?.mutant);
    }
    match user_file::json::<serde_json::Value>(root, path)?.is_array() {
        true => user_file::json(root, path),
        false => Ok(user_file::json::<Table>(root, path)?.mutant),
    }
}

impl HandWritten {
    /// Makes `file` a path from the root. An error is what is wrong with the entry, and the fix.
    fn check(&mut self, root: &Path) -> Result<(), (String, &'static str)> {
        let outside = |it: Error| (it.message().into(), "give a path from the project's root");
        self.file = from_root(root, &self.file).map_err(outside)?;
        let file = &self.file;
        let (cause, fix) = if self.id.trim().is_empty() || self.id.contains(char::is_control) {
            (
                "its `id` is empty or has a control character",
                "give it a short name",
            )
        } else if self.patched.is_some() {
            return Ok(());
        } else if self.old.is_empty() {
            ("`old` is empty", "give text that occurs once in the file")
        } else if self.old.replace("\r\n", "\n") == self.new.replace("\r\n", "\n") {
            ("`new` is the same as `old`", "make `new` the faulty text")
        } else if self.target.as_ref().is_some_and(|it| it.trim().is_empty()) {
            ("`target` is empty", "name a test, or leave the key out")
        } else if language::for_path(Path::new(file)).is_none() {
            (&*format!("{file} is not {NAMES}"), "name a source file")
        } else if is_linked(root, Path::new(file)) {
            (
                &*format!("{file} is behind a symbolic link"),
                "give the file's real path",
            )
        } else {
            return Ok(());
        };
        Err((cause.into(), fix))
    }

    pub(crate) fn language(&self) -> &'static Language {
        language::for_path(Path::new(&self.file)).expect("checked on loading")
    }

    fn is_later_part(&self) -> bool {
        matches!(
            self.patched,
            Some(Patched::Text {
                is_first: false,
                ..
            })
        )
    }

    /// The edit, or why the entry does not fit its file.
    fn edit(&self, file: &mut ParsedFile) -> Result<Edit, String> {
        let source = file.source;
        match &self.patched {
            Some(Patched::Text { bytes, .. }) => return Ok(patches::edit(&source.bytes, bytes)),
            Some(Patched::Misfit(reason)) => return Err(reason.clone()),
            None => {}
        }
        let found = occurrences(&source.bytes, &self.old);
        let [range] = &found[..] else {
            let lines = found.iter().map(|it| file.lines.line(it.start).to_string());
            let lines = Vec::from_iter(lines.take(5)).join(", ");
            let hint = match found.len() {
                0 => "; copy it from the file, with its spaces".into(),
                1..=5 => format!(" (lines {lines}); add text from around the one you mean"),
                _ => format!(" (lines {lines}, …); add text from around the one you mean"),
            };
            let (count, file) = (found.len(), &self.file);
            return Err(format!(
                "`old` occurs {count} times in {file}, not once{hint}"
            ));
        };
        let ending = line_ending(&source.bytes, range.start);
        Ok(Edit::new(
            range.clone(),
            self.new.replace("\r\n", "\n").replace('\n', ending),
        ))
    }

    pub(crate) fn mutant(&self, file: &mut ParsedFile) -> Mutant {
        let (source, edit) = match self.edit(file) {
            Ok(edit) => (file.source, edit),
            Err(reason) => return self.bad_pattern(reason),
        };
        let site = file.tree.syntax.covering(&edit.range);
        let operator = if self.is_later_part() {
            LATER_PART
        } else {
            HAND_WRITTEN
        };
        let mutant = file.mutant(self.id(), operator.into(), site, &edit);
        // Where there is a preprocessor, only the compiler can tell a syntax error, so the build does.
        let can_tell = !source.language.family.preprocessor && file.tree.syntax.errors.is_empty();
        let parse = || (source.language).parse(&edit.apply(&source.bytes), &source.macros);
        let invalid = || Verdict::because(Status::Invalid, "the result does not parse");
        self.finish(
            mutant,
            (can_tell && parse().root_node().has_error()).then(invalid),
        )
    }

    /// The mutant of an entry whose file does not exist.
    pub fn without_file(&self) -> Mutant {
        self.bad_pattern(match &self.patched {
            Some(Patched::Misfit(reason)) => reason.clone(),
            _ => format!(
                "`old` occurs 0 times, because there is no file {}",
                self.file
            ),
        })
    }

    /// The mutant of an entry whose text is not in its file exactly once.
    fn bad_pattern(&self, reason: String) -> Mutant {
        let (file, language) = (self.file.as_str().into(), self.language().name.into());
        let mutant = Mutant::unplaced(self.id(), file, language, HAND_WRITTEN.into());
        self.finish(mutant, Some(Verdict::because(Status::BadPattern, reason)))
    }

    fn id(&self) -> MutantId {
        MutantId(self.id.trim().into())
    }

    fn finish(&self, mutant: Mutant, settled: Option<Verdict>) -> Mutant {
        Mutant {
            target: self.target.clone(),
            instruction_template: self.instruction.as_deref().unwrap_or(INSTRUCTION).into(),
            settled: settled.map(Box::new),
            ..mutant
        }
    }
}

/// How the line that holds `offset` ends or, if it is the last and has no ending, the one before.
fn line_ending(source: &[u8], offset: usize) -> &'static str {
    let own = source[offset..].find_byte(b'\n').map(|it| offset + it);
    match own.or_else(|| source.rfind_byte(b'\n')) {
        Some(end) if source[..end].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// Where `old` occurs, overlaps included, with LF and CRLF taken as the same.
fn occurrences(source: &[u8], old: &str) -> Vec<Range<usize>> {
    let (text, old) = (source.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
    // These are the offsets in `text` of the line endings that lost their CR.
    let endings = source.find_iter("\r\n").enumerate();
    let shortened = Vec::from_iter(endings.map(|(lost, at)| at - lost));
    let in_source = |at: usize| at + shortened.partition_point(|it| *it < at);
    let next = |from: usize| text[from..].find(&old).map(|at| from + at);
    let starts = std::iter::successors(next(0), |start| next(start + 1));
    Vec::from_iter(starts.map(|start| in_source(start)..in_source(start + old.len())))
}
