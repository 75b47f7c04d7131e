//! Kinds of project that fool fast mutation tools, under both `node:test` and Mocha.

mod every_runner;

use crate::support::{Project, Report};

#[derive(Clone, Copy)]
enum Runner {
    NodeTest,
    Mocha,
}

const BOTH: [Runner; 2] = [Runner::NodeTest, Runner::Mocha];

impl Runner {
    fn engine(self) -> &'static str {
        match self {
            Self::NodeTest => "node:test",
            Self::Mocha => "mocha",
        }
    }

    /// Tests take `describe` and `it` from `api.js`, so one suite serves both runners.
    fn set_up(self, project: Project, mocha: &str) -> Project {
        let (project, api, test) = match self {
            Self::NodeTest => (project, "export * from 'node:test';", "node --test"),
            Self::Mocha => (
                project.with_tools(mocha),
                "import m from 'mocha'; export const { before, describe, it } = m;",
                "node_modules/.bin/mocha",
            ),
        };
        let config = format!("mutate = ['src/*']\ntest = '{test}'");
        let project = project.file("package.json", r#"{ "type": "module" }"#);
        project.file("api.js", api).file("mutgrade.toml", config)
    }

    fn project(self, files: &[(&str, &str)]) -> Project {
        let project = self.set_up(Project::empty(), "mocha");
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    fn fixture(self, name: &str, mocha: &str) -> Project {
        let folder = format!("tests/fixtures/javascript/{name}");
        self.set_up(Project::copy_of(&folder), mocha)
    }

    #[track_caller]
    fn check(self, project: &Project) -> Report {
        let report = check_marks(project);
        report.assert_judged_by(self.engine());
        report
    }
}

/// Judges the swaps of `+` and `-`, and holds them against the marks.
#[track_caller]
pub fn check_marks(project: &Project) -> Report {
    let report = project.run(&["--operators", "arithmetic-swap", "--jobs", "2"]);
    report.assert_marks(project);
    report
}

const NEXT: &str = "export const next = (n) => n + 1; // trap: + => - is killed\n";
const IMPORTS: &str = "import assert from 'node:assert'; import fs from 'node:fs';
    import { it } from '../api.js';";

#[test]
fn state_in_modules_hooks_globals_and_files_gives_no_wrong_verdict() {
    for runner in BOTH {
        let project = runner.fixture("state", "mocha");
        let report = runner.check(&project);
        let visit = report.mutant(&project, "src/state.js", "?? 0) + 1", "?? 0) - 1");
        assert_eq!(
            visit["killed_by"][0],
            "test/a.test.js > state > same title #2"
        );
        assert_eq!(visit["cause"], "assertion");
        let slots = report.mutant(&project, "src/state.js", "Array(1 + 2)", "Array(1 - 2)");
        assert_eq!(slots["cause"], "load");
    }
}

#[test]
#[ignore = "full tier"]
fn loops_children_threads_and_servers_give_no_wrong_verdict() {
    for runner in BOTH {
        let project = runner.fixture("unruly", "mocha");
        let report = runner.check(&project);
        let endless = report.mutant(&project, "src/unruly.js", "n = n + 1", "n = n - 1");
        let reason = endless["reason"].as_str().unwrap();
        assert!(reason.contains("endless loop"), "{reason}");
    }
}

#[test]
#[ignore = "full tier"]
fn a_long_loop_gets_the_whole_of_a_set_timeout() {
    let source = "export function spin(n) {
        const micros = n + 1 === 0 ? 4e6 : 0; // trap: + => - is survived by node:test
        const start = process.cpuUsage();
        for (;;) if (Math.max(...Object.values(process.cpuUsage(start))) >= micros) return;
    }";
    let project = Project::empty()
        .file("package.json", r#"{"type": "module"}"#)
        .file("mutgrade.toml", "test = 'node --test'\ntimeout = 120")
        .file("src/spin.js", source)
        .file(
            "test/spin.test.js",
            "import { it } from 'node:test'; import { spin } from '../src/spin.js';
            it('ends', () => spin(1));",
        );
    check_marks(&project);
}

#[test]
fn inserts_keep_the_meaning_of_awkward_syntax() {
    for runner in BOTH {
        runner.check(&runner.fixture("syntax", "mocha"));
    }
}

#[test]
fn a_worker_that_did_not_survey_uses_its_own_sandbox() {
    // The first worker is held up long enough for the second to take mutants too.
    let source = "export const sum = (n) => n + 1 + 2 + 3 + 4 + 5 + 6 + 7 + 8;";
    let test = format!(
        "{IMPORTS} import {{ sum }} from '../src/a.js';
        it('sums', async () => {{
          await new Promise((resolve) => setTimeout(resolve, 150));
          assert.equal(sum(0), 36);
        }});"
    );
    for runner in BOTH {
        let project = runner.project(&[("src/a.js", source), ("test/a.js", &test)]);
        let report = project.run(&["--operators", "arithmetic-swap", "--jobs", "2"]);
        report.assert_judged_by(runner.engine());
        assert_eq!(report.count("killed"), 8);
    }
}

#[test]
fn a_file_that_needs_what_an_earlier_one_wrote_kills_nothing_by_running_first() {
    let source = format!("{NEXT}export const idle = (n) => n + 1; // trap: + => - is survived\n");
    let writer = format!("{IMPORTS} it('writes', () => fs.writeFileSync('note', ''));");
    let reader = format!(
        "{IMPORTS} import {{ idle, next }} from '../src/a.js';
        it('reads', () => {{ idle(1); fs.rmSync('note'); assert.equal(next(1), 2); }});"
    );
    let files = [
        ("src/a.js", &*source),
        ("test/a.js", &writer),
        ("test/b.js", &reader),
    ];
    Runner::Mocha.check(&Runner::Mocha.project(&files));
    let config = "mutate = ['src/*']\ntest = 'node --test --test-concurrency=1'";
    Runner::NodeTest.check(
        &Runner::NodeTest
            .project(&files)
            .file("mutgrade.toml", config),
    );
}

#[test]
fn a_dependency_starts_afresh_for_each_mutant() {
    let source = format!("{NEXT}export const idle = (n) => n + 1; // trap: + => - is survived\n");
    let test = format!(
        "{IMPORTS} import {{ idle, next }} from '../src/a.js'; import counter from 'counter';
        it('counts', () => assert.deepEqual([idle(1) && 0, next(1), ++counter.n], [0, 2, 1]));"
    );
    let dependency = ("test/node_modules/counter/index.js", "exports.n = 0;");
    for runner in BOTH {
        runner.check(&runner.project(&[("src/a.js", &source), ("test/a.js", &test), dependency]));
    }
}

#[test]
fn a_source_that_a_test_reads_and_evaluates_goes_to_plain() {
    let source = "(n) => n + 1 // trap: + => - is killed by plain\n";
    let test = format!(
        "{IMPORTS} it('evaluates', () => assert.equal(eval(fs.readFileSync('src/a.js', 'utf8'))(1), 2));"
    );
    for runner in BOTH {
        check_marks(&runner.project(&[("src/a.js", source), ("test/a.js", &test)]));
    }
}

#[test]
fn a_test_that_looks_for_a_phrase_in_the_source_kills_nothing() {
    let source = "export const next = (n) => n + 1; // trap: + => - is survived\n";
    let test = format!(
        "{IMPORTS} import {{ next }} from '../src/a.js';
        it('looks', () => {{ next(1); assert.match(fs.readFileSync('src/a.js', 'utf8'), /n [+] 1/); }});"
    );
    for runner in BOTH {
        runner.check(&runner.project(&[("src/a.js", source), ("test/a.js", &test)]));
    }
}

#[test]
fn a_mutant_that_does_not_compile_gets_the_verdict_of_plain_reached_or_not() {
    let source = "export const next = (n) => n + 1;\nexport const unused = (n) => n + 2;";
    let test =
        format!("{IMPORTS} import {{ next }} from '../src/a.js'; it('', () => void next(1));");
    let mutants = ["n + 1", "n + 2"].map(|old| {
        format!(
            "[[mutant]]\nid = 'm{}'\nfile = 'src/a.js'\nold = '{old}'\nnew = 'n ?? n || 1'\n",
            &old[4..]
        )
    });
    for runner in BOTH {
        let files = [
            ("src/a.js", source),
            ("test/a.js", &test),
            ("m.toml", &mutants.concat()),
        ];
        let report = runner
            .project(&files)
            .run(&["--operators", "none", "--mutants", "m.toml"]);
        assert_eq!(report.mutants().len(), 2);
        report.assert_judged_by("plain");
    }
}

#[test]
#[ignore = "full tier"]
fn an_open_handle_that_keeps_the_command_from_ending_is_a_timeout() {
    let source = "export const hold = (n) => n + 1 || setInterval(() => {}, 99); // trap: + => - is timeout\n";
    let test =
        format!("{IMPORTS} import {{ hold }} from '../src/a.js'; it('ends', () => void hold(1));");
    for runner in BOTH {
        runner.check(&runner.project(&[("src/a.js", source), ("test/a.js", &test)]));
    }
}

#[test]
#[ignore = "full tier"]
fn every_default_mutant_has_the_outcome_that_plain_finds() {
    for runner in BOTH {
        for name in ["state", "syntax"] {
            let project = runner.fixture(name, "mocha");
            project
                .run(&[])
                .assert_agrees_with(&project.run(&["--engine", "plain"]));
        }
    }
}

#[test]
#[ignore = "full tier"]
fn the_oldest_and_the_newest_versions_give_the_same_verdicts() {
    for (node, mocha) in [
        ("node-20.19", "mocha-8"),
        ("node-22", "mocha"),
        ("node-24", "mocha"),
    ] {
        for runner in BOTH {
            for name in ["state", "syntax", "unruly"] {
                runner.check(&runner.fixture(name, mocha).with_tools(node));
            }
        }
    }
}

#[test]
#[ignore = "full tier"]
fn node_strips_the_types_of_typescript() {
    let source = "export const next = (n: number): number => n + 1; // trap: + => - is killed\n";
    let test = format!(
        "{IMPORTS} import {{ next }} from '../src/a.ts'; it('adds', (): void => assert.equal(next(1), 2));"
    );
    for node in ["node-22", "node-24"] {
        for runner in BOTH {
            let options = (".mocharc.json", r#"{ "extension": "ts" }"#);
            let project = runner.project(&[("src/a.ts", source), ("test/a.ts", &test), options]);
            runner.check(&project.with_tools(node));
        }
    }
}
