//! A survey, indexed by site, and what it shows of how the test files bear on each other.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::probes::{File, Hits, Probes};

/// What one run on the original has shown: of a test file alone, or of the whole suite.
#[derive(Clone)]
pub(super) struct Unit {
    pub hits: Hits,
    pub time: Duration,
    pub passes: bool,
    /// A known runner has said that tests ran.
    pub has_summary: bool,
}

pub(super) struct ReachMap {
    whole: Unit,
    /// By the number of the file. `None` for one that holds no test.
    units: Vec<Option<Unit>>,
    /// The files that reach each site.
    reaching: HashMap<usize, Vec<usize>>,
    /// The sites that show a use of a source that may keep state.
    stateful: BTreeSet<usize>,
    /// The files that may set the process up for the others: those with no test, and those that
    /// replace modules.
    preparers: Vec<usize>,
    /// Each test file loads the sources for itself.
    pub is_isolated: bool,
    /// Each file passes alone, and between them they reach all that the suite does.
    pub holds_every_test: bool,
    /// About what it costs to start the runner.
    start_time: Duration,
}

impl ReachMap {
    /// With `isolates`, the runner is one that can isolate test files.
    pub fn new(
        probes: &Probes,
        whole: Unit,
        mut units: Vec<Option<Unit>>,
        isolates: bool,
        replacers: &[usize],
    ) -> Self {
        for unit in units.iter_mut().flatten() {
            // A file that runs code only when it is alone meets another state in the suite.
            unit.passes &= unit.hits.keys().all(|it| whole.hits.contains_key(it));
        }
        let mut reaching = HashMap::<_, Vec<_>>::new();
        for (number, unit) in units.iter().enumerate() {
            for &site in unit.iter().flat_map(|it| it.hits.keys()) {
                reaching.entry(site).or_default().push(number);
            }
        }
        let stateful = probes.files.iter().filter(|it| it.may_keep_state());
        let times = units.iter().flatten().map(|it| it.time);
        let prepares = |it: &usize| units[*it].is_none() || replacers.contains(it);
        let mut map = Self {
            preparers: (0..units.len()).filter(prepares).collect(),
            start_time: times.min().unwrap_or_default(),
            stateful: stateful.map(File::use_site).collect(),
            is_isolated: false,
            holds_every_test: false,
            whole,
            units,
            reaching,
        };
        // Where files share a process, the suite loads a source less often than they do one by one.
        let mut loads = probes
            .files
            .iter()
            .filter(|it| it.has_probes())
            .map(File::load_site);
        map.is_isolated = isolates && loads.all(|it| map.in_files(it) <= map.in_suite(it));
        map.holds_every_test = (map.whole.hits.keys()).all(|&it| map.in_files(it) > 0)
            && map.units.iter().flatten().all(|it| it.passes);
        map
    }

    fn in_suite(&self, site: usize) -> usize {
        self.whole.hits.get(&site).copied().unwrap_or_default()
    }

    /// How often the files that pass alone see `site` there.
    fn in_files(&self, site: usize) -> usize {
        let units = self
            .reaching(site)
            .iter()
            .filter_map(|&it| self.passing(it));
        units.map(|it| it.hits[&site]).sum()
    }

    /// The files that reach `site` when they run alone.
    pub fn reaching(&self, site: usize) -> &[usize] {
        self.reaching.get(&site).map_or(&[], |it| it)
    }

    /// The file with this number, if it passes alone.
    pub fn passing(&self, number: usize) -> Option<&Unit> {
        self.units[number].as_ref().filter(|it| it.passes)
    }

    pub fn is_reached(&self, site: usize) -> bool {
        self.in_suite(site) > 0 || !self.reaching(site).is_empty()
    }

    /// The files whose failure on a mutant at `site` of `file` would be the suite's too.
    pub fn witnesses(&self, file: &File, site: usize) -> Vec<usize> {
        let is_counted = self.is_isolated && file.has_probes();
        let is_alike = !is_counted || self.in_files(site) <= self.in_suite(site);
        let files = self.reaching(site).iter().copied();
        Vec::from_iter(files.filter(|&it| is_alike && self.passing(it).is_some()))
    }

    /// Whether the witnesses are all that run `site` of `file`, and nothing else shares their memory.
    pub fn is_complete(&self, file: &File, site: usize) -> bool {
        self.is_isolated && file.has_probes() && self.in_files(site) == self.in_suite(site)
    }

    /// `numbers` with each file that may change the state that they meet in the suite, when a
    /// mutant is in `file`. They come in the suite's order.
    pub fn with_companions(&self, numbers: &[usize], file: &File) -> Vec<usize> {
        let mut all = BTreeSet::from_iter(numbers.iter().copied());
        if !self.is_isolated {
            let units = numbers.iter().filter_map(|&it| self.passing(it));
            let mut used = BTreeSet::from_iter(units.flat_map(|it| it.hits.keys().copied()));
            used.insert(file.use_site());
            all.extend(&self.preparers);
            all.extend((used.intersection(&self.stateful)).flat_map(|&it| self.reaching(it)));
        }
        Vec::from_iter(all)
    }

    /// About how long these files take in one run.
    pub fn time_of(&self, numbers: &[usize]) -> Duration {
        let units = numbers.iter().filter_map(|&it| self.units[it].as_ref());
        self.start_time + units.map(|it| it.time - self.start_time).sum::<Duration>()
    }

    pub fn whole_time(&self) -> Duration {
        self.whole.time
    }

    /// Whether these are all the files that hold tests.
    pub fn are_all(&self, numbers: &[usize]) -> bool {
        let with_tests = numbers.iter().filter(|it| self.units[**it].is_some());
        with_tests.count() == self.units.iter().flatten().count()
    }
}
