//! The mutants whose verdicts a change can affect, beyond those on its lines.

mod others;
mod reach;

use std::collections::HashSet;
use std::path::Path;

use crate::catalog::{self, Base, Catalog, ChangedFile, Mutant, Overlay, Selection};
use crate::config::{self, Config};
use crate::error::Result;
use crate::language::{self, Runtime, paths};
use crate::project::{Commands, TestLine};
use crate::sandbox::is_own_output;
use crate::text::phrase::counted;
use crate::text::printable::harmless;
use crate::workspace::Workspace;
use others::{Effect, Others, is_inside};

/// The files that differ from the revision, by how they can bear on a verdict.
#[derive(Default)]
struct Changes {
    /// Tests, their helpers and their data, as they were.
    tests: Overlay,
    /// Sources with an example that is no longer the same.
    doctests: Vec<String>,
    /// What decides how the tests run before any command starts.
    settings: Vec<String>,
    /// All but those and the sources.
    others: Vec<ChangedFile>,
}

/// Adds to `selection` the mutants on whose verdicts the changes since its revision may bear.
pub(crate) fn follow_tests(workspace: &Workspace, selection: &mut Selection) -> Result<()> {
    let Workspace {
        root,
        config,
        observer,
        ..
    } = *workspace;
    selection.base = selection.base(root)?;
    let Some(base) = &selection.base else {
        return Ok(());
    };
    let mut changes = Changes::since(root, config, base)?;
    if changes.causes().next().is_none() && changes.others.is_empty() {
        return Ok(());
    }
    let mut unbounded = selection.clone();
    (unbounded.since, unbounded.sample) = (None, None);
    let mut catalog = catalog::build_allowing_empty(root, config, &unbounded)?;
    catalog.mutants.retain(|it| it.settled.is_none());
    let is_source = |name: &str| catalog.sources.contains_key(name);
    (changes.others).retain(|it| !it.name().is_some_and(is_source));
    if catalog.mutants.is_empty() {
        return Ok(());
    }
    let mut reached = changes.take_governed(root, config, &mut catalog)?;
    if !changes.others.is_empty() && !catalog.mutants.is_empty() {
        let files = &changes.others;
        let others = Others {
            workspace,
            root,
            base,
            files,
        };
        match others.effect(&mut catalog)? {
            Effect::None => {}
            Effect::Any(reason) => {
                observer.note(&format!(
                    "since: every mutant, because {}",
                    harmless(&reason)
                ));
                reached.extend(catalog.mutants.into_iter().map(|it| it.id));
                selection.also = reached;
                return Ok(());
            }
        }
    }
    if !changes.tests.is_empty() && !catalog.mutants.is_empty() {
        reached.extend(reach::of_tests(workspace, catalog, &changes.tests)?);
    }
    if let Some(first) = changes.causes().next() {
        let (mutants, first) = (counted(reached.len(), "mutant"), harmless(first));
        let more = changes.causes().nth(1).map_or("", |_| " and more");
        observer.note(&format!(
            "since: changed tests may reach {mutants} ({first}{more})"
        ));
    }
    selection.also = reached;
    Ok(())
}

impl Changes {
    fn since(root: &Path, config: &Config, base: &Base) -> Result<Self> {
        let files = catalog::changed_files(root, base)?;
        let is_source = catalog::source_filter(root, config)?;
        let mut changes = Self {
            tests: catalog::changed_tests(root, base, &files),
            ..Self::default()
        };
        let (mut sources, scripts) = (Vec::new(), scripts(root, config));
        for file in files {
            let name = file.path.to_string_lossy().into_owned();
            let is_log = || (root.join(&file.path).metadata()).is_ok_and(|it| is_own_output(&it));
            if changes.tests.contains_key(&name) || file.is_report(root) || is_log() {
                continue;
            } else if name == config::FILE_NAME {
                (changes.settings).extend(catalog::has_other_settings(root, base).then_some(name));
            } else if scripts.contains(&name) || decides_install(root, &file.path) {
                changes.settings.push(name);
            } else if file.name().is_some_and(&is_source) {
                sources.push(name);
            } else {
                changes.others.push(file);
            }
        }
        changes.doctests = catalog::changed_doctests(root, config, base, sources);
        Ok(changes)
    }

    fn causes(&self) -> impl Iterator<Item = &String> {
        let settings = self.settings.iter().chain(&self.doctests);
        settings.chain(self.tests.keys())
    }

    /// Takes out of `catalog` the mutants that count with no test run.
    fn take_governed(
        &self,
        root: &Path,
        config: &Config,
        catalog: &mut Catalog,
    ) -> Result<HashSet<catalog::MutantId>> {
        // What a build opens says nothing of what a test runs.
        let has_build = Commands::of(root, config, catalog)?.build.is_some();
        let is_built = |it: &Mutant| has_build || it.is_compiled();
        let scripts = scripts(root, config);
        let governs = |file: &String| match scripts.contains(file) {
            true => Path::new("").to_owned(),
            false => governed_by(file, catalog).to_owned(),
        };
        let governed = HashSet::<_>::from_iter(self.settings.iter().map(governs));
        let taken = catalog.mutants.extract_if(.., |mutant| {
            let mut folders = Path::new(&*mutant.file).ancestors();
            // An old doctest cannot be run, since it is of one piece with the old code.
            !self.doctests.is_empty()
                && (mutant.runtime() == Some(Runtime::Python) || is_built(mutant))
                || !self.tests.is_empty() && is_built(mutant)
                || folders.any(|it| governed.contains(it))
        });
        Ok(taken.map(|it| it.id).collect())
    }
}

/// The scripts that the test command hands to an interpreter. One that looks like a source is still
/// what runs the tests.
fn scripts(root: &Path, config: &Config) -> Vec<String> {
    let line = TestLine::parse(config.test.as_deref().unwrap_or("npm test"), root);
    let script = |call: &crate::project::Call| {
        let program = call.program();
        let is_interpreter = Runtime::of_interpreter(program).is_some();
        let word = call.words.get(1).filter(|_| is_interpreter)?;
        language::for_path(Path::new(word)).and(catalog::from_root(root, word).ok())
    };
    line.calls().iter().filter_map(script).collect()
}

/// Whether this file may have decided what is installed for the project's tests.
fn decides_install(root: &Path, path: &Path) -> bool {
    let folders = || path.ancestors().skip(1);
    let is_above = path.parent().is_some_and(|it| it.ends_with(".."));
    let is_aside = |it| paths::of_folder(root, it).is_some();
    match is_inside(path) {
        true if folders().any(|it| catalog::is_installed(root, it)) => true,
        true => catalog::is_for_installer(path) && !folders().any(is_aside),
        false => catalog::is_for_installer(path) && is_above,
    }
}

/// The nearest folder with sources around a file of settings. Any test of them may have been dropped.
fn governed_by<'a>(file: &'a str, catalog: &Catalog) -> &'a Path {
    let sources = || catalog.sources.keys().map(|it| Path::new(&**it));
    let mut folders = Path::new(file).ancestors().skip(1);
    let nearest = folders.find(|folder| sources().any(|it| it.starts_with(folder)));
    nearest.unwrap_or(Path::new(""))
}
