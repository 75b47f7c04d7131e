//! The stamp of a project: a digest of each thing that a verdict can depend on.

mod environment;
mod files;
mod listing;
mod opened;
mod outside;
mod project;
mod references;
mod tools;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use super::digest::{Digest, digest};
use super::loading::Loaded;
use crate::catalog::{Catalog, Functions};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::user_file;
use crate::project::Commands;
use crate::sandbox::Cancel;
pub(super) use files::FileDigests;
use listing::Listing;
pub(super) use opened::states;
use outside::Outside;
use project::Project;
pub(super) use references::is_code;

/// Digests, each by what a message calls the thing.
pub(crate) type Parts = BTreeMap<String, Digest>;

/// How the digest of a part begins if that is one of the project's own files.
pub(super) const OWN_FILE: &str = "file ";

/// It changes with any variable, and so is the last thing that a message should name.
const ENVIRONMENT: &str = "the environment";

/// What a run judges, and how.
#[derive(Clone, Copy)]
pub(crate) struct RunInputs<'a> {
    /// A canonical path.
    pub root: &'a Path,
    pub config: &'a Config,
    pub catalog: &'a Catalog,
    pub functions: &'a Functions,
    pub commands: &'a Commands,
    pub cancel: &'a Cancel,
}

impl RunInputs<'_> {
    /// One of the project's files as the sandboxes hold it. It is empty if it cannot be read.
    pub(super) fn read(&self, file: &str) -> Vec<u8> {
        match self.catalog.overlay.get(file) {
            Some(bytes) => bytes.as_deref().unwrap_or_default().to_vec(),
            None => user_file::bytes(self.root.join(file)).unwrap_or_default(),
        }
    }
}

pub(super) struct Stamp {
    /// Everything but the files of tests.
    pub parts: Parts,
    project: Project,
    outside: Outside,
    /// The digests of `outside`.
    installed: Parts,
    /// The files and folders that those cover.
    places: BTreeSet<PathBuf>,
}

impl Stamp {
    pub fn take(given: RunInputs, files: &mut FileDigests) -> Result<Self> {
        let program = std::env::current_exe().and_then(|it| files.read_as(&it));
        let program = program.map_err(|cause| {
            Error::cannot_judge(format!("mutgrade cannot read its own file: {cause}"), "")
        })?;
        let project = Project::read(given, files)?;
        let variables = environment::counted(given, &project.references.variables);
        let (tools, places) = tools::find(given, &project, &variables)?;
        let outside = Outside::new(given, &project, places, &variables);
        let (installed, places) = outside.digests(given, files)?;
        let mut parts = project.parts.clone();
        parts.extend(installed.clone());
        parts.extend(tools);
        parts.extend(environment::parts(given, &variables));
        parts.extend(settings(given));
        parts.insert("the build of mutgrade".into(), program);
        Ok(Self {
            parts,
            project,
            outside,
            installed,
            places,
        })
    }

    /// The JavaScript and Python files that hold or serve tests, by their path from the root.
    pub fn tests(&self) -> &Parts {
        &self.project.tests
    }

    /// What importing those in Python does.
    pub fn loaded(&self) -> &BTreeMap<String, Loaded> {
        &self.project.loaded
    }

    /// The project's other JavaScript and Python files.
    pub fn code(&self) -> &[String] {
        &self.project.code
    }

    /// The project's own files, but for those of tests.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        let own = self.parts.iter().filter(|it| it.1.starts_with(OWN_FILE));
        own.map(|it| it.0)
    }

    /// Whether any of the project's code may look at the number of a line.
    pub fn reads_lines(&self) -> bool {
        self.project.references.reads_lines
    }

    pub fn digest(&self) -> Digest {
        digest(self.parts.iter().flat_map(|(name, it)| [name, it]))
    }

    /// What is no longer as stamped, of the files that sandboxes are copied from.
    pub fn changed_copies(&self, given: RunInputs, files: &FileDigests) -> Result<Vec<String>> {
        let now = Project::read(given, files)?;
        let mut changed = differences(&self.project.parts, &now.parts);
        changed.extend(differences(&self.project.tests, &now.tests));
        Ok(changed)
    }

    /// What is no longer as stamped, of the originals from which a sandbox puts back a file that a test has overwritten.
    pub fn changed_originals(&self, given: RunInputs, files: &FileDigests) -> Result<Vec<String>> {
        let (then, now) = (&self.project.parts, Project::read(given, files)?.parts);
        let mut changed = differences(then, &now);
        changed.retain(|it| then.contains_key(it) && now.contains_key(it));
        Ok(changed)
    }

    /// Those of the paths that the baseline `opened` which this stamp does not cover.
    pub fn uncovered(&self, given: RunInputs, opened: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        self::opened::inputs(given, opened, &self.places)
    }

    /// What has been touched since `time`, of all that a sandbox only links to.
    pub fn touched_since(&self, given: RunInputs, time: SystemTime) -> Result<Touched> {
        let listings = self.outside.listings(given)?;
        let mut touched = Touched::among(given, &listings, time);
        let titles = listings.iter().map(|it| outside::title(given.root, it));
        let titles = HashSet::<_>::from_iter(titles);
        let gone = self.installed.keys().filter(|it| !titles.contains(*it));
        touched.places.extend(gone.cloned());
        Ok(touched)
    }
}

/// What was written outside the sandboxes since some time, even if that has been undone.
#[derive(Default)]
pub(crate) struct Touched {
    /// The places in which a file was, by what a message calls them.
    pub places: Vec<String>,
    /// The files, and the folders in which one came or went, but for what the tests may write.
    pub inputs: Vec<PathBuf>,
}

impl Touched {
    /// For a run with no stamp. It asks no tool where its libraries are.
    pub fn since(given: RunInputs, time: SystemTime) -> Result<Self> {
        let project = Project::read(given, &FileDigests::without_digests())?;
        let variables = environment::counted(given, &project.references.variables);
        let outside = Outside::new(given, &project, tools::named(given), &variables);
        Ok(Self::among(given, &outside.listings(given)?, time))
    }

    /// Adds those of the paths that the baseline `opened` which were touched, wherever they are.
    pub fn add_among(&mut self, given: RunInputs, opened: &BTreeSet<PathBuf>, time: SystemTime) {
        let touched = opened
            .iter()
            .filter(|it| self::opened::is_touched(it, time));
        let touched = self::opened::inputs(given, &touched.cloned().collect(), &BTreeSet::new());
        self.inputs.extend(touched);
    }

    fn among(given: RunInputs, listings: &[Listing], time: SystemTime) -> Self {
        let (mut all, is_input) = (Self::default(), outside::input_filter(given));
        for listing in listings {
            let touched = Vec::from_iter(listing.touched_since(time));
            if touched.iter().any(|it| !it.1.is_dir()) {
                all.places.push(outside::title(given.root, listing));
            }
            let paths = touched.into_iter().map(|it| it.0.clone());
            all.inputs.extend(paths.filter(|it| is_input(it)));
        }
        all
    }
}

/// The names that only one of the two has, or that have another digest in each.
pub(super) fn all_differences(then: &Parts, now: &Parts) -> Vec<String> {
    let gone = then.keys().filter(|it| !now.contains_key(*it));
    let other = now.iter().filter(|(name, it)| then.get(*name) != Some(it));
    other.map(|it| it.0).chain(gone).cloned().collect()
}

/// The same, for a message.
pub(super) fn differences(then: &Parts, now: &Parts) -> Vec<String> {
    let mut names = all_differences(then, now);
    if names.len() > 1 {
        names.retain(|it| it != ENVIRONMENT);
    }
    names
}

fn settings(given: RunInputs) -> [(String, Digest); 2] {
    // A key counts unless it is named here, so that a new one cannot be forgotten.
    let all = given.config.clone();
    let mut config = all.clone();
    // These choose the mutants,
    (config.mutate, config.exclude, config.operators) = Default::default();
    (config.custom_operators, config.no_filter) = Default::default();
    (config.equivalents, config.mutants) = Default::default();
    // these are about the report,
    (config.min_score, config.holdout, config.gates) = Default::default();
    (config.prompt_template, config.lock) = Default::default();
    (config.spec_pattern, config.junit, config.report_folder) = Default::default();
    config.spec = all.spec.map(|_| PathBuf::new());
    // and these have their effect on other parts, or none.
    (config.configure, config.build, config.test) = Default::default();
    (config.cache_inputs, config.cache_ignore_env, config.jobs) = Default::default();
    let root = given.root;
    let lines = lines(given.commands).map(|it| portable(root, it.as_bytes()));
    [
        ("a command".into(), digest(lines)),
        ("a setting".into(), digest([format!("{config:?}")])),
    ]
}

/// The shell lines of a run.
pub(super) fn lines(commands: &Commands) -> [String; 4] {
    [
        commands.configure.clone().unwrap_or_default(),
        commands.build.clone().unwrap_or_default(),
        commands.test.given.clone(),
        commands.test.in_full(),
    ]
}

/// `text` without the place of this checkout, which a sandbox replaces with its own.
fn portable(root: &Path, text: &[u8]) -> Vec<u8> {
    text.replace(root.as_os_str().as_encoded_bytes(), "\0")
}

/// What a message calls `path`.
fn name_of(root: &Path, path: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path);
    match path.to_str() {
        Some(text) => text.to_owned(),
        None => format!("{path:?}"),
    }
}
