//! Which verdicts outlive an edit to files of tests.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::digest::Digest;
use super::stamp::{RunInputs, Stamp, differences};
use super::{Findings, Run, loading};
use crate::catalog::{Mutant, MutantId};
use crate::language::Runtime;
use crate::suite::{may_import_any_file, with_importers};
use crate::verdict::Verdict;
use crate::workspace::reach::{Reach, Ties};

/// How the files of tests differ from those of an earlier run.
#[derive(Clone)]
pub(crate) struct TestChanges {
    /// The files that were edited, added or removed.
    pub changed: Vec<String>,
    /// Those, and each file that names one of these, and so may import it.
    affected: BTreeSet<String>,
    /// Every file of code, then or now, and whether it was there then and is there now.
    files: HashMap<String, [bool; 2]>,
    /// Whether the same code runs as Python imports the tests.
    loads_alike: bool,
}

/// The changes since each of `runs` that had other tests.
pub(super) fn of(
    given: RunInputs,
    stamp: &Stamp,
    runs: &HashMap<Digest, Run>,
) -> HashMap<Digest, TestChanges> {
    let now = stamp.tests();
    let read = |file: &str| given.read(file);
    let code = now.keys().chain(stamp.code());
    let texts = LazyCell::new(|| Vec::from_iter(code.map(|it| (it, read(it)))));
    let mut steps = HashMap::new();
    let mut steps_of = |file: &str| {
        let parse = || loading::steps(Path::new(file), &read(file));
        steps.entry(file.to_owned()).or_insert_with(parse).clone()
    };
    let mut since = |run: &Run| {
        let changed = differences(&run.tests, now);
        let presence = |file: &String| [&run.tests, now].map(|it| it.contains_key(file));
        let tests = run.tests.keys().chain(now.keys());
        let tests = tests.map(|it| (it.clone(), presence(it)));
        let code = stamp.code().iter().map(|it| (it.clone(), [true; 2]));
        let [before, after] = [&run.loaded, stamp.loaded()]
            .map(|tests| loading::sequence(tests, stamp.code(), &mut steps_of));
        let test_texts = texts.iter().filter(|it| now.contains_key(it.0));
        let importers = test_texts.filter(|it| may_import_any_file(&it.1));
        let seeds = changed.iter().chain(importers.map(|it| it.0));
        TestChanges {
            affected: with_importers(&Vec::from_iter(seeds.cloned()), &texts),
            loads_alike: before == after,
            changed,
            files: tests.chain(code).collect(),
        }
    };
    let (mut changes, mut by_tests) = (HashMap::new(), HashMap::new());
    for (id, run) in runs.iter().filter(|it| it.1.tests != *now) {
        let found = by_tests.entry(&run.tests).or_insert_with(|| since(run));
        changes.insert(id.clone(), found.clone());
    }
    changes
}

/// What a change to the tests has affected, judging by what they reached before and after it.
pub(crate) struct Comparison<'a> {
    /// The tests of the files that the edit cannot have affected.
    untouched: HashSet<&'a str>,
    /// The mutants that another test can notice, then or now.
    exposed: HashSet<&'a MutantId>,
    /// Those that the untouched tests now reach in another way.
    reach_changed: HashSet<&'a MutantId>,
}

impl TestChanges {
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
                if !kept.is_empty() {
                    reached.extend(group.iter().map(|it| (it, names.clone())));
                }
            }
            reached
        });
        let ids = mutants.iter().map(|it| &it.id);
        let reach_changed =
            HashSet::from_iter(ids.filter(|it| reached[0].get(it) != reached[1].get(it)));
        // Code that runs at import counts as reached by every test, whichever file imports it.
        if !reach_changed.is_subset(&at_load) {
            return Err("the tests of other files now run other code".into());
        }
        Ok(Comparison {
            untouched,
            exposed,
            reach_changed,
        })
    }

    /// The tests of the survey from then (0) or now (1) that are in no affected file.
    fn untouched<'a>(
        &self,
        (reach, ties): (&'a Reach, &Ties),
        time: usize,
    ) -> Result<HashSet<&'a str>, String> {
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        for file in self.files.keys().filter(|it| Runtime::Python.runs(it)) {
            let stem = Path::new(file).file_stem().and_then(|it| it.to_str());
            let namesakes = by_stem.entry(stem.unwrap_or(file)).or_default();
            namesakes.push(&**file);
        }
        let (mut untouched, mut with_tests) = (HashSet::new(), HashSet::new());
        for test in &reach.tests {
            // A dotted name starts wherever the runner's search began, so any part may be the
            // module.
            let modules = test.dotted_parts().filter_map(|it| by_stem.get(it));
            let file = test.file(|it| self.files.contains_key(it));
            let files = Vec::from_iter(modules.flatten().copied().chain(file));
            if !files.is_empty() && !files.iter().any(|it| self.affected.contains(*it)) {
                untouched.insert(&**test);
            }
            with_tests.extend(files);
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
        // No survey has followed the command of a target, or the other files of a patch.
        !mutant.needs_plain()
            && !self.reach_changed.contains(&mutant.id)
            // Even a kill: an affected test may have left behind what the killer failed on.
            && !self.exposed.contains(&mutant.id)
            && killers.iter().all(|it| self.untouched.contains(&**it))
    }
}
