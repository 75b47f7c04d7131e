//! Running one step of a test line alone, to see what it does with the code.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io};

use bstr::ByteSlice;
use percent_encoding::percent_decode;
use regex::regex;

use crate::catalog::{Catalog, Mutant};
use crate::error::Result;
use crate::language::Runtime;
use crate::runner;
use crate::sandbox::{self, CompilerFlags, Openings, Program, Sandbox};
use crate::shell::Finished;
use crate::workspace::Context;
use crate::workspace::baseline::steps::is_tool_cache;
use crate::workspace::test_run::marker::marked;
use crate::workspace::test_run::outcome::{Outcome, read};

/// What a step did.
pub(super) struct Observation {
    pub run: Finished,
    pub runs_code: bool,
    pub reads_source: bool,
    /// It fails on an edit that changes only text, so `run` is of the sources without that edit.
    pub minds_text: bool,
    /// The earlier steps whose files it opened.
    pub inputs: BTreeSet<usize>,
    pub has_written: bool,
    /// The programs that `run` started.
    pub programs: Vec<Program>,
    /// The words of those that ran the code themselves.
    pub code_runners: BTreeSet<Vec<String>>,
}

impl Observation {
    pub fn is_missing(&self) -> bool {
        read(&self.run, false) == Outcome::MissingRunner
    }

    /// The program that a shell or make has failed to find, unless tests may need it.
    pub fn missing_tool(&self) -> Option<String> {
        let said =
            regex!(r"(?m): ([\w.-]+): (?:(?:command )?not found|No such file or directory)$");
        let name = said.captures_iter(&self.run.output).last()?[1].to_owned();
        let may_test = runner::every(|it| it.programs).any(|it| it == name)
            || Runtime::of_interpreter(&name).is_some();
        (!self.run.passed() && !may_test && !name.starts_with('.')).then_some(name)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Opened {
    Source,
    OutputOf(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Text {
    Original,
    Marked,
    /// With a marker that does nothing.
    Inert,
    /// With as many mutants as fit side by side.
    Mutated,
    Empty,
}

pub(super) fn is_mostly_compiled(catalog: &Catalog) -> bool {
    let compiled = catalog
        .sources
        .values()
        .filter(|it| it.language.is_compiled());
    2 * compiled.count() >= catalog.sources.len().max(1)
}

/// A sandbox in which steps run one by one, and keep what they write.
pub(super) struct Trial<'a> {
    pub sandbox: Sandbox,
    pub catalog: &'a Catalog,
    /// How long a step may take.
    pub limit: Duration,
    /// The programs that are not installed, for which one that does nothing is put on the path.
    pub stand_ins: BTreeSet<String>,
    /// The step that last wrote each file.
    pub writers: BTreeMap<PathBuf, usize>,
}

impl<'a> Trial<'a> {
    pub fn new(sandbox: Sandbox, catalog: &'a Catalog) -> Result<Self> {
        let writers = BTreeMap::new();
        let mut trial = Self {
            sandbox,
            catalog,
            limit: Context::BASELINE_LIMIT,
            stand_ins: BTreeSet::new(),
            writers,
        };
        trial.write(Text::Marked)?;
        Ok(trial)
    }

    /// Runs `line` as the step with this number. With `is_doubtful`, a failure is looked into.
    pub fn observe(&mut self, step: usize, line: &str, is_doubtful: bool) -> Result<Observation> {
        let marked = self.run(step, self.sandbox.shell(line))?;
        let has_rewritten = self.sources().any(|it| self.writers.contains_key(&it));
        let only_reads = marked.reads_source && !marked.runs_code && !marked.has_written;
        if is_doubtful && marked.run.passed() && only_reads && self.writes_on_change(step, line)? {
            return self.run(step, self.sandbox.shell(line));
        }
        if !is_doubtful
            || marked.run.code.is_none()
            || marked.run.passed() && !has_rewritten
            || !marked.reads_source && !marked.runs_code
        {
            return Ok(marked);
        }
        // The marker may have kept it from writing its files, or from coming to its tests.
        self.write(Text::Original)?;
        let mut command = self.sandbox.shell(line);
        let records = tempfile::tempdir_in(self.sandbox.scratch()).map_err(sandbox::failure)?;
        let records = records.path();
        command.env_remove("PYTHONDONTWRITEBYTECODE");
        command.envs(["PYTHONPYCACHEPREFIX", "NODE_V8_COVERAGE"].map(|it| (it, records)));
        let mut observed = self.run(step, command)?;
        observed.runs_code = marked.runs_code || self.is_recorded(records);
        observed.reads_source = marked.reads_source;
        observed.code_runners = marked.code_runners;
        // Where the marker can leave no mark it throws, which is not the step's doing.
        let has_thrown = marked.run.output.contains(&*self.marks().to_string_lossy());
        observed.minds_text = !has_thrown && !marked.run.passed() && observed.run.passed();
        self.forget_unchanged_sources();
        let names_source =
            (self.catalog.sources.keys()).any(|it| marked.run.output.contains(&**it));
        if observed.minds_text && !observed.runs_code && !names_source {
            // It may have run the code where no mark can be left.
            self.write(Text::Inert)?;
            observed.runs_code = self.run(step, self.sandbox.shell(line))?.run.passed();
            observed.minds_text = !observed.runs_code;
        }
        observed.has_written = self.writers.values().any(|it| *it == step);
        self.write(Text::Marked)?;
        Ok(observed)
    }

    /// A generator may skip an output that is up to date, and until then it looks like a linter.
    fn writes_on_change(&mut self, step: usize, line: &str) -> Result<bool> {
        let mut has_written = false;
        for text in [Text::Mutated, Text::Empty] {
            self.write(text)?;
            let observed = self.run(step, self.sandbox.shell(line))?;
            // A formatter writes only the sources themselves.
            self.write(Text::Original)?;
            self.forget_unchanged_sources();
            has_written = self.writers.values().any(|it| *it == step);
            if has_written || observed.run.passed() {
                break;
            }
        }
        self.write(Text::Marked)?;
        Ok(has_written)
    }

    /// Whether `line` fails on the original when `program` cannot start, though the `earlier` ones
    /// like it can.
    pub fn fails_without(&mut self, line: &str, program: &Program, earlier: usize) -> Result<bool> {
        let start = self.sandbox.checkpoint();
        self.write(Text::Original)?;
        let (program, seen) = (program.clone(), AtomicUsize::new(0));
        let is_same = move |it: &Program| {
            it.is_like(&program) && seen.fetch_add(1, Ordering::Relaxed) == earlier
        };
        let mut command = self.sandbox.shell(line);
        self.add_stand_ins(&mut command).map_err(sandbox::failure)?;
        let (run, _) = self.sandbox.watch(command, self.limit, Box::new(is_same))?;
        self.sandbox.return_to(&start)?;
        Ok(run.code.is_some_and(|it| it != 0))
    }

    /// Forgets what all steps but `kept` have written, once the sandbox has undone it.
    pub fn forget_all_but(&mut self, kept: usize) {
        self.writers.retain(|_, step| *step == kept);
    }

    /// Whether most of the sources are compiled.
    pub fn is_compiled(&self) -> bool {
        is_mostly_compiled(self.catalog)
    }

    pub fn sources(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.catalog.sources.keys();
        files.map(|it| self.sandbox.root().join(&**it))
    }

    pub fn marks(&self) -> PathBuf {
        self.sandbox.scratch().join("marks")
    }

    fn write(&mut self, text: Text) -> Result<()> {
        let marks = Some(self.marks()).filter(|_| text == Text::Marked);
        let mut mutants = HashMap::<_, Vec<_>>::new();
        for mutant in self
            .catalog
            .mutants
            .iter()
            .filter(|_| text == Text::Mutated)
        {
            mutants.entry(&mutant.file).or_default().push(mutant);
        }
        for (file, source) in &self.catalog.sources {
            let bytes = match text {
                Text::Original => source.bytes.clone(),
                Text::Mutated => {
                    Mutant::apply_all(&mutants.remove(file).unwrap_or_default(), &source.bytes)
                }
                Text::Empty => Vec::new(),
                _ => marked(source, &source.bytes, marks.as_deref()),
            };
            self.sandbox.write(&**file, &bytes)?;
        }
        self.sandbox.accept()
    }

    fn run(&mut self, step: usize, mut command: Command) -> Result<Observation> {
        let marks = self.marks();
        fs::write(&marks, "").map_err(sandbox::failure)?;
        let earlier = self.writers.iter().filter(|it| *it.1 != step);
        let outputs = earlier.map(|(file, step)| (file.clone(), Opened::OutputOf(*step)));
        let files = self.sources().map(|it| (it, Opened::Source)).chain(outputs);
        let openings = Openings::watch(files).map_err(sandbox::failure)?;
        CompilerFlags::QUIET.add_to(&mut command, &self.sandbox);
        self.add_stand_ins(&mut command).map_err(sandbox::failure)?;
        let (run, programs) = self
            .sandbox
            .watch(command, self.limit, Box::new(|_| false))?;
        let code_runners = programs.iter().filter(|it| it.writes.contains(&marks));
        let opened = openings.opened();
        let (home, changed) = (self.sandbox.folder().to_owned(), RefCell::new(Vec::new()));
        self.sandbox.accept_only(|path| {
            changed.borrow_mut().push(path.to_owned());
            true
        })?;
        let changed = changed
            .into_inner()
            .into_iter()
            .filter(|it| !is_tool_cache(it));
        let written = Vec::from_iter(changed.map(|it| home.join(it)).filter(|it| it.is_file()));
        let has_written = !written.is_empty();
        self.writers
            .extend(written.into_iter().map(|it| (it, step)));
        let inputs = opened.iter().filter_map(|it| match it {
            Opened::OutputOf(step) => Some(*step),
            Opened::Source => None,
        });
        Ok(Observation {
            runs_code: marks.metadata().is_ok_and(|it| it.len() > 0)
                || run.output.contains(&*marks.to_string_lossy()),
            reads_source: opened.contains(&Opened::Source),
            minds_text: false,
            inputs: inputs.collect(),
            has_written,
            code_runners: code_runners.map(|it| it.argv.clone()).collect(),
            programs,
            run,
        })
    }

    fn add_stand_ins(&self, command: &mut Command) -> io::Result<()> {
        if self.stand_ins.is_empty() {
            return Ok(());
        }
        let folder = self.sandbox.scratch().join("stand-ins");
        fs::create_dir_all(&folder)?;
        for file in self.stand_ins.iter().map(|it| folder.join(it)) {
            fs::write(&file, "#!/bin/sh\n")?;
            fs::set_permissions(file, fs::Permissions::from_mode(0o755))?;
        }
        let path = command
            .get_envs()
            .find(|it| it.0 == "PATH")
            .and_then(|it| it.1);
        let path = OsString::from_iter([path.unwrap_or_default(), ":".as_ref(), folder.as_ref()]);
        command.env("PATH", path);
        Ok(())
    }

    /// A formatter that only tidied the marker has made nothing that the tests need.
    fn forget_unchanged_sources(&mut self) {
        for (file, source) in &self.catalog.sources {
            let path = self.sandbox.root().join(&**file);
            if fs::read(&path).is_ok_and(|it| it == source.bytes) {
                self.writers.remove(&path);
            }
        }
    }

    /// Whether Python's bytecode or Node's coverage in `folder` shows that a source was loaded.
    fn is_recorded(&self, folder: &Path) -> bool {
        let sources = BTreeSet::from_iter(self.sources());
        let mut records = walkdir::WalkDir::new(folder).into_iter().flatten();
        records.any(|record| {
            let (path, name) = (record.path(), record.file_name().to_string_lossy());
            if name.ends_with(".pyc") {
                let module = name.split('.').next().unwrap_or_default();
                let mirrored = Path::new("/").join(path.strip_prefix(folder).unwrap_or(path));
                return sources.contains(&mirrored.with_file_name(format!("{module}.py")));
            }
            let coverage = fs::read(path).unwrap_or_default();
            coverage.split_str(r#""url":""#).any(|rest| {
                let url = rest.split_str("\"").next().unwrap_or_default();
                let file = percent_decode(url.strip_prefix(b"file://").unwrap_or(url));
                sources.contains(Path::new(&*file.decode_utf8_lossy()))
            })
        })
    }
}
