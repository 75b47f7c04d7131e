//! The seam between mutgrade and a test runner.
//!
//! Only [`Runner::about`] is required. Each further method unlocks one feature, and a runner that
//! lacks it is still judged rightly by `plain`. Where a method takes a `folder`, the runners' own
//! files are [unpacked](super::unpack) in it.

use std::path::Path;

use serde_json::Value;

use super::{Detected, Framework, Narrowing, Output, Target, TestProgram};
use crate::language::{Runtime, paths};
use crate::shell::{Invocation, ShellCommand, file_name};

/// What can be said of a runner as plain data.
pub(crate) struct About {
    /// As reports give the engine.
    pub name: &'static str,
    /// As messages give it.
    pub title: &'static str,
    pub runtime: Runtime,
    /// The file names that its program goes by.
    pub programs: &'static [&'static str],
    pub output: Output,
    /// The names of the files that hold its settings. A `*` stands for any ending.
    pub settings: &'static [&'static str],
    /// Its flags whose value may name a file or a folder, with spaces between. Narrowing keeps such
    /// a value, and takes any other path in the command for one that selects tests.
    pub value_flags: &'static str,
    /// The variables from which it takes more arguments.
    pub option_variables: &'static [&'static str],
    /// The variables with which it prints what a failed test printed.
    pub verbose_variables: &'static [(&'static str, &'static str)],
    /// The folders that it leaves in a project, on which no test's outcome rests.
    pub leftovers: &'static [&'static str],
    /// How the names of its caches in the temporary folder begin. They are keyed by content.
    pub temp_caches: &'static [&'static str],
    /// How the paths begin that it writes in `/tmp`, whatever `TMPDIR` says.
    pub fixed_temp_files: &'static [&'static str],
    /// The packages from which tests import its functions.
    pub packages: &'static [&'static str],
    /// By default it gives each test file its own modules and globals.
    pub isolates_files: bool,
    /// It reports a pass when a filter by name selects no test.
    pub passes_empty_filter: bool,
    /// The names that its JUnit XML gives to a suite or a class that has no name of its own.
    pub junit_placeholders: &'static [&'static str],
}

impl About {
    /// A runner of which no more than this is known.
    pub const fn new(name: &'static str, title: &'static str, runtime: Runtime) -> Self {
        Self {
            name,
            title,
            runtime,
            programs: &[],
            output: Output::NONE,
            settings: &[],
            value_flags: "",
            option_variables: &[],
            verbose_variables: &[],
            leftovers: &[],
            temp_caches: &[],
            fixed_temp_files: &[],
            packages: &[],
            isolates_files: false,
            passes_empty_filter: false,
            junit_placeholders: &[],
        }
    }
}

pub(crate) trait Runner: Sync {
    fn about(&self) -> &'static About;

    /// The index of its first argument, if a command of these words starts it. There is at least
    /// one word. By default the command is one of [`About::programs`], perhaps behind `node`.
    fn recognise(&self, words: &[String]) -> Option<usize> {
        let About { programs, .. } = self.about();
        match self.about().runtime {
            Runtime::Node => super::javascript::program_at(words, programs).map(|it| it + 1),
            _ => programs.contains(&file_name(&words[0])).then_some(1),
        }
    }

    /// The same for a script of the project's own that ends in it, where the command starts in
    /// `folder`.
    fn recognise_script(&self, _words: &[String], _folder: &Path) -> Option<usize> {
        None
    }

    /// The commands for a project that uses it and has named none.
    fn detect(&self, _root: &Path) -> Option<Detected> {
        None
    }

    /// Has the command run just these files, whatever their names hold. `--suite` needs it.
    fn select_files(&self, _narrowing: &mut Narrowing, _files: &[&str]) -> Option<()> {
        None
    }

    /// Has the command run the tests whose names hold the text of `target`.
    fn select_named(&self, _narrowing: &mut Narrowing, _target: Target) -> Option<()> {
        None
    }

    /// Has the command run the `target` of a hand-written mutant.
    fn select_target(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        let by_file = target
            .file
            .and_then(|_| self.select_files(narrowing, &[target.text]));
        by_file.or_else(|| self.select_named(narrowing, target))
    }

    /// Has the command stop at its first failure, and skip work that decides no test's result.
    fn hasten(&self, _command: &mut ShellCommand, _arguments: usize, _folder: &Path) {}

    /// Whether this call runs no test, but only a check such as of types.
    fn only_checks(&self, _command: &ShellCommand, _arguments: usize) -> bool {
        false
    }

    /// Turns off the checks that it would run beside the tests, and names them for a message.
    /// `folder` is where the command starts, if that is known.
    fn drop_checks(
        &self,
        _command: &mut ShellCommand,
        _folder: Option<&Path>,
    ) -> Option<&'static str> {
        None
    }

    /// What every real run of it has to load.
    fn plugin(&self) -> Option<&dyn Plugin> {
        None
    }

    /// `test`, made to run every test whatever fails and to append their results to
    /// [`RESULTS_FILE`](super::RESULTS_FILE). `audit` and `--repeat` need it, or else the patterns
    /// of [`Output`] for the tests that ran.
    fn with_reporter(&self, _test: &Invocation, _folder: &Path) -> Option<Invocation> {
        None
    }

    /// The arguments with which it writes JUnit XML to `file`, which is quoted for the shell.
    /// `--spec` prefers that to the reporter.
    fn junit_arguments(&self, _file: &str) -> Option<String> {
        None
    }

    /// The same as a variable, for a library that is inside whatever program a command starts.
    fn junit_variable(&self, _folder: &Path) -> Option<(&'static str, String)> {
        None
    }

    /// The names of the tests that `file` expects to fail, if it is one of the runner's own files
    /// of settings. `--spec` needs them where JUnit XML shows such a test as a plain pass.
    fn expected_failures(&self, _file: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Its warm engine.
    fn worker(&self) -> Option<&dyn Worker> {
        None
    }

    /// For a runner whose tests are whole programs: the shell text after a call of these words
    /// with which it lists them.
    fn listing_arguments(&self, _words: &[String]) -> Option<String> {
        None
    }

    /// The programs in that listing, made in the sandbox at `home` by a call of these words.
    /// `None` unless all are understood.
    fn listed_programs(
        &self,
        _words: &[String],
        _listing: &str,
        _home: &Path,
    ) -> Option<Vec<TestProgram>> {
        None
    }

    /// For a library that is compiled into a test program: how to drive such a program.
    fn framework(&self) -> Option<&'static Framework> {
        None
    }
}

impl dyn Runner + '_ {
    pub fn is(&self, other: &dyn Runner) -> bool {
        self.about().name == other.about().name
    }

    /// Whether it can be given this file, which may be data or a helper beside the tests.
    pub fn takes(&self, file: &str) -> bool {
        self.about().runtime.runs(file) && !paths::supports_tests(Path::new(file))
    }
}

/// Starts a process that keeps the runner loaded, and speaks `engine/warm/protocol.rs`.
pub(crate) trait Worker: Sync {
    /// How to start it, or in one line why this command cannot be served.
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String>;

    /// A command that runs every test on the real runner much sooner than `test` does.
    ///
    /// It stands for the baseline if it passes and writes to `result` about how many milliseconds
    /// `test` takes. Whatever it cannot show, the worker's survey must.
    fn quick_baseline(
        &self,
        _test: &Invocation,
        _folder: &Path,
        _result: &Path,
    ) -> Option<Invocation> {
        None
    }
}

/// How to start a worker.
pub(crate) struct Launch {
    pub command: Invocation,
    /// Sent to the worker with `start`.
    pub setup: Value,
}

/// Code that keeps a runner's real runs to its real tests.
pub(crate) trait Plugin {
    /// Has a command that starts the runner load it.
    fn add_to(&self, command: &mut ShellCommand, arguments: usize, folder: &Path);

    /// For a runner that is hidden in a script: each variable to extend, the sign that parts its
    /// entries, and the entry to add.
    fn variables(&self, folder: &Path) -> Vec<(&'static str, &'static str, String)>;

    /// Whether a run with this output has failed because it could not find the plugin.
    fn is_missing(&self, output: &str) -> bool;
}
