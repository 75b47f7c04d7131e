//! The files and lines that the settings of StrykerJS choose.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::regex;
use serde_json::Value;

use super::glob::Glob;
use super::script::Script;
use super::{Choice, Chooser, Found, Span};
use crate::files::user_file;

/// What it mutates when its settings do not say.
const DEFAULT: [&str; 2] = [
    "{src,lib}/**/!(*.[sS]pec|*.[tT]est).*",
    "!{src,lib}/**/__tests__/**",
];

struct Entry {
    text: String,
    glob: Glob,
    excludes: bool,
    span: Option<Span>,
}

struct Stryker {
    mutate: Vec<Entry>,
    ignored: Gitignore,
}

pub(super) fn find(folder: &Path) -> Option<Found> {
    let stems = [
        "stryker.conf",
        "stryker.config",
        ".stryker.conf",
        ".stryker.config",
    ];
    let names = stems.map(|stem| ["json", "js", "mjs", "cjs"].map(|it| format!("{stem}.{it}")));
    let name = names
        .into_iter()
        .flatten()
        .find(|it| folder.join(it).is_file())?;
    Some((name.clone(), read(&folder.join(name))))
}

fn read(file: &Path) -> Result<Box<dyn Chooser>, String> {
    let text = user_file::text(file).map_err(|it| it.to_string())?;
    let text = text.trim_start_matches('\u{feff}');
    let [mutate, ignored] = match Script::parse(file, text) {
        Some(script) => ["mutate", "ignorePatterns"].map(|key| script.strings(key)),
        None => {
            let json: Value = serde_json::from_str(text).map_err(|it| it.to_string())?;
            ["mutate", "ignorePatterns"].map(|key| {
                let list = json.get(key).cloned().map(serde_json::from_value);
                list.transpose()
                    .map_err(|_| format!("`{key}` is not a list of strings"))
            })
        }
    };
    let mutate = mutate?.unwrap_or_else(|| DEFAULT.map(String::from).into());
    // These only keep files out of its sandbox, so the choice stands without them.
    let mut builder = GitignoreBuilder::new("");
    for pattern in ignored.into_iter().flatten().flatten() {
        let _ = builder.add_line(None, &pattern);
    }
    Ok(Box::new(Stryker {
        mutate: mutate.iter().map(|it| Entry::new(it)).collect(),
        ignored: builder.build().map_err(|it| it.to_string())?,
    }))
}

impl Entry {
    fn new(text: &str) -> Self {
        let (excludes, text) = (
            text.starts_with('!'),
            text.strip_prefix('!').unwrap_or(text),
        );
        let range = regex!(r":([0-9]+)(?::([0-9]+))?-([0-9]+)(?::([0-9]+))?$").captures(text);
        let text = range
            .as_ref()
            .map_or(text, |it| &text[..text.len() - it[0].len()]);
        let span = range.map(|range| {
            let number = |at| range.get(at).and_then(|it| it.as_str().parse().ok());
            let place = |at, missing| {
                (
                    number(at).unwrap_or(missing),
                    number(at + 1).unwrap_or(missing),
                )
            };
            place(1, 0)..=place(3, usize::MAX)
        });
        let text = text.trim_start_matches("./");
        Self {
            text: text.into(),
            glob: Glob::new(text),
            excludes,
            span,
        }
    }
}

impl Chooser for Stryker {
    /// A later entry wins over an earlier one, and ranges add up.
    fn choice(&self, path: &str) -> Choice {
        if path.is_empty()
            || self
                .ignored
                .matched_path_or_any_parents(path, false)
                .is_ignore()
        {
            return Choice::Nothing;
        }
        let entries = self
            .mutate
            .iter()
            .filter(|it| it.text == path || it.glob.is_match(path));
        entries.fold(Choice::Nothing, |so_far, entry| {
            match (so_far, &entry.span) {
                _ if entry.excludes => Choice::Nothing,
                (Choice::Whole, _) | (_, None) => Choice::Whole,
                (Choice::Nothing, Some(span)) => Choice::Spans(vec![span.clone()]),
                (Choice::Spans(spans), Some(span)) => {
                    Choice::Spans([spans, vec![span.clone()]].concat())
                }
            }
        })
    }

    fn places(&self) -> Vec<&str> {
        let entries = self.mutate.iter().filter(|it| !it.excludes);
        entries.map(|it| &*it.text).collect()
    }
}
