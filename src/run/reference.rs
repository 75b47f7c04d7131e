//! The baseline that a run rests on, with the proof that the tests load the sandbox's code.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Terms;
use crate::engine::{Baseline, Context, Engine, Plain};
use crate::error::{Error, ErrorKind, Result};
use crate::sandbox::{Openings, Sandbox, system, tells_of_eintr};

/// How many more times tests that failed in company must pass alone.
const SOLO_RUNS: usize = 4;

/// How often files must be seen to leak before the run gives up.
const LEAKS_TO_BELIEVE: usize = 4;

/// Why a baseline cannot be used.
pub(super) enum Unsound {
    /// The tests opened these files in the user's tree, so a mutant of them would go unseen.
    Leaks(BTreeSet<Arc<str>>),
    Failed(Error),
}

impl From<Error> for Unsound {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Opened {
    Copy(Arc<str>),
    Original(Arc<str>),
}

/// The files that the baseline's commands have opened.
struct Witness<'a> {
    root: &'a Path,
    context: &'a Context<'a>,
    seen: BTreeSet<Opened>,
    notes_reads: bool,
}

impl Witness<'_> {
    fn during<T>(
        &mut self,
        sandbox: &mut Sandbox,
        work: impl FnOnce(&mut Sandbox) -> Result<T>,
    ) -> Result<T> {
        if !self.notes_reads {
            return self.without_reads(sandbox, work);
        }
        let (result, outside) = self.without_reads(sandbox, |it| it.noting_reads(work))?;
        if let Some(all) = &mut *self.context.inquiry.opened() {
            all.extend(outside);
        }
        result
    }

    /// Sees only the files to mutate, which disturbs no call.
    fn without_reads<T>(
        &mut self,
        sandbox: &mut Sandbox,
        work: impl FnOnce(&mut Sandbox) -> Result<T>,
    ) -> Result<T> {
        let openings = watch(self.root, self.context, sandbox)?;
        let result = work(sandbox);
        self.seen.extend(openings.opened());
        result
    }

    /// The compiler may read a copy that `configure` made, as with CMake's `configure_file`. Only
    /// after a change does the build open the file itself. False if there is none to touch.
    fn touch_unopened_cpp(&self, sandbox: &mut Sandbox) -> Result<bool> {
        let mut has_touched = false;
        for (file, source) in &self.context.catalog.sources {
            if source.language == "cpp" && !self.seen.contains(&Opened::Copy(file.clone())) {
                sandbox.write(&**file, &source.bytes)?;
                has_touched = true;
            }
        }
        sandbox.accept()?;
        Ok(has_touched)
    }
}

/// Builds and tests the unmutated project, watching which of its files are opened.
///
/// An editor or a second run opens the user's files too, but not during every baseline.
pub(super) fn measure(
    root: &Path,
    terms: &Terms,
    context: &Context,
    plain: &Plain,
    engine: &dyn Engine,
    sandbox: &mut Sandbox,
) -> Result<Baseline, Unsound> {
    let (start, mut leaks) = (sandbox.checkpoint(), 0);
    let mut notes_reads = context.inquiry.opened().is_some();
    // A failure with no sign of its cause is more likely one of company, so that is ruled out first.
    let may_be_disturbed = |error: &Error| {
        tells_of_eintr(error.message()) || terms.jobs == 1 && error.kind() == ErrorKind::RedTests
    };
    loop {
        let outcome = measure_once(root, context, plain, engine, sandbox, notes_reads);
        let files = match &outcome {
            Err(Unsound::Leaks(files)) => files,
            Err(Unsound::Failed(error)) if notes_reads && may_be_disturbed(error) => {
                notes_reads = false;
                sandbox.return_to(&start)?;
                continue;
            }
            Ok(_) if !notes_reads => {
                *context.inquiry.opened() = None;
                return outcome;
            }
            _ => return outcome,
        };
        leaks += 1;
        let needed = match terms.redirected {
            true => LEAKS_TO_BELIEVE,
            // Other terms cost Python nothing, and the rest a copy of the whole repository.
            false => 1 + usize::from(files.iter().any(|it| !it.ends_with(".py"))),
        };
        if leaks >= needed {
            return outcome;
        }
        sandbox.return_to(&start)?;
    }
}

/// The tests meet the sources with a comment appended, so that the same run shows that none of
/// them reads the text.
fn measure_once(
    root: &Path,
    context: &Context,
    plain: &Plain,
    engine: &dyn Engine,
    sandbox: &mut Sandbox,
    notes_reads: bool,
) -> Result<Baseline, Unsound> {
    let seen = BTreeSet::new();
    let mut witness = Witness {
        root,
        context,
        seen,
        notes_reads,
    };
    let mut build_time = Duration::ZERO;
    if context.commands.build.is_some() {
        build_time = witness.during(sandbox, |it| plain.build(it))?;
    }
    if context.commands.configure.is_some() && witness.touch_unopened_cpp(sandbox)? {
        witness.during(sandbox, |it| plain.build(it))?;
    }
    if context.starts_with_repeats() {
        // A test that the noting of reads had failed would be set apart as flaky.
        witness.without_reads(sandbox, |it| plain.repeat(it))?;
    }
    let mut rehearsal = None;
    if engine.may_rehearse() {
        plain.add_comments(sandbox)?;
        rehearsal = witness.during(sandbox, |it| engine.rehearse(it))?;
    }
    let test_time = match rehearsal {
        Some(time) => time,
        None => test(&mut witness, plain, sandbox)?,
    };
    let (mut opened, mut leaks) = (BTreeSet::new(), BTreeSet::new());
    for file in witness.seen {
        match file {
            Opened::Copy(file) => opened.insert(file),
            Opened::Original(file) => leaks.insert(file),
        };
    }
    if !leaks.is_empty() {
        return Err(Unsound::Leaks(leaks));
    }
    let is_cpp = |file: &Arc<str>| context.catalog.sources[file].language == "cpp";
    if sandbox.lacks_sanitizers() && opened.iter().any(is_cpp) {
        return Err(Unsound::Failed(Error::cannot_judge(
            "no compiler got the flags for `sanitize`, so the tests would run unchecked",
            "have the build keep its environment and use g++ or clang++, or put -fsanitize in its \
             own flags and leave `sanitize` out",
        )));
    }
    Ok(Baseline {
        build_time,
        test_time,
        rehearsed: rehearsal.is_some(),
        opened,
    })
}

fn test(witness: &mut Witness, plain: &Plain, sandbox: &mut Sandbox) -> Result<Duration> {
    plain.add_comments(sandbox)?;
    match witness.during(sandbox, |it| plain.test(it)) {
        Err(error)
            if error.kind() != ErrorKind::Interrupted && !tells_of_eintr(error.message()) =>
        {
            let time = witness.during(sandbox, |it| plain.test(it))?;
            plain.find_text_readers(sandbox)?;
            Ok(time)
        }
        other => other,
    }
}

/// The tests failed beside other copies of themselves and have passed alone. Either they share
/// something outside the project, or they are flaky: then they fail alone too.
pub(super) fn blame_company(
    failure: &Error,
    context: &Context,
    plain: &Plain,
    sandbox: &mut Sandbox,
) -> Result<()> {
    for _ in 0..SOLO_RUNS {
        match plain.baseline(sandbox) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(_) => return Err(flaky(failure)),
            Ok(_) => {}
        }
    }
    (context.note)("jobs: 1, because the tests failed side by side and pass alone");
    Ok(())
}

fn flaky(failure: &Error) -> Error {
    Error::red_tests(
        format!(
            "the tests are flaky: they pass on one run, and on another {}",
            failure.message()
        ),
        "repair or deselect the flaky test, or have a higher `--repeat` find it and set it apart",
    )
}

fn watch(root: &Path, context: &Context, sandbox: &Sandbox) -> Result<Openings<Opened>> {
    let (mut files, mut listings) = (Vec::new(), HashMap::new());
    for file in context.catalog.sources.keys() {
        let original = root.join(&**file);
        files.push((sandbox.root().join(&**file), Opened::Copy(file.clone())));
        let copies = sandbox.copies_of(&**file);
        files.extend(copies.map(|path| (path.clone(), Opened::Copy(file.clone()))));
        let forms = bytecode_of(&original, &mut listings)
            .into_iter()
            .chain([original]);
        files.extend(forms.map(|path| (path, Opened::Original(file.clone()))));
    }
    for program in sandbox.users_programs() {
        let name = program.strip_prefix(root).unwrap_or(program);
        let label = Opened::Original(name.to_string_lossy().into());
        files.push((program.clone(), label));
    }
    Openings::watch(files).map_err(|cause| {
        Error::cannot_judge(
            format!("cannot watch which files the tests load: {cause}"),
            system::MORE_WATCHES,
        )
    })
}

/// Python opens a module's cached bytecode in place of its source. Each folder is listed once.
pub(super) fn bytecode_of(
    source: &Path,
    listings: &mut HashMap<PathBuf, BTreeSet<String>>,
) -> Vec<PathBuf> {
    let (Some(stem), Some("py")) = (
        source.file_stem(),
        source.extension().and_then(|it| it.to_str()),
    ) else {
        return Vec::new();
    };
    let folder = source.with_file_name("__pycache__");
    let names = listings.entry(folder.clone()).or_insert_with(|| {
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        (entries.map(|it| it.file_name().to_string_lossy().into())).collect()
    });
    let prefix = format!("{}.", stem.to_string_lossy());
    let own = (names.range(prefix.clone()..)).take_while(|it| it.starts_with(&prefix));
    own.map(|it| folder.join(it)).collect()
}

/// The folders from which Python imports `files` by the names that an install gives them.
pub(crate) fn import_roots(root: &Path, files: &BTreeSet<Arc<str>>) -> BTreeSet<PathBuf> {
    let python = files.iter().filter(|it| it.ends_with(".py"));
    let import_root = |file: &Arc<str>| {
        let path = root.join(&**file);
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(root));
        // A namespace package has no __init__.py, so `src` says more than the lack of one.
        let src = folders
            .clone()
            .find(|it| it.ends_with("src") && !it.join("__init__.py").exists());
        let outside = || folders.find(|it| !it.join("__init__.py").exists());
        src.or_else(outside).map(Path::to_owned)
    };
    python.filter_map(import_root).collect()
}

pub(super) fn leak_error(root: &Path, files: &BTreeSet<Arc<str>>) -> Error {
    let file = files.first().map_or("", |it| it);
    Error::cannot_judge(
        format!(
            "the tests load {} itself, not the sandbox's copy, so they would see no mutant",
            root.join(file).display()
        ),
        "make the tests find the code by a relative path, and stop any program that reads the \
         sources during the run",
    )
}

pub(super) fn nothing_loaded_error(context: &Context) -> Error {
    let files = &context.catalog.sources;
    let example = files.keys().next().map_or("", |it| it);
    Error::cannot_judge(
        format!(
            "`{}` passes without opening {example} or any other file to mutate",
            context.commands.test.given
        ),
        "if the tests use a built or an installed copy, set `build` in mutgrade.toml or install \
         the project as editable; else add a test that loads the code",
    )
}
