//! The harness as it is now: the files and settings that a lock records and no patch may touch.

use std::path::Path;

use super::{FILE_NAME, Lock, Section};
use crate::catalog::sets::ChosenOperators;
use crate::catalog::{Pattern, from_root};
use crate::config::{self, Config};
use crate::error::{Error, Result};
use crate::files::portable;
use crate::grade::case::{Case, GIVE_PATH, Recipe};
use crate::grade::{RULES_VERSION, case_mutants, files};

pub(crate) struct Harness {
    pub(crate) lock: Lock,
    /// What keeps it from being locked. A check names these as changed or missing items.
    pub(crate) faults: Vec<Error>,
    /// What no patch may touch, each with what it is.
    protected: Vec<(Pattern, &'static str)>,
}

const OF_CASE: &str = "a part of the cases";

impl Harness {
    pub(crate) fn survey(root: &Path, config: &Config) -> Result<Self> {
        let mut harness = Self {
            lock: Lock::new(),
            faults: Vec::new(),
            protected: Vec::new(),
        };
        harness.protect(root, FILE_NAME, "the lock")?;
        harness.protect(root, config::FILE_NAME, "the grader's configuration")?;
        harness.add_key(root, Section::Prompts, "prompts", &config.lock.prompts)?;
        for file in harness.add_key(root, Section::Cases, "cases", &config.lock.cases)? {
            if Case::is_at(root, &file) {
                match Case::read(root, Path::new(&file)) {
                    Ok(case) => harness.add_case(root, &case)?,
                    Err(error) => harness.faults.push(error),
                }
            }
        }
        for path in config.mutants.iter().chain(&config.custom_operators) {
            let typed = path.to_string_lossy();
            if from_root(root, &typed).is_ok() {
                harness.add(root, Section::Mutants, &typed)?;
            } else {
                harness.hash(root, Section::Mutants, &files::under(root, path)?)?;
            }
        }
        let lock = &mut harness.lock;
        lock.insert(Section::Settings, "grader's rules", RULES_VERSION);
        lock.insert(Section::Settings, "case mutators", case_mutants::VERSION);
        let operators = ChosenOperators::new(root, config)?.label;
        lock.insert(Section::Settings, "operators", operators);
        let sanitizers = config.sanitize.iter().map(|it| it.name()).collect();
        lock.insert(Section::Settings, "sanitizers of run", listed(sanitizers));
        Ok(harness)
    }

    /// Adds what a key of `[lock]` names or, without that key, the folder of the key's name.
    fn add_key(
        &mut self,
        root: &Path,
        section: Section,
        key: &str,
        paths: &Option<Vec<String>>,
    ) -> Result<Vec<String>> {
        let Some(paths) = paths else {
            return self.add(root, section, key);
        };
        let mut all = Vec::new();
        for path in paths {
            let found = self.add(root, section, path)?;
            if found.is_empty() {
                let file = config::FILE_NAME;
                let cause = format!("{file}: `{path}` in `lock.{key}` matches no file");
                self.faults.push(Error::usage(cause, GIVE_PATH));
            }
            all.extend(found);
        }
        Ok(all)
    }

    fn add_case(&mut self, root: &Path, case: &Case) -> Result<()> {
        for path in case.harness() {
            if self.add(root, Section::Cases, path)?.is_empty() {
                let cause = format!("it names {path}, which is not there");
                self.faults.push(case.error(cause, GIVE_PATH));
            }
        }
        let (lock, file) = (&mut self.lock, &case.file);
        if let Recipe::Compile(compile) = case.recipe() {
            let standard = compile.std.as_deref().unwrap_or("default");
            lock.insert(Section::Settings, format!("standard of {file}"), standard);
        }
        let names = listed(Vec::from_iter(case.sanitizers()));
        lock.insert(Section::Settings, format!("sanitizers of {file}"), names);
        Ok(())
    }

    /// Hashes and protects the files that `path` names, and gives them.
    fn add(&mut self, root: &Path, section: Section, path: &str) -> Result<Vec<String>> {
        let what = match section {
            Section::Prompts => "a prompt",
            Section::Cases => OF_CASE,
            _ => "a part of the lock",
        };
        let found = self.protect(root, path, what)?;
        self.hash(root, section, &found)?;
        Ok(found)
    }

    fn hash(&mut self, root: &Path, section: Section, found: &[String]) -> Result<()> {
        for file in found.iter().filter(|it| *it != FILE_NAME) {
            let bytes = std::fs::read(root.join(file));
            let bytes = bytes.map_err(|cause| Error::unreadable(Path::new(file), &cause))?;
            self.lock.insert(section, file, portable::digest(&bytes));
        }
        Ok(())
    }

    fn protect(&mut self, root: &Path, path: &str, what: &'static str) -> Result<Vec<String>> {
        let pattern = Pattern::new(root, path)?;
        let found = files::matching(root, &pattern)?;
        // A file behind a link has a second name.
        let real = found.iter().flat_map(|it| root.join(it).canonicalize());
        let real = real.flat_map(|it| Pattern::new(root, &it.to_string_lossy()));
        let aliases: Vec<_> = real.filter(|it| !pattern.covers(&it.text)).collect();
        let patterns = aliases.into_iter().chain([pattern]);
        self.protected.extend(patterns.map(|it| (it, what)));
        Ok(found)
    }

    /// Protects the files of a case that the lock may not cover.
    pub(in crate::grade) fn protect_case(&mut self, root: &Path, case: &Case) -> Result<()> {
        let own = from_root(root, &case.file).ok();
        for path in case.harness().chain(own.as_deref()) {
            self.protect(root, path, OF_CASE)?;
        }
        Ok(())
    }

    /// Why no patch may touch `path`, if that is so.
    pub(in crate::grade) fn protection(&self, path: &str) -> Option<String> {
        let protected = self.protected.iter().find(|it| it.0.covers(path));
        let is_gits = path.split('/').any(|it| it.eq_ignore_ascii_case(".git"));
        let what = protected
            .map(|it| it.1)
            .or(is_gits.then_some("git's own"))?;
        Some(format!("{path} is {what}, which no patch may touch"))
    }
}

fn listed(mut names: Vec<&str>) -> String {
    names.sort_unstable();
    match names[..] {
        [] => "none".into(),
        _ => names.join(","),
    }
}
