//! Which changes to the project's files, other than its tests, a verdict may outlive.

use std::collections::HashSet;
use std::path::Path;

use aho_corasick::AhoCorasick;

use super::Run;
use super::stamp::{self, OWN_FILE, Parts, RunInputs, Stamp};
use crate::project::Role;

/// How the project's files differ from those of an earlier run.
#[derive(Clone, Default)]
pub(crate) struct FileChanges {
    /// The mutated files that were edited. `traces` decides what outlives that.
    pub sources: Vec<String>,
    /// The files that were edited or removed, and that the run never read.
    pub unread: Vec<String>,
    pub added: Vec<String>,
    /// Only a new baseline can show that the tests still pass, and read none of these.
    pub needs_baseline: bool,
    /// A function that has moved to other lines counts as edited.
    pub counts_lines: bool,
}

impl FileChanges {
    /// `then` is the state of `run`. Fails with the changes that any of its verdicts may rest on.
    pub(super) fn since(
        run: &Run,
        then: &Parts,
        stamp: &Stamp,
        given: RunInputs,
    ) -> Result<Self, Vec<String>> {
        let (findings, mut changes, mut fatal) = (&run.findings, Self::default(), Vec::new());
        // A mutant may open all the files of one kind in a folder, where the original opens some.
        let read = then.keys().filter(|it| !findings.unread.contains(*it));
        let read_kinds = HashSet::<_>::from_iter(read.map(|it| kind_of(it)));
        for name in stamp::all_differences(then, &stamp.parts) {
            let versions = [then, &stamp.parts].map(|it| it.get(&name));
            let is_file = versions.iter().flatten().all(|it| it.starts_with(OWN_FILE));
            let tables = [&findings.functions, given.functions];
            let is_traced =
                findings.ties.is_some() && tables.iter().all(|it| it.files.contains_key(&*name));
            let is_source = given.functions.files.contains_key(&*name);
            let list = match versions {
                _ if !is_file || always_counts(&name, given) => &mut fatal,
                [None, _] if is_source || !read_kinds.contains(&kind_of(&name)) => {
                    &mut changes.added
                }
                _ if findings.unread.contains(&name) => &mut changes.unread,
                _ if is_traced => &mut changes.sources,
                _ => &mut fatal,
            };
            list.push(name);
        }
        if fatal.is_empty() {
            fatal.extend(changes.first_named(run, then, stamp, given));
        }
        // A build goes by the times of files that it does not read.
        let is_simple =
            given.commands.build.is_none() && given.commands.test.roles() == [Role::Runner];
        let is_prose =
            |it: &String| stamp.parts.contains_key(it) && !stamp::is_code(Path::new(it), b"");
        changes.needs_baseline = !is_simple
            || changes.all().count() > changes.unread.iter().filter(|it| is_prose(it)).count();
        changes.counts_lines = stamp.reads_lines();
        fatal.is_empty().then_some(changes).ok_or(fatal)
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.sources.iter().chain(self.unused())
    }

    /// The files that the tests must not read now either.
    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.unread.iter().chain(&self.added)
    }

    /// One of the unused files that a command or the code may ask about, which leaves no sign: by its
    /// name, by that of a folder that has come or gone with it, or in the listing of any folder.
    fn first_named(
        &self,
        run: &Run,
        then: &Parts,
        stamp: &Stamp,
        given: RunInputs,
    ) -> Option<String> {
        let files = Vec::from_iter(self.unused());
        files.first()?;
        let [before, after] = [then, &stamp.parts].map(folders);
        let is_new_or_gone = |it: &&Path| before.contains(it) != after.contains(it);
        let (owners, names): (Vec<_>, Vec<_>) = (files.iter())
            .flat_map(|file| {
                let (path, owner) = (Path::new(file), *file);
                let paths = path.ancestors().filter(is_new_or_gone).chain([path]);
                paths.filter_map(move |it| Some((owner, it.file_name()?.as_encoded_bytes())))
            })
            .unzip();
        let Ok(names) = AhoCorasick::new(names) else {
            return Some(files[0].clone());
        };
        let lists = regex::bytes::regex!(
            r"\b(listdir|scandir|iterdir|[ir]?glob(Sync|by)?|readdir(Sync)?|opendir(Sync)?|os\.walk|iter_modules|walk_packages|require\.context|directory_iterator)\("
        );
        let read = stamp
            .files()
            .filter(|it| !run.findings.unread.contains(*it));
        let code = read
            .chain(stamp.tests().keys())
            .filter(|it| !files.contains(it));
        let code = code.filter(|it| stamp::is_code(Path::new(it), b""));
        let commands = stamp::lines(given.commands).map(String::into_bytes);
        let mut texts = code.map(|it| given.read(it)).chain(commands);
        let found = texts.find_map(|text| match names.find(&text) {
            Some(found) => Some(owners[found.pattern().as_usize()]),
            None => lists.is_match(&text).then_some(files[0]),
        });
        found.cloned()
    }
}

fn folders(parts: &Parts) -> HashSet<&Path> {
    let all = parts
        .keys()
        .flat_map(|it| Path::new(it).ancestors().skip(1));
    all.collect()
}

fn kind_of(name: &str) -> (Option<&Path>, Option<&std::ffi::OsStr>) {
    (Path::new(name).parent(), Path::new(name).extension())
}

/// Stored output is masked by the secrets in `.env` files.
fn always_counts(name: &str, given: RunInputs) -> bool {
    let path = Path::new(name);
    let is_input = |it: &std::path::PathBuf| given.root.join(path).starts_with(given.root.join(it));
    name.rsplit('/')
        .next()
        .is_some_and(|it| it.contains(".env"))
        || given.config.cache_inputs.iter().any(is_input)
}
