//! Mutants that a person or a model wrote, as text to find and text to put for it.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use serde::Deserialize;

use super::discover::{from_root, is_linked};
use super::edit::Edit;
use super::generate::ParsedFile;
use super::{Mutant, MutantId, Source};
use crate::error::{Error, Result};
use crate::files::user_file::{self, Version};
use crate::language;
use crate::verdict::{Status, Verdict};

pub(super) const OPERATOR: &str = "hand-written";
const INSTRUCTION: &str = "Write a test that passes with ${original} and fails when it is changed to ${replacement}: \
    find an input for which the two differ, and assert the exact result.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default, rename = "version")]
    _version: Version,
    #[serde(alias = "mutants")]
    mutant: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    id: String,
    pub file: String,
    old: String,
    new: String,
    target: Option<String>,
    /// What a test must do to kill it.
    instruction: Option<String>,
}

/// Reads the tables, with each entry's file as a path from the root.
pub(super) fn load(root: &Path, tables: &[impl AsRef<Path>]) -> Result<Vec<Entry>> {
    let (mut entries, mut owners) = (Vec::new(), HashMap::new());
    for path in tables.iter().map(AsRef::as_ref) {
        for mut entry in read(root, path)? {
            let fault = |cause: &str, fix| {
                Error::usage(
                    format!("{}: mutant `{}`: {cause}", path.display(), entry.id),
                    fix,
                )
            };
            let file = from_root(root, &entry.file)
                .map_err(|it| fault(it.message(), "give a path from the project's root"))?;
            if let Some((cause, fix)) = entry.flaw(root, &file) {
                return Err(fault(&cause, fix));
            }
            if let Some(owner) = owners.insert(entry.id.clone(), path) {
                return Err(fault(
                    &format!("{} already has this ID", owner.display()),
                    "give each mutant an ID of its own",
                ));
            }
            entry.file = file;
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn read(root: &Path, path: &Path) -> Result<Vec<Entry>> {
    if !path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("json"))
    {
        return Ok(user_file::toml::<Table>(root, path)?.mutant);
    }
    match user_file::json::<serde_json::Value>(root, path)?.is_array() {
        true => user_file::json(root, path),
        false => Ok(user_file::json::<Table>(root, path)?.mutant),
    }
}

impl Entry {
    /// What is wrong with the entry as written, and the fix.
    fn flaw(&self, root: &Path, file: &str) -> Option<(String, &'static str)> {
        Some(
            if self.id.trim().is_empty() || self.id.contains(char::is_control) {
                (
                    "its `id` is empty or has a control character".into(),
                    "give it a short name",
                )
            } else if self.old.is_empty() {
                (
                    "`old` is empty".into(),
                    "give text that occurs once in the file",
                )
            } else if self.old.replace("\r\n", "\n") == self.new.replace("\r\n", "\n") {
                (
                    "`new` is the same as `old`".into(),
                    "make `new` the faulty text",
                )
            } else if self.target.as_ref().is_some_and(|it| it.trim().is_empty()) {
                (
                    "`target` is empty".into(),
                    "name a test, or leave the key out",
                )
            } else if language::for_path(Path::new(file)).is_none() {
                (
                    format!("{file} is not JavaScript, TypeScript, Python or C++"),
                    "name a source file",
                )
            } else if is_linked(root, Path::new(file)) {
                (
                    format!("{file} is behind a symbolic link"),
                    "give the file's real path",
                )
            } else {
                return None;
            },
        )
    }

    /// The mutant of an entry whose text is not in its file exactly once.
    pub(super) fn bad_pattern(&self, reason: String) -> Mutant {
        let language = language::for_path(Path::new(&self.file)).map_or("", |it| it.name);
        let mutant = Mutant::unplaced(
            self.id(),
            self.file.as_str().into(),
            language.into(),
            OPERATOR.into(),
        );
        self.finish(mutant, Some(Verdict::because(Status::BadPattern, reason)))
    }

    fn id(&self) -> MutantId {
        MutantId(self.id.trim().into())
    }

    fn finish(&self, mutant: Mutant, settled: Option<Verdict>) -> Mutant {
        Mutant {
            target: self.target.clone(),
            advice: Arc::from(self.instruction.as_deref().unwrap_or(INSTRUCTION)),
            settled: settled.map(Box::new),
            ..mutant
        }
    }

    pub(super) fn mutant(&self, file: &mut ParsedFile, source: &Source) -> Mutant {
        let places = occurrences(&source.bytes, &self.old);
        let [range] = &places[..] else {
            let lines = places
                .iter()
                .take(5)
                .map(|it| file.lines.line(it.start).to_string());
            let lines = lines.collect::<Vec<_>>().join(", ");
            let hint = match places.len() {
                0 => "; copy it from the file, with its spaces".into(),
                1..=5 => format!(" (lines {lines}); add text from around the one you mean"),
                _ => format!(" (lines {lines}, …); add text from around the one you mean"),
            };
            return self.bad_pattern(format!(
                "`old` occurs {} times in {}, not once{hint}",
                places.len(),
                self.file
            ));
        };
        let line_end = source.bytes[range.start..]
            .find_byte(b'\n')
            .map(|it| range.start + it);
        let line_end = line_end.or_else(|| source.bytes.rfind_byte(b'\n'));
        let is_crlf = line_end.is_some_and(|end| source.bytes[..end].ends_with(b"\r"));
        let text = self
            .new
            .replace("\r\n", "\n")
            .replace('\n', if is_crlf { "\r\n" } else { "\n" });
        let edit = Edit {
            range: range.clone(),
            text: text.into(),
        };
        let site = file.outline.syntax.covering(range);
        let mutant = file.mutant(self.id(), OPERATOR.into(), site, &edit);
        let invalid = breaks_syntax(&mutant, source, file.outline.syntax.errors.len());
        self.finish(
            mutant,
            invalid.then(|| Verdict::because(Status::Invalid, "the result does not parse")),
        )
    }
}

/// Where `old` occurs, overlaps included, with LF and CRLF taken as the same.
fn occurrences(source: &[u8], old: &str) -> Vec<Range<usize>> {
    let (text, old) = (source.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
    // Where each line ending that lost its CR now stands.
    let shortened: Vec<usize> = source
        .find_iter("\r\n")
        .enumerate()
        .map(|(lost, at)| at - lost)
        .collect();
    let in_source = |at: usize| at + shortened.partition_point(|it| *it < at);
    let next = |from: usize| text[from..].find(&old).map(|at| from + at);
    let starts = std::iter::successors(next(0), |start| next(start + 1));
    starts
        .map(|start| in_source(start)..in_source(start + old.len()))
        .collect()
}

/// Whether the mutant adds a syntax error. In C++ only the compiler can say, so the build does.
fn breaks_syntax(mutant: &Mutant, source: &Source, errors_before: usize) -> bool {
    let parse = || {
        source
            .language
            .parse(&mutant.apply(&source.bytes), &source.macros)
    };
    !source.language.family.preprocessor && errors_before == 0 && parse().root_node().has_error()
}
