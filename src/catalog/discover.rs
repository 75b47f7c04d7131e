//! Finds the files to mutate: those that `mutate` names or, without it, the project's own sources.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use globset::{GlobBuilder, GlobMatcher};

use super::changed::{git, is_installed};
use super::skipped::Skipped;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::language::paths::{self, Reason};
use crate::language::{self, Language};

/// A file, a folder or a glob, from the root.
pub(crate) struct Pattern {
    pub text: String,
    /// The part before the first wildcard.
    pub base: PathBuf,
    glob: Option<GlobMatcher>,
}

/// A path as the user typed it, as a path from the root with `/`.
pub(crate) fn from_root(root: &Path, text: &str) -> Result<String> {
    let outside = || {
        let fix = "run mutgrade at the project's root, and give paths inside it";
        Error::usage(format!("{text} is outside the project"), fix)
    };
    let typed = PathBuf::from(text.replace('\\', "/"));
    let path = match typed.is_absolute() {
        true => typed.canonicalize().unwrap_or(typed),
        false => typed,
    };
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    let mut parts = Vec::new();
    for part in path.strip_prefix(&root).unwrap_or(&path).components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::CurDir => {}
            Component::ParentDir if parts.pop().is_some() => {}
            _ => return Err(outside()),
        }
    }
    Ok(parts.join("/"))
}

impl Pattern {
    pub(crate) fn new(root: &Path, typed: &str) -> Result<Self> {
        let text = from_root(root, typed)?;
        // `[id].ts` is a file's name in some frameworks.
        let is_plain = |part: &&str| !part.contains(['*', '?', '[', '{']);
        if root.join(&text).symlink_metadata().is_ok() || is_plain(&&*text) {
            return Ok(Self {
                base: text.clone().into(),
                text,
                glob: None,
            });
        }
        let glob = GlobBuilder::new(&text).literal_separator(true).build();
        let glob = glob.map_err(|cause| Error::usage(cause, "correct the glob"))?;
        let base = text.split('/').take_while(is_plain).collect();
        Ok(Self {
            text,
            base,
            glob: Some(glob.compile_matcher()),
        })
    }

    pub(super) fn all(root: &Path, texts: &[String]) -> Result<Vec<Self>> {
        texts.iter().map(|text| Self::new(root, text)).collect()
    }

    /// Whether it names this path or a folder above it.
    pub(crate) fn covers(&self, path: &str) -> bool {
        let path = Path::new(path);
        match &self.glob {
            Some(glob) => path.ancestors().any(|it| glob.is_match(it)),
            None => path.starts_with(&self.base),
        }
    }

    /// Whether it names any path under `root`, be it one that is never mutated.
    fn matches_below(&self, root: &Path) -> bool {
        let mut walk = walkdir::WalkDir::new(root.join(&self.base)).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            if self.covers(&path.to_string_lossy()) {
                return true;
            } else if entry.file_type().is_dir()
                && (path.ends_with(".git") || is_installed(root, path))
            {
                walk.skip_current_dir();
            }
        }
        false
    }

    fn is_exactly(&self, path: &str) -> bool {
        self.text == path
    }
}

pub(super) struct SourceFile {
    pub path: Arc<str>,
    pub language: &'static Language,
    /// `mutate` names this very file, which outweighs any sign that it is not product code.
    pub is_named: bool,
}

#[derive(Default)]
pub(super) struct Discovery {
    pub files: Vec<SourceFile>,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

/// Source files and passed-over folders, each with any reason against it.
type Walked = BTreeMap<String, Option<Reason>>;

pub(super) fn discover(root: &Path, config: &Config, asked: &[Pattern]) -> Result<Discovery> {
    let (mutate, exclude) = (
        Pattern::all(root, &config.mutate)?,
        Pattern::all(root, &config.exclude)?,
    );
    let walked = candidates(root, &mutate, asked)?;
    let mut found = Discovery::default();
    let is_idle = |it: &&Pattern| asked.is_empty() && !walked.keys().any(|path| it.covers(path));
    for Pattern { text, .. } in mutate.iter().filter(is_idle) {
        found.warnings.push(format!(
            "mutgrade.toml: `{text}` in `mutate` matches no source file"
        ));
    }
    let is_spare = |it: &&Pattern| match it.glob {
        None => root.join(&it.base).symlink_metadata().is_err(),
        Some(_) => is_idle(it) && !it.matches_below(root),
    };
    for Pattern { text, .. } in exclude.iter().filter(is_spare) {
        (found.warnings).push(format!(
            "mutgrade.toml: `{text}` in `exclude` matches no file"
        ));
    }
    // A path outside `mutate` is still what the user asked for: flags win over the file.
    let in_mutate = |path: &str| mutate.is_empty() || mutate.iter().any(|it| it.covers(path));
    let overriding: Vec<_> = (asked.iter())
        .filter(|it| !walked.keys().any(|path| it.covers(path) && in_mutate(path)))
        .collect();
    for (path, reason) in &walked {
        let is_asked = asked.is_empty() || asked.iter().any(|it| it.covers(path));
        if !is_asked || !in_mutate(path) && !overriding.iter().any(|it| it.covers(path)) {
            continue;
        }
        let is_named = mutate.iter().any(|it| it.is_exactly(path));
        let is_excluded = exclude.iter().any(|it| it.covers(path));
        let by_name = || paths::of_file(Path::new(path)).filter(|_| !is_named);
        let reason = reason
            .or(is_excluded.then_some(Reason::Excluded))
            .or_else(by_name);
        match (reason, language::for_path(Path::new(path))) {
            (Some(reason), _) => found.skipped.add_file(path.clone(), reason),
            (None, Some(language)) => found.files.push(SourceFile {
                path: path.as_str().into(),
                language,
                is_named,
            }),
            (None, None) => {}
        }
    }
    Ok(found)
}

/// The test of whether a file at this path, which need not exist, is one to mutate.
pub(crate) fn source_filter<'a>(
    root: &'a Path,
    config: &Config,
) -> Result<impl Fn(&str) -> bool + use<'a>> {
    let mutate = Pattern::all(root, &config.mutate)?;
    let exclude = Pattern::all(root, &config.exclude)?;
    Ok(move |file: &str| {
        let path = Path::new(file);
        let is_usual = || {
            (mutate.is_empty() || mutate.iter().any(|it| it.covers(file)))
                && paths::of_file(path).is_none()
                && !file.split('/').any(|it| it.starts_with('.'))
                && (path.ancestors().skip(1)).all(|it| paths::of_folder(root, it).is_none())
        };
        language::for_path(path).is_some()
            && !exclude.iter().any(|it| it.covers(file))
            && !is_linked(root, path)
            && (mutate.iter().any(|it| it.is_exactly(file)) || is_usual())
    })
}

/// Walks only as much of the project as the patterns can reach.
fn candidates(root: &Path, mutate: &[Pattern], asked: &[Pattern]) -> Result<Walked> {
    let bases = if asked.is_empty() { mutate } else { asked }
        .iter()
        .map(|it| it.base.clone());
    let mut walked = walk(root, Reach::Project(bases.collect()))?;
    let is_wanted =
        |it: &&Pattern| asked.is_empty() || asked.iter().any(|path| overlap(&path.base, &it.base));
    let named = mutate.iter().filter(is_wanted).map(|it| (it, false));
    // What the user names is looked into, even if git ignores it or it is called `vendor`.
    for (pattern, is_asked) in named.chain(asked.iter().map(|it| (it, true))) {
        if walked
            .keys()
            .any(|it| !it.ends_with('/') && pattern.covers(it))
        {
            continue;
        }
        for (path, reason) in walk(root, Reach::Named(&pattern.base))? {
            let is_test = is_asked && paths::is_test(Path::new(&path));
            if pattern.covers(&path) {
                walked
                    .entry(path)
                    .or_insert(reason.or(is_test.then_some(Reason::Test)));
            }
        }
    }
    Ok(walked)
}

/// Every file that may define macros, whether it is to be mutated or not.
pub(super) fn with_macros(root: &Path) -> Result<Vec<String>> {
    let has_macros =
        |path: &str| language::for_path(Path::new(path)).is_some_and(|it| it.family.preprocessor);
    let walked = walk(root, Reach::Project(Vec::new()))?.into_iter();
    Ok(walked
        .filter(|(path, reason)| reason.is_none() && has_macros(path))
        .map(|it| it.0)
        .collect())
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

enum Reach<'a> {
    /// From the root, heeding `.gitignore`, and only toward these paths if there are any.
    Project(Vec<PathBuf>),
    /// From a path that the user named, whatever git says of it.
    Named(&'a Path),
}

/// Whether a symbolic link lies on the way to this path.
pub(super) fn is_linked(root: &Path, path: &Path) -> bool {
    path.ancestors()
        .any(|it| !it.as_os_str().is_empty() && root.join(it).is_symlink())
}

/// Whether a sandbox has a folder of its own for this file, and no link to one of the user's.
pub(crate) fn has_own_folder(root: &Path, file: &Path) -> bool {
    let is_other = |folder: &Path| {
        let found = root.join(folder).symlink_metadata();
        found.is_ok_and(|it| !it.is_dir()) || is_installed(root, folder)
    };
    let mut folders = file.ancestors().skip(1);
    !folders.any(|it| it.file_name().is_some() && is_other(it))
}

/// What git ignores in a project that is a subfolder of its repository, where the `.gitignore`
/// files above it count too. As ever with git, they have no say over a tracked file.
pub(super) fn ignored_from_above(root: &Path) -> HashSet<PathBuf> {
    let real = root.canonicalize().unwrap_or_default();
    if real
        .ancestors()
        .position(|it| it.join(".git").exists())
        .unwrap_or(0)
        == 0
    {
        return HashSet::new();
    }
    let words = "ls-files -z --others --ignored --directory --exclude-per-directory=.gitignore";
    let listed = git(root, &Vec::from_iter(words.split(' '))).unwrap_or_default();
    let paths = listed
        .split_str("\0")
        .map(|it| it.to_path_lossy().into_owned());
    let paths = HashSet::from_iter(paths);
    // A project that is ignored as a whole is no part of that repository.
    match paths.contains(Path::new(".")) {
        true => HashSet::new(),
        false => paths,
    }
}

fn walk(root: &Path, reach: Reach) -> Result<Walked> {
    let (base, heed_gitignore, toward) = match reach {
        Reach::Project(toward) => (Path::new(""), true, toward),
        Reach::Named(base) => (base, false, Vec::new()),
    };
    let mut walked = Walked::new();
    if is_linked(root, base) {
        return Ok([(base.to_string_lossy().into(), Some(Reason::Symlink))].into());
    }
    let passed = Arc::new(Mutex::new(Walked::new()));
    let (top, record) = (root.to_path_buf(), passed.clone());
    let mut walk = ignore::WalkBuilder::new(root.join(base));
    // The walker would wait for ever on a named pipe.
    let rules = root.join(".gitignore").metadata();
    let heed_gitignore = heed_gitignore && !rules.is_ok_and(|it| !it.is_file() && !it.is_dir());
    let ignored = heed_gitignore.then(|| ignored_from_above(root));
    // Only the repository's own ignore files count, so that every checkout gives the same catalog.
    walk.standard_filters(false)
        .hidden(true)
        .git_ignore(heed_gitignore)
        .require_git(false);
    walk.filter_entry(move |entry| {
        let path = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        let is_aside = !toward.is_empty() && !toward.iter().any(|it| overlap(it, path));
        if is_aside || ignored.as_ref().is_some_and(|it| it.contains(path)) {
            return false;
        }
        let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
        let reason = is_folder.then(|| paths::of_folder(&top, path)).flatten();
        if reason.is_some() {
            record
                .lock()
                .expect("no panic")
                .insert(format!("{}/", path.display()), reason);
        }
        reason.is_none()
    });
    // A folder that cannot be entered holds nothing that the tests could load.
    for entry in walk.build().flatten() {
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let kind = entry
            .file_type()
            .filter(|it| it.is_file() || it.is_symlink());
        if let (Some(kind), Some(_)) = (kind, language::for_path(path)) {
            let path = path.to_str().ok_or_else(|| {
                Error::usage(
                    format!("the name of {} is not UTF-8", path.display()),
                    "rename the file",
                )
            })?;
            walked.insert(path.into(), kind.is_symlink().then_some(Reason::Symlink));
        }
    }
    walked.append(&mut passed.lock().expect("no panic"));
    Ok(walked)
}

/// The project's files, in order. Generated tests are often ignored by git, so only what is installed is left out.
pub(crate) fn project_files(root: &Path) -> Vec<String> {
    let is_foreign = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_str();
        matches!(
            name,
            Some(".git" | ".mutgrade" | "node_modules" | "__pycache__")
        ) || entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists()
    };
    let walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    let files = walk
        .filter_entry(|it| !is_foreign(it))
        .flatten()
        .filter(|it| it.path().is_file());
    let from_root =
        |it: walkdir::DirEntry| Some(it.path().strip_prefix(root).ok()?.to_str()?.to_owned());
    let mut files = Vec::from_iter(files.filter_map(from_root));
    files.sort();
    files
}
