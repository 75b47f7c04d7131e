//! The tests that run and kill each mutant, numbered and grouped by file as the schema wants them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::catalog::MutantId;
use crate::language;
use crate::report::Judged;
use crate::report::export::View;
use crate::suite::TestId;

/// Mutants times tests can be more than a browser holds, so only this many are listed for each.
const MAX_COVERING: usize = 100;
/// Where the tests go whose names do not start with a file, if others do.
const NO_FILE: &str = "other tests";

pub(super) struct Tests<'a> {
    /// The ID of each name.
    ids: BTreeMap<&'a str, String>,
    groups: Vec<Covering<'a>>,
    group_of: HashMap<&'a MutantId, usize>,
}

/// The tests that reach some mutants.
struct Covering<'a> {
    listed: Vec<&'a str>,
    count: usize,
}

impl<'a> Tests<'a> {
    pub fn new(view: &View<'a>) -> Self {
        let named = view.shown().flat_map(|it| {
            let verdict = &it.judged.verdict;
            let known = verdict.killed_by.iter().flatten();
            known.chain(own_covering(it.judged))
        });
        let reach = view.report.reach.as_ref();
        let names = reach
            .iter()
            .flat_map(|it| &it.tests)
            .map(|it| &**it)
            .chain(named.map(String::as_str));
        let mut ids = BTreeMap::from_iter(names.map(|it| (it, String::new())));
        (ids.values_mut().enumerate()).for_each(|(number, id)| *id = number.to_string());
        let mut tests = Self {
            ids,
            groups: Vec::new(),
            group_of: HashMap::new(),
        };
        let Some(reach) = reach else {
            return tests;
        };
        let shown = HashSet::<_>::from_iter(view.shown().map(|it| &it.judged.mutant.id));
        let (most, mut is_listed) = (view.limit(MAX_COVERING), vec![false; reach.tests.len()]);
        for (group, mutants) in reach.groups() {
            let mut mutants = mutants.iter().filter(|it| shown.contains(it));
            let Some(first) = mutants.next() else {
                continue;
            };
            let (head, tail) = group.split_at(group.len().min(most));
            // Each test is listed for some mutant, or the viewer would say that it covers none.
            let new = tail.iter().filter(|&&it| !is_listed[it]);
            let covering = |listed: Vec<&usize>| Covering {
                listed: listed.into_iter().map(|&it| &*reach.tests[it]).collect(),
                count: group.len(),
            };
            let number = tests.groups.len();
            tests
                .groups
                .push(covering(head.iter().chain(new).collect()));
            tests.group_of.insert(first, number);
            tests.groups.push(covering(head.iter().collect()));
            tests.group_of.extend(mutants.map(|it| (it, number + 1)));
            group.iter().for_each(|&it| is_listed[it] = true);
        }
        tests
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The IDs of tests that run the mutant, and what to say if they may not be all.
    pub fn covering(&self, judged: &Judged) -> (Vec<&str>, Option<String>) {
        let id = |name: &str| self.ids[name].as_str();
        if let Some(&group) = self.group_of.get(&judged.mutant.id) {
            let Covering { listed, count } = &self.groups[group];
            let remark = (*count > listed.len())
                .then(|| format!("{count} tests run it, and only some are listed."));
            return (listed.iter().map(|it| id(it)).collect(), remark);
        }
        let ids = Vec::from_iter(own_covering(judged).iter().map(|it| id(it)));
        let remark = (!ids.is_empty()).then(|| "More tests may run it than are listed.".into());
        (ids, remark)
    }

    pub fn killing(&self, judged: &Judged) -> Vec<&str> {
        let names = judged.verdict.killed_by.iter().flatten();
        names.map(|it| self.ids[it.as_str()].as_str()).collect()
    }
}

/// The first few tests that run a mutant, where the report has no `reach`.
fn own_covering(judged: &Judged) -> &[String] {
    let evidence = judged.evidence().map(|it| &it.tests);
    (judged.verdict.covered_by.as_ref().or(evidence)).map_or(&[], Vec::as_slice)
}

impl Serialize for Tests<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let is_code = |file: &str| language::for_path(Path::new(file)).is_some();
        let file_of = |name| TestId::new(name).file(is_code).map(str::to_owned);
        // The viewer shows the tests of a lone file without a name as a plain list.
        let has_files = self.ids.keys().any(|it| file_of(it).is_some());
        let rest = if has_files { NO_FILE } else { "" };
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, id) in &self.ids {
            let file = files
                .entry(file_of(name).unwrap_or(rest.into()))
                .or_default();
            file.push(json!({ "id": id, "name": name }));
        }
        out.collect_map(
            files
                .into_iter()
                .map(|(file, it)| (file, json!({ "tests": it }))),
        )
    }
}
