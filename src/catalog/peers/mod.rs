//! The choice of files in the settings of StrykerJS and mutmut, for a project with no `mutgrade.toml`.
//!
//! Settings speak only of their tool's language, and only of the folder that they are in.

mod glob;
mod mutmut;
mod script;
mod stryker;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};

use super::Mutant;
use crate::language::Runtime;
use crate::text::phrase::counted;

/// From one line and column to another. Lines count from 1 and columns from 0.
pub(super) type Span = RangeInclusive<(usize, usize)>;

/// What of a file is to be mutated.
#[derive(Clone, PartialEq)]
pub(super) enum Choice {
    Nothing,
    Whole,
    Spans(Vec<Span>),
}

impl Choice {
    pub fn has(&self, mutant: &Mutant) -> bool {
        let Self::Spans(spans) = self else {
            return *self == Self::Whole;
        };
        let start = (mutant.line, mutant.column - 1);
        let end = mutant
            .original
            .chars()
            .fold(start, |(line, column), it| match it {
                '\n' => (line + 1, 0),
                _ => (line, column + 1),
            });
        spans
            .iter()
            .any(|it| it.contains(&start) && it.contains(&end))
    }
}

/// One tool's settings. Paths start from their folder.
trait Chooser {
    fn choice(&self, path: &str) -> Choice;

    /// The paths and globs that it asks for.
    fn places(&self) -> Vec<&str>;
}

/// The name of a file of settings, and the settings or why they cannot be read.
type Found = (String, Result<Box<dyn Chooser>, String>);

/// Each tool's name, the code that it mutates, and what finds its settings in a folder.
type Tool = (&'static str, Runtime, fn(&Path) -> Option<Found>);

const TOOLS: [Tool; 2] = [
    ("StrykerJS", Runtime::Node, stryker::find),
    ("mutmut", Runtime::Python, mutmut::find),
];

/// The places at the root that settings there ask for, each up to its first wildcard.
pub(super) fn places(root: &Path) -> Vec<PathBuf> {
    let choosers = TOOLS.iter().filter_map(|it| (it.2)(root)?.1.ok());
    let is_plain = |it: &&str| !it.contains(['*', '?', '[', '{', '(']);
    let base = |text: &str| PathBuf::from_iter(text.split('/').take_while(is_plain));
    let mut all =
        Vec::from_iter(choosers.flat_map(|it| Vec::from_iter(it.places().into_iter().map(base))));
    all.retain(|it| {
        it.file_name().is_some() && it.components().all(|it| matches!(it, Component::Normal(_)))
    });
    all
}

/// What the peers' settings say of some files.
#[derive(Default)]
pub(super) struct Choices {
    /// By path. A file that no settings speak of is absent.
    pub of: BTreeMap<String, Choice>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Choices {
    /// Each file goes by the nearest settings above it.
    pub fn new(root: &Path, files: &[&str]) -> Self {
        let mut choices = Self::default();
        for (tool, runtime, find) in TOOLS {
            let mut by_folder = BTreeMap::<&Path, Option<(Found, Vec<&str>)>>::new();
            for file in files.iter().filter(|it| runtime.runs(it)) {
                for folder in Path::new(file).ancestors().skip(1) {
                    let look = || Some((find(&root.join(folder))?, Vec::new()));
                    if let Some((_, own)) = by_folder.entry(folder).or_insert_with(look) {
                        own.push(file);
                        break;
                    }
                }
            }
            for (folder, (found, own)) in by_folder.into_iter().filter_map(|it| Some((it.0, it.1?)))
            {
                choices.add(tool, folder, found, &own);
            }
        }
        choices
    }

    fn add(&mut self, tool: &str, folder: &Path, (name, chooser): Found, files: &[&str]) {
        let place = folder.join(name).display().to_string();
        let chosen = chooser.and_then(|chooser| {
            let choose = |file: &&str| {
                let inner = Path::new(file)
                    .strip_prefix(folder)
                    .unwrap_or(Path::new(file));
                (file.to_string(), chooser.choice(&inner.to_string_lossy()))
            };
            let all = Vec::from_iter(files.iter().map(choose));
            match all.iter().filter(|it| it.1 != Choice::Nothing).count() {
                0 => Err("it chooses no source file".into()),
                count => Ok((all, count)),
            }
        });
        match chosen {
            Ok((all, count)) => {
                let files = counted(files.len(), "file");
                self.notes.push(format!(
                    "files: {count} of {files}, as {tool}'s settings in {place} choose; a mutgrade.toml overrides them"
                ));
                self.of.extend(all);
            }
            Err(cause) => self.warnings.push(format!(
                "{place}: {tool}'s choice of files is not used, because {cause}; set `mutate` in mutgrade.toml"
            )),
        }
    }
}
