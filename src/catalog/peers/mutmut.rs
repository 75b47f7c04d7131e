//! The files that the settings of mutmut 2 or 3 choose.

use std::collections::HashMap;
use std::path::Path;

use globset::{Glob, GlobSet};

use super::{Choice, Chooser, Found};
use crate::files::user_file;

/// Each key with its lines, or the items of its list.
type Section = HashMap<String, Vec<String>>;

struct Mutmut {
    paths: Vec<String>,
    only: GlobSet,
    never: GlobSet,
    /// Globs for the name of a file or of any folder above it.
    never_named: GlobSet,
}

pub(super) fn find(folder: &Path) -> Option<Found> {
    let text = |name| user_file::read(folder, Path::new(name)).ok();
    let of_toml = text("pyproject.toml").filter(|it| it.contains("mutmut"));
    let (name, section) = match of_toml.map(|it| it.parse().map(toml_section)) {
        Some(Err(_)) => return Some(("pyproject.toml".into(), Err("it is not TOML".into()))),
        Some(Ok(Some(section))) => ("pyproject.toml", section),
        _ => ("setup.cfg", ini_section(&text("setup.cfg")?)),
    };
    // Version 2 takes several paths in one string.
    let list = |key: &str, separators: &[char]| {
        let items = section.get(key).into_iter().flatten();
        let items = items.flat_map(|it| it.split(separators)).map(str::trim);
        let items = items.filter(|it| !it.is_empty());
        Vec::from_iter(items.map(|it| it.trim_start_matches("./").trim_end_matches('/').to_owned()))
    };
    let mut paths = list("source_paths", &['\n', ',']);
    if paths.is_empty() {
        paths = list("paths_to_mutate", &['\n', ',', ':']);
    }
    let globs = [
        list("only_mutate", &['\n']),
        list("do_not_mutate", &['\n']),
        list("paths_to_exclude", &['\n', ',']),
    ];
    if paths.is_empty() && globs.iter().all(Vec::is_empty) {
        return None;
    }
    let [only, never, never_named] = globs.map(|all| {
        let globs = Result::<Vec<_>, _>::from_iter(all.iter().map(|it| Glob::new(it)));
        globs.and_then(GlobSet::new).map_err(|it| it.to_string())
    });
    let chooser = || -> Result<Box<dyn Chooser>, String> {
        Ok(Box::new(Mutmut {
            paths,
            only: only?,
            never: never?,
            never_named: never_named?,
        }))
    };
    Some((name.into(), chooser()))
}

fn toml_section(file: toml::Table) -> Option<Section> {
    let strings = |value: &toml::Value| {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        Vec::from_iter(items.iter().filter_map(|it| it.as_str().map(String::from)))
    };
    let keys = file.get("tool")?.get("mutmut")?.as_table()?.iter();
    Some(
        keys.map(|(key, value)| (key.clone(), strings(value)))
            .collect(),
    )
}

/// `[mutmut]` as Python's `configparser` reads it: a line that is indented further goes on a value.
fn ini_section(text: &str) -> Section {
    let (mut section, mut is_inside) = (Section::new(), false);
    let mut last: Option<(String, usize)> = None;
    for line in text.split(['\r', '\n']) {
        let (code, indent) = (line.trim(), line.len() - line.trim_start().len());
        if code.is_empty() || code.starts_with(['#', ';']) {
            continue;
        }
        let value = if last.as_ref().is_some_and(|it| indent > it.1) {
            code
        } else if code.starts_with('[') {
            (is_inside, last) = (code.starts_with("[mutmut]"), None);
            continue;
        } else {
            let (key, value) = code.split_once(['=', ':']).unwrap_or((code, ""));
            last = Some((key.trim().to_lowercase(), indent));
            value
        };
        if let Some((key, _)) = last.as_ref().filter(|_| is_inside) {
            section.entry(key.clone()).or_default().push(value.into());
        }
    }
    section
}

impl Chooser for Mutmut {
    fn choice(&self, path: &str) -> Choice {
        let holds = |it: &String| it == "." || Path::new(path).starts_with(it);
        let is_chosen = (self.paths.is_empty() || self.paths.iter().any(holds))
            && (self.only.is_empty() || self.only.is_match(path))
            && !self.never.is_match(path)
            && !path.split('/').any(|it| self.never_named.is_match(it));
        if is_chosen {
            Choice::Whole
        } else {
            Choice::Nothing
        }
    }

    fn places(&self) -> Vec<&str> {
        self.paths.iter().map(String::as_str).collect()
    }
}
