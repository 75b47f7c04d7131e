//! The runners' own releases, as the registries have them today, each on one tiny project.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::jest_vitest::run;
use crate::support::{Output, Project, tools};

type Version = [u32; 3];

/// The load-time mutant needs a text of its own, and the count shows a module that was not reset.
const SOURCE: &str = "let calls = 0;
    const bump = () => ++calls;
    export const three = 1 + 2; // trap: + => - is killed
    export const next = (n) => n + 1; // trap: + => - is killed
    export const count = (n) => [bump(), n + 1][0]; // trap: + => - is survived
    export const unused = (n) => n + 1; // trap: + => - is missed";

fn printed(command: &mut Command) -> String {
    Output::from(command.output().unwrap()).success().stdout
}

/// Each stable release of an npm package, with when it was published.
fn releases(package: &str) -> BTreeMap<Version, String> {
    let view = ["view", package, "versions", "time", "--json"];
    let known: serde_json::Value =
        serde_json::from_str(&printed(Command::new("npm").args(view))).unwrap();
    let release = |name: &serde_json::Value| {
        let numbers = name.as_str()?.split('.').map(|it| it.parse().ok());
        let version = numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()?;
        Some((version, known["time"][name.as_str()?].as_str()?.to_owned()))
    };
    let versions = known["versions"].as_array().unwrap();
    versions.iter().filter_map(release).collect()
}

/// The folder that a shell line fills, which is kept beside the pinned tools.
fn installed(name: &str, line: &str) -> PathBuf {
    let folder = tools("node-24").with_file_name("versions").join(name);
    if !folder.join("installed").exists() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let mut shell = Project::empty().with_tools("node-24").command("sh");
        let line = format!("{line} && touch installed");
        shell.env_remove("TMPDIR").current_dir(&folder);
        printed(shell.args(["-c", &line]));
    }
    folder
}

/// A project that has a release with the dependencies of its day, as a lock file would keep them.
fn project(package: &str, version: Version, published: &str) -> Project {
    let release = format!("{package}@{}", version.map(|it| it.to_string()).join("."));
    // The packages of one release are not all published at the same moment.
    let day = published.parse::<jiff::Timestamp>().unwrap() + jiff::SignedDuration::from_hours(6);
    // Only Bun needs its install script, and some old releases have one that fails.
    let npm = format!(
        "npm install --no-audit --no-fund --loglevel error --ignore-scripts={}",
        package != "bun"
    );
    let line = format!("echo {{}} >package.json && {npm} --before {day} {release}");
    let project = Project::empty().with_tools("node-24");
    let modules = installed(&release, &line).join("node_modules");
    std::os::unix::fs::symlink(modules, project.path("node_modules")).unwrap();
    with_tests(project, package)
}

fn with_tests(project: Project, runner: &str) -> Project {
    let (command, api) = match runner {
        "vitest" => ("vitest run", "import { it } from 'vitest';"),
        "node" => ("node --test", "import { it } from 'node:test';"),
        "ava" => ("ava", "import it from 'ava';"),
        "tape" => ("tape test/*.js", "import it from 'tape';"),
        "tap" => (
            "tap --disable-coverage --allow-empty-coverage",
            "import { test as it } from 'tap';",
        ),
        "uvu" => ("uvu test", "import { test as it } from 'uvu';"),
        "jasmine" => ("jasmine test/*.js", ""),
        "bun" => ("bun test", "import { it } from 'bun:test';"),
        "jest" => (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js",
            "",
        ),
        other => (other, ""),
    };
    let package = json!({"type": "module", "scripts": {"test": command}});
    let imports = "import assert from 'node:assert'; import * as a from '../src/next.js';";
    let (values, expected) = ("[a.three, a.next(1), a.count(1)]", "[3, 2, 1]");
    let body = match runner {
        "ava" => format!("t => t.deepEqual({values}, {expected})"),
        "tape" | "tap" => format!("async t => t.same({values}, {expected})"),
        "jasmine" | "bun" => format!("() => expect({values}).toEqual({expected})"),
        _ => format!("() => assert.deepStrictEqual({values}, {expected})"),
    };
    let test = format!("{api}{imports} it('works', {body}); it.run?.();");
    project
        .file("package.json", package.to_string())
        .file("src/next.js", SOURCE)
        .file("test/next.test.js", test)
}

/// Tries the first and the newest release of each line from `oldest` on, and `also`. A line is the
/// releases that share their first `depth` numbers.
fn runs_warm(package: &str, oldest: Version, depth: usize, also: &[Version]) {
    let all = Vec::from_iter(releases(package).split_off(&oldest));
    let lines = all.chunk_by(|a, b| a.0[..depth] == b.0[..depth]);
    let ends = lines.flat_map(|it| [&it[0], &it[it.len() - 1]]);
    let mut chosen = Vec::from_iter(ends.chain(all.iter().filter(|it| also.contains(&it.0))));
    chosen.dedup();
    assert!(chosen.len() > also.len());
    let fails = |(version, published): &&(Version, String)| {
        eprintln!("trying {package} {version:?}");
        let check = || {
            let project = project(package, *version, published);
            let report = run(&project, &[]);
            report.assert_judged_by(package);
            report.assert_marks(&project);
        };
        catch_unwind(AssertUnwindSafe(check)).is_err()
    };
    let failed = Vec::from_iter(chosen.into_iter().filter(fails).map(|it| it.0));
    assert!(failed.is_empty(), "{package} fails in {failed:?}");
}

#[test]
#[ignore = "full tier"]
fn each_minor_line_of_vitest_runs_warm() {
    // Its messages to a worker changed twice within 4.0.
    runs_warm("vitest", [1, 3, 0], 2, &[[4, 0, 8], [4, 0, 16]]);
}

#[test]
#[ignore = "full tier"]
fn each_major_line_of_jest_runs_warm() {
    runs_warm("jest", [28, 0, 0], 1, &[]);
}

#[test]
#[ignore = "full tier"]
fn each_major_line_of_mocha_runs_warm() {
    runs_warm("mocha", [8, 2, 0], 1, &[]);
}

/// `plain` must read from the output which test failed, and why.
#[track_caller]
fn assert_understood(project: &Project, file: &str, runner: &str) {
    let report = run(project, &["--engine", "plain"]);
    report.assert_marks(project);
    let mutant = report.mutant(project, file, "1 + 2", "1 - 2");
    let killers = mutant["killed_by"].to_string();
    assert!(killers.contains("works"), "{runner}: {mutant}");
    assert_eq!(mutant["cause"], "assertion", "{runner}");
}

#[test]
#[ignore = "full tier"]
fn plain_reads_the_newest_runners_of_npm() {
    for runner in "vitest jest mocha ava tape jasmine uvu bun tap".split(' ') {
        let (version, published) = releases(runner).pop_last().unwrap();
        assert_understood(&project(runner, version, &published), "src/next.js", runner);
    }
}

/// A project with the newest releases first on its PATH. They are installed anew each day.
fn with_newest(name: &str, line: &str) -> Project {
    let today = jiff::Timestamp::now().strftime("%F");
    let bin = installed(&format!("{name}-{today}"), line).join("env/bin");
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    Project::empty().env("PATH", path)
}

#[test]
#[ignore = "full tier"]
fn plain_reads_the_newest_node() {
    let line = "micromamba create -qy --override-channels -c conda-forge -p ./env nodejs";
    let project = with_tests(with_newest("node", line), "node");
    assert_understood(&project, "src/next.js", "node:test");
}

#[test]
#[ignore = "full tier"]
fn plain_reads_the_newest_pytest() {
    let project = with_newest(
        "pytest",
        "python3 -m venv env && env/bin/pip install -q pytest",
    )
    .file(
        "three.py",
        "def f():\n    return 1 + 2  # trap: + => - is killed\n",
    )
    .file(
        "test_three.py",
        "from three import f\ndef test_works():\n    assert f() == 3\n",
    );
    assert_understood(&project, "three.py", "pytest");
}
