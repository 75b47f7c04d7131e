//! One run of the tests with the recorder in place.

use std::collections::BTreeMap;
use std::fs;

use include_dir::{Dir, include_dir};

use super::instrument::{Plan, instrument, mark_tests};
use super::log::{self, Log};
use super::subject::Subject;
use crate::error::Result;
use crate::feedback::test_files::{TestFiles, test_bodies};
use crate::language::Runtime;
use crate::sandbox::{self, MutantRefusals, Sandbox};
use crate::workspace::{Setup, Trial};

static RECORDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/feedback/evidence/recorder");

/// The seed of a run. Code is run once with each, so that chance shows itself.
#[derive(Clone, Copy)]
pub(super) enum Seed {
    First,
    Second,
}

/// What is to be recorded.
#[derive(Clone, Copy)]
pub(super) enum Version<'a> {
    Original(&'a [&'a Subject<'a>]),
    Mutant(&'a Subject<'a>),
}

pub(super) struct Recorder<'a> {
    pub setup: &'a Setup,
    tests: &'a TestFiles,
    /// JavaScript test files that tell the recorder where they are.
    pub marked: Vec<(&'a str, Vec<u8>)>,
}

impl<'a> Recorder<'a> {
    pub fn new(setup: &'a Setup, tests: &'a TestFiles) -> Self {
        let scripts = (tests.all()).filter(|it| it.language.runtime() == Runtime::Node);
        let scripts = scripts.filter(|it| test_bodies(it).next().is_some());
        Self {
            setup,
            tests,
            marked: scripts.map(|it| (&*it.path, mark_tests(it))).collect(),
        }
    }

    /// `None` if the tests do not pass.
    pub fn record(
        &self,
        sandbox: &mut Sandbox,
        version: Version,
        line: &str,
        seed: Seed,
    ) -> Result<Option<Log>> {
        let folder = sandbox.scratch().join("recorder");
        self.install(sandbox, &folder).map_err(sandbox::failure)?;
        for (file, bytes) in &self.marked {
            // `no_copy` may have left it out.
            if sandbox.root().join(file).is_file() {
                sandbox.write_to_build(file, bytes)?;
            }
        }
        let mut write = |subject: &Subject, bytes: &[u8], plan: &Plan| {
            let bytes = instrument(subject.source.language, bytes, plan, &folder);
            sandbox.write_to_build(&*subject.judged.mutant.file, &bytes)
        };
        match version {
            Version::Mutant(subject) => {
                let (bytes, plan) = subject.mutated();
                write(subject, &bytes, &plan)?;
            }
            Version::Original(subjects) => {
                for file in subjects.chunk_by(|a, b| a.judged.mutant.file == b.judged.mutant.file) {
                    let mut plan = Plan::default();
                    file.iter().for_each(|it| it.add_to(&mut plan));
                    write(file[0], &file[0].source.bytes, &plan)?;
                }
            }
        }
        let seed = match seed {
            Seed::First => "1",
            Seed::Second => "2",
        };
        let seeds = [("MUTGRADE_SEED", seed), ("PYTHONHASHSEED", seed)];
        let run = || self.setup.trial(sandbox, line, &seeds);
        let (trial, denied) = match version {
            Version::Mutant(_) => sandbox.refusals().on_mutant(run),
            Version::Original(_) => (run(), MutantRefusals::default()),
        };
        let has_passed = matches!(trial?, Trial::Passed) && denied.is_empty();
        sandbox.reset()?;
        let home = sandbox.folder().to_string_lossy();
        let normalise = |text: &str| match text.contains(&*home) {
            true => sandbox.with_users_paths(text).replace(&*home, "<sandbox>"),
            false => text.into(),
        };
        Ok(has_passed.then(|| Log::read(&folder, &normalise)))
    }

    fn install(&self, sandbox: &Sandbox, folder: &std::path::Path) -> std::io::Result<()> {
        if !folder.exists() {
            fs::create_dir(folder)?;
            RECORDER.extract(folder)?;
            let paths = self.tests.all().map(|it| &it.path);
            let in_sandbox = |path| sandbox.root().join(path).to_string_lossy().into_owned();
            let tests: BTreeMap<_, _> = paths.map(|it| (in_sandbox(it), it)).collect();
            fs::write(folder.join("tests.json"), serde_json::to_vec(&tests)?)?;
        }
        (log::FILES.iter()).try_for_each(|it| fs::write(folder.join(it), ""))
    }
}
