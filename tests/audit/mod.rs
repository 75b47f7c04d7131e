//! `mutgrade audit`, and the tests that no run can trust.

mod cpp;
mod frameworks;
mod hard_rows;
mod since;
mod trust;

use serde_json::{Value, json};

use crate::support::Project;

/// What `audit --format json` printed.
struct Audit {
    json: Value,
    notes: String,
}

impl Project {
    #[track_caller]
    fn audit(&self, code: i32, arguments: &[&str]) -> Audit {
        let arguments = [&["audit", "--format", "json"], arguments].concat();
        let output = self.mutgrade(&arguments).exits(code, &[]);
        Audit {
            json: output.json(),
            notes: output.stderr,
        }
    }

    /// Adds the small module of `tests/fixtures/audit` in this file's language.
    fn with_shop(self, file: &str) -> Self {
        let path = crate::support::repository().join("tests/fixtures/audit");
        let settings =
            format!("mutate = ['{file}']\noperators = ['arithmetic-swap', 'drop-throw']");
        let source = std::fs::read(path.join(file)).unwrap();
        self.file(file, source).configured(&settings)
    }
}

/// A test's own name, without its file, its suites or a prefix.
fn short(name: &Value) -> &str {
    let last = name.as_str().unwrap().rsplit(['>', ':', '.']).next();
    last.unwrap().trim().trim_start_matches("test_")
}

impl Audit {
    fn list(&self, key: &str) -> &[Value] {
        self.json[key].as_array().unwrap()
    }

    /// These fields of each test, by its short name.
    fn tests(&self, fields: &[&str]) -> Value {
        let pick = |it: &Value| {
            fields
                .iter()
                .map(|field| it[field].clone())
                .collect::<Value>()
        };
        let tests = self.list("tests").iter();
        tests.map(|it| (short(&it["name"]), pick(it))).collect()
    }

    /// For each mutant, the short names of its killers, sorted and joined.
    fn matrix(&self) -> Vec<String> {
        let row = |mutant: &Value| {
            let mut killers =
                Vec::from_iter(mutant["killed_by"].as_array().unwrap().iter().map(short));
            killers.sort_unstable();
            killers.join(" ")
        };
        self.list("mutants").iter().map(row).collect()
    }

    #[track_caller]
    fn assert_judged_by(&self, engine: &str) {
        let is_its = |it: &Value| it["engine"] == engine;
        assert!(self.list("mutants").iter().all(is_its), "{}", self.notes);
    }

    /// Checks the audit of the shop against the six tests that each framework has for it:
    /// `exact` and `again` pin a price, `vague` is weak, `throws` expects an error, `blind` has
    /// no assertion and `later` is skipped.
    #[track_caller]
    fn assert_shop(&self, vague: &str, load_kills: usize) {
        let mut tests = self.tests(&["status", "kills", "unique_kills", "assertion_kills"]);
        let later = tests.as_object_mut().unwrap().remove("later");
        assert!(later.is_none_or(|it| it == json!(["skipped", 0, 0, 0])));
        let expected = json!({
            "exact": ["needed", 1, 0, 1],
            "again": ["redundant", 1, 0, 1],
            "vague": ["kills-nothing", 0, 0, 0],
            "throws": ["needed", 1, 1, 1],
            "blind": ["needed", 1, 1, 0],
        });
        assert_eq!(tests, expected, "{}", self.notes);
        let rows = [vec![""; load_kills], vec!["again exact", "throws", "blind"]].concat();
        assert_eq!(self.matrix(), rows);
        let emptied = self.list("emptied").iter().map(|it| &it["scope"]);
        assert_eq!(Vec::from_iter(emptied), ["last", "note"]);
        assert!(self.list("emptied").iter().all(|it| it["inner"] == false));

        let describe = |it: &Value| {
            json!([
                short(&it["test"]),
                it["weakness"],
                it["lost_kills"],
                it["shared_kills"]
            ])
        };
        let expected = json!([
            ["exact", null, 0, 0],
            ["exact", null, 0, 1],
            ["again", null, 0, 1],
            ["vague", vague, null, null],
            ["throws", null, 1, 0],
            ["blind", "no-assertion", null, null],
        ]);
        let assertions: Value = self.list("assertions").iter().map(describe).collect();
        assert_eq!(assertions, expected, "{}", self.notes);
        let detected = ["dominators", "weakened"].map(|it| &self.json[it]["detected"]);
        assert_eq!(detected, [3, 1 + load_kills]);
    }
}
