//! Finds the files to mutate: those that `mutate` names or, without it, the project's own sources.

use std::path::Path;
use std::sync::Arc;

use super::c_files::CFiles;
use super::folders::is_linked;
use super::pattern::{Pattern, any_covers, selects};
use super::walk::{self, Found, Start, overlap};
use crate::catalog::peers::{self, Choice, Choices};
use crate::catalog::skipped::SkippedFile;
use crate::config::{Config, FILE_NAME};
use crate::error::Result;
use crate::language::paths::{self, SkipReason};
use crate::language::{self, Language, Runtime};

pub struct SourceFile {
    pub path: Arc<str>,
    pub language: &'static Language,
    /// `mutate` names this very file, which outweighs any sign that it is not product code.
    pub is_named: bool,
    /// What of it the settings of StrykerJS or mutmut choose.
    pub choice: Choice,
}

#[derive(Default)]
pub struct Discovery {
    pub files: Vec<SourceFile>,
    pub skipped: Vec<SkippedFile>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// `asked` holds the paths on the command line, and is empty for the whole project.
pub(crate) fn discover(root: &Path, config: &Config, asked: &[Pattern]) -> Result<Discovery> {
    let mutate = Pattern::all(root, &config.mutate)?;
    let exclude = Pattern::all(root, &config.exclude)?;
    let mut found = candidates(root, &mutate, asked)?;
    let mut discovery = Discovery::default();
    let mut choices = match mutate.is_empty() && root.join(FILE_NAME).symlink_metadata().is_err() {
        true => choices_of_peers(root, &mut found, asked)?,
        false => Choices::default(),
    };
    discovery.notes.append(&mut choices.notes);
    discovery.warnings.append(&mut choices.warnings);

    // Only a walk of the whole project can show that a pattern matches nothing.
    let is_unmatched =
        |it: &&Pattern| asked.is_empty() && !found.keys().any(|path| it.covers(path));
    let is_missing = |it: &&Pattern| match it.is_glob() {
        true => is_unmatched(it) && !it.matches_below(root),
        false => root.join(&it.base).symlink_metadata().is_err(),
    };
    for Pattern { text, .. } in mutate.iter().filter(is_unmatched) {
        let warning = format!("mutgrade.toml: `{text}` in `mutate` matches no source file");
        discovery.warnings.push(warning);
    }
    for Pattern { text, .. } in exclude.iter().filter(is_missing) {
        let warning = format!("mutgrade.toml: `{text}` in `exclude` matches no file");
        discovery.warnings.push(warning);
    }

    // A path wholly outside `mutate` is still what the user asked for: flags win over the file.
    let is_outside =
        |it: &&Pattern| !(found.keys()).any(|path| it.covers(path) && selects(&mutate, path));
    let outside = Vec::from_iter(asked.iter().filter(is_outside));
    let c_files = match found.keys().any(|it| CFiles::may_be_c(it)) {
        true => CFiles::of(root)?,
        false => CFiles::default(),
    };
    // An entry that takes nothing but compiled code asks for an extension's C on purpose.
    let is_script = |path: &String| Runtime::of(path).is_some_and(|it| it != Runtime::Native);
    let is_native = |it: &&Pattern| !found.keys().any(|path| it.covers(path) && is_script(path));
    let native = Vec::from_iter(mutate.iter().chain(asked).filter(is_native));
    for (path, reason) in found {
        let is_wanted = selects(&mutate, &path) || outside.iter().any(|it| it.covers(&path));
        if !(is_wanted && selects(asked, &path)) {
            continue;
        }
        let is_named = mutate.iter().any(|it| it.text == path);
        let excluded = any_covers(&exclude, &path).then_some(SkipReason::Excluded);
        let by_name = || paths::of_file(Path::new(&path)).filter(|_| !is_named);
        let is_extension = c_files.is_extension(&path) && !native.iter().any(|it| it.covers(&path));
        let extension = is_extension.then_some(SkipReason::Extension);
        let language = (c_files.language(&path)).or_else(|| language::for_path(Path::new(&path)));
        let choice = choices.of.remove(&path).unwrap_or(Choice::Whole);
        let not_chosen = (choice == Choice::Nothing).then_some(SkipReason::NotChosen);
        let is_gap = reason.is_some_and(SkipReason::is_gap);
        let reason = reason
            .filter(|_| !(is_gap && excluded.is_some()))
            .or(excluded);
        if let Some(reason) = reason.or_else(by_name).or(extension).or(not_chosen) {
            discovery.skipped.push(SkippedFile { path, reason });
        } else if let Some(language) = language {
            let path = path.into();
            discovery.files.push(SourceFile {
                path,
                language,
                is_named,
                choice,
            });
        }
    }
    Ok(discovery)
}

/// What the settings of StrykerJS and mutmut choose. `found` gains the files that they choose in a
/// folder which is otherwise left out.
fn choices_of_peers(root: &Path, found: &mut Found, asked: &[Pattern]) -> Result<Choices> {
    let mut all = match asked {
        [] => found.clone(),
        _ => walk::source_files(root, Start::Root(Vec::new()))?,
    };
    let mut more = Found::new();
    for place in peers::places(root) {
        let is_walked = all
            .keys()
            .any(|it| !it.ends_with('/') && Path::new(it).starts_with(&place));
        if !is_walked && !paths::is_test(&place.join("_")) {
            more.extend(walk::source_files(root, Start::Named(&place))?);
        }
    }
    all.extend(more.clone());
    all.retain(|path, reason| reason.or_else(|| paths::of_file(Path::new(path))).is_none());
    let mut choices = Choices::new(root, &Vec::from_iter(all.keys().map(String::as_str)));
    let is_chosen = |path: &String| {
        choices
            .of
            .get(path)
            .is_some_and(|it| *it != Choice::Nothing)
    };
    found.extend(more.into_iter().filter(|it| is_chosen(&it.0)));
    // A path wholly outside the choice is still what the user asked for.
    let is_outside = |it: &&Pattern| {
        !choices
            .of
            .keys()
            .any(|path| it.covers(path) && is_chosen(path))
    };
    let outside = Vec::from_iter(asked.iter().filter(is_outside));
    (choices.of).retain(|path, _| !outside.iter().any(|it| it.covers(path)));
    Ok(choices)
}

/// Walks only as much of the project as the patterns can reach.
fn candidates(root: &Path, mutate: &[Pattern], asked: &[Pattern]) -> Result<Found> {
    let narrowest = if asked.is_empty() { mutate } else { asked };
    let bases = narrowest.iter().map(|it| it.base.clone());
    let mut found = walk::source_files(root, Start::Root(bases.collect()))?;
    let is_wanted =
        |it: &&Pattern| asked.is_empty() || asked.iter().any(|path| overlap(&path.base, &it.base));
    let named = mutate.iter().filter(is_wanted).map(|it| (it, false));
    // What the user names is looked into, even if git ignores it or it is called `vendor`.
    for (pattern, is_asked) in named.chain(asked.iter().map(|it| (it, true))) {
        if (found.keys())
            .any(|it| Runtime::of(it).is_some() && !it.ends_with('/') && pattern.covers(it))
        {
            continue;
        }
        for (path, reason) in walk::source_files(root, Start::Named(&pattern.base))? {
            let test = (is_asked && paths::is_test(Path::new(&path))).then_some(SkipReason::Test);
            if pattern.covers(&path) {
                found.entry(path).or_insert(reason.or(test));
            }
        }
    }
    Ok(found)
}

/// A function that says whether a file at some path, which need not exist, is one to mutate.
pub(crate) fn source_filter<'a>(
    root: &'a Path,
    config: &Config,
) -> Result<impl Fn(&str) -> bool + use<'a>> {
    let mutate = Pattern::all(root, &config.mutate)?;
    let exclude = Pattern::all(root, &config.exclude)?;
    Ok(move |file: &str| {
        let path = Path::new(file);
        let is_product_code = || {
            paths::of_file(path).is_none()
                && !file.split('/').any(|it| it.starts_with('.'))
                && (path.ancestors().skip(1)).all(|it| paths::of_folder(root, it).is_none())
        };
        language::for_path(path).is_some()
            && !any_covers(&exclude, file)
            && !is_linked(root, path)
            && (mutate.iter().any(|it| it.text == file)
                || selects(&mutate, file) && is_product_code())
    })
}

/// Every file that may define macros, whether it is to be mutated or not.
pub fn files_with_macros(root: &Path) -> Result<impl Iterator<Item = String>> {
    let has_macros =
        |path: &str| language::for_path(Path::new(path)).is_some_and(|it| it.family.preprocessor);
    let mut found = walk::source_files(root, Start::Root(Vec::new()))?;
    found.retain(|path, reason| reason.is_none() && has_macros(path));
    Ok(found.into_keys())
}
