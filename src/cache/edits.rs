//! Which verdicts outlive an edit to files of tests.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::digest::Digest;
use super::stamp::{Stamp, differences};
use super::{Findings, Run, loading};
use crate::catalog::{Mutant, MutantId};
use crate::verdict::Verdict;
use crate::workspace::reach::{Reach, Ties};

/// A file with a name like this is known by that name alone.
const TEST_AFFIXES: [&str; 6] = ["test_", "_test", ".test", "-test", ".spec", "_spec"];

/// How the files of tests differ from those of an earlier run.
#[derive(Clone)]
pub(crate) struct Edit {
    /// The files that were edited, added or removed.
    pub changed: Vec<String>,
    /// Those, and each file that names one of these, and so may import it.
    affected: BTreeSet<String>,
    /// Every file of code, then or now, and whether it was there then and is there now.
    files: HashMap<String, [bool; 2]>,
    /// Whether the same code runs as Python imports the tests.
    loads_alike: bool,
}

/// The edit since each of `runs` that had other tests.
pub(super) fn of(root: &Path, stamp: &Stamp, runs: &HashMap<Digest, Run>) -> HashMap<Digest, Edit> {
    let (now, mut texts) = (stamp.tests(), None);
    let (mut edits, mut known) = (HashMap::new(), HashMap::new());
    let mut steps = HashMap::new();
    let mut steps_of = |file: &str| {
        let text = || crate::files::user_file::bytes(root.join(file)).unwrap_or_default();
        let entry = steps.entry(file.to_owned());
        entry
            .or_insert_with(|| loading::steps(Path::new(file), &text()))
            .clone()
    };
    for (id, run) in runs.iter().filter(|it| it.1.tests != *now) {
        let texts = texts.get_or_insert_with(|| {
            let read = |file| {
                (
                    file,
                    crate::files::user_file::bytes(root.join(file)).unwrap_or_default(),
                )
            };
            Vec::from_iter(now.keys().chain(stamp.code()).map(read))
        });
        let edit = known.entry(&run.tests).or_insert_with(|| {
            let changed = differences(&run.tests, now);
            let tests = run.tests.keys().chain(now.keys());
            let tests = tests.map(|it| {
                (
                    it.clone(),
                    [&run.tests, now].map(|all| all.contains_key(it)),
                )
            });
            let code = stamp.code().iter().map(|it| (it.clone(), [true; 2]));
            let [before, after] = [&run.loaded, stamp.loaded()]
                .map(|tests| loading::sequence(tests, stamp.code(), &mut steps_of));
            let finders = texts
                .iter()
                .filter(|it| now.contains_key(it.0) && finds_files(&it.1));
            let seeds = changed.iter().chain(finders.map(|it| it.0));
            Edit {
                affected: with_importers(&Vec::from_iter(seeds.cloned()), texts),
                loads_alike: before == after,
                changed,
                files: tests.chain(code).collect(),
            }
        });
        edits.insert(id.clone(), edit.clone());
    }
    edits
}

/// Whether this code loads a module by a name that it computes, or lists a folder.
fn finds_files(text: &[u8]) -> bool {
    static FINDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r#"(?-u)\b(?:require|import|import_module|__import__|requireActual|importActual)"#,
            r#"\((?:\s*[^\s'")]|\s*['"][^'"\n]*['"]\s*[+%.])"#,
            r"|\b(?:listdir|scandir|iterdir|readdir(?:Sync)?|r?glob(?:Sync)?|os\.walk)\("
        ))
        .expect("valid")
    });
    FINDS.is_match(text)
}

/// `changed`, with each file of `texts` that may import one of them, directly or through others.
pub(crate) fn with_importers(changed: &[String], texts: &[(&String, Vec<u8>)]) -> BTreeSet<String> {
    let (mut affected, mut new) = (BTreeSet::from_iter(changed.to_vec()), changed.to_vec());
    while !new.is_empty() {
        let patterns = Vec::from_iter(new.iter().map(|it| mention_of(Path::new(it))));
        // If they are too many for one expression, any file may name one.
        let mention = Regex::new(&format!(r"(?-u:{})(?-u:\b)", patterns.join("|"))).ok();
        let others = texts.iter().filter(|it| !affected.contains(it.0));
        let naming = others.filter(|it| mention.as_ref().is_none_or(|one| one.is_match(&it.1)));
        new = naming.map(|it| it.0.clone()).collect();
        affected.extend(new.clone());
    }
    affected
}

/// A pattern for the ways in which another file may import `file`.
fn mention_of(file: &Path) -> String {
    let name = |it: Option<&std::ffi::OsStr>| it.unwrap_or_default().to_string_lossy().into_owned();
    let (stem, folder) = (
        name(file.file_stem()),
        name(file.parent().and_then(Path::file_name)),
    );
    let is_distinct = TEST_AFFIXES
        .iter()
        .any(|it| stem.as_bytes().contains_str(it));
    let (stem, folder) = (regex::escape(&stem), regex::escape(&folder));
    if is_distinct || file.extension().is_some_and(|it| it == "py") {
        format!("(?u:{stem})")
    } else if stem == "index" {
        // An import of its folder means it.
        format!("(?u:/index|/{folder})")
    } else {
        // `test/parse.js` is not what `../lib/parse` means.
        format!(r"(?u:(?:\.|{folder})/{stem})")
    }
}

/// An edit, seen with the survey from before it and the one from after.
pub(crate) struct Comparison<'a> {
    /// The tests of the files that the edit cannot have affected.
    untouched: HashSet<&'a str>,
    /// The mutants that another test can notice, then or now.
    exposed: HashSet<&'a MutantId>,
    /// Those that the untouched tests now reach in another way.
    shifted: HashSet<&'a MutantId>,
}

impl Edit {
    /// The files that may hold the test of this name. None if its name does not show that.
    fn homes<'a>(&'a self, test: &str, by_stem: &HashMap<&str, Vec<&'a str>>) -> Vec<&'a str> {
        let known = |file: &str| self.files.get_key_value(file).map(|it| &**it.0);
        let front = ["::", " > "]
            .iter()
            .filter_map(|it| Some(test.split_once(it)?.0));
        match front.min_by_key(|it| it.len()) {
            // Vitest puts the name of a project first.
            Some(file) => Vec::from_iter(known(file).or_else(|| known(file.split_once(": ")?.1))),
            // unittest names the module, from wherever its discovery began.
            None => {
                let files = test.split('.').filter_map(|it| by_stem.get(it));
                files.flatten().copied().collect()
            }
        }
    }

    /// Fails, with the reason, if the edit may have changed what any test does.
    ///
    /// `mutants` are those that both runs had.
    pub fn compare<'a>(
        &self,
        surveys: [&'a Findings; 2],
        mutants: &[&'a Mutant],
    ) -> Result<Comparison<'a>, String> {
        let survey = |it: &'a Findings| it.reach.as_ref().zip(it.ties.as_ref());
        let [Some(then), Some(now)] = surveys.map(survey) else {
            return Err("it is not known which tests reach which mutants".into());
        };
        let untouched = self.untouched(then, 0)?;
        if untouched != self.untouched(now, 1)? {
            return Err("other files now have other tests".into());
        } else if !self.loads_alike {
            return Err("other code now runs as the tests are imported".into());
        }
        let (mut exposed, mut at_load) = (HashSet::new(), HashSet::<&MutantId>::new());
        let reached = [then, now].map(|(reach, ties)| {
            exposed.extend(ties.at_load.iter().chain(&ties.spilling));
            at_load.extend(&ties.at_load);
            let is_untouched =
                Vec::from_iter(reach.tests.iter().map(|it| untouched.contains(&**it)));
            let mut reached = HashMap::new();
            for (tests, group) in reach.groups() {
                let (kept, others): (Vec<_>, Vec<_>) =
                    tests.iter().partition(|it| is_untouched[**it]);
                exposed.extend(group.iter().filter(|_| !others.is_empty()));
                let names = super::digest(kept.iter().map(|&&it| &*reach.tests[it]));
                reached.extend(
                    group
                        .iter()
                        .filter(|_| !kept.is_empty())
                        .map(|it| (it, names.clone())),
                );
            }
            reached
        });
        let ids = mutants.iter().map(|it| &it.id);
        let shifted = HashSet::from_iter(ids.filter(|it| reached[0].get(it) != reached[1].get(it)));
        // Code that runs at import counts as reached by every test, whichever file imports it.
        if !shifted.is_subset(&at_load) {
            return Err("the tests of other files now run other code".into());
        }
        Ok(Comparison {
            untouched,
            exposed,
            shifted,
        })
    }

    /// The tests of the survey from then (0) or now (1) that are in no affected file.
    fn untouched<'a>(
        &self,
        (reach, ties): (&'a Reach, &Ties),
        time: usize,
    ) -> Result<HashSet<&'a str>, String> {
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        for file in self.files.keys().filter(|it| it.ends_with(".py")) {
            let stem = Path::new(file).file_stem().and_then(|it| it.to_str());
            by_stem
                .entry(stem.unwrap_or(file))
                .or_default()
                .push(&**file);
        }
        let (mut untouched, mut with_tests) = (HashSet::new(), HashSet::new());
        for test in &reach.tests {
            let homes = self.homes(test, &by_stem);
            if !homes.is_empty() && !homes.iter().any(|it| self.affected.contains(*it)) {
                untouched.insert(&**test);
            }
            with_tests.extend(homes);
        }
        let is_helper = |it: &&String| self.files[*it][time] && !with_tests.contains(&***it);
        if let Some(helper) = self.affected.iter().find(is_helper) {
            return Err(match self.changed.contains(helper) {
                true => format!("any test may use {helper}"),
                false => format!("{helper} may pass that on to any test"),
            });
        }
        match ties.spreaders.iter().find(|it| !untouched.contains(&***it)) {
            Some(test) => Err(format!("{test} may leave state for other tests")),
            None => Ok(untouched),
        }
    }
}

impl Comparison<'_> {
    /// Whether the verdict from before the edit holds after it.
    pub fn keeps(&self, mutant: &Mutant, verdict: &Verdict) -> bool {
        let killers = verdict.killed_by.as_deref().unwrap_or_default();
        // A mutant with a target is judged by a command that no survey has followed.
        mutant.target.is_none()
            && !self.shifted.contains(&mutant.id)
            // Even a kill: an affected test may have left behind what the killer failed on.
            && !self.exposed.contains(&mutant.id)
            && killers.iter().all(|it| self.untouched.contains(&**it))
    }
}
