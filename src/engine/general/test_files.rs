//! Finding the test files that a runner runs, and the lines that run only some of them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::user_file;
use crate::language::paths;
use crate::project::TestLine;
use crate::runner::{self, Runner};
use crate::sandbox::{self, Openings, Sandbox};
use crate::suite::TestFile;
use crate::workspace::Context;
use crate::workspace::baseline::opened::bytecode_of;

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

    /// Does `work`, which runs the suite. Gives the files that may be its test files, from its
    /// folder and in its order as far as that is known.
    pub fn watch<T>(
        &self,
        context: &Context,
        sandbox: &mut Sandbox,
        work: impl FnOnce(&mut Sandbox) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        let start = sandbox.root().join(&self.folder);
        if !self.operands.is_empty() && self.operands.iter().all(|it| start.join(it).is_file()) {
            let (mut files, mut seen) = (self.operands.clone(), BTreeSet::new());
            files.retain(|it| seen.insert(it.clone()));
            return Ok((work(sandbox)?, files));
        }
        let is_source =
            |it: &Path| (it.to_str()).is_some_and(|it| context.catalog.sources.contains_key(it));
        let files = sandbox.files().filter(|it| !is_source(it));
        let files = files.filter_map(|it| it.strip_prefix(&self.folder).ok()?.to_str());
        let (mut watched, mut listings) = (Vec::new(), HashMap::new());
        for file in files.filter(|it| self.may_run(it)) {
            let path = start.join(file);
            let forms = bytecode_of(&path, &mut listings).into_iter().chain([path]);
            watched.extend(forms.map(|it| (it, file.to_owned())));
        }
        let openings = Openings::watch(watched).map_err(sandbox::failure)?;
        Ok((work(sandbox)?, Vec::from_iter(openings.opened())))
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
