//! Finding the test files that a runner runs, and the lines that run only some of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::probes::literal;
use crate::engine::unchecked;
use crate::error::Result;
use crate::files::user_file;
use crate::language::{self, Runtime, paths};
use crate::project::TestLine;
use crate::runner::{self, Runner};
use crate::sandbox::{self, Sandbox};
use crate::suite::TestFile;
use crate::workspace::Context;

/// Tests load the files in such folders, and a runner does not.
const SUPPORT_FOLDERS: &str = "__fixtures__ __mocks__ fixture fixtures helper helpers node_modules \
    site-packages testdata";

/// A suite that is one call of a known runner.
pub(super) struct RunnerCall {
    pub runner: &'static dyn Runner,
    /// Where it starts, from the root.
    folder: PathBuf,
    /// Its arguments that are paths or globs.
    operands: Vec<String>,
}

impl RunnerCall {
    pub fn of(line: &TestLine, sandbox: &Sandbox) -> Result<Option<Self>> {
        let Some(call) = line.expanded(sandbox)? else {
            return Ok(None);
        };
        Ok(runner::recognise(&call.argv).map(|found| {
            let (flags, start) = (
                found.runner.about().value_flags,
                sandbox.root().join(&call.folder),
            );
            let pairs = call.argv.windows(2).skip(found.arguments - 1);
            let operands =
                pairs.filter(|it| runner::is_path_operand(&it[0], &it[1], flags, &start));
            let relative = |word: &str| {
                let path = Path::new(word.trim_start_matches("./"));
                path.strip_prefix(&start)
                    .unwrap_or(path)
                    .to_string_lossy()
                    .into_owned()
            };
            Self {
                runner: found.runner,
                operands: operands.map(|it| relative(&it[1])).collect(),
                folder: call.folder.clone(),
            }
        }))
    }

    /// Whether one of `files` may keep the tests of the others from running, as `.only` does.
    pub fn is_focused(&self, files: &[String], sandbox: &Sandbox) -> bool {
        let skips_others = |file: &String| {
            let text = user_file::bytes(sandbox.root().join(&self.folder).join(file));
            TestFile::new(file, text.unwrap_or_default())
                .is_some_and(|it| it.may_skip_other_files())
        };
        !self.runner.about().isolates_files && files.iter().any(skips_others)
    }

    /// Does `work`, which runs the suite and resets the sandbox. Gives the files that may be its
    /// test files, from its folder and in its order as far as that is known.
    pub fn watch<T>(
        &self,
        context: &Context,
        sandbox: &mut Sandbox,
        work: impl FnOnce(&mut Sandbox) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        let start = sandbox.root().join(&self.folder);
        let (mut files, mut seen) = (self.operands.clone(), BTreeSet::new());
        files.retain(|it| start.join(it).is_file() && seen.insert(it.clone()));
        if !files.is_empty() && self.operands.iter().all(|it| seen.contains(it)) {
            return Ok((work(sandbox)?, files));
        }
        let is_source =
            |it: &Path| (it.to_str()).is_some_and(|it| context.catalog.sources.contains_key(it));
        let others = sandbox.files().filter(|it| !is_source(it));
        let others = others.filter_map(|it| it.strip_prefix(&self.folder).ok()?.to_str());
        let others = others.filter(|it| self.may_run(it) && !seen.contains(*it));
        let others = BTreeSet::from_iter(others.map(str::to_owned));
        // A runner may open a file that it does not run, so each one says that it has run.
        let marks = tempfile::tempdir_in(sandbox.scratch()).map_err(sandbox::failure)?;
        let mark = |number: usize| marks.path().join(number.to_string());
        for (number, file) in others.iter().enumerate() {
            if let Some(text) = marked(&start.join(file), &mark(number)) {
                sandbox.write(self.folder.join(file), &text)?;
            }
        }
        let result = work(sandbox)?;
        let ran = others
            .into_iter()
            .enumerate()
            .filter(|it| mark(it.0).exists());
        files.extend(ran.map(|it| it.1));
        Ok((result, files))
    }

    /// Whether `file` may change what the other files of its process get when they load a module.
    pub fn replaces_modules(&self, file: &str, sandbox: &Sandbox) -> bool {
        let ways = regex::bytes::regex!(r"\bmock\.module\(|\brequire\.cache\b|\bsys\.modules\b");
        let text = user_file::bytes(sandbox.root().join(&self.folder).join(file));
        ways.is_match(&text.unwrap_or_default())
    }

    fn may_run(&self, file: &str) -> bool {
        let path = Path::new(file);
        let is_support = |name: &str| SUPPORT_FOLDERS.split_whitespace().any(|it| it == name);
        let fixed_part = |it: &String| {
            it.split(['*', '?', '[', '{', '(', '+', '@', '!'])
                .next()
                .map(str::to_owned)
        };
        let mut starts = self.operands.iter().filter_map(fixed_part);
        self.runner.takes(file)
            && paths::is_test(path)
            && !file.split('/').any(is_support)
            && (self.operands.is_empty() || starts.any(|it| it == "." || file.starts_with(&it)))
    }

    /// `line` for only `files`, among `all` its test files. `None` if the runner takes no files.
    pub fn line_for(
        &self,
        line: &TestLine,
        (files, all): (&[&str], &[String]),
        sandbox: &Sandbox,
    ) -> Option<TestLine> {
        line.for_files(files, all, &sandbox.root().join(&self.folder))
    }
}

/// The text of a test file, made to create the folder `mark` once it has loaded.
fn marked(file: &Path, mark: &Path) -> Option<Vec<u8>> {
    let is_plain_file = file.symlink_metadata().ok()?.is_file();
    let language = language::for_path(file).filter(|_| is_plain_file)?;
    let mark = literal(mark, language.runtime());
    let statement = match language.runtime() {
        Runtime::Python => format!("\n__import__('os').makedirs({mark}, exist_ok=True)\n"),
        _ => format!(
            "\n;try {{ (globalThis.process.getBuiltinModule || require)('fs')\
             .mkdirSync({mark}, {{ recursive: true }}); }} catch (_) {{}}\n"
        ),
    };
    let text = unchecked(language, &std::fs::read(file).ok()?);
    Some([text, statement.into_bytes()].concat())
}
