//! The cache gives what a run would, and nothing where it cannot be sure of that.

mod during;
mod edits;
mod functions;
mod inputs;
mod objects;
mod programs;
mod recovery;
mod watch;

use serde_json::Value;

use crate::support::sample::{ADULT_JS, FLIPS};
use crate::support::{Project, Report};

const FILE: &str = ".mutgrade/cache.sqlite";
/// A line of JavaScript that leaves a mark for each run of the tests.
const MARK: &str = "require('fs').appendFileSync(process.env.MARKS, '.');";

impl Project {
    /// With the cache on, as users have it, and the same in CI as elsewhere.
    pub fn cached(self) -> Self {
        let marks = self.outside("marks");
        std::fs::write(&marks, "").unwrap();
        let project = self.env("MUTGRADE_NO_CACHE", "0").env("MARKS", marks);
        // Cargo puts its build folder on this path.
        project.env("CI", "").env("LD_LIBRARY_PATH", "")
    }

    /// `ADULT_JS`, with a quick test of each pair of age and answer that `cases` evaluates to.
    fn checking(cases: &str) -> Self {
        let check = format!(
            "{MARK}\nfor (const [age, answer] of {cases})\n  \
             require('assert').equal(require('../age.js').adult(age), answer);\n"
        );
        Self::empty()
            .cached()
            .file("age.js", ADULT_JS)
            .file("test/check.js", check)
            .file("mutgrade.toml", FLIPS)
            .configured("test = 'node test/check.js'\nmutate = ['age.js']\njobs = 1")
    }

    /// How often the tests have run since the last call.
    fn marks(&self) -> usize {
        let marks = std::fs::read(self.outside("marks")).unwrap().len();
        std::fs::write(self.outside("marks"), "").unwrap();
        marks
    }

    /// A run that neither reads nor changes the cache.
    fn cold(&self, arguments: &[&str]) -> Report {
        let (cache, aside) = (self.path(FILE), self.path(".mutgrade/aside"));
        std::fs::rename(&cache, &aside).unwrap();
        let report = self.run(&[&["--no-cache"], arguments].concat());
        assert!(!cache.exists() && !report.notes.contains("cache:"));
        std::fs::rename(aside, cache).unwrap();
        report
    }
}

impl Report {
    /// Asserts how its one line about the cache begins.
    #[track_caller]
    fn says(self, start: &str) -> Self {
        let lines = Vec::from_iter(
            self.notes
                .lines()
                .filter_map(|it| it.strip_prefix("cache: ")),
        );
        let is_so = matches!(lines[..], [line] if line.starts_with(start));
        assert!(is_so, "expected `{start}` in\n{}", self.notes);
        self
    }

    /// Asserts that the two differ at most in which failure a run came upon first.
    #[track_caller]
    fn assert_equals(&self, other: &Self) {
        let [own, others] = [self, other].map(|report| {
            let mut json = report.json.clone();
            for mutant in json["mutants"].as_array_mut().unwrap() {
                for field in ["output", "killed_by"] {
                    mutant[field] = Value::from(mutant[field].is_null());
                }
            }
            json
        });
        assert_eq!(own, others, "{}", self.notes);
    }
}

/// Two modules with a file of tests each. `<` for `>` is killed in both, and `>=` in neither.
fn two_modules() -> Project {
    let mut project = Project::empty().cached().file("mutgrade.toml", FLIPS);
    for name in ["age", "size"] {
        let test = format!(
            "{MARK}\nconst {{ adult }} = require('./{name}.js');\n\
             require('node:test')('{name}', () => require('node:assert').ok(adult(30)));\n"
        );
        project = project
            .file(&format!("{name}.js"), ADULT_JS)
            .file(&format!("{name}.test.js"), test);
    }
    project
}

#[test]
fn an_unchanged_rerun_runs_no_test_and_gives_the_same_report() {
    let project = two_modules();
    let first = project.run(&[]).says("nothing reused: it has no verdict");
    assert!(project.marks() > 0 && first.json["reach"]["groups"][1].is_object());
    let second = project.run(&[]).says("reused 4 of 4 verdicts");
    assert_eq!((project.marks(), &second.json), (0, &first.json));
    project
        .mutgrade(&["run", "--min-score", "60"])
        .exits(1, &["reused 4 of 4"]);
    assert_eq!(project.marks(), 0);
}

#[test]
fn parts_and_whole_runs_share_their_verdicts() {
    let project = two_modules();
    project.run(&["--shard", "1/2", "--report", "out/1.json"]);
    project.run(&["--shard", "2/2", "--report", "2.json"]);
    project.marks();
    let parts = [&[][..], &["age.js"], &["--sample", "3"]];
    let reports = parts.map(|it| project.run(it).says("reused"));
    assert_eq!(project.marks(), 0);
    for (arguments, report) in parts.iter().zip(reports) {
        report.assert_equals(&project.cold(arguments));
    }
    std::fs::remove_file(project.path(FILE)).unwrap();
    project.run(&["age.js"]);
    let whole = project.run(&[]).says("reused 2 of 4");
    whole.assert_equals(&project.cold(&[]));
}

#[test]
fn a_folder_that_holds_only_reports_is_no_change() {
    let project = two_modules();
    std::fs::create_dir(project.path("made")).unwrap();
    project.run(&["--report", "made/x.json"]);
    project
        .run(&["--report", "out/new/x.json"])
        .says("reused 4 of 4");
    project
        .mutgrade(&["report", "--report", "made/x.json", "-o", "pages/x.html"])
        .success();
    project.run(&[]).says("reused 4 of 4");
    std::fs::create_dir(project.path("out/empty")).unwrap();
    project.run(&[]).says("nothing reused: out/empty/ changed");
}

#[test]
#[ignore = "full tier"]
fn no_cache_judges_again_and_replaces_what_was_stored() {
    let cases = "JSON.parse(require('fs').readFileSync(process.env.MARKS + '.json'))";
    let project = Project::checking(cases);
    let unseen = project.outside("marks.json");
    std::fs::write(&unseen, "[[17, false], [30, true]]").unwrap();
    let first = project.run(&[]);
    first.assert_split(2, 0);
    std::fs::write(&unseen, "[[30, true]]").unwrap();
    let id = first.mutant(&project, "age.js", "age >", "age >=")["id"]
        .as_str()
        .unwrap();
    project.mutgrade(&["verify", id]).exits(1, &[]);
    project.run(&["--cross-check", "1"]).assert_split(1, 1);
    project.run(&["--no-cache"]).assert_split(1, 1);
    project.run(&[]).says("reused 2 of 2").assert_split(1, 1);

    // Tests that are now red take the stored verdicts with them.
    std::fs::write(&unseen, "[[30, false]]").unwrap();
    let red = ["the tests fail with nothing mutated"];
    project
        .mutgrade(&["run", "--no-cache", "--sample", "1"])
        .exits(3, &red);
    std::fs::write(&unseen, "[[30, true]]").unwrap();
    project.run(&[]).says("nothing reused");
}

#[test]
fn an_error_is_judged_again() {
    let project = Project::checking("[[30, true]]");
    let breaking = "if (require('../age.js').adult(17) && require('../age.js').adult(30)) \
                    { console.log('No space left on device'); process.exit(1); }\n";
    let check = project.read("test/check.js");
    project.write("test/check.js", [breaking.as_bytes(), &check].concat());
    assert_eq!(project.run(&[]).count("error"), 1);
    assert_eq!(project.run(&[]).says("reused 1 of 2").count("error"), 1);
}

#[test]
#[ignore = "full tier"]
fn a_test_that_reads_a_source_is_distrusted_only_where_a_cold_run_would() {
    let reader = "require('node:test')('text', () => require('node:assert').ok(\
                  require('fs').readFileSync('size.js', 'utf8').endsWith('};\\n')));\n";
    let project = two_modules().file("text.test.js", reader);
    let first = project.run(&[]);
    assert!(first.json["distrusted"].is_object());
    let second = project.run(&[]).says("reused 4 of 4");
    assert!(second.json == first.json && second.notes.contains("reads the source's text"));
    assert!(project.run(&["age.js"]).json["distrusted"].is_null());
}

#[test]
fn the_library_writes_nothing_in_the_project() {
    let project = Project::javascript();
    let (root, selection) = (project.root(), mutgrade::Selection::default());
    let config = mutgrade::Config::load(root).unwrap();
    let catalog = mutgrade::list(root, &config, &selection).unwrap();
    mutgrade::run(root, &config, &catalog).unwrap();
    assert!(!project.path(".mutgrade").exists());
}
