//! Kinds of fault that Jest and Vitest have in common, each tried under both.

use serde_json::{Value, json};

use crate::support::{Project, Report};

/// A framework at the version that a set of tools pins.
#[derive(Clone, Copy)]
pub struct Runner(pub &'static str);

pub const JEST: Runner = Runner("jest");
pub const VITEST: Runner = Runner("vitest");

impl Runner {
    fn engine(self) -> &'static str {
        self.0.split('-').next().unwrap()
    }

    /// A fixture, with `settings` added to the framework's configuration.
    pub fn project(self, fixture: &str, settings: Value) -> Project {
        let project = Project::copy_of(&format!("tests/fixtures/jest-vitest/{fixture}"));
        let command = if self.engine() == "jest" {
            let babel = json!({"plugins": ["@babel/plugin-transform-modules-commonjs"]});
            project.write("package.json", json!({"babel": babel}).to_string());
            project.write("jest.config.json", settings.to_string());
            "jest"
        } else {
            let config = format!("export default {{ test: {{ globals: true, ...{settings} }} }};");
            project.write("package.json", r#"{"type": "module"}"#);
            project.write("vitest.config.js", config);
            "vitest run"
        };
        let toml = format!("mutate = ['src/*']\ntest = 'node_modules/.bin/{command}'");
        project.file("mutgrade.toml", toml).with_tools(self.0)
    }

    /// Checks the fixture's marks, and that no mutant was left to `plain`.
    #[track_caller]
    pub fn check(self, project: &Project) -> Report {
        let report = run(project, &[]);
        report.assert_marks(project);
        report.assert_judged_by(self.engine());
        report
    }

    fn state(self) {
        let project = self.project("state", json!({}));
        let report = self.check(&project);
        let mutant = |old, new| report.mutant(&project, "src/state.js", old, new);
        let memo = mutant("base + 7", "base - 7");
        assert_eq!(memo["cause"], "assertion");
        assert_eq!(
            memo["killed_by"],
            json!(["test/state.test.js > reads the memo"])
        );
        assert_eq!(mutant("Array(1 + 2)", "Array(1 - 2)")["cause"], "load");
    }

    fn leaks(self) {
        self.check(&self.project("leaks", json!({})));
    }

    fn endings(self) {
        let project = self.project("endings", json!({}));
        let report = self.check(&project);
        let endless = report.mutant(&project, "src/endings.js", "n = n + 1", "n = n - 1");
        assert!(
            endless["reason"]
                .as_str()
                .unwrap()
                .starts_with("an endless loop")
        );
    }

    fn features(self) {
        let settings = match self.engine() {
            "jest" => json!({
                "moduleNameMapper": {"^@/(.*)": "<rootDir>/src/$1"},
                "setupFiles": ["./setup.js"],
                "testPathIgnorePatterns": ["vitest.test"],
                "ci": false,
            }),
            _ => json!({
                "alias": {"@": "/src"},
                "setupFiles": ["./setup.js"],
                "exclude": ["**/jest.test.js", "**/node_modules/**"],
            }),
        };
        self.check(&self.project("features", settings).env("CI", ""));
    }

    fn outside(self) {
        let registry = "const entries = {};\n\
            module.exports = { entries, addOnce: (name, value) => (entries[name] ??= value) };";
        let project = self.project("outside", json!({}));
        project.write("src/node_modules/registry/index.js", registry);
        project.write("src/node_modules/registry/package.json", "{}");
        if ["vitest-1", "vitest-2", "vitest-3"].contains(&self.0) {
            // These leave to `plain` the module that keeps its state in a package.
            run(&project, &[]).assert_marks(&project);
        } else {
            self.check(&project);
        }
    }

    fn children(self) {
        let source = "export const next = (n) => n + 1; // trap: + => - is killed
export const idle = (n) => n + 1; // trap: + => - is no-coverage\n";
        let test = "import { execFileSync } from 'node:child_process';
            const script = `import('./src/next.mjs').then((it) => console.log('' + it.next(1)))`;
            test('adds', () => expect(`${execFileSync(process.execPath, ['-e', script])}`).toBe('2\\n'));";
        let project = self.project("small", json!({})).with_tools("node-24");
        project.shell("rm -f src/* test/*").success();
        self.check(
            &project
                .file("src/next.mjs", source)
                .file("test/next.test.js", test),
        );
    }

    /// A setup that only sets variables may serve all mutants. Any other is needed for each.
    fn global_setup(self) {
        let server = "import http from 'node:http'; export default () => new Promise((resolve) => {
            let hits = 0;
            const server = http.createServer((_, reply) => reply.end(String(++hits))).unref();
            server.listen(0, '127.0.0.1', () => resolve(void (process.env.PORT = server.address().port)));
        });";
        let asks = "test('is first', async () => { next(1);
            expect(await (await fetch(`http://127.0.0.1:${process.env.PORT}`)).text()).toBe('1');
        });";
        let builder = "import { execSync } from 'node:child_process';
            export default () => void execSync('cp src/next.js built.js');";
        let built =
            "import * as built from '../built.js'; test('', () => expect(built.next(1)).toBe(2));";
        let variable = "export default () => void (process.env.ANSWER = '2');";
        let reads = "test('adds', () => expect(String(next(1))).toBe(process.env.ANSWER));";
        let inert = format!("killed by {}", self.engine());
        for (setup, test, verdict) in [
            (server, asks, "survived by general"),
            (builder, built, "killed by general"),
            (variable, reads, &inert),
        ] {
            let source = format!("export const next = (n) => n + 1; // trap: + => - is {verdict}");
            let test = format!("import {{ next }} from '../src/next.js'; {test}");
            let project = self.project("small", json!({"globalSetup": "./setup.js"}));
            let project = project.file("setup.js", setup).file("src/next.js", source);
            let project = project.file("test/next.test.js", test);
            run(&project, &[]).assert_marks(&project);
        }
    }

    fn expected_failures(self) {
        let source = "export const mended = (n) => n + 1; // trap: + => - is killed
            export const broken = (n) => n + 1; // trap: + => - is survived
            export const skipped = (n) => n + 1; // trap: + => - is missed";
        let test = "import { broken, mended, skipped } from '../src/next.js';
            const fails = test.failing ?? test.fails;
            fails('mended', () => expect(mended(1)).toBe(0));
            fails('broken', () => expect(broken(1)).toBe(7));
            test.skip('skipped', () => expect(skipped(1)).toBe(2));
            test.todo('later');";
        let project = self.project("small", json!({})).file("src/next.js", source);
        self.check(&project.file("test/next.test.js", test));
    }

    /// Everything above, for the versions that the quick tier leaves out.
    pub fn every_kind(self) {
        let kinds = [
            Self::state,
            Self::leaks,
            Self::endings,
            Self::features,
            Self::outside,
            Self::global_setup,
            Self::expected_failures,
        ];
        for kind in kinds {
            kind(self);
        }
    }

    fn agrees_with_plain(self, fixture: &str) {
        let project = self.project(fixture, json!({}));
        project
            .run(&[])
            .assert_agrees_with(&project.run(&["--engine", "plain"]));
    }
}

/// One worker judges every mutant, so that each meets what the others left behind.
pub fn run(project: &Project, more: &[&str]) -> Report {
    let operators = "arithmetic-swap";
    project.run(&[&["--jobs", "1", "--operators", operators], more].concat())
}

#[test]
fn memos_hooks_and_the_order_of_tests_hide_no_kill_and_fake_none() {
    [JEST, VITEST].into_iter().for_each(Runner::state);
}

#[test]
#[ignore = "full tier"]
fn what_a_mutant_leaves_behind_does_not_decide_the_next() {
    [JEST, VITEST].into_iter().for_each(Runner::leaks);
}

#[test]
#[ignore = "full tier"]
fn endless_loops_stalled_tests_and_late_errors_are_detected() {
    [JEST, VITEST].into_iter().for_each(Runner::endings);
}

#[test]
#[ignore = "full tier"]
fn mocks_aliases_setup_files_snapshots_and_retries_work_as_usual() {
    [JEST, VITEST].into_iter().for_each(Runner::features);
}

#[test]
#[ignore = "full tier"]
fn child_processes_and_packages_see_the_mutant() {
    [JEST, VITEST].into_iter().for_each(Runner::outside);
}

#[test]
#[ignore = "full tier"]
fn reach_is_followed_into_a_child() {
    [JEST, VITEST].into_iter().for_each(Runner::children);
}

#[test]
#[ignore = "full tier"]
fn a_test_that_must_fail_kills_by_passing_and_a_skipped_one_never() {
    [JEST, VITEST]
        .into_iter()
        .for_each(Runner::expected_failures);
}

#[test]
#[ignore = "full tier"]
fn what_the_global_setup_starts_or_builds_is_new_for_each_mutant() {
    [JEST, VITEST].into_iter().for_each(Runner::global_setup);
}

#[test]
#[ignore = "full tier"]
fn code_that_wrapping_could_change_keeps_its_meaning() {
    for runner in [JEST, VITEST] {
        runner.check(&runner.project("syntax", json!({})));
    }
}

#[test]
#[ignore = "full tier"]
fn every_default_mutant_gets_the_verdict_of_plain() {
    for runner in [JEST, VITEST] {
        for fixture in ["state", "leaks", "syntax"] {
            runner.agrees_with_plain(fixture);
        }
    }
}
